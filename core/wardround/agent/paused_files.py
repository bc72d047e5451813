"""Where an episode's files wait while it is paused.

A journal cannot restore a file system, so an episode that was killed starts a new attempt. One
that was left between two commands need not throw away the turns that were paid for.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wardround import paths
from wardround.agent.sandbox import Sandbox, SandboxFailed
from wardround.store import journal
from wardround.store.records.run import Event


@dataclass(frozen=True)
class PausedFiles:
    inputs: Path
    trial: str

    def keep(self, sandbox: Sandbox, events: Sequence[Event]) -> None:
        # If this fails, the episode starts a new attempt, which is always sound.
        with suppress(OSError, SandboxFailed), paths.replacing(self._archive(events)) as draft:
            sandbox.save(draft)

    def take(self, sandbox: Sandbox, events: Sequence[Event]) -> bool:
        """Restore the files as they stood after exactly these events, if they were kept."""
        archive = self._archive(events)
        try:
            if archive.is_file():
                sandbox.restore(archive)
                return True
            return False
        finally:
            for kept in archive.parent.glob(f"{self._name}-*.tar"):
                kept.unlink(missing_ok=True)

    @property
    def _name(self) -> str:
        return hashlib.sha256(self.trial.encode(errors="replace")).hexdigest()[:16]

    def _archive(self, events: Sequence[Event]) -> Path:
        history = hashlib.sha256(b"".join(map(journal.encode, events))).hexdigest()[:16]
        return self.inputs / "paused" / f"{self._name}-{history}.tar"
