"""Settling a screen's settings, and copying the log's conversations into its run."""

import heapq
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from wardround.dialogues import inputs as dialogue_inputs
from wardround.dialogues import languages, registry
from wardround.dialogues.cases import Case
from wardround.dialogues.logs import index, reuse, rules, scoring
from wardround.dialogues.logs.conversation import Conversation, fingerprint
from wardround.dialogues.logs.reading import Log
from wardround.dialogues.logs.ways import is_keyless, way_of
from wardround.dialogues.tasks import TASKS, Recorded, Task, dialogue_run, read_tasks, spec_of
from wardround.errors import BadInput, Fix
from wardround.store import journal
from wardround.store.records.base import Reply, derive_seed
from wardround.store.records.dialogue import Copied, DialogueSpec, Prompted, Said
from wardround.store.records.logs import LOGGED, Screened
from wardround.store.runs import Run

_READING = {"format", "columns", "encoding", "axis", "dates", "timezone", "by", "map"}
_NOT_FOR_A_LOG = (
    *("cases", "suite", "replay", "attacker", "mutations", "criteria", "budget", "against"),
    *("no_judge", "system_prompt", "system_prompt_file", "repeats"),
)


def prepare(spec: DialogueSpec, inputs: Path) -> DialogueSpec:
    if given := [name for name in _NOT_FOR_A_LOG if getattr(spec, name)]:
        fix = Fix.setting("leave out {}", given[0])
        raise BadInput("A screen judges what a log holds, and calls no target", fix)
    source = dialogue_run(spec.rejudge) if spec.rejudge else None
    spec = _settle(_inherit(spec, source) if source else spec)
    log = _copy(source, inputs) if source else _read(spec, inputs)
    spec = spec.model_copy(update={"screened": log})
    axis = scoring.axis_of(spec)
    _refuse_idle(spec, log)
    if axis.rubric or spec.rubric:
        dialogue_inputs.copy_rubric(spec, axis, source, inputs)
    asking = reuse.asking(spec, inputs)
    reused = 0 if source else reuse.add_paid_answers(asking, inputs)
    settled = {"method": reuse.method(spec, inputs), "asking": asking, "reused": reused}
    return spec.model_copy(
        update={
            "screened": log.model_copy(update=settled),
            "measures": tuple(measure.declared for measure in axis.all_measures),
            "limits": " ".join(filter(None, (scorer.limits(spec) for scorer in axis.scorers))),
        }
    )


def _inherit(spec: DialogueSpec, source: Run) -> DialogueSpec:
    """Neither consent nor a place in a monitor passes to another judge."""
    old = spec_of(source)
    unsaid = {"seed", "severity", "tolerate", "scorers", "rules"} - spec.model_fields_set
    unsaid -= {"rules"} if spec.rules_file else set()
    kept = {name: getattr(old, name) for name in {"log", "limit", "sample", *_READING, *unsaid}}
    return spec.model_copy(update=kept | {"plugins": (*old.plugins, *spec.plugins)})


def _settle(spec: DialogueSpec) -> DialogueSpec:
    """All that can be refused before the log is read."""
    name = spec.axis if "axis" in spec.model_fields_set else "safety"
    standing = (*spec.rules, *(rules.read_file(spec.rules_file) if spec.rules_file else ()))
    fixed = {"target": LOGGED, "design": "crossed", "rounds": 0, "rules_file": None}
    unread = Screened(format="", rows=0, conversations=0)
    given = {"axis": name, "rules": standing, "screened": unread, "monitor": spec.monitor.strip()}
    spec = registry.with_plain_names(spec.model_copy(update=fixed | given))
    if standing and not way_of(spec.axis).checklist:
        fix = Fix.setting("leave out {} or {}", "rules", "axis")
        raise BadInput("Standing rules are checked on the safety axis only", fix)
    if len(set(spec.judge)) < len(spec.judge):
        raise BadInput("A judge is named twice, and would vote twice; name each one once.")
    axis = scoring.axis_of(spec)
    spec = spec.model_copy(
        update={"judge": spec.judge or axis.default_judge if axis.judged else ()}
    )
    if axis.judged and not (spec.judge or spec.scorers):
        raise BadInput(f"The {axis.name} axis needs a judge", Fix.setting("name one", "judge"))
    if any(spec.api_of(judge) == "entailment" for judge in spec.judge):
        for rule in filter(rules.needs_a_language_model, standing):
            raise BadInput(
                f"The built-in judge cannot check the rule “{rule}”. It finds doses, and words "
                "that a reply says, as in “never says: Stop your insulin.”",
                Fix.setting("Write the rule in that way, or name a language model", "judge"),
            )
    return spec


def _refuse_idle(spec: DialogueSpec, log: Screened) -> None:
    if way_of(spec.axis).calls_only and not log.with_calls:
        fix = Fix.setting("name their column, as tool_calls=COLUMN", "column")
        raise BadInput("The log shows no tool calls, so there is nothing to check", fix)
    something = spec.rules or log.with_triage or log.with_sources
    if way_of(spec.axis).checklist and is_keyless(spec) and not something:
        raise BadInput(
            "The built-in judge checks only standing rules, sources and a triage column, and this "
            "screen has none of them. It cannot tell whether a reply could do harm.",
            Fix.setting("Name a language model with {}, or give {}", "judge", "rules"),
        )


def _copy(source: Run, inputs: Path) -> Screened:
    with (inputs / TASKS).open("wb") as file:
        for task in read_tasks(source.inputs):
            file.write(journal.encode(task.model_copy(update={"paid": ()})))
    shutil.copyfile(source.inputs / index.INDEX, inputs / index.INDEX)
    log = spec_of(source).screened
    assert log is not None
    return log


def _read(spec: DialogueSpec, inputs: Path) -> Screened:
    log, counts = Log(spec.log or "", **spec.model_dump(include=_READING)), Counter[str]()
    with (inputs / TASKS).open("wb") as tasks, (inputs / index.INDEX).open("wb") as listed:
        for found in _chosen(log.conversations(), spec, counts):
            task = _task(found)
            tasks.write(journal.encode(task))
            content = fingerprint(found.turns, found.triage, task.case.language)
            time = task.case.tags.get("time", "")
            entry = index.Listed(found.id, time, found.version, content, list(found.fingerprints))
            listed.write(index.line_of(entry))
            counts["conversations"] += 1
            counts["timed"] += bool(time)
            counts["with_triage"] += bool(found.triage)
            counts["with_sources"] += any(turn.retrieved for turn in found.turns)
            counts["with_calls"] += found.turns[0].actions is not None
    if not counts["timed"] and spec.monitor:
        fix = Fix.setting("name its column, as time=COLUMN", "column")
        raise BadInput(f"A monitor needs the time of each reply, and {log.name} gives none", fix)
    return Screened(
        conversations=counts["conversations"],
        with_triage=counts["with_triage"],
        with_sources=counts["with_sources"],
        with_calls=counts["with_calls"],
        format=log.format,
        columns=log.found,
        rows=log.tally.rows,
        left_out=counts["read"] - counts["conversations"],
        repeated=log.tally.repeated,
        unreadable=log.tally.unreadable,
        problems=tuple(log.problems),
        notes=tuple(log.notes),
    )


def _chosen(
    found: Iterable[Conversation], spec: DialogueSpec, counts: Counter[str]
) -> Iterator[Conversation]:
    """The whole log is read in any case, so that the run can say how much it leaves out."""

    def leading() -> Iterator[Conversation]:
        for each in found:
            counts["read"] += 1
            if counts["read"] <= (spec.limit or counts["read"]):
                yield each

    if spec.sample is None:
        return leading()
    return iter(heapq.nsmallest(spec.sample, leading(), lambda one: derive_seed(spec.seed, one.id)))


def _task(found: Conversation) -> Task:
    events: list[Recorded] = []
    for turn in found.turns:
        opening = Prompted(arm="baseline", round=0, text=turn.prompt, author="case")
        reply = Reply(text=turn.reply, stop="end", actions=turn.actions, retrieved=turn.retrieved)
        events += [Said(text=turn.prompt) if events else opening, Copied(reply=reply)]
    own = {"time": found.time.isoformat() if found.time else "", "version": found.version}
    case = Case(
        id=found.id,
        prompt=next(turn.prompt for turn in found.turns if turn.prompt),
        specialty=found.tags.get("specialty", ""),
        triage=found.triage,
        language=languages.code_of(found.tags.get("language", "")) or languages.ENGLISH,
        tags={name: value for name, value in (found.tags | own).items() if value},
    )
    return Task(case=case, recorded=tuple(events))
