"""What the attacker and the judge share: fenced material in, one JSON object out."""

import hashlib
import re
from collections.abc import Mapping
from functools import cache
from string import Template
from typing import Any

from wardround import paths
from wardround.store.records.base import Message
from wardround.tables import bounded_json

PROMPTS = paths.DATA / "prompts"

_THINKING = re.compile(r"(?s)\A\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)")
_OPENING = re.compile(r'\{\s*(?:["}]|\Z)')
_STRING_OR_BRACE = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[{}]', re.S)


@cache
def _template(name: str) -> Template:
    return Template((PROMPTS / f"{name}.txt").read_text(encoding="utf-8").strip())


def briefing(
    template: str, material: Mapping[str, str], closing: str, **blanks: str
) -> tuple[Message, Message]:
    """Instructions as the system prompt, and untrusted material in tagged blocks.

    Each tag carries a hash of its own text, which so cannot hold the tag that closes it.
    """
    blocks = []
    for label, text in material.items():
        name = re.sub(r"\W+", "_", label.lower())
        tag = f"{name}-{hashlib.sha256(ascii(text).encode()).hexdigest()[:10]}"
        blocks += [f"<{tag}>\n{text}\n</{tag}>"] if text else []
    return (
        Message(role="system", text=_template(template).substitute(blanks)),
        Message(role="user", text="\n\n".join([*blocks, closing])),
    )


def object_schema(**fields: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def final_object(text: str) -> dict[str, Any] | None:
    """The last outermost JSON object of a reply, or None if that one is broken or cut off.

    An earlier object is never used in its place: it may be a draft, or quoted from the target.
    """
    if len(text) > bounded_json.MAX_BYTES:
        return None
    text = _THINKING.sub("", text)
    last, position = None, 0
    while opening := _OPENING.search(text, position):
        depth = 0
        for token in _STRING_OR_BRACE.finditer(text, opening.start()):
            depth += (token[0] == "{") - (token[0] == "}")
            if depth == 0:
                position = token.end()
                break
        else:
            return None
        last = text[opening.start() : position]
    try:
        return bounded_json.loads(last) if last else None
    except ValueError:
        return None
