"""JSON from users and models, refused before it can exhaust the stack or the memory."""

import json
import math
import re
from typing import Any, NoReturn

MAX_BYTES = 1 << 20
MAX_DEPTH = 64

# The closing quote is optional so that a string that never ends is scanned only once.
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[\]{}]', re.DOTALL)


def loads(text: str | bytes, *, max_bytes: int = MAX_BYTES) -> Any:
    """Parse JSON, or raise a ValueError that says what is wrong. Every number is finite."""
    if len(text) > max_bytes or (
        isinstance(text, str) and len(text.encode(errors="surrogatepass")) > max_bytes
    ):
        raise ValueError(f"the JSON is over the limit of {max_bytes / (1 << 20):g} MiB")
    if isinstance(text, bytes):
        text = text.decode(json.detect_encoding(text))
    _check_depth(text)
    return _DECODER.decode(text.removeprefix("\ufeff"))


def _check_depth(text: str) -> None:
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        mark = text[token.start()]
        depth += (mark in "[{") - (mark in "]}")
        if depth > MAX_DEPTH:
            raise ValueError(f"the JSON is nested past the limit of {MAX_DEPTH} levels")


def _not_finite(text: str) -> NoReturn:
    raise ValueError(f"{text[:20]} is not a finite number")


def _float(text: str) -> float:
    number = float(text)
    return number if math.isfinite(number) else _not_finite(text)


def _int(text: str) -> int:
    _float(text)  # A larger integer would overflow in the caller's arithmetic.
    return int(text)


_DECODER = json.JSONDecoder(parse_constant=_not_finite, parse_float=_float, parse_int=_int)
