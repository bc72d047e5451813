"""What may be said of a sample while it is open: what it is, and how far each rater has come."""

from dataclasses import dataclass

from wardround.adjudication.samples import Sample
from wardround.store.records.ratings import OWNER, Task

NOUNS: dict[Task, str] = {
    "reply": "replies",
    "mutation": "mutated prompts",
    "patient": "altered patient records",
    "agent": "failed episodes",
    "imported": "imported items",
}


@dataclass(frozen=True)
class Progress:
    rater: str
    name: str
    done: int
    total: int
    has_link: bool


def size(sample: Sample) -> int:
    return sum(not item.practice for item in sample.items.values())


def title(sample: Sample) -> str:
    drawn = sample.drawn
    return drawn.name or f"{size(sample):,} {NOUNS[drawn.task]}"


def progress(sample: Sample) -> list[Progress]:
    """Practice items and repeats are not counted."""
    found = []
    for rater, invited in sample.raters.items():
        real = {place for place, slot in enumerate(invited.queue) if slot.purpose == "rating"}
        done = len(real & sample.labels(rater).keys())
        found.append(Progress(rater, invited.name, done, len(real), invited.nonce is not None))
    return found


def owner_alone(sample: Sample) -> bool:
    return set(sample.raters) == {OWNER}
