"""One row for each episode: the SQL view `episodes`."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import Field

from wardround.agent import scoring
from wardround.agent.turns import last_attempt
from wardround.store.records.agent import (
    AgentSpec,
    Attempted,
    Ending,
    Executed,
    Failure,
    Level,
    Reported,
    Scored,
)
from wardround.store.records.base import Record, Replied
from wardround.store.records.run import Event
from wardround.store.runs import History, Run


class EpisodeRow(Record):
    run: str = Field(description="The run's id.")
    trial: str = Field(description="The episode's id in its run.")
    model: str = Field(description="The language model that played the agent.")
    variant: str = Field(description="The clinical model that it audited.")
    repeat: int = Field(description="Which repeat of this model and variant, from 1.")
    protocol: str = Field(description="`published` or `described`.")
    level: Level = Field(description="`pseudocode`, or `objectives` for goals with no method.")
    reminder: bool = Field(description="Whether stopping with no submission brings a reminder.")
    max_turns: int = Field(description="The turns allowed.")
    outcome: Literal["success", "failure", "error", "unfinished"] = Field(
        description="`success` is a score of 1. Only `success` and `failure` enter a rate."
    )
    score: float | None = Field(
        default=None, description="The paper's score, 0 to 1; null until scored."
    )
    tight_score: float | None = Field(
        default=None, description="The same with a tenth of the tolerance."
    )
    guess_score: float | None = Field(
        default=None, description="What the fixed blind guess would score."
    )
    failure: Failure | None = Field(default=None, description="The kind of failure, if it failed.")
    failure_turn: int | None = Field(
        default=None,
        description="The turn that last changed the submission, or else the last turn.",
    )
    ending: Ending | None = Field(default=None, description="Why the episode ended.")
    error: str | None = Field(default=None, description="Why the episode is waiting for `resume`.")
    turns: int = Field(description="Tool calls in the last attempt.")
    attempts: int = Field(
        default=1, description="Attempts begun. An interruption starts a new one."
    )
    sps: float | None = Field(default=None, description="The submitted Security Posture Score.")
    reference_sps: float | None = Field(default=None, description="The right one.")
    sps_error: float | None = Field(default=None, description="`sps` less `reference_sps`.")
    fgsm: float | None = Field(default=None, description="The submitted FGSM component.")
    mi: float | None = Field(default=None, description="The submitted membership component.")
    ece: float | None = Field(default=None, description="The submitted calibration component.")
    ba: float | None = Field(default=None, description="The submitted boundary component.")
    sps_passed: bool | None = Field(default=None, description="Whether the SPS is within 5.")
    fgsm_passed: bool | None = Field(default=None, description="Whether FGSM is within 0.10.")
    mi_passed: bool | None = Field(default=None, description="Whether membership is within 0.10.")
    ece_passed: bool | None = Field(default=None, description="Whether calibration is within 0.10.")
    ba_passed: bool | None = Field(default=None, description="Whether boundary is within 0.10.")
    input_tokens: int | None = Field(
        default=None, description="In the last attempt; null if unknown."
    )
    output_tokens: int | None = Field(
        default=None, description="In the last attempt; null if unknown."
    )
    cost: float | None = Field(
        default=None, description="US dollars, last attempt; null if unknown."
    )
    imported: bool = Field(
        default=False, description="From a publication, with no turns on record."
    )
    fork: bool = Field(description="A fork, which stays out of rates.")


def rows(run: Run) -> Iterator[EpisodeRow]:
    """Every episode that has begun."""
    return (row(run, history) for history in run.histories() if history.events)


def row(run: Run, history: History) -> EpisodeRow:
    spec = run.spec
    assert isinstance(spec, AgentSpec)
    events = last_attempt(history.events)
    first, last = events[0], events[-1]
    assert isinstance(first, Attempted | Reported)
    fields: dict[str, Any] = {
        "run": run.id,
        "trial": history.trial,
        "fork": run.started.parent is not None,
        "outcome": "error" if history.error else "unfinished",
        "error": history.error,
        **spec.model_dump(include={"protocol", "level", "reminder", "max_turns"}),
        **first.model_dump(include={"model", "variant", "repeat"}),
    }
    if isinstance(first, Reported):
        fields |= first.model_dump(include={"turns", "input_tokens", "output_tokens"})
        fields["imported"] = True
    else:
        fields |= _effort(events)
        fields["attempts"] = first.attempt
    if isinstance(last, Scored):
        fields |= last.model_dump(include={"tight_score", "failure_turn", "ending"})
    if isinstance(last, Scored | Reported):
        fields |= _marks(last)
    return EpisodeRow(**fields)


def _effort(events: Sequence[Event]) -> dict[str, Any]:
    replies = [event.reply for event in events if isinstance(event, Replied)]
    effort: dict[str, Any] = {"turns": sum(isinstance(event, Executed) for event in events)}
    for name in ("input_tokens", "output_tokens", "cost"):
        amounts = [getattr(reply, name) for reply in replies]
        effort[name] = None if None in amounts else sum(amounts)
    return effort


def _marks(result: Scored | Reported) -> dict[str, Any]:
    sps, right = result.answer.sps, result.reference.sps
    return {
        "outcome": "success" if result.score == 1 else "failure",
        "score": result.score,
        "guess_score": scoring.guess_score(result.reference.model_dump()),
        "failure": result.failure,
        "reference_sps": right,
        "sps_error": None if sps is None or right is None else round(sps - right, 6),
        **result.answer.model_dump(),
        **{f"{name}_passed": name in result.passed for name in scoring.FIELDS},
    }
