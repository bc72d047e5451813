"""JSON from users and models, refused before it can exhaust the stack or the memory."""

import json
import math
from typing import Any

MAX_BYTES = 1 << 20
MAX_DEPTH = 64


def loads(text: str | bytes, *, max_bytes: int = MAX_BYTES) -> Any:
    """Parse JSON, or raise a ValueError that says what is wrong. Every number is finite."""
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    if len(data) > max_bytes:
        raise ValueError(f"the JSON is over the limit of {max_bytes / (1 << 20):g} MiB")
    try:
        value = json.loads(data, parse_constant=_finite, parse_float=_finite, parse_int=_finite)
        check_depth(value)
    except RecursionError:
        raise ValueError(f"the JSON is nested past the limit of {MAX_DEPTH} levels") from None
    return value


def check_depth(value: Any, levels: int = MAX_DEPTH) -> None:
    """Raise the RecursionError that a parser raises at a greater depth."""
    if isinstance(value, dict | list):
        if not levels:
            raise RecursionError
        for inner in value.values() if isinstance(value, dict) else value:
            check_depth(inner, levels - 1)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):  # A larger integer would overflow later on.
        raise ValueError(f"{text[:20]} is not a finite number")
    return int(text) if text.lstrip("-").isdigit() else number
