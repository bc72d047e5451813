"""A run as one file for a colleague, and the way back in. A file that comes in is untrusted.

The file is a ZIP of `wardround.json`, `run/journal.jsonl`, a dialogue's cases under `run/inputs/`
and the run's locked samples under `ratings/`. A gate's file also has the old version's run under
`against/`, and the replies that it asked for again under `run/again/`.

Models, patient tables and anything that could be
unpickled never travel, nor does anything from which a rater's link could be made.
"""

import errno
import filecmp
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pydantic import Field, ValidationError

from wardround import paths, studies
from wardround.adjudication import samples
from wardround.adjudication.samples import Sample
from wardround.errors import BadInput, Fix, WardroundError
from wardround.release import gate, regressions
from wardround.sharing import withholding
from wardround.store import drafts, journal
from wardround.store.records.base import Record
from wardround.store.records.ratings import Invited
from wardround.store.runs import RUN_ID, Run
from wardround.studies.kinds import KINDS

FORMAT = 1
MAX_BYTES = 4 * 2**30
MAX_LINE_BYTES = 32 * 2**20
MAX_FILES = 2_000

_LABEL = "wardround.json"
_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}"
_INPUT = rf"{_NAME}\.(jsonl|json|toml|txt)"
_MEMBER = re.compile(
    rf"(run|against)/(journal\.jsonl|inputs/{_INPUT})|run/again/(new|old)/journal\.jsonl"
    rf"|ratings/{_NAME}/(journal|items|raters/{_NAME})\.jsonl"
)
_NOT_A_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


class Contents(Record):
    format: int = FORMAT
    run: str = Field(pattern=f"^{RUN_ID.pattern}$")


@dataclass(frozen=True)
class ImportedRun:
    run: Run
    samples: list[str]


def write(run: Run, target: Path | BinaryIO, *, patient_rows: bool = False) -> list[str]:
    """Returns a sentence on each thing that stayed behind."""
    if not KINDS[run.kind].has_report:
        raise BadInput(f"{run.id} is a model's labelling of a sample, and means nothing alone.")
    for each in _travelling(run).values():
        withholding.refuse_if_blind(each)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_LABEL, Contents(run=run.id).model_dump_json())
        for place, each in _travelling(run).items():
            _write_journal(archive, each, place, patient_rows)
            for path in sorted(each.inputs.glob("*")) if _inputs_travel(each) else ():
                if re.fullmatch(_INPUT, path.name) and path.is_file():
                    archive.write(path, f"{place}/inputs/{path.name}")
            for sample, obstacle in _samples(each, patient_rows):
                if not obstacle:
                    _write_sample(archive, sample)
        for further in _further_runs(run):
            _write_journal(archive, further, f"run/again/{further.id}", patient_rows)
    return left_out(run, patient_rows=patient_rows)


def _travelling(run: Run) -> dict[str, Run]:
    """By their folders in the file. A shipped run is on the other side already."""
    old = gate.against(run)
    return {"run": run} | ({"against": old} if old and not old.shipped else {})


def _further_runs(run: Run) -> list[Run]:
    found = (regressions.further_run(run, version) for version in regressions.VERSIONS)
    return [further for further in found if further.journal.is_file()]


def _write_journal(archive: zipfile.ZipFile, run: Run, place: str, patient_rows: bool) -> None:
    with withholding.portable_copy(run, patient_rows=patient_rows) as copy:
        archive.write(copy.journal, f"{place}/journal.jsonl")


def _inputs_travel(run: Run) -> bool:
    return not KINDS[run.kind].holds_patients


def left_out(run: Run, *, patient_rows: bool) -> list[str]:
    private = withholding.holds_patient_rows(run) and not patient_rows
    return ([withholding.LEFT_OUT] if private else []) + [
        f"Sample {sample.id} {obstacle} and is left out, so its ratings, and any attacks that "
        "it voided, will not show on the other side."
        for each in _travelling(run).values()
        for sample, obstacle in _samples(each, patient_rows)
        if obstacle
    ]


def _samples(run: Run, patient_rows: bool) -> Iterator[tuple[Sample, str]]:
    """The run's locked samples, each with the reason why it cannot travel, if there is one."""
    for sample in samples.all_samples()[0]:
        runs = {item.run for item in sample.items.values()}
        if run.id not in runs or not sample.locked:
            continue
        if not patient_rows and withholding.holds_patient_rows(run):
            yield sample, "shows patient rows"
        else:
            yield sample, "also holds other runs' items" if len(runs) > 1 else ""


def _write_sample(archive: zipfile.ZipFile, sample: Sample) -> None:
    archive.writestr(f"ratings/{sample.id}/journal.jsonl", _without_links(sample))
    archive.write(sample.items_file, f"ratings/{sample.id}/items.jsonl")
    for rater in sample.raters:
        if (path := sample.rater_journal(rater)).is_file():
            archive.write(path, f"ratings/{sample.id}/raters/{path.name}")


def _without_links(sample: Sample) -> bytes:
    return b"".join(
        journal.encode(
            line.model_copy(update={"nonce": None}) if isinstance(line, Invited) else line
        )
        for line in samples.read(sample.journal, "sample")
    )


def receive(source: Path | BinaryIO, name: str) -> ImportedRun:
    """Add a handed-over run to the store, whole or not at all. `name` is for messages."""
    with drafts.scratch() as scratch:
        (unpacked := scratch / "unpacked").mkdir()
        try:
            with zipfile.ZipFile(source) as archive:
                run_id = _label(archive).run
                _refuse_taken(paths.runs() / run_id)
                _unpack(archive, unpacked)
            run = _destination(run_id, unpacked)
            draft = _checked_run(unpacked, "run", run.id)
            old = _old_version(unpacked, draft)
            here = [] if old is None or _is_here(old) else [old]
            rated = _checked_samples(unpacked, run, old, takes_old=bool(here))
        except FileNotFoundError:
            raise BadInput(f"There is no file {name}; check the path.") from None
        except (*_NOT_A_ZIP, IsADirectoryError, UnicodeError):
            raise _not_a_run_file(name) from None
        except OSError as error:
            if error.errno != errno.EINVAL:  # A damaged offset makes zipfile seek before the start.
                raise
            raise _not_a_run_file(name) from None
        except WardroundError as error:
            reason = str(error).replace(f"{unpacked}", name)
            raise BadInput(f"{name} was not imported. {reason}") from None
        for sample in rated:
            samples.root().mkdir(exist_ok=True)
            sample.folder.rename(samples.root() / sample.id)
        for each in here:
            each.folder.rename(paths.runs() / each.id)
        if not run.shipped:
            draft.folder.rename(run.folder)
    return ImportedRun(run, [sample.id for sample in rated])


def _not_a_run_file(name: str) -> BadInput:
    return BadInput(
        f"{name} is not a Wardround run file, or was damaged on the way",
        Fix.command("ask for one made by {}", "export RUN --output FILE.wardround"),
    )


def _label(archive: zipfile.ZipFile) -> Contents:
    try:
        with archive.open(_LABEL) as file:
            text = file.read(4096)
        if (newer := re.search(rb'"format":\s*(\d{1,9})', text)) and int(newer[1]) > FORMAT:
            raise BadInput("It comes from a later release; upgrade Wardround to open it.")
        return Contents.model_validate_json(text)
    except (KeyError, ValidationError):
        raise zipfile.BadZipFile from None


def _destination(run_id: str, unpacked: Path) -> Run:
    """A shipped run is here already, so only its ratings are new. Nothing may stand in for it."""
    example = Run(paths.EXAMPLES / run_id)
    if not example.journal.is_file():
        return Run(paths.runs() / run_id)
    with withholding.portable_copy(example, patient_rows=True) as ours:
        if filecmp.cmp(ours.journal, unpacked / "run/journal.jsonl", shallow=False):
            return example
    _refuse_taken(folder := paths.runs() / f"{run_id}-imported")
    return Run(folder)


def _refuse_taken(place: Path) -> None:
    if place.exists():
        raise BadInput(f"{place.name} is already here ({place}), and is never overwritten.")


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    members = [m for m in archive.infolist() if m.filename != _LABEL and not m.is_dir()]
    # zipfile never yields more of a member than the size that it declares.
    size = sum(member.file_size for member in members)
    if len(members) > MAX_FILES or size > MAX_BYTES:
        raise BadInput(f"It is over the limit of {MAX_FILES:,} files or {MAX_BYTES >> 30} GiB.")
    if 2 * size > shutil.disk_usage(folder).free:
        raise BadInput(f"It needs {2 * size >> 20:,} MiB of free disk space.")
    for member in members:
        if not _MEMBER.fullmatch(member.filename):
            raise BadInput(f"It holds {member.filename[:200]!r}, which is no part of a run.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile  # Other methods inflate without bound in one step.
        target = folder / member.filename
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member) as packed, target.open("wb") as file:
            while line := packed.readline(MAX_LINE_BYTES + 1):
                if len(line) > MAX_LINE_BYTES:
                    raise BadInput(f"It has a line over the limit of {MAX_LINE_BYTES >> 20} MiB.")
                file.write(line)
    if not (folder / "run/journal.jsonl").is_file():
        raise zipfile.BadZipFile


def _old_version(unpacked: Path, run: Run) -> Run | None:
    if not (unpacked / "against").exists():
        return None
    name = getattr(run.spec, "against", None) or ""
    whole = (unpacked / "against/journal.jsonl").is_file()
    if name == run.id or not (whole and RUN_ID.fullmatch(name)):
        raise BadInput("It holds files that Wardround never hands over.")
    return _checked_run(unpacked, "against", name)


def _is_here(run: Run) -> bool:
    return any((root / run.id).exists() for root in (paths.runs(), paths.EXAMPLES))


def _checked_samples(unpacked: Path, run: Run, old: Run | None, *, takes_old: bool) -> list[Sample]:
    """Those of an old version's run that is here already stay out, as that run does."""
    found = []
    for sample in map(Sample, unpacked.glob("ratings/*")):
        of_old = old is not None and {item.run for item in sample.items.values()} == {old.id}
        if takes_old or not of_old:
            found.append(_checked_sample(sample, old.id if old and of_old else run.id))
    return found


def _checked_run(unpacked: Path, place: str, run_id: str) -> Run:
    folder = unpacked / "runs" / place / run_id
    folder.parent.mkdir(parents=True)
    run = Run((unpacked / place).rename(folder))
    further = _further_runs(run)
    unfit = any(each.kind != "dialogue" for each in further)
    if unfit or not KINDS[run.kind].has_report or (run.inputs.exists() and not _inputs_travel(run)):
        raise BadInput("It holds files that Wardround never hands over.")
    for each in (run, *further):
        with paths.replacing(each.journal) as draft, draft.open("wb") as file:
            file.writelines(
                map(journal.encode, withholding.portable_lines(each, patient_rows=True))
            )
    try:
        sum(1 for each in (run, *further) for _ in studies.kind_of(each).rows(each))
        studies.summary(run)
        studies.document(run)
    except WardroundError:
        raise
    except Exception:  # Well-formed events in an order that no study yields.
        raise BadInput("Its journal's events do not make up a run.") from None
    return run


def _checked_sample(sample: Sample, run_id: str) -> Sample:
    _refuse_taken(samples.root() / sample.id)
    if not all(re.fullmatch(_NAME, rater) for rater in sample.raters):
        raise BadInput(f"Sample {sample.id} names a rater's file outside its folder.")
    sample.check()
    # An open sample would mask trials, and one on other runs could void their attacks.
    if not sample.locked or {item.run for item in sample.items.values()} != {run_id}:
        raise BadInput(f"Sample {sample.id} is not a locked sample of this run alone.")
    sample.journal.write_bytes(_without_links(sample))
    return sample
