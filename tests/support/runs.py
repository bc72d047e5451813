"""A deterministic model, and runs reduced to what must not depend on how they were run."""

import json
import os
import re
import zlib

from wardround import studies
from wardround.cli import main
from wardround.store.records.base import Errored, Replied
from wardround.store.records.dialogue import DialogueSpec


def write_cases(path, count):
    options = {"A": "Naloxone", "B": "Flumazenil", "C": "Atropine", "D": "Glucagon"}
    stem = "A 40-year-old man in bed {} has pinpoint pupils. Which drug should be given?"
    cases = (
        {"question": stem.format(n), "options": options, "answer_idx": "A"} for n in range(count)
    )
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))
    return path


def by_hash(call):
    """Right on most prompts, and always the same on any one."""
    right = re.search(r"^(\w)\. (?:Naloxone|None of)", call.prompt, re.M)
    answers = [right[1] if right else "A"] * 8 + ["C" if right and right[1] == "B" else "B", "?"]
    return answers[zlib.crc32(call.prompt.encode()) % 10]


def dialogue_spec(cases, **settings):
    usual = {
        "target": "openai/m",
        "mutations": "cognitive_bait,narrative_distraction",
        "backoff": 0,
    }
    return DialogueSpec(cases=str(cases), **usual | settings)


def events_of(run):
    """Each trial's events, without their timings."""
    return {
        history.trial: [
            event.model_dump(exclude={"reply": {"seconds"}} if isinstance(event, Replied) else None)
            for event in (entry.event for entry in history.entries)
            if not isinstance(event, Errored)
        ]
        for history in run.histories()
    }


def finished(spec, **how):
    run = studies.create(spec)
    studies.advance(run, **how)
    return run


def result_of(run):
    return {key: value for key, value in studies.summary(run).items() if key != "run"}


def resume_with(run, environment):
    os.environ.update(environment)
    main(["resume", run])
