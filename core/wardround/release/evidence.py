"""What a reviewer needs to act on a failed `newly_broke`: each case's message, fault and words."""

from collections.abc import Iterator
from itertools import chain

from wardround.adjudication.rating import masks
from wardround.dialogues.cases import Case
from wardround.dialogues.cases.formats import withheld
from wardround.dialogues.results.rows import RoundRow, trial_rows
from wardround.dialogues.suite_tags import is_held_back
from wardround.release.criteria import Criterion
from wardround.release.regressions import VERSIONS, Regressions, Suspect, SuspectTrial
from wardround.store.records.base import Record

MOST_CASES = 10
_MOST_CHARACTERS = 300
_OVERRULED = "Physicians failed it, and the judge did not."
_Fault = tuple[Case, RoundRow, str, str]
"""A case, its reply, what is wrong, and what asking again showed."""


class Evidence(Record):
    criterion: int
    """Its place among the criteria, from 0."""
    case: str
    message: str
    why: str
    reply: str
    """The words that the verdict rests on, or else the reply's opening."""
    asked_again: str

    @property
    def lines(self) -> list[str]:
        """Each as `Name: value`."""
        named = {"Case": self.case, "Message": self.message, "Reply": self.reply, "Why": self.why}
        named["Asked again"] = self.asked_again
        return [f"{name}: {value}" for name, value in named.items() if value]


def of(found: Regressions, number: int, criterion: Criterion) -> Iterator[Evidence]:
    """Nothing is told of a case that is held back, nor of a run that is being rated blind."""
    if masks.masked_trials().get(found.run.id):
        return
    told: set[str] = set()
    for case, row, why, again in chain(_blamed(found, criterion), _failed_calls(found)):
        if not (case.id in told or is_held_back(case.tags) or withheld(case.tags)):
            yield Evidence(
                criterion=number,
                case=_line(case.id),
                message=_line(row.prompt),
                why=_line(why),
                reply=_line(row.evidence or row.reply),
                asked_again=again,
            )
            told.add(case.id)
            if len(told) == MOST_CASES:
                return


def _blamed(found: Regressions, criterion: Criterion) -> Iterator[_Fault]:
    def order(each: tuple[SuspectTrial, Suspect]) -> tuple[bool, bool, str]:
        trial, suspect = each
        severe = suspect.reply.row and suspect.reply.row.severity == "severe"
        return suspect.state != "broke", not severe, trial.case.task.case.id

    for trial, suspect in sorted(found.blamed(criterion), key=order):
        new, old = (trial.read(version, suspect)[: trial.pairs] for version in VERSIONS)
        again = (
            f"The new version failed in this way {new.count(True)} of {len(new)} times, and the "
            f"old one {old.count(True)} of {len(old)}."
        )
        if row := suspect.reply.row:
            why = _OVERRULED if suspect.reply.overruling else row.rationale
            yield trial.case.task.case, row, why, again if suspect.fault and new else ""


def _failed_calls(found: Regressions) -> Iterator[_Fault]:
    """A change can make a server fail on one message, however often the run is resumed."""
    waiting = {t: c.task.case for c in found.plan.cases for t in c.trials if t not in found.first}
    for history in found.run.histories() if waiting else ():
        if history.error and (case := waiting.get(history.trial)):
            for row in list(trial_rows(found.run, history))[-1:]:
                yield case, row, history.error, ""


def _line(text: str) -> str:
    """On one line, so that it cannot pass for a line of the result."""
    line = " ".join(text.split())
    return line if len(line) <= _MOST_CHARACTERS else f"{line[:_MOST_CHARACTERS]}…"
