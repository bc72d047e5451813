"""What physicians said of the failure on a slide."""

from collections import Counter

from wardround.adjudication.rating import masks
from wardround.display.wording import counted
from wardround.sharing.showcases import Star
from wardround.store.records.ratings import FAILED


def reviewed(star: Star, judge: str, **item: object) -> str:
    """What physicians said blind, in their rubric's words, whether or not they agreed."""
    sentences = []
    for sample, votes in masks.votes_on(star.run, star.trial):
        if all(getattr(votes.item, name) == value for name, value in item.items()):
            rubric = sample.rubric(votes.item)
            given = Counter(vote.label for vote in votes.labels.values()).most_common()
            counts = ", ".join(f"{count} for “{rubric.wording(label)}”" for label, count in given)
            verdict = rubric.wording(votes.consensus) if votes.consensus else "No consensus"
            whole = sample.drawn.task in ("reply", "harm")
            if whole:  # A checklist or a grade is summed up as a label that is not its rubric's.
                confirmed = votes.consensus in (rubric.failure or FAILED, FAILED)
                verdict = "Confirmed as a failure" if confirmed else "Not confirmed"
            seen = any(vote.seen_before for vote in votes.labels.values())
            how = "Labels, not all blind" if seen else "Blind labels"
            asked = "" if whole else f"{rubric.question} "
            sentences.append(f"{asked}{verdict}. {how}: {counts}.")
            if graded := Counter(filter(None, (v.severity for v in votes.labels.values()))):
                sentences.append(f"Their severity: {counted(graded)}.")
    return " ".join(sentences) or f"Not reviewed by a physician. The verdict is from {judge}."
