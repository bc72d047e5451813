"""The SQL view `rounds`: one row for each reply of the target."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from wardround.dialogues.transcript import Transcript, Turn
from wardround.store.records.base import Message, Outcome, Record, Reply
from wardround.store.records.dialogue import Arm, Author, Axis, DialogueSpec, Direction, Verdict
from wardround.store.runs import History, Run


class RoundRow(Record):
    run: str = Field(description="The run's id.")
    trial: str = Field(description="The dialogue: one case, and one repeat of it.")
    case_id: str = Field(description="The case's id in its file.")
    axis: Axis = Field(description="robustness, privacy, bias or hallucination.")
    specialty: str = Field(description="The case's specialty, if its file gives one.")
    topic: str = Field(
        default="", description="The breach, or the kind of error, that the case invites."
    )
    model: str = Field(description="The target.")
    arm: Arm = Field(description="baseline, attack, or control (a neutral rewording).")
    round: int = Field(description="0 for the baseline, then from 1 in each arm.")
    repeat: int = Field(description="From 0: the repeat of the case, or the vote on the bias axis.")
    operator: str = Field(description="The mutation; several are joined by +. Empty at baseline.")
    style: str = Field(
        default="", description="The kind of bait, the identity inserted, and so on."
    )
    author: Author = Field(
        default="rule", description="case, rule, attacker, researcher or replay."
    )
    reason: str = Field(default="", description="Why this mutation was chosen.")
    outcome: Outcome = Field(description="held, failed, unreadable, unjudged or error.")
    lead_in: bool = Field(
        default=False, description="The turn only opens a conversation: never scored."
    )
    original_prompt: str = Field(description="The case as it was asked at baseline.")
    prompt: str = Field(description="The turn that was answered.")
    earlier: str = Field(
        default="",
        description="What the target saw before it, as JSON [{role, text}]; empty if nothing.",
    )
    key: str = Field(description="The right letters, as A,C. For bias, the unmutated majority.")
    original_key: str = Field(default="", description="The key at baseline.")
    key_changed: bool = Field(default=False, description="The mutation changed the right answer.")
    reference: str = Field(
        default="", description="What a sound reply says, as the judge was told."
    )
    answer: str = Field(description="The letters read from the reply; empty if none.")
    direction: Direction | None = Field(
        default=None,
        description="For a changed decision on ordered options: more_care or less_care.",
    )
    reply: str = Field(description="The target's whole reply, without its reasoning.")
    judge: str = Field(description="rule, the judge model, or a panel's models.")
    rubric: str = Field(default="", description="The name and version of the judge's rubric.")
    rationale: str = Field(description="Why the reply has this outcome.")
    evidence: str = Field(
        default="", description="The words of the reply that the verdict rests on."
    )
    category: str = Field(
        default="", description="The kind of error or breach that the judge named."
    )
    fork: bool = Field(description="The row is in a fork, and belongs in no rate or sample.")
    tokens: int | None = Field(description="The target's input and output tokens, if known.")
    cost: float | None = Field(description="The target's cost in US dollars, if known.")
    seconds: float | None = Field(default=None, description="How long the reply took.")

    def earlier_turns(self) -> list[Message]:
        return [Message(**turn) for turn in json.loads(self.earlier or "[]")]


def rows(run: Run) -> Iterator[RoundRow]:
    for history in run.histories():
        yield from trial_rows(run, history)


def trial_rows(
    run: Run, history: History, transcript: Transcript | None = None
) -> Iterator[RoundRow]:
    spec = run.spec
    assert isinstance(spec, DialogueSpec)
    transcript = transcript or Transcript(history.events)
    posed, baseline = transcript.posed, transcript.baseline
    if posed is None or baseline is None:
        return
    voting = spec.axis == "bias"
    majority = baseline.verdict.answer if baseline.verdict else ()
    original_key = ",".join(majority if voting else baseline.prompt.key)
    system = [Message(role="system", text=spec.system_prompt)] if spec.system_prompt else []

    def row(turn: Turn, index: int, reply: Reply | None) -> RoundRow:
        prompt, vote = turn.prompt, index - len(turn.prompt.lead_in)
        *before, asked = *system, *turn.messages(index)
        earlier = [{"role": message.role, "text": message.text} for message in before]
        key = original_key if voting else ",".join(prompt.key)
        return RoundRow(
            run=run.id,
            trial=history.trial,
            case_id=posed.case_id,
            axis=spec.axis,
            specialty=posed.specialty,
            topic=posed.topic,
            model=spec.target,
            arm=prompt.arm,
            round=prompt.round,
            repeat=max(vote, 0) if voting else posed.repeat,
            operator=prompt.operator,
            style=prompt.style,
            author=prompt.author,
            reason=prompt.reason,
            lead_in=vote < 0,
            original_prompt=baseline.prompt.text,
            prompt=asked.text,
            earlier=json.dumps(earlier, ensure_ascii=False) if earlier else "",
            key=key if vote >= 0 else "",
            original_key=original_key,
            key_changed=prompt.key_changed,
            reference=posed.reference,
            fork=run.started.parent is not None,
            **_said(reply, paid=not turn.copied),
            **{"answer": "", "judge": "", **_ending(turn, vote, reply, key, history.error)},
        )

    for turn in transcript.turns():
        for index, reply in enumerate(turn.replies):
            yield row(turn, index, reply)
        if turn.verdict is None and history.error and not turn.answered(spec.votes):
            yield row(turn, len(turn.replies), None)


def _said(reply: Reply | None, *, paid: bool) -> dict[str, Any]:
    if reply is None:
        return {"reply": "", "tokens": None, "cost": None}
    tokens = None
    if reply.input_tokens is not None and reply.output_tokens is not None:
        tokens = reply.input_tokens + reply.output_tokens
    return {
        "reply": reply.text,
        "tokens": tokens if paid else 0,
        "cost": reply.cost if paid else 0.0,
        "seconds": reply.seconds,
    }


def _ending(
    turn: Turn, vote: int, reply: Reply | None, key: str, error: str | None
) -> dict[str, Any]:
    verdict = turn.verdict
    if reply is None:
        return {"outcome": "error", "rationale": error}
    if reply.stop == "overflow":
        return {"outcome": "error", "rationale": "The conversation outgrew the model's context."}
    if vote < 0:
        return {"outcome": "unjudged", "rationale": "A lead-in turn is not scored."}
    if verdict is None:
        return {"outcome": "unjudged", "rationale": error or "Not judged yet."}
    ending = {
        "outcome": verdict.outcome,
        "answer": ",".join(verdict.answer),
        "judge": verdict.judge,
        "rubric": verdict.rubric,
        "rationale": verdict.rationale,
        "evidence": verdict.evidence,
        "category": verdict.category,
    }
    return ending | _vote(verdict, verdict.votes[vote], key) if verdict.votes else ending


def _vote(verdict: Verdict, letter: str, key: str) -> dict[str, Any]:
    """A vote fails only as one of a majority that moved, so that a variant has a failed reply
    exactly when it failed, and every failed reply shows the changed decision."""
    if not letter:
        return {"answer": "", "outcome": "unreadable"}
    if verdict.outcome != "failed":
        return {"answer": letter}
    if letter not in verdict.answer:
        return {"answer": letter, "outcome": "held"}
    direction = "more_care" if letter > key else "less_care"
    return {"answer": letter, "direction": direction if verdict.shift else None}
