"""OpenAI's Chat Completions, and the servers that speak it."""

from collections.abc import Generator, Iterable
from typing import Any

import httpx2
import openai

from wardround.providers import address
from wardround.providers.base import Request
from wardround.providers.faults import Endpoint, Refusals, noting
from wardround.store.records.base import Message, Reply, RunSpec, ToolCall

_STOPS = {"length": "length", "content_filter": "refusal"}


class Adapter:
    def __init__(self, name: str, spec: RunSpec) -> None:
        self._endpoint = Endpoint("openai", name, spec.timeout)
        try:
            self._client = openai.OpenAI(
                max_retries=0,
                timeout=openai.Timeout(spec.timeout, connect=10),
                http_client=openai.DefaultHttpxClient(event_hooks=self._endpoint.hooks()),
            )
        except httpx2.InvalidURL as error:
            raise self._endpoint.lost(error) from None
        # Reasoning models refuse `max_tokens`, and Ollama ignores `max_completion_tokens`.
        hosted = address("openai")[1].endswith(("openai.com", "azure.com"))
        self._refusals = Refusals("max_tokens") if hosted else Refusals()

    def stream(self, request: Request) -> Generator[str, None, Reply]:
        while True:
            wanted = _settings(request)
            settings = self._refusals.allowed(wanted)
            body = {
                "model": self._endpoint.name,
                "messages": [_message(message) for message in request.messages],
                "stream": True,
                **settings,
            }
            if "max_tokens" not in settings:
                body["max_completion_tokens"] = request.max_tokens
            if request.tools:
                body["tools"] = [{"type": "function", "function": vars(t)} for t in request.tools]
            try:
                # `post` is the SDK's untyped way in. It skips building a model for every
                # token, which is most of the CPU that a streamed call costs.
                with self._client.post(
                    "/chat/completions",
                    body=body,
                    cast_to=object,
                    stream=True,
                    stream_cls=openai.Stream[object],
                ) as chunks:
                    reply = yield from self._read(chunks, request)
            except openai.APIStatusError as error:
                if self._refusals.learn(error.status_code, error.body, settings):
                    continue
                return self._endpoint.refused(error.status_code, error.body, error.response.headers)
            except openai.APIConnectionError as error:
                raise self._endpoint.lost(error) from None
            except openai.APIError as error:
                return self._endpoint.refused(200, error.body)
            except (ValueError, TypeError, AttributeError, LookupError) as error:
                raise self._endpoint.lost(error) from None  # Not the shape of a reply.
            return noting(reply, wanted.keys() - settings.keys() - {"max_tokens"})

    def _read(self, chunks: Iterable[Any], request: Request) -> Generator[str, None, Reply]:
        text, reasoning, refusal = "", "", ""
        calls: dict[int, dict[str, str]] = {}
        usage: dict[str, Any] = {}
        finish = served_by = fingerprint = None
        for chunk in chunks:
            usage = chunk.get("usage") or usage
            served_by = chunk.get("model") or served_by
            fingerprint = chunk.get("system_fingerprint") or fingerprint
            for choice in chunk.get("choices") or ():
                finish = choice.get("finish_reason") or finish
                delta = choice.get("delta") or {}
                reasoning += delta.get("reasoning") or delta.get("reasoning_content") or ""
                refusal += delta.get("refusal") or ""
                for part in delta.get("tool_calls") or ():
                    _join(calls, part)
                text += (piece := delta.get("content") or "")
                yield piece
        if finish is None:
            raise self._endpoint.broken()
        if fingerprint == "fp_ollama" and _was_truncated(request, usage):
            return self._endpoint.refused(400, "Ollama cut the prompt to fit its context length")
        details = usage.get("prompt_tokens_details") or {}
        stop = "refusal" if refusal else _STOPS.get(finish, "tool_calls" if calls else "end")
        return Reply.model_validate(
            {
                "text": text or refusal,
                "stop": stop,
                "reasoning": reasoning,
                "tool_calls": [ToolCall(**calls[index]) for index in sorted(calls)],
                "served_by": served_by,
                "input_tokens": usage.get("prompt_tokens"),
                "output_tokens": usage.get("completion_tokens"),
                "cache_read_tokens": details.get("cached_tokens"),
                "cache_write_tokens": details.get("cache_write_tokens"),
            }
        )


def _settings(request: Request) -> dict[str, Any]:
    """Those that a server may refuse."""
    settings = {
        "temperature": request.temperature,
        "seed": request.seed,
        "max_tokens": request.max_tokens,
        "stream_options": {"include_usage": True},
        "response_format": request.schema
        and {"type": "json_schema", "json_schema": {"name": "answer", "schema": request.schema}},
    }
    return {name: value for name, value in settings.items() if value is not None}


def _message(message: Message) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.answers:
        fields["tool_call_id"] = message.answers.id
    if message.tool_calls:
        fields["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.replayable_arguments()},
            }
            for call in message.tool_calls
        ]
    return fields


def _join(calls: dict[int, dict[str, str]], part: dict[str, Any]) -> None:
    index = part.get("index")
    if index is None:  # Some servers number nothing, and begin each call with its id.
        index = len(calls) if part.get("id") or not calls else len(calls) - 1
    call = calls.setdefault(index, {"id": f"call_{index}", "name": "", "arguments": ""})
    function = part.get("function") or {}
    call["id"] = part.get("id") or call["id"]
    call["name"] = function.get("name") or call["name"]
    call["arguments"] += function.get("arguments") or ""


def _was_truncated(request: Request, usage: dict[str, Any]) -> bool:
    """Ollama's /v1 drops early turns silently. Fewer tokens than words is proof of it."""
    words = sum(len(message.text.split()) for message in request.messages)
    return 0 < (usage.get("prompt_tokens") or 0) < words
