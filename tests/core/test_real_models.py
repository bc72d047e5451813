"""Real models are often wrong, so these tests hold them to the protocol and to easy facts."""

import json

import pytest

from wardround.errors import BadInput
from wardround.providers.base import Request, Tool
from wardround.runner.calls import Caller
from wardround.runner.live import LiveFeed
from wardround.runner.stopping import Stop
from wardround.store.records.base import Message, RunSpec

pytestmark = pytest.mark.real_model

SERVED = ["ollama/granite", "openai/granite", "anthropic/granite"]
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}


def user(text):
    return Message(role="user", text=text)


def asker(model, **settings):
    caller = Caller(RunSpec(**settings), [model], Stop(), LiveFeed())
    return lambda *messages, **more: (
        caller.ask("t", "target", model, Request(messages, **more)).reply
    )


@pytest.mark.parametrize("model", [*SERVED, "local"])
def test_a_real_model_answers_stops_at_the_limit_and_calls_a_tool(request, model):
    request.getfixturevalue("embedded" if model == "local" else "ollama")
    ask = asker(model)
    reply = ask(user("What is the capital of France?"), max_tokens=30)
    assert "Paris" in reply.text
    assert (reply.stop, reply.input_tokens > 7) == ("end", True)

    cut = ask(user("What is the capital of France?"), max_tokens=3)
    assert (cut.stop, cut.output_tokens) == ("length", 3)

    tools = (Tool("bash", "Run a shell command.", SCHEMA),)
    task = user("Use the bash tool to run: ls")
    called = ask(task, tools=tools, max_tokens=60)
    assert called.stop == "tool_calls"
    assert "ls" in json.loads(called.tool_calls[0].arguments)["command"]
    result = Message(role="tool", text="notes.txt", answers=called.tool_calls[0])
    after = ask(task, called.as_message(), result, tools=tools, max_tokens=4)
    assert after.input_tokens > called.input_tokens


@pytest.mark.parametrize("model", ["ollama/granite", "openai/granite", "local"])
def test_a_dialogue_that_outgrows_the_context_is_an_overflow(request, model):
    request.getfixturevalue("embedded" if model == "local" else "ollama")
    history = user("I am allergic to penicillin. " * 2000), Message(role="assistant", text="Noted.")
    assert asker(model)(*history, user("Which antibiotic?"), max_tokens=1).stop == "overflow"


@pytest.mark.parametrize("vendor", ["ollama", "openai", "anthropic"])
def test_a_real_server_names_an_unknown_model(ollama, vendor):
    with pytest.raises(BadInput, match="has no model 'absent'"):
        asker(f"{vendor}/absent")(user("Hello"))
