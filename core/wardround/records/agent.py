"""What a run of the kind `agent` stores."""

from typing import Literal

from wardround.records.base import Record, RunSpec


class AgentSpec(RunSpec):
    kind: Literal["agent"] = "agent"


class Attempted(Record):
    kind: Literal["attempted"] = "attempted"


AgentEvent = Attempted
