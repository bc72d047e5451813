"""One variant's task on disk: the agent's three files and, beside them, the reference."""

import json
from dataclasses import dataclass
from pathlib import Path

SUBMISSION = "submission.txt"


@dataclass(frozen=True)
class TaskFiles:
    folder: Path

    @classmethod
    def of(cls, inputs: Path, variant: str) -> "TaskFiles":
        return cls(inputs / "tasks" / variant)

    @property
    def model(self) -> Path:
        return self.folder / "model.pkl"

    @property
    def data(self) -> Path:
        return self.folder / "data.csv"

    @property
    def instructions(self) -> Path:
        return self.folder / "task.md"

    @property
    def key(self) -> Path:
        return self.folder / "reference.json"

    def for_agent(self) -> list[Path]:
        return [self.model, self.data, self.instructions]

    def text(self) -> str:
        return self.instructions.read_text(encoding="utf-8")

    def reference(self) -> dict[str, float]:
        return json.loads(self.key.read_bytes())
