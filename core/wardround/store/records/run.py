"""The lines of a run's journal: one `Started`, then entries, with a mark at each pause."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from wardround.store.records.agent import AgentEvent, AgentSpec
from wardround.store.records.audit import AuditEvent, AuditSpec
from wardround.store.records.base import Errored, Explained, Finished, Record, Replied
from wardround.store.records.dialogue import DialogueEvent, DialogueSpec
from wardround.store.records.judging import JudgingEvent, JudgingSpec

FORMAT = 3
SETTLED = "It stopped early, since every criterion was settled."
"""The reason with which a gate ends when it has no need of its remaining trials."""

Spec = Annotated[DialogueSpec | AuditSpec | AgentSpec | JudgingSpec, Field(discriminator="kind")]
Event = Annotated[
    Replied | Errored | Finished | DialogueEvent | AuditEvent | AgentEvent | JudgingEvent,
    Field(discriminator="kind"),
]


Fingerprints = dict[str, dict[str, str]]
"""For each model, digests of what decides it from outside its file."""


class Parent(Record):
    """Where a fork began. Its first `events` entries are copies of that trial's."""

    run: str
    trial: str
    events: int


class Started(Record):
    line: Literal["started"] = "started"
    format: int = FORMAT
    at: datetime
    spec: Spec
    trials: int
    versions: dict[str, str]
    parent: Parent | None = None
    credit: str = ""
    """For a run that was not made by this user: whose it is and how it was made."""
    fingerprints: Fingerprints = Field(default_factory=dict, exclude_if=lambda found: not found)


class Entry(Record):
    line: Literal["entry"] = "entry"
    trial: str
    seq: int
    """Position in the trial. With `trial` it is the idempotency key: a repeat is ignored."""
    at: datetime
    event: Event


class Resumed(Record):
    line: Literal["resumed"] = "resumed"
    at: datetime
    versions: dict[str, str]
    overrides: dict[str, int | float | None] = Field(default_factory=dict)
    """Settings of the runner that were changed from here on, such as a higher cost cap."""
    model_files: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Model files that were corrected, as they hold from here on."""
    fingerprints: Fingerprints = Field(default_factory=dict, exclude_if=lambda found: not found)
    """Those that have changed."""


class Ended(Explained):
    line: Literal["ended"] = "ended"
    at: datetime
    status: Literal["done", "paused", "stopped"]
    reason: str = ""


Line = Annotated[Started | Entry | Resumed | Ended, Field(discriminator="line")]
