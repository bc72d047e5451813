"""JSON objects from a file, one at a time: JSONL, or an array, on one line or many."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wardround.errors import BadInput
from wardround.tables import limits, text
from wardround.tables.names import shown

# Around objects: spaces, an array's punctuation, comments, and the fence of a pasted block.
_BETWEEN = re.compile(r"(?:[\s,\[\]\ufeff]++|(?://|#|```)[^\n]*+\n)*+")
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)  # pandas writes NaN.


class TooLong(BadInput):
    """An object passed `limits.LINE`. The message is its place, for the caller to add to."""


def holds_json(path: Path, encoding: str | None = None) -> bool:
    if text.format_of(path) != "text":
        return False
    start = next(text.chunks(path, encoding), "")
    return start.startswith("{", _skip(start, 0)) or start.strip() == "[]"


def read_objects(path: Path, encoding: str | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object, with the line on which it starts."""
    chunks = _with_last_line_end(text.chunks(path, encoding))
    buffer, at, line = "", 0, 1
    while True:
        start = _skip(buffer, at)
        line += buffer.count("\n", at, start)
        at = start
        try:
            if not buffer.startswith("{", at):
                raise json.JSONDecodeError("Expecting {", "", 0)
            value, end = _DECODER.raw_decode(buffer, at)
        except (ValueError, RecursionError) as error:
            # The object may only be cut off by the end of the buffer.
            rest = buffer[at:]
            if len(rest) > limits.LINE and _is_cut_off(error, buffer):
                raise TooLong(f"{path.name}, line {line}") from None
            more = next(chunks, None) if len(rest) <= limits.LINE else None
            if more is not None:
                buffer, at = rest + more, 0
                continue
            if not rest:
                return
            raise BadInput(f"{path.name}, line {line}: {_problem(error, buffer, at)}.") from None
        yield line, value
        line += buffer.count("\n", at, end)
        at = end


def _with_last_line_end(chunks: Iterator[str]) -> Iterator[str]:
    yield from chunks
    yield "\n"


def _skip(buffer: str, at: int) -> int:
    found = _BETWEEN.match(buffer, at)
    return found.end() if found else at


def _is_cut_off(error: Exception, buffer: str) -> bool:
    return isinstance(error, json.JSONDecodeError) and (
        error.msg.startswith("Unterminated") or error.pos > len(buffer) - 10
    )


def _problem(error: Exception, buffer: str, at: int) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "the JSON is nested too deeply or holds too long a number. Simplify it"
    if not buffer.startswith("{", at):
        found = buffer[at : at + 80].partition("\n")[0]
        return f'{shown(found)} is not a JSON object. Write each as {{"name": "value", ...}}'
    if _is_cut_off(error, buffer) and not buffer.rstrip().endswith(("}", "]")):
        return "the file ends in the middle of this JSON object. Copy or export it again"
    near = buffer[max(at, error.pos - 20) : error.pos + 20].strip()
    return (
        f"the JSON is not valid near {shown(near)}. "
        "Use straight double quotes, close every bracket, and put no comma before one"
    )
