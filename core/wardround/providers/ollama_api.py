"""Ollama's own API."""

import json
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import Any, cast

import httpx
import ollama

from wardround.errors import BadInput
from wardround.providers.base import Request
from wardround.providers.faults import Endpoint
from wardround.store.records.base import Message, Reply, RunSpec, ToolCall


class Adapter:
    def __init__(self, name: str, spec: RunSpec) -> None:
        self._endpoint = Endpoint("ollama", name, spec.timeout)
        self._context = spec.context
        try:
            self._client = ollama.Client(
                timeout=httpx.Timeout(spec.timeout, connect=10),
                limits=httpx.Limits(max_connections=None),
                event_hooks=self._endpoint.hooks(),
            )
        except (ValueError, httpx.InvalidURL):
            raise BadInput("OLLAMA_HOST is not an address; write it as HOST:PORT.") from None

    def stream(self, request: Request) -> Generator[str, None, Reply]:
        try:
            # `chat()` cannot send `truncate` or `shift`, so this is the call that it makes.
            parts = self._client._request(
                dict, "POST", "/api/chat", json=self._body(request), stream=True
            )
            with closing(cast(Generator[dict[str, Any], None, None], parts)) as lines:
                return (yield from self._read(lines))
        except ollama.ResponseError as error:
            return self._endpoint.refused(error.status_code, error.error)
        except (httpx.HTTPError, ConnectionError) as error:
            raise self._endpoint.lost(error) from None
        except (ValueError, TypeError, AttributeError, LookupError) as error:
            raise self._endpoint.lost(error) from None  # Not the shape of a reply.

    def _body(self, request: Request) -> dict[str, Any]:
        options = {
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            "num_ctx": self._context,
        }
        body: dict[str, Any] = {
            "model": self._endpoint.name,
            "messages": [_message(message) for message in request.messages],
            "options": {name: value for name, value in options.items() if value is not None},
            "stream": True,
            # Without these, a long dialogue silently loses its early turns.
            "truncate": False,
            "shift": False,
        }
        if request.tools:
            body["tools"] = [{"type": "function", "function": vars(t)} for t in request.tools]
        if request.schema:
            body["format"] = request.schema
        return body

    def _read(self, parts: Iterable[dict[str, Any]]) -> Generator[str, None, Reply]:
        text, reasoning = "", ""
        calls: list[ToolCall] = []
        last: dict[str, Any] = {}
        for last in parts:
            message = last.get("message") or {}
            reasoning += message.get("thinking") or ""
            for call in message.get("tool_calls") or ():
                name, given = call["function"]["name"], call["function"].get("arguments", {})
                arguments = given if isinstance(given, str) else json.dumps(given)
                identifier = call.get("id") or f"call_{len(calls)}"
                calls.append(ToolCall(id=identifier, name=name, arguments=arguments))
            text += (piece := message.get("content") or "")
            yield piece
        if not last.get("done"):
            raise self._endpoint.broken()
        cut = last.get("done_reason") == "length"
        return Reply(
            text=text,
            stop="length" if cut else "tool_calls" if calls else "end",
            reasoning=reasoning,
            tool_calls=tuple(calls),
            served_by=last.get("model"),
            input_tokens=last.get("prompt_eval_count"),
            output_tokens=last.get("eval_count"),
        )


def _message(message: Message) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.answers:
        fields["tool_name"] = message.answers.name
    if message.tool_calls:
        fields["tool_calls"] = [
            {"function": {"name": call.name, "arguments": json.loads(call.replayable_arguments())}}
            for call in message.tool_calls
        ]
    return fields
