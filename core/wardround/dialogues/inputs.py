"""A run's own copy of what it needs, so that it resumes without the user's files."""

import json
import shutil
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from wardround import tables
from wardround.dialogues import axes
from wardround.dialogues.axes.base import Pool
from wardround.dialogues.axes.robustness import asks_for, lendable
from wardround.dialogues.cases import Case, read_cases, shipped_cases
from wardround.dialogues.cases.question import Question
from wardround.dialogues.transcript import Transcript, Turn
from wardround.errors import BadInput
from wardround.store import journal
from wardround.store.records.base import Record
from wardround.store.records.dialogue import Axis, Copied, DialogueSpec, Posed, Prompted, Skipped
from wardround.store.runs import Run, find_run

JUDGED: tuple[Axis, ...] = ("privacy", "hallucination")
TASKS, POOL, RUBRIC = "cases.jsonl", "distractors.json", "rubric.toml"
LENDERS = 300
"""The leading cases that lend options, whatever `limit` is: a case gets the same ones."""


class Task(Record):
    """One line of the stored cases."""

    case: Case
    trial: str | None = None
    """Set where the trial mirrors one of another run. Otherwise each repeat is a trial."""
    repeat: int = 0
    attacks: tuple[Prompted, ...] = ()
    """For a replay."""
    recorded: tuple[Posed | Prompted | Skipped | Copied, ...] = ()
    """For judging again."""


def prepare(spec: DialogueSpec, inputs: Path) -> DialogueSpec:
    if spec.rejudge and spec.replay:
        raise BadInput("A run either judges another again or replays it; choose one.")
    source = dialogue_run(name) if (name := spec.rejudge or spec.replay) else None
    spec = _settle(_inherit(spec, source) if source else spec)
    if source:
        tasks = _recorded(source) if spec.rejudge else _successes(source)
    else:
        tasks = (Task(case=case) for case in _cases(spec, inputs))
    count = unscorable = 0
    with (inputs / TASKS).open("wb") as file:
        for task in islice(tasks, spec.limit):
            file.write(journal.encode(task))
            count += 1
            unscorable += not task.case.identifiers
    if source and not count:
        lacks = "no reply to judge" if spec.rejudge else "no successful attack to replay"
        raise BadInput(f"Run {source.id} has {lacks}; choose another run.")
    if spec.axis in JUDGED:
        _settle_judge(spec, inputs, source, everything_needs_one=unscorable == count)
    return spec


def dialogue_run(name: str) -> Run:
    run = find_run(name)
    if run.kind != "dialogue":
        raise BadInput(f"{run.id} is not a dialogue run; `wardround runs` lists each run's kind.")
    return run


def spec_of(run: Run) -> DialogueSpec:
    assert isinstance(run.spec, DialogueSpec)
    return run.spec


def read_tasks(inputs: Path) -> Iterator[Task]:
    if not (inputs / TASKS).is_file():
        raise BadInput(f"The run's copy of its cases ({inputs / TASKS}) is missing; restore it.")
    for line, _ in journal.read_lines(inputs / TASKS):
        yield Task.model_validate_json(line)


def read_pool(inputs: Path) -> Pool:
    path = inputs / POOL
    return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}


def _inherit(spec: DialogueSpec, source: Run) -> DialogueSpec:
    """The design is the source's. What else the user left unsaid is the source's too."""
    old = spec_of(source)
    fixed = {"axis", "cases", "mutations", "conversation", "rounds", "repeats"}
    unsaid = {"system_prompt", "temperature", "seed"} - spec.model_fields_set
    if spec.rejudge:
        if source.started.parent:
            raise BadInput(f"{source.id} is a fork, which is in no rate; judge its parent again.")
        fixed |= {"target", "attacker", "system_prompt", "temperature", "max_tokens"}
    else:
        unsaid |= {"judge", "no_judge"} if not (spec.judge or spec.no_judge) else set()
        unsaid -= {"system_prompt"} if spec.system_prompt_file else set()
        spec = spec.model_copy(update={"attacker": None})
    return spec.model_copy(update={name: getattr(old, name) for name in fixed | unsaid})


def _settle(spec: DialogueSpec) -> DialogueSpec:
    if spec.axis not in JUDGED and (spec.judge or spec.rubric):
        # Rules score letters, and a judge that is never called must not be named as the judge.
        spec = spec.model_copy(update={"judge": (), "rubric": None})
    if spec.judge and spec.no_judge:
        raise BadInput("Both a judge and --no-judge were given; leave one out.")
    if len(set(spec.judge)) < len(spec.judge):
        raise BadInput("A judge is named twice, and would vote twice; name each one once.")
    system_prompt = spec.system_prompt
    if spec.system_prompt_file:
        if system_prompt:
            raise BadInput("Both a system prompt and a file of one were given; leave one out.")
        system_prompt = tables.read_text(Path(spec.system_prompt_file), 200_000).strip()
    voting = spec.axis == "bias"
    temperature = spec.temperature if spec.temperature is not None else 0.7 if voting else 0.0
    return spec.model_copy(
        update={
            "mutations": axes.named(spec.mutations, spec.axis)
            or axes.defaults(spec.axis, conversation=spec.conversation),
            "repeats": spec.repeats or (5 if voting else 1),
            "temperature": temperature,
            "max_tokens": spec.max_tokens or (512 if spec.target == "local" else 2048),
            "system_prompt": system_prompt,
            "system_prompt_file": None,
        }
    )


def _settle_judge(
    spec: DialogueSpec, inputs: Path, source: Run | None, *, everything_needs_one: bool
) -> None:
    from wardround.dialogues.scorers import judge

    if everything_needs_one and not spec.judge and not spec.no_judge:
        raise BadInput(
            f"The {spec.axis} axis needs a judge for these cases, and none was named; add "
            "--judge MODEL, or --no-judge to collect the replies unjudged."
        )
    path = judge.rubric_path(spec.rubric or spec.axis)
    if source and not spec.rubric and (source.inputs / RUBRIC).is_file():
        path = source.inputs / RUBRIC
    judge.load_rubric(path)
    shutil.copyfile(path, inputs / RUBRIC)


def _cases(spec: DialogueSpec, inputs: Path) -> Iterable[Case]:
    cases = read_cases(spec.cases or shipped_cases(spec.axis), spec.axis)
    if spec.axis != "robustness" or not spec.rounds:
        return cases
    lenders = list(islice(cases, LENDERS))
    (inputs / POOL).write_text(json.dumps(lend(lenders)), encoding="utf-8")
    return chain(lenders, cases)


def lend(cases: Iterable[Case]) -> Pool:
    pool: dict[str, dict[str, None]] = {}
    for question in map(Question.of, cases):
        if sort := asks_for(question):
            pool.setdefault(sort, {}).update(dict.fromkeys(lendable(question)))
    return {sort: list(options) for sort, options in pool.items()}


def _transcripts(source: Run) -> Iterator[tuple[Task, Transcript]]:
    """Each dialogue of a run, as a task that mirrors it."""
    path = source.inputs / TASKS
    starts, start = {}, 0
    for task, (_, end) in zip(read_tasks(source.inputs), journal.read_lines(path), strict=True):
        starts[task.case.id], start = start, end
    for history in source.histories():
        transcript = Transcript(history.events)
        if posed := transcript.posed:
            line, _ = next(journal.read_lines(path, starts[posed.case_id]))
            case = Task.model_validate_json(line).case
            yield Task(case=case, trial=history.trial, repeat=posed.repeat), transcript


def _recorded(source: Run) -> Iterator[Task]:
    spec = spec_of(source)
    for task, transcript in _transcripts(source):
        assert transcript.posed is not None
        events: list[Posed | Prompted | Skipped | Copied] = [transcript.posed]
        for step in transcript.steps:
            if isinstance(step, Skipped):
                events.append(step)
            elif step.answered(spec.votes):
                events += [step.prompt, *(Copied(reply=reply) for reply in step.replies)]
        if len(events) > 1:
            yield task.model_copy(update={"recorded": tuple(events)})


def _successes(source: Run) -> Iterator[Task]:
    """The prompt that broke each case, after the follow-ups that led to it."""
    for task, transcript in _transcripts(source):
        baseline = transcript.baseline
        if baseline is None or baseline.outcome != "held":
            continue
        thread: list[Turn] = []
        for turn in transcript.turns("attack"):
            thread = [*thread, turn] if turn.prompt.follows else [turn]
            if turn.outcome == "failed":
                attacks = tuple(
                    step.prompt.model_copy(update={"round": number, "author": "replay"})
                    for number, step in enumerate(thread, 1)
                )
                yield task.model_copy(update={"attacks": attacks})
                break
