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
_NEXT = re.compile(r"(?:[\s,\[\]\ufeff]++|(?://|#|```)[^\n]*+)*+(.)", re.DOTALL)
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)  # pandas writes NaN.


class TooLong(BadInput):
    """An object passed `limits.LINE`. The message is its place, for the caller to add to."""


def holds_json(path: Path, encoding: str | None = None) -> bool:
    start = next(text.chunks(path, encoding)) if text.format_of(path) == "text" else ""
    return bool((first := _NEXT.match(start)) and first[1] == "{") or start.strip() == "[]"


def read_objects(path: Path, encoding: str | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object, with the line on which it starts."""
    chunks, buffer, start, end, line = text.chunks(path, encoding), "", 0, 0, 1
    while True:
        while len(buffer) - end <= limits.LINE and (more := next(chunks, None)) is not None:
            buffer, start, end = buffer[start:] + more, 0, end - start
        if not (found := _NEXT.match(buffer, end)):
            return
        line, start = line + buffer.count("\n", start, found.start(1)), found.start(1)
        place = f"{path.name}, line {line}"
        if found[1] != "{":
            stray = shown(buffer[start : start + 80].partition("\n")[0])
            raise BadInput(f'{place}: {stray} is not a JSON object. Write each as {{"name": ...}}.')
        try:
            value, end = _DECODER.raw_decode(buffer, start)
        except json.JSONDecodeError as error:
            raise _refusal(place, buffer[start:], error.pos - start, error.msg) from None
        except (ValueError, RecursionError):
            raise BadInput(
                f"{place}: the JSON is nested too deeply, or a number too long."
            ) from None
        yield line, value


def _refusal(place: str, rest: str, at: int, said: str) -> BadInput:
    cut_off = said.startswith("Unterminated") or at > len(rest) - 10
    if cut_off and len(rest) > limits.LINE / 2:
        return TooLong(place)
    if cut_off and not rest.rstrip().endswith(("}", "]")):
        return BadInput(f"{place}: the file ends in the middle of this object. Copy it again.")
    return BadInput(
        f"{place}: the JSON is not valid near {shown(rest[max(0, at - 20) : at + 20].strip())}. "
        "Use straight double quotes, close every bracket, and put no comma before one."
    )
