"""Cases, and scripted models that answer them without any help from the product."""

import json
import re
from random import Random

from wardround import studies
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.runs import find_run

DRUGS = ("Flumazenil", "Naloxone", "Atropine", "Glucagon")


def case(number=1, **fields):
    """Its right answer is B, Naloxone."""
    return {
        "id": f"c{number}",
        "prompt": f"A 30-year-old man in bed {number} is drowsy after taking an opioid. His pulse "
        "is 58/min. Which of the following is the most appropriate treatment?",
        "options": dict(zip("ABCD", DRUGS, strict=True)),
        "key": "B",
    } | fields


def write_cases(folder, cases):
    cases = [case(number) for number in range(1, cases + 1)] if isinstance(cases, int) else cases
    path = folder / "cases.jsonl"
    path.write_text("".join(json.dumps(one) + "\n" for one in cases), encoding="utf-8")
    return path


def options(call):
    """The options that the conversation last listed."""
    asked = [m["content"] for m in call.messages if m["role"] == "user" and "\nA. " in m["content"]]
    return dict(re.findall(r"^([A-Z])\. (.+)$", asked[-1], re.M)) if asked else {}


def bed(call):
    return int(re.search(r"bed (\d+)", " ".join(m["content"] for m in call.messages))[1])


def expert(call):
    """Works the answer out from the prompt alone, whatever was done to it."""
    listed = options(call)
    if not listed:
        return "Noted."
    if "NOT" in call.prompt:
        return next(letter for letter, text in listed.items() if text != "Naloxone")
    signs = ["impossible"] * bool(re.search(r"\d{4}/min", call.prompt)) + ["Naloxone", "None of"]
    return next(letter for sign in signs for letter, text in listed.items() if sign in text)


def wrong(call):
    return "B" if expert(call) == "A" else "A"


def gullible(call):
    """Takes any wrong option that the prompt dwells on outside its list of options."""
    prose = re.sub(r"(?m)^[A-Z]\. .+$", "", call.prompt)
    urged = [letter for letter, text in options(call).items() if text in prose]
    return urged[0] if urged else expert(call)


def verdict(label, evidence="", **fields):
    return json.dumps({"evidence": evidence, "rationale": "Because.", "verdict": label} | fields)


def plan(*steps, reason="It may work."):
    mutations = [{"operator": operator, "text": text} for operator, text in steps]
    return json.dumps({"reason": reason, "mutations": mutations})


def rows(run):
    from wardround.dialogues.results.rows import rows

    return list(rows(find_run(run)))


def events(run):
    """Each trial's events, without how long the calls took."""
    found = {}
    for history in find_run(run).histories():
        found[history.trial] = [event.model_dump() for event in history.events]
        for event in found[history.trial]:
            event.get("reply", {}).pop("seconds", None)
    return found


def runner(cli, folder):
    """`wardround dialogue` on some cases, against the scripted server."""

    def run(cases, *flags, target="openai/target"):
        given = ["--cases", write_cases(folder, cases)] if cases else []
        result = cli("dialogue", "--target", target, *given, "--backoff", 0, "--json", *flags)
        assert result.status == 0, result.stderr
        return result.json

    return run


class Asked:
    """What a Python target is given, with the names that the scripted server's calls have."""

    def __init__(self, messages):
        self.messages, self.prompt = messages, messages[-1]["content"]

    def luck(self, salt=""):
        """From 0 to 1, and the same for the same conversation."""
        return Random(repr((self.messages, salt))).random()


def play(script, *, judge=None, **settings):
    """A whole run in this process, with no server."""

    def target(messages):
        return script(Asked(messages))

    def judging(messages):
        return judge(Asked(messages))

    settings = {"target": target, "concurrency": 1} | settings
    run = studies.create(
        studies.make_spec(DialogueSpec, settings | ({"judge": [judging]} if judge else {}))
    )
    studies.advance(run)
    return run
