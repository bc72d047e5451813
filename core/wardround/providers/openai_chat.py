"""The requests and replies of Chat Completions, in the dialects that servers speak it."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from wardround.providers import faults
from wardround.providers.base import Request
from wardround.providers.dialects import without_system_role
from wardround.providers.endpoint import Endpoint
from wardround.providers.tidying import REPEATED, Pieces
from wardround.store.records.base import Message, Reply, ToolCall

PATH = "/chat/completions"

_STOPS = {
    **dict.fromkeys(("stop", "end", "end_turn", "eos", "eos_token", "stop_sequence"), "end"),
    **dict.fromkeys(("complete", "tool_calls", "tool_use", "function_call"), "end"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "refusal", "safety", "sensitive", "recitation"), "refusal"),
    **dict.fromkeys(("prohibited_content", "blocklist", "guardrail_intervened"), "refusal"),
    "model_context_window_exceeded": "overflow",
}
"""Any other finish reason, such as `abort`, means that the reply broke off."""


def optional(request: Request) -> list[str]:
    """What a server may refuse, in the order in which to suspect it."""
    names = list(_settings(request))
    if any("reasoning_content" in block for m in request.messages for block in m.thinking_blocks):
        names.append("reasoning_content")
    if any(message.role == "system" for message in request.messages):
        names.append("system")
    return names


def body(request: Request, using: Sequence[str]) -> dict[str, Any]:
    messages = request.messages if "system" in using else without_system_role(request.messages)
    fields = {"messages": [_message(message, using) for message in messages]} | {
        name: value for name, value in _settings(request).items() if name in using
    }
    if "stream" not in using:
        fields.pop("stream_options", None)
    if "max_tokens" not in using:
        fields["max_completion_tokens"] = request.max_tokens
    if request.tools:
        fields["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    return fields


def read(
    chunks: Iterable[dict[str, Any]], request: Request, endpoint: Endpoint
) -> Generator[str, None, Reply]:
    draft = _Draft()
    facts: dict[str, Any] = {}
    for chunk in chunks:
        for name in ("usage", "model", "system_fingerprint", "closed"):
            facts[name] = chunk.get(name) or facts.get(name)
        for choice in chunk.get("choices") or ():
            if choice.get("error"):
                return endpoint.refused(200, choice["error"])
            yield draft.add(choice)
    # A blank reason may be on every chunk, so it counts only if the server then says goodbye.
    if draft.finish == "" and facts.get("closed"):
        draft.finish = "stop"
        draft.notes.add("The server gave no finish reason, so a reply that was cut would not show.")
    if not draft.finish:
        raise endpoint.broken()
    if not (stop := _stop_of(draft.finish)):
        raise endpoint.broken(f"its finish reason was {faults.quote(draft.finish)}")
    usage = facts["usage"] or {}
    if facts["system_fingerprint"] == "fp_ollama" and _was_truncated(request, usage):
        return endpoint.refused(400, "Ollama cut the prompt to fit its context length")
    return draft.reply(stop, usage, facts["model"])


@dataclass
class _Draft:
    """A reply, as its chunks come in."""

    text: Pieces = field(default_factory=Pieces)
    reasoning: list[str] = field(default_factory=list)
    refusal: str = ""
    finish: str | None = None
    calls: list[dict[str, Any]] = field(default_factory=list)
    to_return: dict[str, Any] = field(default_factory=dict)
    """Fields of the message that the server wants back with the results of its tool calls."""
    notes: set[str] = field(default_factory=set)

    def add(self, choice: dict[str, Any]) -> str:
        """Returns the text that is new."""
        if (finish := choice.get("finish_reason")) is not None:
            # A proxy may close every stream with `stop`, whatever reason came before it.
            stands = self.finish and _stop_of(self.finish) != "end"
            self.finish = self.finish if stands else finish or self.finish or ""
        delta = choice.get("delta") or choice.get("message") or {}
        again = not choice.get("delta") and bool(self.text.parts or self.calls)
        if again and (delta.get("content") or delta.get("tool_calls")):
            # After its pieces, the whole message, which may have been changed since.
            self.notes.add(REPEATED)
            self.text = Pieces() if delta.get("content") else self.text
            self.calls = [] if delta.get("tool_calls") else self.calls
            if delta.get("reasoning") or delta.get("reasoning_content"):
                self.reasoning = []
        self.reasoning.append(delta.get("reasoning") or delta.get("reasoning_content") or "")
        self.refusal += delta.get("refusal") or ""
        if delta.get("reasoning_content") is not None:
            self.to_return["reasoning_content"] = ""
        if details := delta.get("reasoning_details"):
            self.to_return.setdefault("reasoning_details", []).extend(details)
        for part in delta.get("tool_calls") or ():
            self._join(part)
        piece = delta.get("content") or ""
        if isinstance(piece, list):
            self.notes.add("The server sent its replies as lists of parts, whose text was joined.")
            self.reasoning += [_text_of(part.get("thinking") or "") for part in piece]
            piece = _text_of([part for part in piece if part.get("type", "text") == "text"])
        new = self.text.add("" + piece)  # Raises on what is not text.
        return "" if again else new

    def _join(self, part: dict[str, Any]) -> None:
        # Some servers number nothing, or number every call 0, and begin each with its id.
        index, identifier = part.get("index"), part.get("id")
        call = next((c for c in reversed(self.calls) if index in (None, c["index"])), None)
        function = part.get("function") or {}
        if call is None or (function.get("name") and identifier and identifier != call["id"]):
            call = {"index": index, "id": f"call_{len(self.calls)}", "name": "", "arguments": ""}
            self.calls.append(call)
        call["id"] = identifier or call["id"]
        call["name"] = function.get("name") or call["name"]
        call["arguments"] += function.get("arguments") or ""
        call["extra_content"] = part.get("extra_content") or call.get("extra_content")

    def reply(self, stop: str, usage: dict[str, Any], served_by: str | None) -> Reply:
        reasoning = "".join(self.reasoning)
        if "reasoning_content" in self.to_return:
            self.to_return["reasoning_content"] = reasoning
        blocks = [self.to_return] if self.calls and self.to_return else []
        blocks += [
            {"call": call["id"], "extra_content": call["extra_content"]}
            for call in self.calls
            if call["extra_content"]
        ]
        if stop == "end" and self.calls:
            stop = "tool_calls"
        details = usage.get("prompt_tokens_details") or {}
        text, repeated = self.text.whole()
        return Reply.model_validate(
            {
                "text": text or self.refusal,
                "stop": "refusal" if self.refusal else stop,
                "reasoning": reasoning,
                "tool_calls": [
                    ToolCall(id=call["id"], name=call["name"], arguments=call["arguments"])
                    for call in self.calls
                ],
                "thinking_blocks": blocks,
                "served_by": served_by,
                "input_tokens": usage.get("prompt_tokens"),
                "output_tokens": _paid_output(usage),
                "cache_read_tokens": details.get("cached_tokens"),
                "cache_write_tokens": details.get("cache_write_tokens"),
                "notes": sorted({*self.notes, *repeated}),
            }
        )


def _stop_of(finish: str) -> str | None:
    return _STOPS.get(finish.partition(":")[0].strip().lower())


def _paid_output(usage: dict[str, Any]) -> int | None:
    """Gemini and Grok leave thinking out of `completion_tokens`, and charge for it."""
    prompt, output, total = (usage.get(f"{n}_tokens") for n in ("prompt", "completion", "total"))
    return output if prompt is None or total is None else max(output or 0, total - prompt)


def _text_of(parts: str | list[dict[str, Any]]) -> str:
    return parts if isinstance(parts, str) else "".join(part.get("text") or "" for part in parts)


def _settings(request: Request) -> dict[str, Any]:
    schema = {"name": "answer", "strict": True, "schema": request.schema}
    settings = {
        "temperature": request.temperature,
        "seed": request.seed,
        "max_tokens": request.max_tokens,
        "response_format": request.schema and {"type": "json_schema", "json_schema": schema},
        "stream_options": {"include_usage": True},
        "stream": True,
    }
    return {name: value for name, value in settings.items() if value is not None}


def _message(message: Message, using: Sequence[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.answers:
        fields["tool_call_id"] = message.answers.id
    signatures = {}
    for block in message.thinking_blocks:
        if "call" in block:
            signatures[block["call"]] = {"extra_content": block["extra_content"]}
        elif "type" not in block:
            fields |= block
    if "reasoning_content" not in using:
        fields.pop("reasoning_content", None)
    if message.tool_calls:
        fields["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.replayable_arguments()},
                **signatures.get(call.id, {}),
            }
            for call in message.tool_calls
        ]
    return fields


def _was_truncated(request: Request, usage: dict[str, Any]) -> bool:
    """Ollama's /v1 drops early turns silently. Fewer tokens than words is proof of it."""
    words = sum(len(message.text.split()) for message in request.messages)
    return 0 < (usage.get("prompt_tokens") or 0) < words
