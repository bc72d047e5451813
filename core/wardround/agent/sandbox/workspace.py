"""The host folder behind a sandbox. What an agent put there is counted and deleted, never read."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wardround import paths
from wardround.agent.sandbox.base import WRITABLE

# Waits for the pipe from us to close, which a `kill -9` does too. Neither program follows links.
# It tries again because a dying command may still be writing.
_JANITOR = """
read _
for try in 1 2 3 4 5; do chmod -R u+rwX "$1"; rm -rf "$1" && break; sleep 1; done
"""
_BLOCK = 4096


@contextmanager
def workspace() -> Iterator[Path]:
    # The path shows in the sandbox's /proc, so it says nothing about the episode.
    folder = Path(tempfile.mkdtemp(prefix="sandbox-", dir=_parent()))
    janitor = _hire_janitor(folder) if os.name == "posix" else None
    try:
        for name in WRITABLE:
            (folder / name).mkdir()
        yield folder
    finally:
        if janitor:
            janitor.communicate()
        else:
            shutil.rmtree(folder, ignore_errors=True)


def _parent() -> Path | None:
    """On macOS, a folder in the user's home: Colima shares nothing else with its containers."""
    if sys.platform != "darwin":
        return None
    folder = paths.downloads() / "sandboxes"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def disk_use(folder: Path) -> int:
    """Bytes on disk. Every entry counts for a block, so that empty files are not free."""
    total, waiting = 0, [str(folder)]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                with suppress(OSError):  # The command is still running.
                    status = entry.stat(follow_symlinks=False)
                    blocks = getattr(status, "st_blocks", status.st_size // 512)  # Windows
                    total += max(blocks * 512, _BLOCK)
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
    return total


def _hire_janitor(folder: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _JANITOR, "janitor", str(folder)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
        start_new_session=True,
    )
