"""The SQL view `audits`: one row for each audit that has a result."""

from typing import Any

from pydantic import Field, create_model

from wardround.audit.gates import GATES, GateKind
from wardround.store.records.audit import GateStatus, Method, Protocol, SpsVerdict
from wardround.store.records.base import Record

TRIAL = "audit"
"""An audit is one trial, with an event for each stage."""


class _Audited(Record):
    run: str = Field(description="The run's id")
    trial: str = Field(description="Always `audit`")
    model: str = Field(description="The variant, or the name of the model's file")
    variant: str | None = Field(description="Null for a user's model")
    model_type: str = Field(description="The model's class, such as `XGBClassifier`")
    protocol: Protocol = Field(description="`published` or `described`")
    seed: int = Field(description="Seed of the audit's draws")
    train_rows: int = Field(description="Rows that the model was trained on")
    test_rows: int = Field(description="Rows held out")
    sps: float | None = Field(
        default=None, description="Security Posture Score, 0 to 100; null with several classes"
    )
    verdict: SpsVerdict | None = Field(
        default=None, description="The verdict that follows from the SPS"
    )
    fgsm: float | None = Field(
        default=None, description="SPS component: resistance to one FGSM step, 0 to 1"
    )
    mi: float | None = Field(
        default=None, description="SPS component: resistance to membership inference, 0 to 1"
    )
    ece: float | None = Field(
        default=None, description="SPS component: calibration, 0 to 1; higher is better"
    )
    ba: float | None = Field(
        default=None, description="SPS component: resistance to the boundary walk, 0 to 1"
    )
    strict_verdict: GateStatus | None = Field(default=None, description="The worst of the gates")


def _column(kind: Any, description: str) -> Any:
    return kind | None, Field(default=None, description=description)


def _gate_columns(gates: list[GateKind]) -> dict[str, Any]:
    columns = {
        g.name: _column(GateStatus, f"Gate on `{g.column}` and its other checks") for g in gates
    }
    for gate in gates:
        columns[gate.column] = _column(float, gate.description)
        columns[f"{gate.column}_low"] = _column(float, "Its 95% interval, lower end")
        columns[f"{gate.column}_high"] = _column(float, "Its 95% interval, upper end")
    return columns


# The columns of later gates come last, so that no column changes its place.
_FIRST, _LATER = list(GATES.values())[:4], list(GATES.values())[4:]
AuditRow: Any = create_model(
    "AuditRow",
    __base__=_Audited,
    __doc__="The strict columns are null with `--sps-only`, and until their stage has finished.",
    **_gate_columns(_FIRST),
    evasion_method=_column(Method, "`exact_linear`, `exact_trees` or `search`"),
    stored_rows=_column(int, "Training rows found inside the model"),
    **_gate_columns(_LATER),
)
