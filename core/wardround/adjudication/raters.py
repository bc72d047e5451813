"""What the owner does to a sample: invite, revoke, lock and resolve."""

import math
import random
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count

from wardround.adjudication import links
from wardround.adjudication.samples import Sample
from wardround.errors import BadInput
from wardround.store.journal import Journal
from wardround.store.records.base import derive_seed
from wardround.store.records.ratings import (
    CANT_TELL,
    INVALID,
    OWNER,
    Invited,
    Item,
    Locked,
    Resolved,
    Revoked,
    Slot,
)

OWNER_NAME = "Owner"
MOST_RATERS = 200


class SampleLocked(BadInput):
    """The message is fit for a rater to read."""


@contextmanager
def while_open(sample: Sample) -> Iterator[Journal]:
    """Holds the sample's own journal, so that no lock can come between a check and a write."""
    with Journal(sample.journal, wait=30) as journal:
        if sample.locked:
            raise SampleLocked("This sample has been locked, and takes no more labels or raters.")
        yield journal


def invite(sample: Sample, names: Sequence[str], *, owner: bool = False) -> list[Invited]:
    """Give each a shuffled queue, and each but the owner a link. All get the overlap; items
    that nobody has yet are dealt among them, a case at a time."""
    with while_open(sample) as journal:
        people = new_raters(sample, names, owner=owner)
        items = [item for item in sample.items.values() if not item.practice]
        shared = items[: math.ceil(round(sample.drawn.overlap * len(items), 6))]
        taken = {slot.item for rater in sample.raters.values() for slot in rater.queue}
        rest = [item for item in items[len(shared) :] if item.id not in taken]
        if not shared and not rest:
            raise BadInput("Every item has its rater and the sample has no overlap; draw another.")
        hands: dict[str, list[Item]] = {rater: list(shared) for rater in people}
        for case in _by_case(rest):
            min(hands.values(), key=len).extend(case)
        if names:
            links.require_links()
        invited = [
            Invited(
                at=datetime.now(UTC),
                rater=rater,
                name=name,
                queue=_queue(sample, rater, hands[rater]),
                nonce=None if rater == OWNER else secrets.token_hex(8),
            )
            for rater, name in people.items()
        ]
        for line in invited:
            journal.append(line)
    return invited


def check_names(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    tidy = [" ".join(name.split()) for name in names]
    used = {name.casefold() for name in (*taken, OWNER_NAME)}
    for name in tidy:
        if not 0 < len(name) <= 100:
            raise BadInput("A rater's name must have from 1 to 100 characters.")
        if name.casefold() in used:
            raise BadInput(f"The name {name!r} is taken; give each rater a name of their own.")
        used.add(name.casefold())
    if len(used) > MOST_RATERS + 1:
        raise BadInput(f"A sample takes at most {MOST_RATERS} raters.")
    return tidy


def new_raters(sample: Sample, names: Sequence[str], *, owner: bool = False) -> dict[str, str]:
    """Names by the ids that they will have. No name goes into a link or a path."""
    known = sample.raters
    tidy = check_names(names, [rater.name for rater in known.values()])
    free = (rater for number in count(1) if (rater := f"r{number}") not in known)
    people = {OWNER: OWNER_NAME} if owner and OWNER not in known else {}
    people |= {next(free): name for name in tidy}
    if not people:
        raise BadInput("Name at least one new rater.")
    return people


def named(sample: Sample, name: str) -> Invited:
    raters = sample.raters.values()
    for rater in raters:
        if rater.name.casefold() == " ".join(name.split()).casefold():
            return rater
    names = ", ".join(rater.name for rater in raters) or "none yet"
    raise BadInput(f"The sample has no rater {name!r}; its raters are: {names}.")


def revoke(sample: Sample, rater: str) -> None:
    """The link stops working at once. The rater's labels stay."""
    with Journal(sample.journal) as journal:
        journal.append(Revoked(at=datetime.now(UTC), rater=rater))


def renew(sample: Sample, rater: str) -> None:
    """A new link to the same queue. The old one stops working."""
    if rater == OWNER:
        raise BadInput("The owner rates on the Adjudicate page, and has no rater's link.")
    with while_open(sample) as journal:
        links.require_links()
        fresh = {"at": datetime.now(UTC), "nonce": secrets.token_hex(8)}
        journal.append(sample.raters[rater].model_copy(update=fresh))


def lock(sample: Sample) -> None:
    with Journal(sample.journal, wait=30) as journal:
        if not sample.locked:
            journal.append(Locked(at=datetime.now(UTC)))


def resolve(sample: Sample, item: str, label: str | None, note: str = "") -> None:
    """Record what the physicians agreed on. None withdraws it."""
    if not sample.locked:
        raise BadInput("Consensus comes after the blind labels; lock the sample first.")
    if item not in sample.items or sample.items[item].practice:
        raise BadInput(f"The sample has no item {item!r}.")
    allowed = (*sample.rubric(sample.items[item]).labels, INVALID, CANT_TELL)
    if label is not None and label not in allowed:
        raise BadInput(f"{label!r} is not a label here; use one of {', '.join(allowed)}.")
    with Journal(sample.journal) as journal:
        journal.append(Resolved(at=datetime.now(UTC), item=item, label=label, note=note))


def _by_case(items: Sequence[Item]) -> list[list[Item]]:
    cases: dict[str, list[Item]] = {}
    for item in items:
        cases.setdefault(item.case, []).append(item)
    return list(cases.values())


def _queue(sample: Sample, rater: str, items: Sequence[Item]) -> tuple[Slot, ...]:
    """Practice, then one block a rubric. A case's items come together, so that it is read once."""
    shuffler = random.Random(derive_seed(sample.drawn.seed, rater))
    queue = [Slot(item=i.id, purpose="practice") for i in sample.items.values() if i.practice]
    rubrics = sorted({item.rubric for item in items})
    for rubric in shuffler.sample(rubrics, len(rubrics)):
        cases = _by_case([item for item in items if item.rubric == rubric])
        block = [
            Slot(item=item.id)
            for case in shuffler.sample(cases, len(cases))
            for item in shuffler.sample(case, len(case))
        ]
        # Early items come back in the last quarter, by when they are hard to recall.
        size = len(block)
        again = min(size // 2, round(sample.drawn.repeats * size))
        for slot in shuffler.sample(block[: size // 2], again):
            place = shuffler.randint(size - size // 4, len(block))
            block.insert(place, Slot(item=slot.item, purpose="repeat"))
        queue += block
    return tuple(queue)
