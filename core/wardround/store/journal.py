"""Append-only JSON lines with one writer at a time, which survive a kill at any moment."""

import json
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from pydantic import BaseModel
from pydantic_core import PydanticSerializationError

from wardround.errors import WardroundError

_BLOCK = 65_536


class JournalBusy(WardroundError):
    """Another process is writing this journal."""


class Journal:
    """The writing end. Use it as a context manager; threads may share it."""

    def __init__(self, path: Path, *, wait: float = 10) -> None:
        self.path = path
        self._guard = threading.Lock()
        self._lock = _lock(path)
        try:
            self._lock.acquire(timeout=wait, poll_interval=0.01)
        except Timeout:
            raise JournalBusy(f"Another process is writing {path}; try again later.") from None
        try:
            self._file = path.open("a+b", buffering=0)
            # A kill can tear the last line, and would take the next one with it.
            size = self._file.seek(0, os.SEEK_END)
            self._size = _last_line_end(path, size)
            if self._size < size:  # Even a cut of nothing would tell readers of a change.
                self._file.truncate(self._size)
        except OSError as error:
            self._lock.release()
            raise self._cannot_write(error) from None

    def append(self, record: BaseModel, *, sync: bool = True) -> None:
        """Store one line, whole or not at all. Without `sync` it survives a kill of the
        process, but not a power cut."""
        line = encode(record)
        with self._guard:
            try:
                rest = memoryview(line)
                while rest:
                    rest = rest[self._file.write(rest) :]
                if sync:
                    os.fsync(self._file.fileno())
            except OSError as error:
                self._file.truncate(self._size)
                raise self._cannot_write(error) from None
            self._size += len(line)

    def sync(self) -> None:
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            raise self._cannot_write(error) from None

    def _cannot_write(self, error: OSError) -> WardroundError:
        return WardroundError(
            f"Cannot write {self.path} ({error.strerror}); free some disk space or check the "
            "folder's permissions. What was saved before is safe."
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._guard:
            self._file.close()
        self._lock.release()


def encode(record: BaseModel) -> bytes:
    try:
        return record.model_dump_json().encode() + b"\n"
    except PydanticSerializationError:  # A lone surrogate, which UTF-8 cannot hold.
        text = json.dumps(record.model_dump(), ensure_ascii=False, default=str)
        return text.encode(errors="replace") + b"\n"


def read_lines(path: Path, offset: int = 0) -> Iterator[tuple[bytes, int]]:
    """Each whole line after `offset`, with the offset that follows it. Needs no lock."""
    try:
        file = path.open("rb", buffering=_BLOCK)
    except FileNotFoundError:
        return
    with file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n"):
                return
            offset += len(line)
            yield line, offset


def last_line(path: Path) -> bytes:
    """The last whole line, without reading the others."""
    end = _last_line_end(path, path.stat().st_size)
    return next(read_lines(path, _last_line_end(path, end - 1)), (b"", 0))[0]


def is_being_written(path: Path) -> bool:
    lock = _lock(path)
    if not Path(lock.lock_file).exists():
        return False
    try:
        # The short wait keeps two readers who ask at once from seeing each other as writers.
        with lock.acquire(timeout=0.02, poll_interval=0.004):
            return False
    except Timeout:
        return True
    except OSError:  # A read-only folder.
        return False


def _lock(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"), thread_local=False)


def _last_line_end(path: Path, end: int) -> int:
    """The offset just after the last newline before `end`, or 0."""
    with path.open("rb") as file:
        while end > 0:
            start = max(0, end - _BLOCK)
            file.seek(start)
            found = file.read(end - start).rfind(b"\n")
            if found >= 0:
                return start + found + 1
            end = start
    return 0
