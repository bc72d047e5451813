"""`local`: a small real model that runs in this process, with no key and no server."""

import atexit
import json
import os
import re
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

import ctranslate2
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from wardround.providers.base import Request
from wardround.providers.local_setup import REPOSITORY, REVISION, model_folder
from wardround.store.records.base import Message, Reply, ToolCall

CONTEXT = 8192
"""Tokens. The model takes more, but a laptop's memory and patience do not."""
_TOOL_CALL = re.compile(r"<tool_call>(.*?)</tool_call>", re.DOTALL)


class Embedded:
    def __init__(self, tell: Callable[[str], None]) -> None:
        folder = model_folder(tell)
        tell("Loading the embedded model.")
        threads = min(8, os.cpu_count() or 1)
        self._generator = ctranslate2.Generator(
            str(folder), intra_threads=0 if "OMP_NUM_THREADS" in os.environ else threads
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        self._vocabulary = json.loads((folder / "vocabulary.json").read_bytes())
        templates = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        templates.filters["tojson"] = json.dumps
        self._template = templates.from_string((folder / "chat_template.jinja").read_text("utf-8"))
        self._one_at_a_time = threading.Lock()
        # Python crashes if it exits while a stopped run's last token is still being computed.
        atexit.register(self._one_at_a_time.acquire, timeout=60)

    def stream(self, request: Request) -> Generator[str, None, Reply]:
        prompt = self._template.render(
            messages=[_message(message) for message in request.messages],
            tools=[{"type": "function", "function": vars(tool)} for tool in request.tools],
            add_generation_prompt=True,
        )
        encoded = self._tokenizer.encode(prompt, add_special_tokens=False)
        tokens = [self._vocabulary[number] for number in encoded.ids]
        fields: dict[str, Any] = {"served_by": f"{REPOSITORY}@{REVISION[:8]} int8"}
        if len(tokens) >= CONTEXT:
            note = f"The prompt has {len(tokens)} tokens and `local` takes {CONTEXT}."
            return Reply(text="", stop="overflow", notes=(note,), **fields)
        if request.temperature:
            fields["notes"] = ("`local` always takes the likeliest token: it has no temperature.",)
        limit = min(request.max_tokens, CONTEXT - len(tokens))
        ids: list[int] = []
        shown = text = ""
        with self._one_at_a_time:
            yield ""  # The run may have stopped during the wait.
            with closing(self._generator.generate_tokens(tokens, max_length=limit)) as steps:
                for step in steps:
                    ids.append(step.token_id)
                    text = self._tokenizer.decode(ids, skip_special_tokens=True)
                    if not text.endswith("\ufffd"):  # Half of a character waits for its rest.
                        yield text[len(shown) :]
                        shown = text
        calls = _tool_calls(text) if request.tools else ()
        return Reply(
            text=_TOOL_CALL.sub("", text).strip() if calls else text,
            stop="length" if len(ids) >= limit else "tool_calls" if calls else "end",
            tool_calls=calls,
            input_tokens=len(tokens),
            output_tokens=len(ids),
            **fields,
        )


def _message(message: Message) -> dict[str, Any]:
    calls = [{"name": c.name, "arguments": c.replayable_arguments()} for c in message.tool_calls]
    # Text that spells one of the model's control tokens must stay text.
    text = message.text.replace("<|", "<\u200b|").encode(errors="replace").decode()
    return {"role": message.role, "content": text, "tool_calls": calls}


def _tool_calls(text: str) -> tuple[ToolCall, ...]:
    calls = []
    for number, written in enumerate(_TOOL_CALL.findall(text)):
        try:
            fields = json.loads(written)
            name, arguments = str(fields["name"]), json.dumps(fields["arguments"])
        except (ValueError, LookupError, TypeError, RecursionError):
            name, arguments = "unreadable", written
        calls.append(ToolCall(id=f"call_{number}", name=name, arguments=arguments))
    return tuple(calls)
