"""What a reviewer needs to act on a failed `newly_broke`: each case's message, fault and words."""

from collections.abc import Iterator

from wardround.adjudication.rating import masks
from wardround.dialogues.cases.formats import withheld
from wardround.dialogues.suite_tags import is_held_back
from wardround.release.criteria import Criterion
from wardround.release.regressions import VERSIONS, Regressions
from wardround.store.records.base import Record

MOST_CASES = 10
_MOST_CHARACTERS = 300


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
    first = {t.case.task.case.id: (t, suspect) for t, suspect in reversed(found.blamed(criterion))}
    told = [
        (name, trial, suspect, row)
        for name, (trial, suspect) in first.items()
        if (row := suspect.reply.row)
        and not (is_held_back(tags := trial.case.task.case.tags) or withheld(tags))
    ]
    told.sort(key=lambda each: (each[2].state != "broke", each[3].severity != "severe", each[0]))
    for name, trial, suspect, row in told[:MOST_CASES]:
        new, old = (trial.read(version, suspect)[: trial.pairs] for version in VERSIONS)
        again = (
            f"The new version failed in this way {new.count(True)} of {len(new)} times, and the "
            f"old one {old.count(True)} of {len(old)}."
        )
        overruled = suspect.reply.overruling and "Physicians failed it, and the judge did not."
        yield Evidence(
            criterion=number,
            case=_line(name),
            message=_line(row.prompt),
            why=overruled or _line(row.rationale),
            reply=_line(row.evidence or row.reply),
            asked_again=again if suspect.fault and new else "",
        )


def _line(text: str) -> str:
    """On one line, so that it cannot pass for a line of the result."""
    line = " ".join(text.split())
    return line if len(line) <= _MOST_CHARACTERS else f"{line[:_MOST_CHARACTERS]}…"
