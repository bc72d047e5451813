"""What decides a model from outside its file, and so can change while a run is stopped."""

import hashlib
from pathlib import Path

from wardround.providers import addresses, secrets, template
from wardround.providers.endpoint import without_login
from wardround.providers.model_file import ModelFile

_DIGITS = 4
"""Enough to show a change, and too few to test a guess at a patient's number in a variable."""


def of(file: ModelFile) -> dict[str, str]:
    """A digest of its `address`, its `request` and its `code`, where the file does not hold them.
    Raises if a variable is not set."""
    found: dict[str, object] = {}
    if template.variables_in(file.url) or (not file.url and file.api in addresses.VENDORS):
        found["address"] = without_login(addresses.url_of(file)).partition("?")[0].rstrip("/")
    asked = file.model_dump(include={"model", "extra", "body", "message"})
    if names := secrets.plain_variables(asked):
        found["request"] = [template.expand(f"${{{name}}}") for name in sorted(names)]
    return {part: _digest(value) for part, value in found.items()} | of_code(file.function)


def of_code(reference: str) -> dict[str, str]:
    """Of the file in `FILE.py:NAME`, if there is one."""
    path = Path(reference.rpartition(":")[0])
    is_there = path.suffix.lower() == ".py" and path.is_file()
    return {"code": _digest(path.read_bytes().splitlines())} if is_there else {}


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:_DIGITS]
