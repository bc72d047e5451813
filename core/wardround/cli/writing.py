"""What the commands that write a file share."""

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wardround import paths
from wardround.cli import warn
from wardround.errors import BadInput


def check_output(output: Path) -> None:
    if output.is_dir():
        raise BadInput(f"{output} is a folder; give the name of a file.")
    if output.resolve().is_relative_to(paths.runs().resolve()):
        raise BadInput(f"{output} is among the stored runs; write it somewhere else.")


@contextmanager
def writing(output: Path) -> Iterator[Path]:
    """Give a draft to write. A failure leaves any earlier file at `output` as it was.

    Scripts write to one name again and again, so a file is replaced, but never lost unnoticed.
    """
    check_output(output)
    kept = None
    with paths.replacing(output) as draft:
        yield draft
        if output.is_file() and not filecmp.cmp(output, draft, shallow=False):
            kept = paths.sessions() / "replaced" / output.name
            with paths.replacing(kept) as copy:
                shutil.copy2(output, copy)
    if kept:
        warn(f"Replaced {output}. What it held before is kept as {kept}.")
