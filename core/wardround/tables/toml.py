"""A user's TOML file: a study, a model, criteria, a policy or a rubric."""

import re
import tomllib
from pathlib import Path
from typing import Any

from wardround.errors import BadInput
from wardround.tables.text import read_text
from wardround.untrusted.bounded_json import MAX_BYTES, MAX_DEPTH, check_depth

_DEEP_KEY = re.compile(rf"^[^=#\n.]*(\.[^=#\n.]*){{{MAX_DEPTH}}}", re.MULTILINE)
_LIKELY_FIXES = {
    "[“”‘’]": "if it has curly quotes, type straight ones",
    "\xa0": "it has a no-break space, so type the spaces again",
    r"\A\s*```": "remove the ``` lines around it",
    r"\\": "write a path with / or inside 'single quotes'",
    "": "correct that line",
}


def read_toml(path: Path | str) -> dict[str, Any]:
    text, name = read_text(path, MAX_BYTES), Path(path).name
    try:
        if _DEEP_KEY.search(text):  # It costs the parser the square of its length.
            raise RecursionError
        check_depth(document := tomllib.loads(text))
    except RecursionError:
        raise BadInput(f"{name} is nested over {MAX_DEPTH} deep; flatten it.") from None
    except ValueError as error:
        fix = next(fix for sign, fix in _LIKELY_FIXES.items() if re.search(sign, text))
        raise BadInput(f"{name} is not valid TOML: {error}; {fix}.") from None
    return document
