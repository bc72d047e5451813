"""The one table of the strict audit's gates. Imports nothing heavy.

A new gate is a row here, and a function from an `Audit` to a `NamedGate`. The verdict, JSON, SQL
view, page, report and resume all follow from the row.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from wardround.store.records.audit import AuditEvent, GateStatus

if TYPE_CHECKING:
    from wardround.audit.context import Audit


@dataclass(frozen=True)
class GateKind:
    name: str
    function: str
    """`module:name`. Named, not imported, so that reading an audit needs no scikit-learn."""
    measure: str
    """What its estimate is."""
    column: str
    """The estimate's column in the SQL view."""
    description: str
    """Of that column."""
    higher_is_better: bool = False
    percent: bool = False
    attacks: bool = False
    """Whether it is slow, and so runs after the others."""
    applies: Callable[["Audit"], bool] = lambda audit: True

    def run(self, audit: "Audit") -> AuditEvent:
        return resolve_name(self.function)(audit)


GATES = {
    gate.name: gate
    for gate in (
        GateKind(
            "useful",
            "wardround.audit.gates.usefulness:useful",
            "AUROC",
            "auroc",
            "AUROC on the test patients",
            higher_is_better=True,
        ),
        GateKind(
            "robust",
            "wardround.audit.gates.robustness:robust",
            "share broken",
            "broken_share",
            "Share of right patients broken at the gate's budget, in the worse class",
            percent=True,
            attacks=True,
        ),
        GateKind(
            "private",
            "wardround.audit.gates.privacy:private",
            "attack AUC",
            "attack_auc",
            "AUC of the strongest membership attack",
            attacks=True,
        ),
        GateKind(
            "calibrated",
            "wardround.audit.gates.calibration:calibrated",
            "ECE",
            "calibration_error",
            "Correct ECE; lower is better",
        ),
        GateKind(
            "fair",
            "wardround.audit.gates.fairness:fair",
            "sensitivity gap",
            "sensitivity_gap",
            "Largest gap in sensitivity between two subgroups",
            percent=True,
            applies=lambda audit: audit.subject.judged_by_group,
        ),
    )
}
WORST_FIRST: tuple[GateStatus, ...] = ("fail", "inconclusive", "pass")


def worst(statuses: Iterable[GateStatus]) -> GateStatus:
    return min(statuses, key=WORST_FIRST.index)
