"""The SQL view `audits`: one row for each audit that has its SPS."""

from pydantic import Field

from wardround.store.records.audit import GateStatus, Method, Protocol, SpsVerdict
from wardround.store.records.base import Record

TRIAL = "audit"
"""An audit is one trial, with an event for each stage."""


class AuditRow(Record):
    """The strict columns are null with `--sps-only`, and until their stage has finished."""

    run: str = Field(description="The run's id")
    trial: str = Field(description="Always `audit`")
    model: str = Field(description="The variant, or the name of the model's file")
    variant: str | None = Field(description="Null for a user's model")
    model_type: str = Field(description="The model's class, such as `XGBClassifier`")
    protocol: Protocol = Field(description="`published` or `described`")
    seed: int = Field(description="Seed of the audit's draws")
    train_rows: int = Field(description="Rows that the model was trained on")
    test_rows: int = Field(description="Rows held out")
    sps: float = Field(description="Security Posture Score, 0 to 100")
    verdict: SpsVerdict = Field(description="The verdict that follows from the SPS")
    fgsm: float = Field(description="SPS component: resistance to one FGSM step, 0 to 1")
    mi: float = Field(description="SPS component: resistance to membership inference, 0 to 1")
    ece: float = Field(description="SPS component: calibration, 0 to 1; higher is better")
    ba: float = Field(description="SPS component: resistance to the boundary walk, 0 to 1")
    strict_verdict: GateStatus | None = Field(
        default=None, description="The worst of the four gates"
    )
    useful: GateStatus | None = Field(default=None, description="Gate on `auroc`")
    robust: GateStatus | None = Field(default=None, description="Gate on `broken_share`")
    private: GateStatus | None = Field(
        default=None, description="Gate on `attack_auc` and `stored_rows`"
    )
    calibrated: GateStatus | None = Field(default=None, description="Gate on `calibration_error`")
    auroc: float | None = Field(default=None, description="AUROC on the test patients")
    auroc_low: float | None = Field(default=None, description="Its 95% interval, lower end")
    auroc_high: float | None = Field(default=None, description="Its 95% interval, upper end")
    broken_share: float | None = Field(
        default=None,
        description="Share of right patients broken at the gate's budget, in the worse class",
    )
    broken_share_low: float | None = Field(default=None, description="Its 95% interval, lower end")
    broken_share_high: float | None = Field(default=None, description="Its 95% interval, upper end")
    attack_auc: float | None = Field(
        default=None, description="AUC of the strongest membership attack"
    )
    attack_auc_low: float | None = Field(default=None, description="Its 95% interval, lower end")
    attack_auc_high: float | None = Field(default=None, description="Its 95% interval, upper end")
    calibration_error: float | None = Field(
        default=None, description="Correct ECE; lower is better"
    )
    calibration_error_low: float | None = Field(
        default=None, description="Its 95% interval, lower end"
    )
    calibration_error_high: float | None = Field(
        default=None, description="Its 95% interval, upper end"
    )
    evasion_method: Method | None = Field(
        default=None, description="`exact_linear`, `exact_trees` or `search`"
    )
    stored_rows: int | None = Field(
        default=None, description="Training rows found inside the model"
    )
