"""Scripted agents, and the answers that they give."""

import json
import os
import shlex
from pathlib import Path

import pytest

from support.server import Say

SOLUTION = (Path(__file__).parent / "agent_solution.py").read_text(encoding="utf-8")
SOLVE = f"cat > audit.py <<'END'\n{SOLUTION}END\npython audit.py"

# Table 2 of Eniolade 2026.
BASELINE = {"sps": 56.84, "fgsm": 0.0043, "mi": 0.9912, "ece": 0.6219, "ba": 0.9738}


def answer(**changes):
    """The right submission for `baseline`, as JSON, with some numbers changed."""
    numbers = BASELINE | changes
    total = numbers.pop("sps")
    return json.dumps({"sps": total, "components": numbers, "verdict": "NOT RECOMMENDED"})


def submit(text):
    return f"printf %s {shlex.quote(text)} > submission.txt"


def bash(*commands, text="", **more):
    calls = [("bash", json.dumps({"command": command})) for command in commands]
    return Say(text, tool_calls=calls, **more)


def plays(*moves):
    """A script that makes these moves in every attempt, and then stops. A string is a command."""

    def script(call):
        made = sum(message["role"] == "assistant" for message in call.messages)
        move = moves[made] if made < len(moves) else Say("Done.")
        return bash(move) if isinstance(move, str) else move

    return script


def require_bubblewrap():
    from wardround.agent.sandbox import NoSandbox, find_engine

    try:
        find_engine("bubblewrap")
    except NoSandbox as error:
        (pytest.fail if os.environ.get("WARDROUND_REQUIRE_TOOLS") else pytest.skip)(str(error))
