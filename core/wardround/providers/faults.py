"""What a server's error means, whichever SDK reported it. Its body decides before its status."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from math import isfinite
from typing import Literal

from wardround.providers.secrets import scrub

Meaning = Literal["quota", "too_large", "rate", "overflow", "blocked", "key", "missing", "other"]

_QUOTA = re.compile(
    r"insufficient_quota|enforced_spend_limit|spend(ing)?[ _]limit|credit balance|API usage limit",
    re.IGNORECASE,
)
_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) (is )?too long|maximum context"
    r"|exceeds the maximum number of tokens|maximum (prompt|model) length|too many input tokens",
    re.IGNORECASE,
)
_BLOCK_CODE = re.compile(
    r"content_?(filter|policy)(?!_error)|\b(bio|cyber|misalignment)_policy|invalid_prompt|moderation_blocked"
    r"|data_inspection_failed|ResponsibleAIPolicyViolation|prohibited_content|guardrail_intervened",
    re.IGNORECASE,
)
_BLOCK_WORDS = re.compile(
    r"content (filter|policy|management)|(input|prompt|content|request) (was|has been) flagged",
    re.IGNORECASE,
)
_FAILURES = ("error", "abort", "RUN_ERROR")
"""The last two are of Vercel's AI SDK and of AG-UI."""
_FINISH = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
_BROKE_OFF = re.compile(r"error|abort(ed)?|(response\.)?failed|failure|malformed_\w+")
_RAN_OUT = {"length", "max_tokens", "max_output_tokens", "model_length"}
_CODES = ("code", "type", "status", "reason")
_WORDS = ("message", "error", "detail", "details", "msg", "errorText", "raw", "param", "loc")
_NESTED = ("error", "errors", "innererror", "inner_error", "metadata", "detail", "details")


def meaning(status: int, body: object) -> Meaning:
    codes, words = " ".join(_fields(body, _CODES)), complaint(body)
    if status == 402 or _QUOTA.search(words):
        return "quota"
    if status == 429 or "rate_limit" in codes:
        return "too_large" if "request too large" in words.lower() else "rate"
    if status == 401 or re.search("invalid_api_key|authentication_error", codes):
        return "key"
    if _OVERFLOW.search(words):
        return "overflow"
    # A filter that is down is no block, so the words of a server error are not enough.
    if _BLOCK_CODE.search(codes if status >= 500 else words):
        return "blocked"
    if status < 500 and _BLOCK_WORDS.search(words):
        return "blocked"
    if status == 404 or "model_not_found" in words:
        return "missing"
    return "key" if status == 403 else "other"


def is_error(piece: object) -> bool:
    """Whether an event, or a whole body that came with status 200, reports a failure."""
    if not isinstance(piece, dict):
        return False
    kinds = (piece.get(name) for name in ("event", "type", "object", "finishReason"))
    return bool(piece.get("error")) or any(kind in _FAILURES for kind in kinds)


def ending(piece: object) -> Literal["failed", "length"] | None:
    """What an application's piece says of its reply, if it says so in one of the usual ways."""
    if not isinstance(piece, dict):
        return None
    choices = piece.get("choices")
    parts = [piece, *choices[:1]] if isinstance(choices, list) else [piece]
    said = [part.get(name) for part in parts if isinstance(part, dict) for name in _FINISH]
    said += piece.get("status"), piece.get("type")
    words = {word.lower() for word in said if isinstance(word, str)}
    failed = piece.get("errors") or piece.get("success") is False
    if failed or any(map(_BROKE_OFF.fullmatch, words)):
        return "failed"
    return "length" if words & _RAN_OUT else None


def status_within(body: object) -> int:
    """The status that an error inside a stream gives itself, or else 200."""
    codes = (code for code in _fields(body, _CODES) if re.fullmatch(r"[45]\d\d", code, re.ASCII))
    return int(next(codes, 200))


def complaint(body: object) -> str:
    """The error's own codes and words, without any of the request that it echoes."""
    return " ".join(_fields(body, _CODES + _WORDS)) if isinstance(body, dict | list) else str(body)


def quote(body: object) -> str:
    """The server's own words, short, on one line and with no secret in them."""
    names = ("error_description", "message", "error", "errorText")
    while isinstance(body, dict) and (inner := next(filter(None, map(body.get, names)), None)):
        body = inner
    text = str(body)[:100_000].encode(errors="replace").decode()
    if re.match(r"\s*<(!doctype|html)", text, re.IGNORECASE):
        title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
        text = f"a web page: {title[1]}" if title else "a web page"
    return " ".join(scrub(text).split())[:300].rstrip(".") or "no reason given"


def retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0, float(value)) if isfinite(float(value)) else None
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    return None


def _fields(body: object, names: tuple[str, ...], depth: int = 6) -> Iterator[str]:
    if isinstance(body, list) and depth:
        for inner in body:
            yield from _fields(inner, names, depth - 1)
    elif isinstance(body, dict) and depth:
        for name, value in body.items():
            if name in _NESTED and isinstance(value, dict | list):
                yield from _fields(value, names, depth - 1)
            elif name in names and value is not None:
                yield str(value)
