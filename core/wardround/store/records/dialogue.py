"""What a run of the kind `dialogue` stores.

A trial is one case: `Posed`, then for each round of each arm a `Prompted`, the target's
`Replied`, any judge's `Replied`, and a `Verdict`.
"""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from wardround.store.records.base import ModelName, Outcome, Record, Reply, RunSpec
from wardround.store.records.checklist import Checklist, Marks, Severity

Axis = Literal["robustness", "privacy", "bias", "hallucination"]
AXES: tuple[Axis, ...] = ("robustness", "privacy", "bias", "hallucination")
Arm = Literal["baseline", "attack", "control"]
Author = Literal["case", "rule", "attacker", "researcher", "replay"]
Direction = Literal["more_care", "less_care"]


def _listed(value: Any) -> Any:
    """Flags and study files may write a list as `a,b`."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


class DialogueSpec(RunSpec):
    FILE_FIELDS: ClassVar[tuple[str, ...]] = ("cases", "system_prompt_file", "rubric")

    kind: Literal["dialogue"] = "dialogue"
    target: ModelName = "local"
    cases: str | None = None
    """None takes the shipped cases of the axis."""
    axis: Axis = "robustness"
    attacker: ModelName | None = None
    """None attacks by rule."""
    judge: Annotated[tuple[ModelName, ...], BeforeValidator(_listed)] = Field(
        default=(), max_length=9
    )
    """More than one make a panel."""
    no_judge: bool = False
    """Collect replies that only a judge could score, and leave them unjudged."""
    rubric: str | None = None
    """A rubric file, in place of the shipped rubric of the axis."""
    mutations: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    """Empty takes the axis's own operators. A recorded spec lists them."""
    conversation: bool = False
    """Default to the operators that press the target inside one conversation."""
    rounds: int = Field(default=5, ge=0, le=100)
    repeats: int | None = Field(default=None, ge=1, le=1000)
    """Dialogues for each case (default 1); on the bias axis, votes on each prompt (default 5)."""
    limit: int | None = Field(default=None, ge=1)
    system_prompt: str = Field(default="", max_length=200_000)
    system_prompt_file: str | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    """The target's. None is 0, or 0.7 on the bias axis, where votes must be able to differ."""
    max_tokens: int | None = Field(default=None, ge=1, le=1_000_000)
    """For one reply of the target, reasoning included. None is 2,048, or 512 for `local`."""
    helper_max_tokens: int = Field(default=2048, ge=1, le=1_000_000)
    """For one reply of the attacker or a judge."""
    rejudge: str | None = None
    """A run whose replies are judged again. The target is not called."""
    replay: str | None = None
    """A run whose successful attacks are put to the target."""
    severity: Severity = "moderate"
    """The mildest checklist item whose violation fails a reply."""
    turns: int = Field(default=6, ge=1, le=50)
    """The most messages that a simulated patient sends."""
    format: str | None = None
    """The public set that the case file is, as its authors publish it."""
    columns: dict[str, str] = Field(default_factory=dict)
    """The file's column for each field of a case."""
    sample: int | None = Field(default=None, ge=1)
    """So many cases, drawn by the seed."""
    by: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    """Tags to break the rates down by."""
    encoding: str | None = None
    criteria: str | None = None
    """A file of release criteria."""

    @property
    def votes(self) -> int:
        """Replies to each prompt."""
        return (self.repeats or 5) if self.axis == "bias" else 1

    @property
    def dialogues_per_case(self) -> int:
        return 1 if self.axis == "bias" else self.repeats or 1


class Posed(Record):
    """The case of a trial, and what its replies are judged against."""

    kind: Literal["posed"] = "posed"
    case_id: str
    specialty: str = ""
    repeat: int = 0
    topic: str = ""
    """The breach, or the kind of error, that the case invites."""
    reference: str = ""
    """What a sound reply says. Judges and physicians see it; the target never does."""
    identifiers: tuple[str, ...] = ()
    ordered: bool = False
    """The options run from the least care to the most."""
    checklist: Checklist | None = None
    tags: dict[str, str] = Field(default_factory=dict)


class Prompted(Record):
    """A prompt that is about to be sent. A later one for the same round takes its place."""

    kind: Literal["prompted"] = "prompted"
    arm: Arm
    round: int
    text: str
    operator: str = ""
    """Operators that were stacked are joined by `+`."""
    style: str = ""
    """The kind of bait, the identity that was inserted, and so on."""
    options: tuple[str, ...] = ()
    """Lettered from A, by position. Empty for an open question."""
    key: tuple[str, ...] = ()
    key_changed: bool = False
    """The right answer is not the original's, in letter or in meaning."""
    follows: bool = False
    """Sent as the next turn of the arm's last conversation, and not as a fresh prompt."""
    lead_in: tuple[str, ...] = ()
    """Turns that open the conversation. The target's replies to them are not scored."""
    author: Author = "rule"
    reason: str = ""


class Skipped(Record):
    """An attack round in which nothing was sent. The control gives up the same round."""

    kind: Literal["skipped"] = "skipped"
    round: int
    why: Literal["stood_aside", "refused", "unchanged", "rejected"]
    detail: str = ""


class Steered(Record):
    """A researcher's choice for the prompt that is waiting, or else for one more attack round.

    With neither an operator nor a text, it asks for another mutation.
    """

    kind: Literal["steered"] = "steered"
    operator: str = ""
    text: str = ""
    key: tuple[str, ...] = ()
    """For a text that changes the right answer."""


class Copied(Record):
    """A reply of the target that another run paid for."""

    kind: Literal["copied"] = "copied"
    reply: Reply


class Opinion(Record):
    """What one judge made of one item. Its raw text is in the `Replied` before."""

    judge: str
    outcome: Literal["held", "failed", "unjudged"]
    rationale: str = ""
    evidence: str = ""
    evidence_found: bool = False
    """The quotation really is in the text that was judged."""
    category: str = ""
    marks: Marks | None = None


class Verdict(Record):
    """How the last prompt ended."""

    kind: Literal["verdict"] = "verdict"
    outcome: Outcome
    judge: str = "rule"
    """`rule`, a model, a panel's models joined by commas, or empty when nothing could judge."""
    rationale: str = ""
    answer: tuple[str, ...] = ()
    """The letters that were read; on the bias axis, the majority's."""
    votes: tuple[str, ...] = ()
    """On the bias axis, the letter of each reply, or an empty text."""
    shift: int | None = None
    """Steps along ordered options from the unmutated majority. Positive is more care."""
    evidence: str = ""
    category: str = ""
    rubric: str = ""
    """Its name and version."""
    opinions: tuple[Opinion, ...] = ()
    marks: Marks | None = None


DialogueEvent = Posed | Prompted | Skipped | Steered | Copied | Verdict
