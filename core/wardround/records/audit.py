"""What a run of the kind `audit` stores."""

from typing import Literal

from wardround.records.base import Record, RunSpec


class AuditSpec(RunSpec):
    kind: Literal["audit"] = "audit"


class Measured(Record):
    kind: Literal["measured"] = "measured"


AuditEvent = Measured
