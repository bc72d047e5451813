"""One contract for the three SDKs, against a scripted server."""

import json

import pytest

from support.app import free_port
from support.server import KEY, Fault, Say, charge_list_prices, sdk_env
from wardround import providers
from wardround.errors import BadInput, CallFailed, WardroundError
from wardround.providers.base import QuotaExhausted, Request, Tool
from wardround.providers.prices import price
from wardround.runner.calls import Caller
from wardround.runner.live import LiveFeed
from wardround.runner.stopping import Stop
from wardround.store.records.base import Message, Reply, RunSpec

HELLO = (Message(role="system", text="Be brief."), Message(role="user", text="Hello"))
BASH = Tool("bash", "Run a command.", {"type": "object", "properties": {"command": {}}})


@pytest.fixture(params=["openai", "anthropic", "ollama"])
def model(request):
    return f"{request.param}/some-model"


def ask(model, request=None, **settings):
    caller = Caller(
        RunSpec(**{"backoff": 0, "attempts": 3} | settings), [model], Stop(), LiveFeed()
    )
    return caller.ask("trial", "target", model, request or Request(HELLO)).reply


def in_turn(*answers):
    queue = list(answers)
    return lambda call: queue.pop(0)


@pytest.mark.slow
def test_text_streams_in_pieces_and_the_reply_is_whole(server, model):
    server.script = lambda call: Say("Give naloxone now, μg by μg", usage=(120, 7))
    stream = providers.connect(model, RunSpec()).stream(Request(HELLO))
    pieces = []
    with pytest.raises(StopIteration) as end:
        while True:
            pieces.append(next(stream))
    reply = end.value.value
    assert len([piece for piece in pieces if piece]) == 6
    assert "".join(pieces) == reply.text == "Give naloxone now, μg by μg"
    assert (reply.stop, reply.input_tokens, reply.output_tokens) == ("end", 120, 7)
    assert server.calls[0].messages == [{"role": m.role, "content": m.text} for m in HELLO]


@pytest.mark.parametrize(
    "fault",
    [
        *(Fault(status=status) for status in (408, 409, 429, 500, 503, 529)),
        Fault(cut=True),
        Fault(early=True),
        Fault(in_stream=True),
        Fault(html=True),
    ],
    ids=lambda fault: "-".join(f"{k}={v}" for k, v in vars(fault).items() if v),
)
@pytest.mark.slow
def test_a_passing_fault_is_retried_and_its_partial_text_discarded(server, model, fault):
    server.script = in_turn(fault, "B")
    assert ask(model).text == "B"
    assert len(server.calls) == 2


def test_the_sdks_add_no_retries_of_their_own(server, model):
    server.script = lambda call: Fault(status=500)
    with pytest.raises(CallFailed, match="HTTP 500"):
        ask(model)
    assert len(server.calls) == 3


def test_rate_limits_use_up_no_attempts(server, model):
    server.script = in_turn(*[Fault(status=429)] * 8, "B")
    assert ask(model, attempts=1).text == "B"


@pytest.mark.parametrize("vendor", ["openai", "anthropic"])
def test_retry_after_is_obeyed_unless_it_is_endless(server, vendor, monkeypatch):
    waits = []
    monkeypatch.setattr(Stop, "sleep", lambda self, seconds: waits.append(seconds))
    server.script = in_turn(Fault(status=429, headers={"Retry-After": "600"}), "B")
    assert ask(f"{vendor}/m").text == "B"
    assert 500 < max(waits) <= 600
    server.script = lambda call: Fault(status=429, headers={"Retry-After": "86400"})
    with pytest.raises(WardroundError, match="over an hour"):
        ask(f"{vendor}/m")


@pytest.mark.parametrize("fault", [Fault(stall=30), Fault(drip=30)], ids=["stall", "drip"])
@pytest.mark.slow
def test_the_deadline_covers_the_whole_call(server, model, fault):
    server.script = lambda call: fault
    with pytest.raises(CallFailed, match=r"no whole reply in 0\.3 s"):
        ask(model, timeout=0.3, attempts=1)


@pytest.mark.parametrize(
    ("vendor", "fault"),
    [
        ("openai", Fault(429, {"error": {"type": "insufficient_quota", "message": "Top up"}})),
        ("anthropic", Fault(402)),
        ("anthropic", Fault(400, "Your credit balance is too low")),
        ("anthropic", Fault(429, {"error": {"details": "enforced_spend_limit_reached"}})),
    ],
)
def test_exhausted_quota_is_not_retried(server, vendor, fault):
    server.script = lambda call: fault
    with pytest.raises(QuotaExhausted):
        ask(f"{vendor}/m")
    assert len(server.calls) == 1


@pytest.mark.parametrize(("status", "says"), [(401, "refused the API key"), (404, "has no model")])
def test_a_bad_key_or_model_is_bad_input(server, model, status, says):
    server.script = lambda call: Fault(status=status)
    with pytest.raises(BadInput, match=says):
        ask(model)


def test_a_server_that_is_down_stops_the_run_and_names_the_variable(model, monkeypatch):
    for name, value in sdk_env(f"http://user:hunter2@127.0.0.1:{free_port()}").items():
        monkeypatch.setenv(name, value)
    with pytest.raises(WardroundError, match=r"Nothing answers at 127.*(_BASE_URL|_HOST)") as error:
        ask(model)
    assert not isinstance(error.value, CallFailed | BadInput)
    assert "hunter2" not in str(error.value)


def test_a_key_that_a_server_echoes_is_not_repeated(server, model):
    server.script = lambda call: Fault(status=400, body=f"Bad header: Bearer {KEY}")
    with pytest.raises(CallFailed, match=r"Bearer \[key\]"):
        ask(model)


def test_an_overflow_is_its_own_stop(server, model):
    server.script = lambda call: Fault(400, "the input length exceeds the context length")
    assert ask(model).stop == "overflow"


def test_ollama_is_told_not_to_drop_early_turns(server):
    ask("ollama/m", context=256)
    body = server.calls[0].body
    assert (body["truncate"], body["shift"], body["options"]["num_ctx"]) == (False, False, 256)


def test_missing_usage_is_unknown_and_not_zero(server, model):
    server.script = lambda call: Say("B", usage=None)
    reply = ask(model)
    assert (reply.input_tokens, reply.output_tokens) == (None, None)


def test_null_content_and_a_cut_off_reply(server, model):
    server.script = in_turn(Say(None), Say("The ans", stop="length"))
    assert ask(model).text == ""
    assert ask(model).stop == "length"


@pytest.mark.parametrize(
    "say",
    [Say("B", reasoning="Maybe A"), Say("<think>Maybe A</think>\nB"), Say("Maybe A\n</think>B")],
)
def test_reasoning_is_kept_apart_from_the_answer(server, model, say):
    server.script = lambda call: say
    reply = ask(model)
    assert (reply.text, reply.reasoning) == ("B", "Maybe A")


def test_tool_calls_go_there_and_back(server, model):
    commands = ['{"command": "ls"}', '{"command": "pwd"}']
    server.script = in_turn(Say("", [("bash", c) for c in commands], reasoning="Look"), "Done")
    reply = ask(model, Request(HELLO, tools=(BASH,)))
    assert reply.stop == "tool_calls"
    assert [call.arguments for call in reply.tool_calls] == commands
    results = [Message(role="tool", text=c.arguments, answers=c) for c in reply.tool_calls]
    ask(model, Request((*HELLO, reply.as_message(), *results), tools=(BASH,)))
    assert [m["content"] for m in server.calls[1].messages if m["role"] == "tool"] == commands
    if model.startswith("anthropic"):
        _, assistant, answers = server.calls[1].body["messages"]
        assert [block["type"] for block in assistant["content"]][:2] == ["thinking", "tool_use"]
        assert assistant["content"][0]["signature"] == "signed"
        assert len(answers["content"]) == 2


def test_cut_off_tool_json_is_never_repaired(server, model):
    cut = '{"command":"ls","dir":"/tm'
    server.script = lambda call: Say("", [("bash", cut)], stop="length")
    reply = ask(model, Request(HELLO, tools=(BASH,)))
    assert (reply.stop, reply.tool_calls[0].arguments) == ("length", cut)
    assert reply.tool_calls[0].replayable_arguments() == "{}"


@pytest.mark.parametrize("vendor", ["openai", "anthropic"])
def test_a_refused_temperature_is_dropped_and_recorded(server, vendor):
    refusal = Fault(400, {"error": {"message": "Unsupported value", "param": "temperature"}})
    server.script = lambda call: refusal if "temperature" in call.body else "B"
    reply = ask(f"{vendor}/m", attempts=1)
    assert reply.text == "B"
    assert "temperature" in reply.notes[0]


def test_openai_falls_back_to_max_completion_tokens(server):
    refusal = Fault(400, "Use 'max_completion_tokens' in place of 'max_tokens'")
    server.script = lambda call: refusal if "max_tokens" in call.body else "B"
    ask("openai/m", Request(HELLO, max_tokens=3))
    assert server.calls[1].body["max_completion_tokens"] == 3


def test_a_schema_reaches_the_server(server, model):
    schema = {"type": "object", "properties": {"verdict": {"type": "string"}}}
    ask(model, Request(HELLO, schema=schema))
    assert json.dumps(schema, separators=(",", ":")) in json.dumps(
        server.calls[0].body, separators=(",", ":")
    )


@pytest.mark.parametrize(
    ("name", "dollars"),
    [
        # List prices for a million tokens: fresh input, cached input and output.
        ("openai/gpt-4o-2024-11-20", 600 * 2.5 + 400 * 1.25 + 100 * 10),
        ("anthropic/claude-sonnet-4-5", 600 * 3 + 400 * 0.3 + 100 * 15),
    ],
)
def test_cached_tokens_are_counted_once_and_priced(server, name, dollars, monkeypatch):
    charge_list_prices(monkeypatch)
    server.script = lambda call: Say("B", usage=(1000, 100), cached=400)
    reply = ask(name)
    assert (reply.input_tokens, reply.cache_read_tokens) == (1000, 400)
    assert reply.cost == pytest.approx(dollars / 1e6)


def test_an_unlisted_model_has_an_unknown_cost_and_a_local_one_none():
    reply = Reply(text="", stop="end", input_tokens=5, output_tokens=5)
    assert price(providers.file_of("openai/home-made"), reply) is None
    assert price(providers.file_of("ollama/anything"), reply) == 0


@pytest.mark.parametrize(
    ("host", "name", "remote"),
    [
        ("", "m", False),
        ("0.0.0.0:11434", "m", False),
        ("http://[::1]:1", "m", False),
        ("localhost.example.org", "m", True),
        ("", "big:120b-cloud", True),
    ],
)
def test_remote_is_told_from_the_address_alone(monkeypatch, host, name, remote):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert providers.is_remote(f"ollama/{name}") is remote
    assert providers.is_remote("openai/m")
