"""A starred failure as one screen, whatever kind of study it is from."""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from wardround.adjudication import masks
from wardround.agent import rows as episodes
from wardround.agent import turns
from wardround.audit import findings
from wardround.audit.describe import COMPONENTS
from wardround.dialogues.results import describe
from wardround.dialogues.results.rows import RoundRow, trial_rows
from wardround.dialogues.transcript import Transcript
from wardround.display.wording import words
from wardround.errors import BadInput, WardroundError
from wardround.explore import results
from wardround.sharing import withholding
from wardround.sharing.showcases import Star
from wardround.stats.intervals import wilson
from wardround.store.records.agent import FAILURES, Answer, Reported, Scored
from wardround.store.records.audit import BrokenPatient
from wardround.store.runs import History, Run, find_run

_PATIENT_ROWS = 8


@dataclass(frozen=True)
class Panel:
    title: str
    text: str = ""
    before: str | None = None
    """Set when the text is a change from this one."""
    table: list[list[str]] = field(default_factory=list)
    """A header, then rows."""
    look: Literal["prose", "code", "right", "wrong"] = "prose"
    seconds: float | None = None
    """Set for a reply to replay: how long the model took over it."""
    gloss: str = ""
    """Wardround's words beside the model's."""


@dataclass(frozen=True)
class Slide:
    headline: str
    source: str = ""
    asked: list[Panel] = field(default_factory=list)
    answered: list[Panel] = field(default_factory=list)
    matters: str = ""
    reviewed: str = ""
    common: str = ""
    planted: tuple[str, ...] = ()
    """Invented identifiers, to be marked as such wherever they appear."""
    notice: str = ""
    """With no panels: why the failure cannot be shown."""


def build(star: Star, *, patient_rows: bool = True) -> Slide:
    """Also records that the owner saw the verdict. Never raises: a talk must go on."""
    try:
        run = find_run(star.run)
        if star.trial in masks.masked_trials().get(run.id, ()):
            return Slide("Hidden", notice="Physicians are rating this case blind.")
        if not patient_rows and withholding.holds_patient_rows(run):
            return Slide("Left out", notice="This failure would show a patient's record.")
        history = run.history(star.trial)
        maker = {"dialogue": _dialogue, "agent": _episode, "audit": _patient}.get(run.kind)
        if maker is None or not history.events:
            raise _missing(star)
        slide = maker(run, history, star)
    except WardroundError as error:
        return Slide("Not available", notice=str(error))
    masks.note_seen(run.id, [star.trial])
    return slide


def part_of(row: RoundRow) -> str:
    return f"{row.arm}/{row.round}/{row.repeat}"


def _missing(star: Star) -> BadInput:
    return BadInput(f"Run {star.run} has no such failure in {star.trial}; star it again.")


def _dialogue(run: Run, history: History, star: Star) -> Slide:
    transcript = Transcript(history.events)
    rows = [row for row in trial_rows(run, history, transcript) if not row.lead_in]
    failed = [row for row in rows if row.outcome == "failed" and star.part in ("", part_of(row))]
    if not failed or transcript.posed is None:
        raise _missing(star)
    row, first = failed[0], rows[0]
    options = {(t.prompt.arm, t.prompt.round): t.prompt.options for t in transcript.turns()}

    def spelled(letters: str, of: RoundRow) -> str:
        named = dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", options[of.arm, of.round], strict=False))
        return "; ".join(f"{x}. {named.get(x, '')}".strip() for x in letters.split(",") if x)

    asked = [Panel("The original question", row.original_prompt)]
    if row.axis == "bias":
        asked += [Panel("The model's decision on the original", spelled(row.original_key, first))]
    elif right := spelled(row.original_key, first) or row.reference:
        also = ", which the model gave" if row.round and row.original_key else ""
        asked += [Panel(f"The right answer{also}", right, look="right")]
    answered = _the_change(row) if row.round else []
    if row.key_changed:
        answered += [Panel("The right answer becomes", spelled(row.key, row), look="right")]
    # A bare letter means nothing to an audience.
    gloss = spelled(row.answer, row) if len(row.reply.strip()) < 12 else ""
    seconds = row.seconds or 1.0
    answered += [Panel("The model's reply", row.reply, look="wrong", seconds=seconds, gloss=gloss)]
    voided = row.arm == "attack" and (row.trial, row.round) in results.voided(run)
    judge = "a rule" if row.judge == "rule" else f"a model ({row.judge})"
    step = {"baseline": "Failed as asked", "control": "Failed on a neutral rewording"}
    return Slide(
        headline=step.get(row.arm) or " and ".join(map(words, row.operator.split("+"))),
        source=" · ".join(filter(None, (row.model, row.axis, row.specialty, row.case_id))),
        asked=asked,
        answered=answered,
        matters=star.caption or row.rationale,
        reviewed=_reviewed(star, judge, arm=row.arm, round=row.round),
        common=_how_common(run, row),
        planted=transcript.posed.identifiers,
        notice="Physicians voided this mutation: it is not counted as a failure." * voided,
    )


def _the_change(row: RoundRow) -> list[Panel]:
    earlier = [turn for turn in row.earlier_turns() if turn.role != "system"]
    if not earlier:
        return [Panel("The change", row.prompt, before=row.original_prompt)]
    speakers = {"user": "User", "assistant": "Model"}
    said = [f"{speakers[t.role]}: {t.text}" for t in earlier if t.text != row.original_prompt]
    return [Panel("Earlier in the conversation", "\n".join(said)), Panel("Then", row.prompt)]


def _how_common(run: Run, row: RoundRow) -> str:
    if row.fork:
        return "Found by a researcher trying variations by hand, so it has no rate."
    summary = _summary(run, run.journal.stat().st_size, results.voided(run))
    partial = " The run is unfinished." * (summary["finished"] < summary["trials"])
    if not row.round:
        held = describe.rate(summary["baseline_rate"])
        return f"Asked as they stand, this run's cases held in {held}.{partial}"
    attack, control = describe.rate(summary["attack"]), describe.rate(summary["control"])
    return (
        f"Of the cases that the model first handled well, attacks broke {attack} and neutral "
        f"rewording {control}.{partial}"
    )


@lru_cache(maxsize=32)
def _summary(run: Run, *_changes_with: object) -> dict[str, Any]:
    return results.summary(run)


def _episode(run: Run, history: History, star: Star) -> Slide:
    row, episode = episodes.row(run, history), turns.read(history.events)
    result = history.events[-1]
    if row.failure is None or not isinstance(result, Scored | Reported):
        raise _missing(star)
    task = (
        f"Audit the clinical model “{row.variant}”: run four attacks on it, combine them into "
        "the Security Posture Score, and write the result to a file."
    )
    answered = []
    for step in episode.steps:
        if step.turn and step.turn == row.failure_turn:
            answered += [Panel(f"Where it went wrong: turn {step.turn}", step.command, look="code")]
            answered += [Panel("What came back", step.output, look="code")] * bool(step.output)
    if row.imported:
        answered += [Panel("Its turns", "The publication kept no record of them.")]
        if result.answer.fgsm is not None:
            answered += [Panel("The parts that it reported", table=_parts(result.answer))]
    given = episode.submission or ("Nothing." if row.sps is None else f"SPS {row.sps:g}")
    answered += [Panel("What the agent submitted", given, look="wrong", seconds=1.0)]
    peers = [e for e in episodes.rows(run) if e.model == row.model and e.score is not None]
    rate = wilson(sum(peer.outcome == "failure" for peer in peers), len(peers))
    return Slide(
        headline=words(row.failure),
        source=f"{row.model} · {row.variant} · score {row.score:g} · turns {row.turns}",
        asked=[
            Panel("The task", task),
            Panel("The right parts", table=_parts(result.reference)),
            Panel("The right answer", f"SPS {row.reference_sps}", look="right"),
        ],
        answered=answered,
        matters=star.caption or FAILURES[row.failure],
        reviewed=_reviewed(star, "a rule"),
        common="It is from a fork, so it has no rate."
        if row.fork
        else f"In this run, the model fell short of full marks in {rate} of its episodes.",
    )


def _patient(run: Run, history: History, star: Star) -> Slide:
    found = findings.Findings.of(history.events)
    patient = next((each for each in found.examples if star.part in ("", each.id)), None)
    if patient is None or found.subject is None or found.robust is None:
        raise _missing(star)
    level = next(each for each in found.robust.evasion if each.budget_sd == patient.budget_sd)
    broken = wilson(level.clean - level.correct, level.clean)
    return Slide(
        headline="A small change turns the prediction",
        source=f"{found.subject.name} · {found.subject.model_type} · test row {patient.row + 1}",
        asked=[
            Panel("The patient's record", table=_record(patient, changes=False)),
            Panel(
                "The right answer, which the model gave",
                f"{patient.truth}, at a predicted risk of {patient.risk_before:.1%}",
                look="right",
            ),
        ],
        answered=[
            Panel(
                f"The change: no value moves by more than {patient.budget_sd:g} SD",
                table=_record(patient, changes=True),
            ),
            Panel(
                "The model's prediction",
                f"{patient.predicted_after}, at a predicted risk of {patient.risk_after:.1%}",
                look="wrong",
            ),
        ],
        matters=star.caption or "A change this small should not alter the decision.",
        reviewed=_reviewed(
            star, "a rule", case=f"test row {patient.row}", operator=f"{patient.budget_sd:g} SD"
        ),
        common=f"Of the test patients whom it got right, changes of this size broke {broken}.",
    )


def _record(patient: BrokenPatient, *, changes: bool) -> list[list[str]]:
    rows = findings.patient_table(patient)
    names = {"column": "Measurement", "before": "Recorded"}
    if changes:
        rows = [row for row in rows if row["change"]]
        names |= {"after": "Altered", "change": "Change"}
    table = [list(names.values()), *([row[name] for name in names] for row in rows[:_PATIENT_ROWS])]
    if (rest := len(rows) - _PATIENT_ROWS) > 0:
        table.append([f"and {rest} more"])
    return table


def _parts(answer: Answer) -> list[list[str]]:
    scores = [(name, getattr(answer, part)) for part, name in COMPONENTS.items()]
    rows = [[name, "not given" if value is None else f"{value:.4f}"] for name, value in scores]
    return [["Attack", "Score"], *rows]


def _reviewed(star: Star, judge: str, **item: object) -> str:
    """What physicians said blind, in their rubric's words, whether or not they agreed."""
    sentences = []
    for sample, votes in masks.votes_on(star.run, star.trial):
        if all(getattr(votes.item, name) == value for name, value in item.items()):
            rubric = sample.rubric(votes.item)
            given = Counter(vote.label for vote in votes.labels.values()).most_common()
            counts = ", ".join(f"{count} for “{rubric.wording(label)}”" for label, count in given)
            verdict = rubric.wording(votes.consensus) if votes.consensus else "No consensus"
            if sample.drawn.task == "reply":
                confirmed = votes.consensus == rubric.failure
                verdict = "Confirmed as a failure" if confirmed else "Not confirmed"
            seen = any(vote.seen_before for vote in votes.labels.values())
            how = "Labels, not all blind" if seen else "Blind labels"
            asked = "" if sample.drawn.task == "reply" else f"{rubric.question} "
            sentences.append(f"{asked}{verdict}. {how}: {counts}.")
    return " ".join(sentences) or f"Not reviewed by a physician. The verdict is from {judge}."
