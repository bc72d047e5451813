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


class TooLong(BadInput):
    """An object passed `limits.LINE`. The message is its place, for the caller to add to."""


def holds_json(path: Path, encoding: str | None = None) -> bool:
    start = next(text.chunks(path, encoding)) if text.format_of(path) == "text" else ""
    return bool((first := _NEXT.match(start)) and first[1] == "{") or start.strip() == "[]"


def read_objects(
    path: Path, encoding: str | None = None, *, by_hand: bool = False
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object, with the line on which it starts. In a file that may be written `by_hand`, a
    name that is given twice is refused, since all but its last value would be lost."""
    decoder = json.JSONDecoder(
        strict=False,
        parse_constant=lambda _: None,  # pandas writes NaN.
        object_pairs_hook=_each_once if by_hand else None,
    )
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
            value, end = decoder.raw_decode(buffer, start)
        except BadInput as error:
            raise error.after(f"{place}: ") from None
        except json.JSONDecodeError as error:
            raise _refusal(place, buffer[start:], error.pos - start, error.msg) from None
        except (ValueError, RecursionError):
            raise BadInput(
                f"{place}: the JSON is nested too deeply, or a number too long."
            ) from None
        yield line, value


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    for name, value in pairs if len(found) < len(pairs) else ():
        if value != found[name]:
            raise BadInput(f"{shown(name)} is given twice. Give it once, with a list if need be.")
    return found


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
