"""What the commands that write a file share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wardround import paths
from wardround.errors import BadInput


@contextmanager
def writing(output: Path) -> Iterator[Path]:
    """Give a draft to write. A failure leaves any earlier file at `output` as it was."""
    if output.is_dir():
        raise BadInput(f"{output} is a folder; give the name of a file.")
    if output.resolve().is_relative_to(paths.runs().resolve()):
        raise BadInput(f"{output} is among the stored runs; write it somewhere else.")
    with paths.replacing(output) as draft:
        yield draft
