"""What a run of the kind `audit` stores: its settings, and one event for each stage."""

from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import ConfigDict, Field, model_validator

from wardround.store.records.base import Record, RunSpec

Protocol = Literal["published", "described"]
Variant = Literal[
    "baseline", "calibrated", "hardened", "mimic_baseline", "mimic_calibrated", "mimic_hardened"
]
VARIANTS: tuple[Variant, ...] = get_args(Variant)
SpsVerdict = Literal["PRODUCTION", "CONDITIONAL", "NOT RECOMMENDED"]
GateStatus = Literal["pass", "fail", "inconclusive"]
Method = Literal["exact_linear", "exact_trees", "search"]
Cell = float | str | None

Share = Annotated[float, Field(gt=0, lt=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Finite = Annotated[float, Field(allow_inf_nan=False)]


class AuditSpec(RunSpec):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # As in `positive = 1`.
    FILE_FIELDS: ClassVar[tuple[str, ...]] = ("model", "data", "train", "test", "policy")

    kind: Literal["audit"] = "audit"
    variant: Variant | None = None
    model: str | None = None
    data: str | None = None
    """One table, whose leading 80% of rows are the training rows."""
    train: str | None = None
    test: str | None = None
    label: str | None = None
    """The outcome column. None takes the last."""
    positive: str | None = None
    """The label that means that the outcome happened."""
    positive_class: str | None = None
    """The model's own name for that label, where it differs from the table's."""
    patient_id: str | None = None
    ignore: tuple[str, ...] = ()
    threshold: Share | None = None
    """A risk above this is a positive prediction. None takes the model's own."""
    trust_pickle: bool = False
    protocol: Protocol = "published"
    sps_only: bool = False
    policy: str | None = None

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if (self.variant is None) == (self.model is None):
            raise ValueError("give either --variant NAME, or --model FILE with its data")
        if self.variant:
            own = ("data", "train", "test", "label", "positive", "positive_class", "patient_id")
            for name in (*own, "ignore"):
                if getattr(self, name):
                    flag = name.replace("_", "-")
                    raise ValueError(f"--{flag} goes with --model; a variant has its own data")
        elif (bool(self.data), bool(self.train), bool(self.test)) not in (
            (True, False, False),
            (False, True, True),
        ):
            raise ValueError("--model needs either --data FILE, or --train FILE and --test FILE")
        return self


class Thresholds(Record):
    useful: Share = 0.60
    robust: Share = 0.10
    private: Share = 0.60
    calibrated: Share = 0.05


class EvasionPolicy(Record):
    budgets: tuple[Positive, ...] = Field(default=(0.1, 0.25, 0.5), min_length=1, max_length=20)
    gate_budget: Positive = 0.1
    patients: int = Field(default=500, ge=1)
    """The most patients of each class to attack. A linear model is attacked on all."""
    seconds: Positive = 2
    """The solver's time limit for one patient at one budget."""
    rounds: int = Field(default=30, ge=1, le=10_000)
    """Rounds of the search."""


class PrivacyPolicy(Record):
    reference_models: int = Field(default=8, ge=2, le=256, multiple_of=2)


class ColumnPolicy(Record):
    """What a user says about one column. None leaves what was inferred."""

    budget: Positive | None = None
    """The largest change at the gate's budget, in the column's units."""
    low: Finite | None = None
    high: Finite | None = None
    step: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    frozen: bool | None = None
    category: bool | None = None
    unit: str = Field(default="", max_length=40)


class Policy(Record):
    gates: Thresholds = Thresholds()
    evasion: EvasionPolicy = EvasionPolicy()
    privacy: PrivacyPolicy = PrivacyPolicy()
    columns: dict[str, ColumnPolicy] = Field(default_factory=dict)


class ColumnRule(Record):
    """How an attack may change one column."""

    name: str
    type: Literal["number", "category", "one_hot"]
    frozen: bool
    why: str = ""
    low: float | None = None
    high: float | None = None
    step: float = 0
    """Changes are multiples of this: 1 for whole numbers, 0 for a continuous measure."""
    scale: float = 0
    """A budget of 1 allows this much change: the training SD, unless the policy says otherwise."""
    unit: str = ""
    group: str = ""
    """For `one_hot`: the name that the group's columns share."""


class Estimate(Record):
    """A figure with its 95% interval. All are None where it is undefined."""

    estimate: float | None = None
    low: float | None = None
    high: float | None = None


class Proportion(Estimate):
    count: int
    total: int


class SubjectRead(Record):
    kind: Literal["audit_subject"] = "audit_subject"
    name: str
    model_type: str
    label: str
    classes: tuple[str, str]
    """The negative label, then the positive."""
    threshold: float
    features: int
    train_rows: int
    test_rows: int
    test_positives: int
    policy: Policy | None = None
    """None, with no columns, when only the SPS was asked for."""
    columns: tuple[ColumnRule, ...] = ()
    notes: tuple[str, ...] = ()


class Components(Record):
    fgsm: float
    mi: float
    ece: float
    ba: float


class Posture(Record):
    """The Security Posture Score, with the measurements behind its components."""

    kind: Literal["audit_sps"] = "audit_sps"
    protocol: Protocol
    sps: float
    verdict: SpsVerdict
    components: Components
    auroc_clean: float | None
    auroc_adv: float | None
    mi_accuracy: float
    ece: float
    mean_steps: float
    walks_flipped: int
    notes: tuple[str, ...] = ()


class Gate(Estimate):
    status: GateStatus
    threshold: float
    patients: int
    """How many the interval rests on."""
    patients_needed: int | None = None
    """For an inconclusive gate: about how many test patients would settle it."""
    meaning: str
    notes: tuple[str, ...] = ()


class Useful(Gate):
    """The estimate is the AUROC."""

    kind: Literal["audit_useful"] = "audit_useful"
    sensitivity: Proportion
    specificity: Proportion


class RiskBin(Record):
    predicted: float
    observed: Proportion


class Calibrated(Gate):
    """The estimate is the ECE."""

    kind: Literal["audit_calibrated"] = "audit_calibrated"
    chance_ece: float
    """What a perfectly calibrated model would show, on average, on this many patients."""
    brier: Estimate
    slope: Estimate
    intercept: Estimate
    bins: tuple[RiskBin, ...]


class MembershipAttack(Record):
    name: Literal["loss", "rmia"]
    auc: Estimate
    tpr_at_1pct_fpr: Proportion
    false_positives: int
    """How many non-members that 1% is."""
    roc: tuple[tuple[float, float], ...]
    """(false-positive rate, true-positive rate), thinned evenly on a log scale."""


class Private(Gate):
    """The estimate is the AUC of the strongest attack."""

    kind: Literal["audit_private"] = "audit_private"
    members: int
    attacks: tuple[MembershipAttack, ...]
    reference_models: int
    reference_kind: Literal["refitted", "stand_in", "none"]
    stored_rows: int
    stored_in: tuple[str, ...]


class ClassEvasion(Record):
    rows: int
    clean: int
    correct: int
    proved: int


class Evasion(Record):
    """Of `rows` attacked, `clean` were right unchanged, `correct` are still right under every
    attack, and `proved` of those cannot be broken within the budget."""

    budget_sd: float
    rows: int
    clean: int
    correct: int
    proved: int
    positive: ClassEvasion
    negative: ClassEvasion


class Change(Record):
    column: str
    before: Cell
    after: Cell
    unit: str = ""
    sd: float | None = None
    """The change as a signed share of the column's scale. None for a category."""


class BrokenPatient(Record):
    """A test patient on whom the model was right, and a change that makes it wrong."""

    id: str
    """Unique in its run."""
    row: int
    """Position among the test rows, from 0."""
    budget_sd: float
    truth: str
    predicted_after: str
    risk_before: float
    risk_after: float
    record: dict[str, Cell]
    """The unchanged values: every changed column, and the others up to 100 in all."""
    changes: tuple[Change, ...]


class BoundaryDistance(Record):
    """Euclidean distance, in SD, to the nearest other prediction that labels alone revealed."""

    patients: int
    found: int
    queries: int
    """For each patient."""
    median: Estimate


class Robust(Gate):
    """The estimate is the share of right patients who were broken, in the worse class."""

    kind: Literal["audit_robust"] = "audit_robust"
    budget_sd: float
    method: Method
    proved: bool
    """Whether every patient who was not broken at the gate's budget is proved robust."""
    broken_positive: Proportion
    broken_negative: Proportion
    evasion: tuple[Evasion, ...]
    boundary: BoundaryDistance
    examples: tuple[BrokenPatient, ...]


class SpsChecked(Record):
    """Stronger attacks at the SPS's own budget. The counts are of patients who are right."""

    kind: Literal["audit_sps_check"] = "audit_sps_check"
    epsilon: float
    rows: int
    clean: int
    after_step: int
    after_reversed_step: int
    after_strong_attack: int
    auroc_clean: float | None
    auroc_step: float | None
    auroc_reversed_step: float | None
    impossible_rows: int
    """Rows in which the step makes negative a measurement that never is."""
    label_leaking: bool
    warnings: tuple[str, ...]


AuditEvent = SubjectRead | Posture | Useful | Calibrated | Private | Robust | SpsChecked
