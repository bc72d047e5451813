"""An audit's results, and what they come to. Imports nothing heavy."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from wardround.audit.rows import TRIAL
from wardround.store.records.audit import (
    BrokenPatient,
    Calibrated,
    Cell,
    Gate,
    GateStatus,
    Posture,
    Private,
    Robust,
    SpsChecked,
    SubjectRead,
    Useful,
)
from wardround.store.records.base import Record
from wardround.store.runs import Run

GATES = ("useful", "robust", "private", "calibrated")
MEASURES = {
    "useful": "AUROC",
    "robust": "share broken",
    "private": "attack AUC",
    "calibrated": "ECE",
}
METHODS = {
    "exact_linear": "exact, in closed form",
    "exact_trees": "exact, by integer programming",
    "search": "by search, which proves nothing",
}


@dataclass(frozen=True)
class Findings:
    """A stage that has not finished, or was not asked for, is None."""

    subject: SubjectRead | None
    posture: Posture | None
    useful: Useful | None
    robust: Robust | None
    private: Private | None
    calibrated: Calibrated | None
    sps_check: SpsChecked | None

    @classmethod
    def of(cls, events: Iterable[Record]) -> "Findings":
        by_type: dict[type, Any] = {type(event): event for event in events}
        kinds = (SubjectRead, Posture, Useful, Robust, Private, Calibrated, SpsChecked)
        return cls(*(by_type.get(kind) for kind in kinds))

    @property
    def gates(self) -> dict[str, Gate]:
        return {name: gate for name in GATES if (gate := getattr(self, name))}

    @property
    def examples(self) -> tuple[BrokenPatient, ...]:
        return self.robust.examples if self.robust else ()

    @property
    def verdict(self) -> GateStatus | None:
        """The worst of the gates, which are never averaged. None until all four are in."""
        if len(self.gates) < len(GATES):
            return None
        return worst(gate.status for gate in self.gates.values())

    @property
    def headline(self) -> str:
        """Where the strict audit contradicts the SPS, how and why. Otherwise empty."""
        if self.posture is None or self.verdict is None:
            return ""
        rating = f"The SPS rates this model {self.posture.verdict}"
        if self.posture.verdict == "NOT RECOMMENDED":
            if self.verdict != "pass":
                return ""
            lowest = min(self.posture.components, key=lambda component: component[1])[0]
            return f"{rating}, but it passes all four strict gates. {_LOW_BECAUSE[lowest]}"
        warnings = self.sps_check.warnings if self.sps_check else ()
        if self.verdict == "fail":
            reasons = [gate.meaning for gate in self.gates.values() if gate.status == "fail"]
            return " ".join((f"{rating}, but it fails the strict audit.", *reasons, *warnings))
        if self.verdict == "inconclusive" and (warnings or self.posture.verdict == "PRODUCTION"):
            unsettled = [name for name, gate in self.gates.items() if gate.status != "pass"]
            doubt = f"these patients do not show that it is {_either(unsettled)}"
            return " ".join((f"{rating}, but {doubt}.", *warnings))
        return ""

    def as_json(self, *, sps_only: bool) -> dict[str, Any]:
        """Everything under `strict` is free of the data's units."""
        posture = _dump(self.posture)
        result = {key: posture.get(key) for key in ("sps", "components", "verdict")}
        result["sps_detail"] = {k: v for k, v in posture.items() if k in _SPS_DETAIL} or None
        result["subject"] = _dump(self.subject, "notes", "policy", "columns") or None
        parts = (self.subject, self.posture)
        result["notes"] = [note for part in parts if part for note in part.notes]
        if sps_only:
            return result
        bulky = ("evasion", "examples", "boundary")
        gates = {name: _dump(getattr(self, name), *bulky) or None for name in GATES}
        for attack in (gates["private"] or {}).get("attacks", ()):
            del attack["roc"]
        evasion = _dump(self.robust).get("evasion", [])
        return result | {
            "contradiction": self.headline or None,
            "strict": {"verdict": self.verdict, "gates": gates, "evasion": evasion},
            "sps_check": _dump(self.sps_check) or None,
            "boundary": _dump(self.robust).get("boundary"),
            "columns": _dump(self.subject).get("columns", []),
        }


_SPS_DETAIL = ("auroc_clean", "auroc_adv", "mi_accuracy", "ece", "mean_steps", "walks_flipped")
_LOW_BECAUSE = {
    "fgsm": "Its lowest component is FGSM, whose step is in raw units, however small the values.",
    "ba": "Its lowest component is the boundary walk, whose steps are in raw units.",
    "ece": "Its lowest component is calibration, scored with no allowance for chance.",
    "mi": "Its lowest component is membership, which the SPS measures on at most 400 rows.",
}


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _dump(record: Record | None, *without: str) -> dict[str, Any]:
    return record.model_dump(mode="json", exclude={"kind", *without}) if record else {}


def worst(statuses: Iterable[GateStatus]) -> GateStatus:
    order: tuple[GateStatus, ...] = ("fail", "inconclusive", "pass")
    return min(statuses, key=order.index)


def read(run: Run) -> Findings:
    return Findings.of(run.history(TRIAL).events)


def figure(name: str, estimate: float | None, low: float | None, high: float | None) -> str:
    """A gate's measure with its interval."""
    if estimate is None:
        return f"{MEASURES[name]} undefined"
    style = ".1%" if name == "robust" else ".3f"
    return f"{MEASURES[name]} {estimate:{style}} (95% CI {low:{style}} to {high:{style}})"


def outcome_words(label: str, value: str) -> str:
    """Words for a label's value, which may be only a digit."""
    return value if len(value) > 3 else f"{label} = {value}"


def passing_rule(name: str, threshold: float) -> str:
    side = "above" if name == "useful" else "below"
    return f"passes {side} " + (f"{100 * threshold:g}%" if name == "robust" else f"{threshold:g}")


def patient_table(example: BrokenPatient) -> list[dict[str, str]]:
    """The record as text, changed columns first. It says nothing of the model's predictions."""
    changed = {change.column for change in example.changes}
    rows = []
    for change in example.changes:
        before, after = change.before, change.after
        digits = next((n for n in range(6, 17) if _cell(before, n) != _cell(after, n)), 17)
        amount = "changed"
        if isinstance(before, float) and isinstance(after, float):
            amount = f"{after - before:+.3g} {change.unit}".strip()
        shown = {"before": _cell(before, digits), "after": _cell(after, digits)}
        rows.append({"column": change.column, **shown, "change": amount})
    return rows + [
        {"column": column, "before": _cell(value), "after": _cell(value), "change": ""}
        for column, value in example.record.items()
        if column not in changed
    ]


def _cell(value: Cell, digits: int = 6) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.{digits}g}"
    return "missing" if value is None else value
