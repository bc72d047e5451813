"""Runs that are being put together, and those that a kill left half made."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from wardround import paths
from wardround.store import journal

_PREFIX, _LOCK = ".writing-", "draft.lock"


@contextmanager
def scratch() -> Iterator[Path]:
    """A hidden folder among the runs. It holds nothing unless its maker holds its lock."""
    paths.runs().mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=paths.runs()) as folder,
        FileLock(Path(folder) / _LOCK),
    ):
        yield Path(folder)


def remove_abandoned() -> None:
    for folder in paths.runs().glob(f"{_PREFIX}*"):
        with suppress(FileNotFoundError):  # Its maker has just finished.
            filled = any(path.name != _LOCK for path in folder.iterdir())
            if filled and not journal.is_being_written(folder / _LOCK):
                shutil.rmtree(folder)
