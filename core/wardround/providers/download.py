"""Fetching a model from Hugging Face once, with a progress bar, and converting it."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from wardround import paths
from wardround.errors import WardroundError


@dataclass(frozen=True)
class Download:
    title: str
    """What a person calls it, such as "the embedded model"."""
    repository: str
    revision: str
    files: tuple[str, ...]
    megabytes: int

    def prepare(
        self, name: str, convert: Callable[[Path, Path], None], tell: Callable[[str], None]
    ) -> Path:
        """The folder `name` among the downloads. Only the first call on a machine uses the
        network, and has `convert(source, folder)` fill the folder from the fetched files."""
        folder = paths.downloads() / name
        if folder.is_dir():
            return folder
        note = f"Fetching {self.title} ({self.megabytes} MB, once)"
        tell(f"{note}.")
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_name("download.lock")):
                if not folder.is_dir():
                    source = self._fetch(lambda share: tell(f"{note}: {share:.0%}"))
                    tell(f"Converting {self.title} (once).")
                    with paths.replacing(folder) as draft:
                        draft.mkdir()
                        convert(source, draft)
        except OSError as error:
            raise WardroundError(
                f"Could not save {self.title} in {folder.parent} ({error.strerror}); "
                "check that the folder can be written to and that the disk has room."
            ) from None
        return folder

    def _fetch(self, report: Callable[[float], None]) -> Path:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import hf_hub_download
        from tqdm import tqdm

        class Bar(tqdm):
            """Shows in the terminal, and on the Live page."""

            def __init__(self, *args: Any, **kwargs: Any) -> None:
                kwargs.pop("name", None)
                super().__init__(*args, **kwargs | {"disable": False, "file": sys.stderr})

            def update(self, n: float | None = 1) -> None:
                super().update(n)
                if self.total:
                    report(self.n / self.total)

        try:
            for file in self.files:
                path = hf_hub_download(
                    self.repository, file, revision=self.revision, token=False, tqdm_class=Bar
                )
        except Exception as error:  # The hub's client raises many unrelated kinds.
            raise WardroundError(
                f"{self.title.capitalize()} {self.repository} could not be fetched from "
                f"huggingface.co ({type(error).__name__}); check the network and the disk, "
                "or name another model."
            ) from None
        return Path(path).parents[file.count("/")]
