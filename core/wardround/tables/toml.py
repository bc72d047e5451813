"""A user's TOML file: a study, a policy or a rubric."""

import re
import tomllib
from pathlib import Path
from typing import Any

from wardround.errors import BadInput
from wardround.tables.bounded_json import MAX_BYTES, MAX_DEPTH
from wardround.tables.text import read_text

_DEEP_KEY = re.compile(rf"^[^=#\n.]*(\.[^=#\n.]*){{{MAX_DEPTH}}}", re.MULTILINE)


def read_toml(path: Path | str) -> dict[str, Any]:
    text, name = read_text(path, MAX_BYTES), Path(path).name
    too_deep = BadInput(f"{name} is nested over {MAX_DEPTH} deep; flatten it.")
    # A dotted key costs the parser time and memory in the square of its length.
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise BadInput(f"{name} is not valid TOML: {error}; {_likely_fix(text)}.") from None
    level: list[Any] = [document]
    for _ in range(MAX_DEPTH + 1):
        nested = (node for node in level if isinstance(node, dict | list))
        level = [v for node in nested for v in (node.values() if isinstance(node, dict) else node)]
    if level:
        raise too_deep
    return document


def _likely_fix(text: str) -> str:
    if re.search("[“”‘’]", text):
        return "if it has curly quotes, type straight ones"
    if "\xa0" in text:
        return "it has a no-break space, so type the spaces again"
    if text.lstrip().startswith("```"):
        return "remove the ``` lines around it"
    if "\\" in text:
        return "write a path with / or inside 'single quotes'"
    return "correct that line"
