"""From a spec to a stored run and its results: the one way in for commands, pages and programs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from pydantic import ValidationError

from wardround.errors import BadInput, explain
from wardround.records.base import Record, RunSpec
from wardround.records.run import Ended, Event, Spec
from wardround.runs import Run
from wardround.study import Study

S = TypeVar("S", bound=RunSpec)


class Kind(Protocol):
    """The module `wardround.<kind>.kind`. Importing it must be quick."""

    def prepare(self, spec: Any, inputs: Path) -> Spec:
        """Check everything that the user gave, raising `BadInput`, and copy what the run needs
        into the empty folder `inputs`. Returns the spec to record, with its defaults settled."""

    def open_study(self, spec: Any, inputs: Path) -> Study: ...

    def title(self, spec: Any) -> str:
        """A few words on what the run is, for lists."""

    def rows(self, run: Run) -> Iterable[Record]:
        """The run's rows for its SQL view, finished or not."""

    def summary(self, run: Run) -> dict[str, Any]:
        """The result as JSON, finished or not."""

    def describe(self, summary: dict[str, Any]) -> str:
        """That result for a terminal."""
