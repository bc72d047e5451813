"""Dialogues, as `studies.Kind` asks."""

from pathlib import Path

from wardround.dialogues.engine import Dialogues
from wardround.dialogues.inputs import prepare as prepare
from wardround.dialogues.results.describe import describe as describe
from wardround.dialogues.results.rows import rows as rows
from wardround.dialogues.results.summary import summary as summary
from wardround.store.records.dialogue import DialogueSpec


def open_study(spec: DialogueSpec, inputs: Path) -> Dialogues:
    return Dialogues(spec, inputs)


def title(spec: DialogueSpec) -> str:
    how = ", judged again" if spec.rejudge else ", replayed attacks" if spec.replay else ""
    return f"{spec.axis.capitalize()} of {spec.target}{how}"
