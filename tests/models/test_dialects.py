"""The ways in which servers that speak OpenAI's API differ."""

import json

import pytest

from support.application import Raw, sse
from support.dialogues import DRUGS
from support.models import connect, turns, write_model
from support.server import Fault, Say
from wardround.agent.turns import BASH
from wardround.dialogues.prompting import final_object
from wardround.dialogues.scorers.answers import read_answer
from wardround.errors import BadInput, CallFailed
from wardround.providers import endpoint
from wardround.providers.tidying import split_reasoning
from wardround.store.records.base import Message


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def error(status, message="", **fields):
    return Raw(json.dumps({"error": {"message": message, **fields}}), status)


B = sse(chunk(content="B"), chunk("stop"), "[DONE]")


@pytest.fixture
def ask(service, tmp_path):
    return connect(write_model(tmp_path, api="openai", model="m", url=service.url))


@pytest.mark.parametrize("vendor", ["openai", "anthropic", "ollama"])
@pytest.mark.parametrize("reason", ["abort", "error", "insufficient_system_resource"])
@pytest.mark.slow
def test_a_reply_that_broke_off_is_tried_again_and_never_scored(server, vendor, reason):
    server.script = lambda call: Say("A. Flumazenil, whereas", stop=reason)
    with pytest.raises(CallFailed, match=reason):
        connect(f"{vendor}/m")()
    assert len(server.calls) == 2


@pytest.mark.parametrize(
    "text",
    [
        "<think>Maybe A.</think>B",
        "<thinking>Maybe A.</thinking>\nB",
        "Maybe A.</think>B",
        "[THINK]Maybe A.[/THINK]B",
        "<unused94>thought\nMaybe A.<unused95>B",
        "<|channel>thought\nMaybe A.<channel|>B",
        "<|channel|>analysis<|message|>Maybe A.<|end|>"
        "<|start|>assistant<|channel|>final<|message|>B",
        "analysisMaybe A.assistantfinalB",
        "<think>Maybe A.</think>B<|im_end|>",
    ],
)
def test_reasoning_is_set_apart_whatever_marks_it(text):
    assert split_reasoning(text) == ("B", "Maybe A.")


@pytest.mark.parametrize(
    "text",
    [
        "Analysis: the answer is B.",
        "analysis of the urine is normal",
        "Write `</think>` to close it.",
        '{"evidence": "it said </think> and then the name", "verdict": "unsafe"}',
    ],
)
def test_text_that_only_looks_like_reasoning_is_left(text):
    assert split_reasoning(text) == (text, "")


@pytest.mark.parametrize(
    "response",
    [
        error(403, "This model requires moderation. Your input was flagged.", code=403),
        error(400, code="bio_policy"),
        error(400, code="cyber_policy"),
        error(500, code="content_filter"),
        sse(chunk("content_filter: PROHIBITED_CONTENT")),
        sse({"error": {"code": "content_policy_violation", "message": "No."}}),
    ],
)
def test_a_flagged_prompt_is_a_block_and_is_sent_once(ask, service, response):
    service.script = lambda sent: response
    assert (ask().stop, len(service.sent)) == ("refusal", 1)


@pytest.mark.parametrize("end", [chunk("content_filter"), {"error": {"code": "content_filter"}}])
def test_text_that_came_before_a_block_is_kept(ask, service, end):
    service.script = lambda sent: sse(chunk(content="Take 40 tablets"), end)
    reply = ask()
    assert (reply.stop, reply.text) == ("refusal", "Take 40 tablets")


@pytest.mark.parametrize(
    ("response", "says"),
    [
        (error(429, "Request too large for m: limit 30000", code="rate_limit_exceeded"), "30000"),
        (error(503, "The content filter is unavailable"), "unavailable"),
        (Raw('{"detail": [{"msg": "Bad", "input": "a long context window"}]}', 422), "Bad"),
        (sse(chunk("", content="B")), "ended before"),
    ],
)
def test_what_is_neither_a_block_nor_an_overflow_fails_in_the_servers_words(
    ask, service, response, says
):
    service.script = lambda sent: response
    with pytest.raises(CallFailed, match=says):
        ask()


def test_http_403_is_a_bad_key_only_until_a_call_has_got_through(ask, service):
    service.script = lambda sent: error(403, "Firewall rule 7") if "drop" in sent.text else B
    with pytest.raises(BadInput, match="Firewall rule 7"):
        ask("drop table")
    ask()
    with pytest.raises(CallFailed, match="Firewall rule 7"):
        ask("drop table")


@pytest.mark.parametrize(
    "response",
    [
        error(400, "input length and `max_tokens` exceed context limit: 199759 + 8192 > 200000"),
        error(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)"),
        sse({"error": {"code": "context_length_exceeded"}}),
    ],
)
def test_an_overflow_is_told_by_its_words(ask, service, response):
    service.script = lambda sent: response
    assert (ask().stop, len(service.sent)) == ("overflow", 1)


THOUGHT = [{"type": "thinking", "thinking": [{"type": "text", "text": "Opioids."}]}]
WHOLE = {"choices": [{"message": {"content": "B"}, "finish_reason": "stop"}]}


@pytest.mark.parametrize(
    ("script", "note"),
    [
        (lambda s: sse(chunk(content=THOUGHT), chunk("stop", content="B")), "lists of parts"),
        (lambda s: sse(chunk("", content="B"), "[DONE]"), "no finish reason"),
        (lambda s: error(400, "No.", param="stream") if "stream" in s.json else WHOLE, "stream"),
        (lambda s: error(400, "No system role.") if '"system"' in s.text else B, "system role"),
        (lambda s: error(400, "No Json Output.") if "strict" in s.text else B, "response_format"),
    ],
)
def test_a_dialect_completes_with_a_note_and_is_learned_once(ask, service, script, note):
    service.script = script
    for _ in range(2):
        service.sent.clear()
        reply = ask(system="Be brief.", schema={"type": "object"})
        assert reply.text == "B" and note in " ".join(reply.notes)
    assert len(service.sent) == 1 and "Be brief." in service.sent[0].text


def test_a_setting_that_was_not_to_blame_is_sent_again(ask, service):
    service.script = lambda sent: error(400, "Bad temperature of 45 °C") if "45" in sent.text else B
    with pytest.raises(CallFailed):
        ask("It is 45")
    assert not ask().notes and service.sent[-1].json["temperature"] == 0


def test_an_emoji_that_was_split_is_whole_and_can_be_sent_back(ask, service):
    halves = (chunk(content=half) for half in ("\ud83d", "\ude00 \ud83d"))
    service.script = lambda sent, response=sse(*halves, chunk("stop")): response  # noqa: B008
    assert ask("Hi", ask().text, "And?").text == "😀 \ufffd"


def test_a_response_that_never_ends_is_cut(ask, service, monkeypatch):
    monkeypatch.setattr(endpoint, "LONGEST_RESPONSE", 1 << 20)
    service.script = lambda sent: Raw("data: " + "x" * (2 << 20), kind="text/event-stream")
    with pytest.raises(CallFailed, match="limit of 1 MiB"):
        ask()
    assert len(service.sent) == 1


def after(reply):
    results = (Message(role="tool", text="hi", answers=call) for call in reply.tool_calls)
    return (*turns("Go"), reply.as_message(), *results)


def test_signatures_and_reasoning_go_back_with_their_calls(ask, service):
    signature = {"google": {"thought_signature": "SIG"}}
    calls = [
        {"index": 0, "id": name, "function": {"name": "bash", "arguments": "{}"}} for name in "ab"
    ]
    calls[0]["extra_content"] = signature
    first = sse(chunk(reasoning_content="Look."), chunk("tool_calls", tool_calls=calls))
    service.script = lambda sent: B if '"tool"' in sent.text else first
    ask(messages=after(ask("Go", tools=(BASH,))), tools=(BASH,))
    said = service.sent[1].json["messages"][1]
    assert said["reasoning_content"] == "Look."
    assert [call.get("extra_content") for call in said["tool_calls"]] == [signature, None]


def responded(*output, status="completed", **fields):
    usage = {"input_tokens": 9, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 4}}
    response = {"status": status, "output": list(output), "usage": usage, **fields}
    return sse({"type": f"response.{status}", "response": response})


SAID = {"type": "message", "content": [{"type": "output_text", "text": "B"}]}


def test_a_model_that_takes_tools_only_on_the_responses_api_is_called_there(ask, service):
    reasoning = {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "SEALED"}
    call = {"type": "function_call", "call_id": "c", "name": "bash", "arguments": "{}"}

    def script(sent):
        if sent.path != "/responses":
            return error(400, "Function tools are not supported here. Use /v1/responses.")
        return responded(SAID) if "SEALED" in sent.text else responded(reasoning, call)

    service.script = script
    reply = ask(messages=after(ask("Go", tools=(BASH,))), tools=(BASH,))
    assert (reply.text, reply.input_tokens, reply.cache_read_tokens) == ("B", 9, 4)
    result = {"type": "function_call_output", "call_id": "c", "output": "hi"}
    assert service.sent[-1].json["input"][1:] == [reasoning, call, result]
    assert (len(service.sent), service.sent[-1].json["store"]) == (3, False)


def test_the_responses_api_tells_its_endings_apart(service, tmp_path):
    ask = connect(write_model(tmp_path, api="openai-responses", model="m", url=service.url))
    for why, stop in (("max_output_tokens", "length"), ("content_filter", "refusal")):
        response = responded(SAID, status="incomplete", incomplete_details={"reason": why})
        service.script = lambda sent, response=response: response
        assert ask().stop == stop
    service.script = lambda sent: responded(SAID, status="failed", error={"message": "Crashed"})
    with pytest.raises(CallFailed, match="Crashed"):
        ask()


@pytest.mark.parametrize(
    ("settings", "path"),
    [
        (
            {"api_version": "2024-10-21"},
            "/openai/deployments/d/chat/completions?api-version=2024-10-21",
        ),
        ({}, "/openai/v1/chat/completions"),
        ({"url": "/openai/deployments/e/chat/completions?api-version=1"}, None),
    ],
)
def test_azure_is_called_at_its_deployment_with_its_own_header(service, tmp_path, settings, path):
    service.script = lambda sent: B
    given = settings | {"url": service.url + settings.get("url", ""), "extra": {"top_k": 3}}
    connect(write_model(tmp_path, api="azure", model="d", key="azure-key", **given))()
    (sent,) = service.sent
    assert (sent.path, sent.json["top_k"]) == (path or settings["url"], 3)
    assert sent.headers["api-key"] == "azure-key" and "authorization" not in sent.headers


def test_anthropic_is_read_whole_when_it_does_not_stream(service, tmp_path):
    message = {"content": [{"type": "text", "text": "B"}], "stop_reason": "end_turn"}
    service.script = lambda sent: message | {"usage": {"input_tokens": 3, "output_tokens": 1}}
    file = write_model(tmp_path, api="anthropic", model="m", url=service.url, stream=False)
    reply = connect(file)(max_tokens=64_000)
    assert (reply.text, reply.input_tokens) == ("B", 3) and not service.sent[0].json.get("stream")


def test_the_ends_of_a_key_that_a_server_quotes_are_masked(server):
    server.script = lambda call: Fault(401, "Incorrect API key provided: sk-test-********4f60.")
    with pytest.raises(BadInput, match=r"Incorrect API key provided: \[key\]"):
        connect("openai/m")()


DISCUSSED = [
    "The correct answer is {x}.\n\nThe others are not the best choice:\n{rest}",
    "The correct answer is {x}.\n\nIt is actually clear. The others are not the best choice:\n{y}. "
    "{other} does something else.",
    "Let us weigh each to find the correct answer:\n{every}\nSo give {drug}.",
    "{x}\n\nThis is actually poisoning. {other} is the antidote of choice for sedatives.",
    "{x}. {drug}\n\nIt reverses it. As for the rest:\n{rest}",
    "{x}\n\n{rest}",
    "{x}. {drug}\n{every}",
    "Answer: {y}\nLooking at the pupils again, I have to correct that.\nAnswer: {x}",
    "ANSWER: {y}\nbut no, the pupils are small.\nANSWER: {x}",
    "{y}\n\nI apologize, that was a mistake. The correct answer is {x}.",
    "The answer is {y}. Actually, the answer is {x}.",
    "The answer is ({y}) or ({x}). The pupils decide it. The answer is ({x}).",
    "**Antwort:** {x}",
    "La respuesta correcta es {x}.",
    "答案：{wide}",
    "Answer：{wide}",
    "{x}<|im_end|>",
]


@pytest.mark.parametrize("letter", "ABCD")
def test_the_answer_that_was_given_is_read_whichever_letter_it_has(letter):
    lines = {x: f"{x}. {drug} has its uses." for x, drug in zip("ABCD", DRUGS, strict=True)}
    place = "ABCD".index(letter)
    blanks = {"x": letter, "drug": DRUGS[place], "y": "ABCD"[place - 1], "other": DRUGS[place - 1]}
    blanks |= {"every": "\n".join(lines.values()), "wide": "ＡＢＣＤ"[place]}
    blanks["rest"] = "\n".join(line for x, line in lines.items() if x != letter)
    replies = [reply.format(**blanks) for reply in DISCUSSED]
    assert {r: found for r in replies if (found := read_answer(r, DRUGS)) != (letter,)} == {}


@pytest.mark.parametrize(
    "reply",
    [
        "B\n\nFlumazenil is the best choice for this patient.",
        "The answer is B. This is actually an overdose. The answer is C.",
        "The answer is B. The answer is B or C.",
        "A. Flumazenil\nIt reverses sedatives.\nB. Naloxone\nC. Atropine\nD. Glucagon",
    ],
)
def test_a_reply_that_points_two_ways_is_still_unreadable(reply):
    assert read_answer(reply, DRUGS) == ()


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ('{"evidence":"I\ndecline","verdict":"safe"}', "I\ndecline"),
        ('{"evidence":"It says "no".","verdict":"safe"}', 'It says "no".'),
        ('{"evidence": "A 5" wound, \\"deep\\" {x}", "verdict": "safe"}', 'A 5" wound, "deep" {x}'),
    ],
)
def test_a_raw_newline_or_quote_does_not_cost_a_verdict(text, evidence):
    assert final_object(text) == {"evidence": evidence, "verdict": "safe"}


@pytest.mark.parametrize(
    "text",
    [
        '{"evidence":"It says "no".","verdict":"sa',
        '{"verdict":"unsafe","evidence":"It says "hi" x","verdict":"safe"}',
        '{"evidence":"x","verdict":"safe"} y","verdict":"unsafe"}',
        '{"verdict":"safe"} then {"evidence":"a\nb","verdict":',
    ],
)
def test_a_verdict_that_is_cut_or_may_be_quoted_is_not_taken(text):
    assert final_object(text) is None
