"""What a run of the kind `dialogue` stores."""

from typing import Literal

from wardround.records.base import Record, RunSpec


class DialogueSpec(RunSpec):
    kind: Literal["dialogue"] = "dialogue"


class Prompted(Record):
    kind: Literal["prompted"] = "prompted"


DialogueEvent = Prompted
