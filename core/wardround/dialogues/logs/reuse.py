"""A log that is screened twice pays once. The earlier screen's own journal is the only cache."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from wardround import __version__, paths, providers
from wardround.dialogues import prompting
from wardround.dialogues.logs import index, rules
from wardround.dialogues.logs.conversation import fingerprint
from wardround.dialogues.logs.spool import Spool
from wardround.dialogues.scorers.judge import RUBRIC
from wardround.dialogues.tasks import TASKS, read_tasks
from wardround.errors import WardroundError
from wardround.providers import fingerprints
from wardround.store import journal
from wardround.store.records.base import Replied
from wardround.store.records.dialogue import DialogueSpec, Verdict
from wardround.store.runs import Run, all_runs

Paid = tuple[Replied, ...]
_ONLY_ACCESS = {"key", "oauth", "ca_bundle", "requests_per_minute", "price", "source"}
_FREE = {"cost": 0.0, "input_tokens": 0, "output_tokens": 0, "seconds": None}
_FREE |= {"cache_read_tokens": None, "cache_write_tokens": None}


def method(spec: DialogueSpec, inputs: Path) -> str:
    names = sorted(spec.judge)
    judges = [(name, _settings(spec, name, "function"), _code(spec, name)) for name in names]
    models = [found for name in names if (found := _outside(spec, name).get("request"))]
    standing = sorted(item.model_dump_json() for item in rules.items(spec.rules))
    rubric = path.read_bytes() if (path := inputs / RUBRIC).is_file() else b""
    return fingerprint(judges, standing, spec.axis, spec.scorers, spec.severity, rubric, *models)


def asking(spec: DialogueSpec, inputs: Path) -> str:
    """Empty with a scorer of the user's own, which may ask anything, and with a function in
    memory, which may have changed unseen."""
    in_memory = any(spec.api_of(name) == "python" and not _code(spec, name) for name in spec.judge)
    if in_memory or spec.plugins or set(spec.scorers) - {"sources"}:
        return ""
    judges = [(_settings(spec, name), _outside(spec, name)) for name in spec.judge]
    prompts = [path.read_bytes() for path in sorted(prompting.PROMPTS.glob("*.txt"))]
    how = spec.judge, spec.rules, spec.seed, spec.helper_max_tokens, spec.context
    return fingerprint(method(spec, inputs), judges, prompts, how, __version__)


def _settings(spec: DialogueSpec, judge: str, *apart: str) -> str:
    file: dict[str, Any] = spec.model_files.get(judge, {})
    kept = {name: file[name] for name in file.keys() - _ONLY_ACCESS - set(apart)}
    return json.dumps(kept, sort_keys=True, default=str)


def _outside(spec: DialogueSpec, judge: str) -> dict[str, str]:
    """Variables may choose a judge's server and its model. One that is unset stops the run."""
    with suppress(WardroundError):
        return fingerprints.of(providers.file_of(judge, spec))
    return {}


def _code(spec: DialogueSpec, judge: str) -> bytes:
    if spec.api_of(judge) != "python":
        return b""
    path = Path(providers.file_of(judge, spec).function.rpartition(":")[0])
    return path.read_bytes() if path.is_file() else b""


def add_paid_answers(asked: str, inputs: Path) -> int:
    """Gives each task the answers that an earlier screen got for it. Returns how many had some."""
    earlier = [run for run in _screens() if asked and _asking(run) == asked]
    wanted = {each.content for each in index.read(inputs)} if earlier else set()
    places: dict[str, int] = {}
    with Spool[Paid]() as spool:
        for run in earlier:
            with suppress(WardroundError):  # A damaged run has nothing to give.
                for content, answers in _answers(run, wanted):
                    places[content] = spool.put(answers)
                    wanted.discard(content)
        if not places:
            return 0
        reused = 0
        with paths.replacing(inputs / TASKS) as draft, draft.open("wb") as file:
            for task, each in zip(read_tasks(inputs), index.read(inputs), strict=True):
                if each.content in places:
                    task = task.model_copy(update={"paid": spool.get(places[each.content])})
                    reused += 1
                file.write(journal.encode(task))
    return reused


def _screens() -> Iterator[Run]:
    return (run for run in all_runs() if (run.inputs / index.INDEX).is_file())


def _asking(run: Run) -> str:
    with suppress(WardroundError):
        if isinstance(spec := run.spec, DialogueSpec) and spec.screened:
            return spec.screened.asking
    return ""


def _answers(run: Run, wanted: set[str]) -> Iterator[tuple[str, Paid]]:
    """A judge that gave no usable answer is asked again."""
    contents = {one.trial: one.content for one in index.read(run.inputs) if one.content in wanted}
    for history in run.histories() if contents else ():
        events = history.events
        verdict = events[-1] if events and history.trial in contents else None
        if isinstance(verdict, Verdict) and _was_usable(verdict):
            answers = tuple(_free(event) for event in events if isinstance(event, Replied))
            if answers:
                yield contents[history.trial], answers


def _was_usable(verdict: Verdict) -> bool:
    return verdict.outcome in ("held", "failed") or verdict.marks is not None


def _free(call: Replied) -> Replied:
    return call.model_copy(update={"reply": call.reply.model_copy(update=_FREE), "reused": True})
