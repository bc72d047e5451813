"""Where things are, in a checkout and in an installed wheel."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

APP = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parents[1]
"""Holds `app.py`, `pages/` and `data/`."""

DATA = APP / "data"
EXAMPLES = DATA / "runs"
"""Shipped, read-only runs, laid out as the user's own are."""


def sessions() -> Path:
    return Path(os.environ.get("WARDROUND_SESSIONS") or "sessions").expanduser().absolute()


def runs() -> Path:
    return sessions() / "runs"


def cache() -> Path:
    """For what can be rebuilt from the journals."""
    return sessions() / "cache"


def downloads() -> Path:
    """For what all of a user's stores share, such as the embedded model."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("WARDROUND_CACHE") or user_cache_path("wardround"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path to write. It replaces `path` at once, and only if all went well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        yield draft
        draft.replace(path)
