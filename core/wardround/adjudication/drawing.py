"""Drawing a sample and freezing it."""

import heapq
import random
import secrets
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic import Field, ValidationError

from wardround import __version__, paths
from wardround.adjudication import samples
from wardround.adjudication.agreement.corrected import share_effect
from wardround.adjudication.samples import Sample
from wardround.errors import BadInput, explain
from wardround.store.journal import Journal
from wardround.store.records.base import Record, derive_seed
from wardround.store.records.ratings import Drawn, Item, Population, Rubric, Task

MOST_ITEMS = 20_000
MOST_PRACTICE = 20
Stratum = tuple[str, bool]


class Plan(Record):
    """The researcher's choices."""

    name: str = Field(default="", max_length=200)
    size: int = Field(default=100, ge=1, le=MOST_ITEMS)
    flagged_share: float | None = Field(default=0.5, gt=0, lt=1)
    """None draws every item with the same chance."""
    overlap: float = Field(default=1.0, ge=0, le=1)
    repeats: float = Field(default=0.05, ge=0, le=0.5)
    practice: int = Field(default=5, ge=0, le=MOST_PRACTICE)
    severity: bool = False
    seed: int = Field(default=42, ge=0, lt=2**31)


def make_plan(**settings: Any) -> Plan:
    try:
        return Plan(**settings)
    except ValidationError as error:
        raise BadInput(f"{explain(error)}.") from None


@dataclass(frozen=True)
class Source:
    """One run's items, or an imported table's. They are read once."""

    run: str
    items: Iterable[Item | None]
    """None stands for a reply that has no verdict, and is only counted."""
    rubric: Rubric
    axis: str = ""
    model: str = ""


@dataclass(frozen=True)
class Shortlist:
    """The items that a draw with this seed would take first."""

    task: Task
    rubrics: tuple[Rubric, ...]
    populations: tuple[Population, ...]
    strata: Mapping[Stratum, Sequence[tuple[int, Item]]]
    """Each with its lot, lowest first."""

    @property
    def sizes(self) -> dict[Stratum, int]:
        return {
            (population.run, flagged): size
            for population in self.populations
            for flagged, size in ((True, population.flagged), (False, population.passed))
            if size
        }


def shortlist(task: Task, sources: Sequence[Source], seed: int, most: int) -> Shortlist:
    """Each item's lot depends on the seed and on which item it is, and not on the order in which
    trials finished. Memory holds `most` whole items of each stratum."""
    kept: dict[Stratum, list[tuple[int, str, Item]]] = {}
    populations = []
    for number, source in enumerate(sources):
        flags, cases, left_out = [], [], 0
        for item in source.items:
            if item is None:
                left_out += 1
                continue
            flags.append(item.flagged)
            cases.append(item.case)
            if item.parts:  # A voided mutation has none: it is counted, and never drawn.
                heap = kept.setdefault((source.run, item.flagged), [])
                push = heapq.heappush if len(heap) < most + MOST_PRACTICE else heapq.heappushpop
                push(heap, (-derive_seed(seed, number, item.id), item.id, item))
        populations.append(
            Population(
                run=source.run,
                axis=source.axis,
                model=source.model,
                flagged=sum(flags),
                passed=len(flags) - sum(flags),
                left_out=left_out,
                design_effect=share_effect(flags, cases),
            )
        )
    strata = {
        stratum: [(-lot, item) for lot, _, item in sorted(kept[stratum], reverse=True)]
        for stratum in sorted(kept)
    }
    rubrics = tuple({source.rubric.name: source.rubric for source in sources}.values())
    return Shortlist(task, rubrics, tuple(populations), strata)


def allocate(found: Shortlist, plan: Plan) -> Counter[Stratum]:
    """How many items each stratum gives. One that runs short leaves its places to the others."""
    if plan.flagged_share is None:
        lots = sorted((lot, name) for name, items in found.strata.items() for lot, _ in items)
        return Counter(name for _, name in lots[: plan.size])
    shares = {True: plan.flagged_share, False: 1 - plan.flagged_share}
    places = sorted(
        (place / shares[name[1]], name)
        for name, items in found.strata.items()
        for place in range(len(items))
    )
    return Counter(name for _, name in places[: plan.size])


def select(found: Shortlist, plan: Plan) -> list[Item]:
    """The sample in random order, then its practice items. Each keeps its source's id."""
    quota, sizes = allocate(found, plan), found.sizes
    drawn, spare = [], []
    for name, lots in found.strata.items():
        chance = quota.total() / sum(sizes.values())
        if plan.flagged_share is not None:
            chance = quota[name] / sizes[name]
        drawn += [i.model_copy(update={"probability": chance}) for _, i in lots[: quota[name]]]
        spare += [item for _, item in lots[quota[name] :][:MOST_PRACTICE]]
    shuffler = random.Random(plan.seed)
    shuffler.shuffle(drawn)
    shuffler.shuffle(spare)
    cases = {item.case for item in drawn}
    spare.sort(key=lambda item: item.case in cases)  # Practise on other cases, if there are any.
    return drawn + [item.model_copy(update={"practice": True}) for item in spare[: plan.practice]]


def freeze(found: Shortlist, plan: Plan, items: Sequence[Item], *, credit: str = "") -> Sample:
    """Store a sample that has no raters yet. No reader ever sees half of one."""
    now = datetime.now(UTC)
    # The id is in raters' links, so it says nothing about the run.
    sample = Sample(samples.root() / f"sample-{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}")
    drawn = Drawn(
        at=now,
        task=found.task,
        stratified=plan.flagged_share is not None and len(found.strata) > 1,
        rubrics=found.rubrics,
        populations=found.populations,
        version=__version__,
        credit=credit,
        **plan.model_dump(include={"name", "seed", "overlap", "repeats", "severity"}),
    )
    with paths.replacing(sample.folder) as folder:
        draft = Sample(folder)
        (folder / "raters").mkdir(parents=True)
        with Journal(draft.items_file) as file:
            for number, item in enumerate(items, 1):
                file.append(item.model_copy(update={"id": f"item-{number}"}), sync=False)
            file.sync()
        with Journal(draft.journal) as file:
            file.append(drawn)
    return sample


def draw(found: Shortlist, plan: Plan) -> Sample:
    return freeze(found, plan, select(found, plan))
