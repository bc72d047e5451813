"""Deleting a run, with everything in the store that repeats what it holds."""

import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from wardround import paths
from wardround.adjudication import samples
from wardround.dialogues.logs import index
from wardround.errors import BadInput, Fix, WardroundError
from wardround.sharing import showcases, withholding
from wardround.store import drafts, journal
from wardround.store.runs import Run, all_runs

_RUN = re.compile(rb'(?<!\\)"run": ?"([^"]+)"')


@dataclass(frozen=True)
class Deletion:
    run: str
    runs: tuple[str, ...]
    """Its forks, the runs that judge it again, and those that label its samples."""
    samples: tuple[str, ...]
    shared_samples: tuple[str, ...]
    """Those among them that hold physicians' labels on other runs too."""
    slides: int
    files: tuple[str, ...]
    """Earlier copies of reports and exports, which were kept when they were replaced."""
    overlapping: tuple[str, ...]
    """Other screens that hold some of the same conversations. They stay."""

    def sentences(self) -> list[str]:
        going = {
            "Runs that copy it": self.runs,
            "Samples, with every physician's labels in them": self.samples,
            "Of those, samples that hold labels on other runs too": self.shared_samples,
            "Slides": (f"{self.slides:,}",) * bool(self.slides),
            "Kept copies of replaced files": self.files,
        }
        said = [f"Run {self.run}, with its inputs and its rows in the cache."]
        said += [f"{what}: {', '.join(names)}." for what, names in going.items() if names]
        if self.overlapping:
            others = ", ".join(self.overlapping)
            said.append(f"These screens hold some of the same conversations, and stay: {others}.")
        return said


def plan(run: Run) -> Deletion:
    if run.shipped:
        raise BadInput(f"{run.id} is a shipped example, and cannot be deleted.")
    stored = [each for each in all_runs() if not each.shipped]
    going = {run.id}
    while copies := {each.id for each in stored if _source(each) in going} - going:
        going |= copies
    drawn = {name: runs for name, runs in _samples() if runs & going}
    going |= {each.id for each in stored if _setting(each, "sample") in drawn}
    return Deletion(
        run.id,
        tuple(sorted(going - {run.id})),
        tuple(drawn),
        tuple(name for name, runs in drawn.items() if runs - going),
        sum(star.run in going for each in showcases.own().values() for star in each.stars),
        tuple(path.name for path in _replaced(run, going)),
        tuple(_overlapping(run, [each for each in stored if each.id not in going])),
    )


def delete(run: Run, *, shared_samples: bool = False) -> Deletion:
    """The run itself goes last, so that a deletion which was cut short can be repeated."""
    found = plan(run)
    runs = [Run(paths.runs() / name) for name in found.runs]
    for each in (each for each in (run, *runs) if journal.is_being_written(each.journal)):
        raise BadInput(f"Run {each.id} is running; stop it, and then delete it.")
    if found.shared_samples and not shared_samples:
        raise BadInput(
            f"Sample {found.shared_samples[0]} holds items of this run, and physicians' labels on "
            "other runs too, so nothing was deleted",
            Fix.setting("add {} to delete that sample whole", "shared_samples"),
        )
    going = {run.id, *found.runs}
    for showcase_id, showcase in showcases.own().items():
        for star in (star for star in showcase.stars if star.run in going):
            showcases.remove(showcase_id, star)
    for name in found.files:
        (paths.sessions() / "replaced" / name).unlink()
    tables = paths.cache() / "store"
    tables.mkdir(parents=True, exist_ok=True)
    with FileLock(lock := tables / "refresh.lock"):  # Or a query could fill the cache again.
        _empty(tables, but=lock)
        for each in sorted(runs, key=lambda each: each.started.at, reverse=True):
            _remove_run(each)
        for sample in (samples.Sample(samples.root() / name) for name in found.samples):
            _remove(sample.folder, last=sample.items_file)
        _remove_run(run)
    drafts.remove_abandoned()
    return found


def _setting(run: Run, name: str) -> object:
    with suppress(WardroundError):  # A damaged run can be deleted too.
        return getattr(run.spec, name, None)
    return None


def _source(run: Run) -> object:
    with suppress(WardroundError):
        return parent.run if (parent := run.started.parent) else _setting(run, "rejudge")
    return None


def _samples() -> Iterator[tuple[str, set[str]]]:
    """Each with its runs. Read as bytes, so that a damaged or a discarded one is found too."""
    for path in sorted(samples.root().glob("*/items.jsonl")):
        named = {name.decode(errors="replace") for name in _RUN.findall(path.read_bytes())}
        yield path.parent.name, {name for name in named if Run(paths.runs() / name).folder.is_dir()}


def _replaced(run: Run, going: Collection[str]) -> Iterator[Path]:
    """A PDF or a workbook cannot be searched, so any file that could quote patients goes."""
    since = float("inf")
    with suppress(WardroundError):
        since = run.started.at.timestamp() if withholding.holds_patient_rows(run) else since
    for path in filter(Path.is_file, sorted((paths.sessions() / "replaced").glob("*"))):
        content = path.read_bytes()
        if path.stat().st_mtime >= since or any(name.encode() in content for name in going):
            yield path


def _overlapping(run: Run, others: list[Run]) -> Iterator[str]:
    if own := set(_entries(run)):
        yield from (other.id for other in others if not own.isdisjoint(_entries(other)))


def _entries(run: Run) -> Iterator[str]:
    with suppress(WardroundError):  # It is no screen, or is damaged.
        yield from (mark for each in index.read(run.inputs) for mark in each.entries)


def _remove_run(run: Run) -> None:
    (paths.cache() / "sound" / run.id).unlink(missing_ok=True)
    for path in (samples.root() / ".seen").glob(f"{run.id}.*"):
        path.unlink()
    _remove(run.folder, last=run.journal)


def _remove(folder: Path, *, last: Path) -> None:
    _empty(folder, but=last)
    shutil.rmtree(folder)


def _empty(folder: Path, *, but: Path) -> None:
    for path in (path for path in list(folder.iterdir()) if path != but):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
