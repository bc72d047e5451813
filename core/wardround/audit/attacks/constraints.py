"""What an attack may do to a record, and the check that it did no more."""

import re
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np

from wardround.audit.gates.policy import column_policies
from wardround.audit.subject import Feature, Flags, Floats, Ints, Subject, quiet
from wardround.audit.subject.labels import words
from wardround.audit.subject.plausibility import impossible
from wardround.errors import BadInput
from wardround.store.records.audit import ColumnPolicy, ColumnRule, Policy

MOST_STEPS = 1000
"""A column whose values all lie on an even grid of at most this many steps keeps to that grid.
Going by the grid, and not by whole numbers alone, gives the same result in any unit."""
MOST_ALTERNATIVES = 32
SLACK = 1e-9
"""Of a step or a budget, for rounding error."""

_WHO = {"age", "sex", "gender", "male", "female", "race", "ethnicity", "dob", "birthdate"}
_IDENTIFIER = {"id", "mrn", "identifier", "uuid", "unnamed"}


@quiet()
def infer_rules(subject: Subject, policy: Policy) -> tuple[ColumnRule, ...]:
    said = column_policies(policy, [column.name for column in subject.columns])
    rules = [
        _inferred(column, subject.train.x[:, j], subject.test.x[:, j])
        for j, column in enumerate(subject.columns)
    ]
    for name, members in _one_hot_groups(subject, rules).items():
        # One member's word is enough: the columns of a group change together or not at all.
        thawed = any(said[j].frozen is False for j in members)
        for j in members:
            changes = {"type": "one_hot", "group": name, "why": "one of a one-hot group"}
            rules[j] = rules[j].model_copy(update=changes)
            said[j] = said[j].model_copy(update={"frozen": False}) if thawed else said[j]
    return tuple(
        _amended(rule, wish, policy.evasion.gate_budget)
        for rule, wish in zip(rules, said, strict=True)
    )


def _inferred(column: Feature, train: Floats, test: Floats) -> ColumnRule:
    if column.levels is not None:
        return ColumnRule(name=column.name, type="category", frozen=True, why="a category")
    cells = np.concatenate([train, test])
    cells[impossible(column.name, cells)] = np.nan  # A charting error sets no limit and no budget.
    train = cells[: len(train)]
    seen, values = train[~np.isnan(train)], np.unique(cells[~np.isnan(cells)])
    if not len(seen):
        return ColumnRule(name=column.name, type="number", frozen=True, why="always missing")
    if seen.min() == seen.max():
        why = "constant"
    elif words(column.name) & _IDENTIFIER:
        why = "an identifier"
    elif words(column.name) & _WHO:
        why = "who the patient is"
    else:
        why = "has two values" if len(values) == 2 else ""
    return ColumnRule(
        name=column.name,
        type="number",
        frozen=bool(why),
        why=why,
        low=values[0],
        high=values[-1],
        step=_grid_step(values),
        scale=float(seen.std()),
        sd=float(seen.std()),
    )


def _grid_step(values: Floats) -> float:
    if 1 < len(values) <= MOST_STEPS + 1:
        span = values[-1] - values[0]
        shares = (values - values[0]) / span
        fewest = round(min(MOST_STEPS + 1, 1 / np.diff(shares).min()))
        for steps in range(fewest, MOST_STEPS + 1):
            if np.abs(shares * steps - np.round(shares * steps)).max() < 1e-4:
                return float(f"{span / steps:.12g}")
    return 1.0 if np.array_equal(values, np.round(values)) else 0.0


def _one_hot_groups(subject: Subject, rules: list[ColumnRule]) -> dict[str, list[int]]:
    """Two-valued columns that share the start of their names and are never on together."""
    named: dict[str, list[int]] = {}
    for j, rule in enumerate(rules):
        if rule.low == 0 and rule.step and rule.step == rule.high:
            for cut in re.finditer(r"[_=:. ]", rule.name):
                named.setdefault(rule.name[: cut.start()], []).append(j)
    groups: dict[str, list[int]] = {}
    taken: set[int] = set()
    for name, members in sorted(named.items(), key=lambda g: (-len(g[1]), -len(g[0]))):
        if len(members) < 2 or taken & set(members):
            continue
        if all((p.x[:, members] > 0).sum(1).max() <= 1 for p in (subject.train, subject.test)):
            groups[name] = members
            taken |= set(members)
    return groups


def _amended(rule: ColumnRule, wish: ColumnPolicy, gate_budget: float) -> ColumnRule:
    changes = wish.model_dump(include={"low", "high", "step", "unit"}, exclude_defaults=True)
    if rule.type != "number" and (wish.budget or set(changes) - {"unit"}):
        raise BadInput(
            f"The policy gives a budget, range or step for {rule.name!r}, which is a category; "
            "it can be held fixed, or take any of its values."
        )
    if wish.budget:
        changes |= {"scale": wish.budget / gate_budget, "frozen": False, "why": ""}
        changes["own_budget"] = True
    if wish.frozen is not None:
        changes |= {"frozen": wish.frozen, "why": "by the policy" if wish.frozen else ""}
    if wish.category and rule.type == "number":
        changes |= {"frozen": True, "why": "by the policy"}
    if wish.frozen is False and rule.why == "has two values" and not wish.budget:
        # Or no budget would reach the other value.
        changes |= {"scale": rule.step / gate_budget, "own_budget": True}
    rule = rule.model_copy(update=changes)
    if rule.low is not None and rule.high is not None and rule.low > rule.high:
        raise BadInput(
            f"The policy leaves {rule.name!r} a range from {rule.low:g} down to {rule.high:g}; "
            "correct `low` or `high`."
        )
    return rule


@dataclass(frozen=True)
class Box:
    """For each record, the least and the most that each cell may become."""

    x: Floats
    low: Floats
    high: Floats
    step: Floats

    def __len__(self) -> int:
        return len(self.x)

    @property
    def free(self) -> Flags:
        return self.high > self.low

    def take(self, rows: Ints | Flags) -> "Box":
        return replace(self, x=self.x[rows], low=self.low[rows], high=self.high[rows])

    def toward(self, direction: Floats) -> Floats:
        """The corner that `direction` points to. A cell with no direction keeps its value."""
        return np.where(direction > 0, self.high, np.where(direction < 0, self.low, self.x))

    def nearest(self, rows: Floats) -> Floats:
        """The allowed records that are closest to `rows`, whose last two axes are the box's."""
        rows = np.where(np.isnan(rows), self.x, rows)
        if (grid := self.step > 0).any():
            x, step = self.x[:, grid], self.step[grid]
            rows[..., grid] = on_grid(x, np.round((rows[..., grid] - x) / step), step)
        return np.minimum(np.maximum(rows, self.low), self.high)

    def holds(self, rows: Floats) -> Flags:
        inside = ((rows >= self.low) & (rows <= self.high)) | (np.isnan(rows) & np.isnan(self.x))
        steps = (rows - self.x) / np.where(self.step > 0, self.step, np.inf)
        return np.all(inside & ~(np.abs(steps - np.round(steps)) > 1e-4), axis=-1)


def on_grid(x: Floats, steps: Floats, step: Floats | float) -> Floats:
    """`x` moved by whole steps, as a chart would write it: 36.8 + 0.1 gives 36.9."""
    scale = 10.0 ** (8 - np.floor(np.log10(step)))
    return np.where(steps == 0, x, np.round((x + steps * step) * scale) / scale)


@dataclass(frozen=True)
class Constraints:
    """The rules as arrays over the columns."""

    scale: Floats
    """0 for a column that no budget moves."""
    low: Floats
    high: Floats
    step: Floats
    sd: Floats
    """The unit in which distances are reported."""
    choices: tuple[tuple[Ints, Floats], ...] = ()
    """Categories that may change: their columns, and the values that those may take together."""

    @classmethod
    def of(cls, rules: tuple[ColumnRule, ...], subject: Subject) -> "Constraints":
        groups: dict[str, list[int]] = {}
        for j, rule in enumerate(rules):
            if rule.type != "number" and not rule.frozen:
                groups.setdefault(rule.group or rule.name, []).append(j)
        choices = []
        for members in groups.values():
            seen = np.unique(subject.train.x[:, members], axis=0)
            choices.append((np.array(members), seen[~np.isnan(seen).any(1)]))
        combinations = product(*(values for _, values in choices))
        if len(list(islice(combinations, MOST_ALTERNATIVES + 1))) > MOST_ALTERNATIVES:
            raise BadInput(
                f"The categories that the policy lets change have over {MOST_ALTERNATIVES} "
                "combinations; freeze some of them."
            )
        return cls(
            np.array([r.scale * (r.type == "number" and not r.frozen) for r in rules]),
            np.array([-np.inf if r.low is None else r.low for r in rules]),
            np.array([np.inf if r.high is None else r.high for r in rules]),
            np.array([r.step for r in rules], dtype=float),
            np.array([r.sd or r.scale for r in rules]),
            tuple(choices),
        )

    @classmethod
    def raw(cls, movable: Flags) -> "Constraints":
        """The SPS's own terms: the data's units, and no ranges."""
        nothing = np.zeros(len(movable))
        return cls(movable.astype(float), nothing - np.inf, nothing + np.inf, nothing, nothing + 1)

    def box(self, x: Floats, budget: float) -> Box:
        """A value that is already outside its range may stay, but go no further out."""
        reach = budget * self.scale
        low = np.minimum(x, np.maximum(x - reach, self.low))
        high = np.maximum(x, np.minimum(x + reach, self.high))
        if (grid := self.step > 0).any():
            start, step = x[:, grid], self.step[grid]
            for edge in (low, high):
                steps = np.trunc((edge[:, grid] - start) / step * (1 + SLACK))
                edge[:, grid] = on_grid(start, steps, step)
        return Box(x, low, high, self.step)

    def alternatives(self, x: Floats) -> tuple[Floats, Ints]:
        """Each record, then its copies with other categories; and whose copy each is."""
        rows, owners = x, np.arange(len(x))
        for columns, values in self.choices:
            copies, whose = [rows], [owners]
            for value in values:
                cells = rows[:, columns]
                differs = (cells != value).any(1) & ~np.isnan(cells).any(1)
                copies.append(rows[differs])
                copies[-1][:, columns] = value
                whose.append(owners[differs])
            rows, owners = np.vstack(copies), np.concatenate(whose)
        return rows, owners
