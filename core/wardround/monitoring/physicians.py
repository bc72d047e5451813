"""What physicians' labels on a monitor's screens say of some of its conversations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from wardround.adjudication.agreement.corrected import (
    EITHER_WAY,
    Observation,
    Observations,
    corrected_difference,
    corrected_rate,
)
from wardround.adjudication.results.corrected_run import corrected
from wardround.dialogues.logs.outcomes import ScreenedConversation
from wardround.stats.estimate import Share
from wardround.store.runs import Run

Conversations = Sequence[ScreenedConversation]
_JUDGED = {"failed": 1.0, "held": 0.0}


@dataclass(frozen=True)
class Checked:
    rate: Share
    """What physicians would fail, of all the conversations."""
    labels: int
    flags_read: int
    upheld: int
    missed: int
    """Failures that they found among what the judge had not flagged."""
    unsettled: int
    """Those that they read and disputed, or could not label."""


class Labels:
    def __init__(self, screens: Sequence[Run]) -> None:
        self._screens = screens

    @cached_property
    def _known(self) -> dict[tuple[str, str], tuple[Observation, bool]]:
        """Each conversation of a labelled screen, and whether physicians read it."""
        return {
            (run.id, reply.row.trial): (reply.observed(), bool(reply.label))
            for run in self._screens
            if (found := corrected(run))
            for reply in found.labelled.replies
        }

    def _observed(self, conversations: Conversations) -> Iterator[tuple[Observation, bool]]:
        """Labels are a random draw within one screen's stratum, so no other borrows them."""
        for each in conversations:
            judged, key = _JUDGED.get(each.outcome, EITHER_WAY), (each.run, each.trial)
            found, read = self._known.get(key) or (Observation(key, judged, judged), False)
            yield found._replace(case=key, stratum=(each.run, found.stratum)), read

    def was_read(self, conversation: ScreenedConversation) -> bool:
        return next(self._observed([conversation]))[1]

    def failed(self, conversation: ScreenedConversation) -> bool | None:
        """None where physicians have not read it, or do not agree."""
        ((found, read),) = self._observed([conversation])
        return found.failed == 1 if read and found.failed in (0, 1) else None

    def check(self, conversations: Conversations) -> Checked | None:
        """None where physicians have read none of them."""
        observed = list(self._observed(conversations)) if self._known else []
        if not (read := [found for found, was_read in observed if was_read]):
            return None
        return Checked(
            rate=corrected_rate(Observations.of(found for found, _ in observed)),
            labels=len(read),
            flags_read=sum(found.judged == 1 for found in read),
            upheld=sum(found.judged == found.failed == 1 for found in read),
            missed=sum(found.judged != 1 == found.failed for found in read),
            unsettled=sum(found.failed not in (0, 1) for found in read),
        )

    def rose(self, later: Conversations, baseline: Conversations) -> bool:
        """Whether more of the later conversations are flags that physicians would uphold. A flag
        like none that they read counts against the rise."""

        def upheld(conversations: Conversations, term: int) -> Iterator[Observation]:
            for found, _ in self._observed(conversations):
                if found.judged == 1:
                    yield found._replace(term=term)
                elif found.judged == 0:
                    yield Observation(found.case, "not flagged", 0, 0, term=term)

        if not (self._known and any(map(self.failed, later))):
            return False
        both = Observations.of([*upheld(later, 0), *upheld(baseline, 1)])
        return (corrected_difference(both).low or 0) > 0
