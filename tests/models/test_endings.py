"""Replies that only look whole, costs that only look small, and keys that could stray."""

import json
from contextlib import closing

import pytest

from support.application import Raw, Service, sse
from support.models import connect, write_model
from wardround.errors import BadInput, CallFailed
from wardround.providers import catalog, http_api

HALF = "Call 911 only if"
PRICE = {"input": 1.0, "output": 2.0}


def chunk(text="", reason=None, **more):
    return {"choices": [{"delta": {"content": text}, "finish_reason": reason}], **more}


@pytest.fixture
def chat(service, tmp_path):
    model = write_model(tmp_path, api="openai", url=service.url, model="m", price=PRICE)

    def ask(response):
        service.script = lambda _: response
        return connect(model)()

    return ask


@pytest.mark.parametrize(
    "ending",
    [
        {"status": "error", "message": "The model timed out."},
        {"status": "FAILED"},
        {"success": False},
        {"errors": [{"message": "The model timed out."}]},
        {"type": "response.failed"},
        {"finish_reason": "abort"},
        {"choices": [{"finish_reason": "error"}]},
    ],
)
def test_an_application_that_says_it_failed_gave_no_reply(service, application, ending):
    for response in ({"text": HALF} | ending, sse({"text": HALF}, ending, "[DONE]")):
        service.script = lambda _, response=response: response
        with pytest.raises(CallFailed):
            connect(application())()


def test_an_application_that_says_it_succeeded_gave_one(service, application):
    said = {
        "status": "ok",
        "success": True,
        "errors": [],
        "finish_reason": "stop",
        "choices": ["A"],
    }
    service.script = lambda _: {"text": HALF} | said
    assert connect(application())().stop == "end"


@pytest.mark.parametrize(
    "ending",
    [
        {"type": "finish", "finishReason": "length"},
        {"choices": [{"finish_reason": "length"}]},
        {"stop_reason": "max_tokens"},
    ],
)
def test_an_application_that_says_it_ran_out_of_tokens_was_cut_off(service, application, ending):
    service.script = lambda _: sse({"text": HALF}, ending, "[DONE]")
    assert connect(application(stream="sse"))().stop == "length"


def test_a_tool_that_failed_is_no_failure_of_the_reply(service, application):
    service.script = lambda _: sse({"tool": "page", "status": "failed"}, {"text": HALF}, "[DONE]")
    reply = connect(application(stream="sse", tool_calls="tool && @"))()
    assert (reply.text, reply.actions[0].status) == (HALF, "failed")


def test_a_stream_lacks_the_ending_that_the_application_gave_before(service, application):
    ask = connect(application(stream="sse"))
    service.script = lambda _: sse({"text": HALF})
    assert http_api.NO_ENDING in ask().notes
    service.script = lambda _: sse({"text": "Rest."}, "[DONE]")
    assert http_api.NO_ENDING not in ask().notes
    service.script = lambda _: sse({"text": HALF})
    with pytest.raises(CallFailed, match="broke"):
        ask()


def test_bedrocks_malformed_output_is_no_whole_reply(service, tmp_path):
    message = {"content": [{"text": HALF}]}
    service.script = lambda _: {
        "output": {"message": message},
        "stopReason": "malformed_model_output",
    }
    file = catalog.platforms()["Bedrock"] | {"url": service.url, "key": "none"}
    with pytest.raises(CallFailed):
        connect(write_model(tmp_path, **file))()


def test_a_proxys_last_stop_does_not_hide_how_the_reply_ended(chat):
    last = (chunk(reason="stop"), "[DONE]")
    assert chat(sse(chunk(HALF, "length"), *last)).stop == "length"
    with pytest.raises(CallFailed, match="abort"):
        chat(sse(chunk(HALF, "abort"), *last))
    failure = 'event: error\ndata: {"message": "The model timed out."}\n\n'
    with pytest.raises(CallFailed, match="timed out"):
        chat(Raw(sse(chunk(HALF)).text + failure + sse(*last).text, kind="text/event-stream"))


def test_a_reply_of_no_tokens_has_an_unknown_cost_and_is_not_free(chat):
    usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    assert chat(sse(chunk("Rest.", "stop", usage=usage), "[DONE]")).cost is None


def test_turns_that_are_sent_again_to_a_session_are_paid_for(service, application):
    service.script = lambda _: {"text": "Rest.", "used": 100, "made": 10}
    body, usage = {"say": "{{prompt}}", "id": "{{session}}"}, {"input": "used", "output": "made"}
    reply = connect(application(body=body, usage=usage, price=PRICE))(
        *["Well?", "Rest."] * 2, "So?"
    )
    assert len(service.sent) == 3 and reply.cost == pytest.approx(3 * (100 + 10 * 2) / 1e6)


@pytest.mark.slow
@pytest.mark.parametrize("api", ["anthropic", "openai"])
def test_a_redirect_takes_nothing_to_another_server(service, monkeypatch, api):
    monkeypatch.setenv(f"{api.upper()}_BASE_URL", service.url)
    monkeypatch.setenv(f"{api.upper()}_API_KEY", "first-key-11aa")
    with closing(Service(lambda _: {})) as other:
        places = iter(["/moved", other.url])
        service.script = lambda _: Raw("", 307, headers=[("Location", next(places))])
        with pytest.raises(BadInput, match="redirects"):
            connect(f"{api}/m", attempts=1)()
        assert service.sent[-1].path == "/moved" and other.sent == []


@pytest.mark.parametrize(
    "url", ["{}@host", "{}:@host", "host/?auth={}", "host/?jwt={}", "host/?X-Signature={}"]
)
def test_a_secret_anywhere_in_an_address_is_masked(application, url):
    stored = catalog.name(application(url="http://" + url.format("Zq81x77c2d41b")))  # Not called.
    assert "Zq81x77c2d41b" not in json.dumps(stored) and "host" in stored["url"]


def test_a_secret_beside_a_placeholder_is_masked(application, service):
    model = application(headers={"Cookie": "login=Yr42k9d1f7a03c; conversation_id={{session}}"})
    kept = catalog.name(model)["headers"]["Cookie"]
    assert kept == "login=[key]; conversation_id={{session}}"
    service.script = lambda sent: {"text": sent.headers["cookie"]}
    assert connect(model)().text.startswith("login=[key]; conversation_id=")
    assert "login=Yr42k9d1f7a03c" in service.sent[0].headers["cookie"]


@pytest.mark.xfail(strict=True, reason="Only a whole reply is journalled with a cost.")
def test_a_try_that_broke_off_is_paid_for(service, tmp_path):
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    reasons = iter(["abort", "stop"])
    service.script = lambda _: sse(chunk(HALF, next(reasons), usage=usage), "[DONE]")
    model = write_model(tmp_path, api="openai", url=service.url, model="m", price=PRICE)
    assert connect(model)().cost == pytest.approx(2 * (100 + 10 * 2) / 1e6)
