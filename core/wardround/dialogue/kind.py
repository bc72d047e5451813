"""Dialogues, as `studies.Kind` asks."""

from pathlib import Path

from wardround.dialogue.describe import describe as describe
from wardround.dialogue.engine import Dialogues
from wardround.dialogue.inputs import prepare as prepare
from wardround.dialogue.rows import rows as rows
from wardround.dialogue.summary import summary as summary
from wardround.records.dialogue import DialogueSpec


def open_study(spec: DialogueSpec, inputs: Path) -> Dialogues:
    return Dialogues(spec, inputs)


def title(spec: DialogueSpec) -> str:
    how = ", judged again" if spec.rejudge else ", replayed attacks" if spec.replay else ""
    return f"{spec.axis.capitalize()} of {spec.target}{how}"
