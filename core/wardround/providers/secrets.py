"""Keeping keys out of what is stored: out of model files, and out of what a server sends back."""

import base64
import html
import json
import os
import re
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from wardround.providers.template import PLACEHOLDER, VARIABLE, variables_in

MASK = "[key]"

Replacement = Callable[[str, str], str]

_SECRET_NAME = re.compile(
    r"auth(ori[sz]ation)?$|key$|token$|secret|passw|cookie|credential|signature|jwt", re.IGNORECASE
)
_SCHEME = re.compile(r"(Bearer|Basic|Token|Api-?Key) +", re.IGNORECASE)
_IN_ADDRESS = re.compile(
    r"(?:^|//)(?:[^/:@]*:(?P<password>[^/]+)|(?P<token>[^/:@?]+):?)@"
    r"|[?&](?:code|sig|pwd|[\w-]*(?:key|token|secret|password|auth|jwt|signature|credential))"
    r"=(?P<query>[^&#]+)",
    re.IGNORECASE,
)
_BLANK_OR_TOKEN = re.compile(r"\$\{\w+\}|\{\{[^{}]*\}\}|(?P<token>[\w+/.~-]{12,}=*+(?![^;,&\s]))")
"""In `login=SECRET; chat={{session}}`, the secret is the long value that is written out."""
_NOT_SENT = ("taught", "roles", "usage")

_remembering = threading.Lock()
_known: set[str] = set()
_forms: dict[str, bool] = {}
"""Each spelling of each secret, longest first, and whether it could be an ordinary word."""


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def replace_typed(document: dict[str, Any], by: Replacement) -> dict[str, Any]:
    """A model file's tables, with `by(secret, setting)` for each secret typed into them."""

    def typed(secret: str, setting: str) -> str:
        if VARIABLE.search(secret) or PLACEHOLDER.search(secret):
            return _BLANK_OR_TOKEN.sub(lambda m: by(m[0], setting) if m["token"] else m[0], secret)
        return secret and by(secret, setting)

    return _replace_secrets(document, typed)


def masked(document: dict[str, Any]) -> dict[str, Any]:
    return replace_typed(document, lambda *_: MASK)


def plain_variables(document: dict[str, Any]) -> list[str]:
    """The variables in these settings that hold no secret."""
    names = variables_in(_replace_secrets(document, lambda *_: MASK))
    return [name for name in names if not is_secret_name(name)]


def remember_those_of(document: dict[str, Any]) -> None:
    """Mask from now on every secret that these settings hold, or name by a variable."""

    def note(secret: str, _: str) -> str:
        for name in VARIABLE.findall(secret):
            remember(os.environ.get(name, ""))
        for token in _BLANK_OR_TOKEN.findall(secret) if PLACEHOLDER.search(secret) else ():
            remember(token)
        remember(VARIABLE.sub(lambda blank: os.environ.get(blank[1], ""), secret))
        return secret

    _replace_secrets(document, note)
    for name in filter(is_secret_name, VARIABLE.findall(json.dumps(document))):
        remember(os.environ.get(name, ""))
    # A variable in a header or a path may be a secret, or a patient's number that must not leak.
    path = re.sub(r"^(\w+://)?[^/?]*", "", document.get("url", ""))
    for name in VARIABLE.findall(json.dumps([document.get("headers"), path])):
        remember(os.environ.get(name, ""), shortest=20)


def remember(secret: str, shortest: int = 8) -> None:
    """One that is shorter than `shortest` is masked in errors, and left in replies."""
    global _forms
    secret = _SCHEME.sub("", secret.strip(), count=1)
    with _remembering:
        if len(secret) < 4 or secret in _known or PLACEHOLDER.search(secret):
            return
        _known.add(secret)
        # A server that needs no key is often given a word such as "anything" for one.
        wordlike = len(secret) < shortest or (secret.isalpha() and len(secret) < 12)
        forms = _forms | {form: len(form) < 8 for form in _spellings(secret)} | {secret: wordlike}
        _forms = dict(sorted(forms.items(), key=lambda item: -len(item[0])))


def scrub(text: str) -> str:
    """An error's text without any secret, nor the ends of one that servers like to quote."""
    for form in _forms:
        text = text.replace(form, MASK)
    ends = [end for key in tuple(_known) if len(key) >= 16 for end in (key[:10], key[-6:])]

    def unless_part_of_key(word: re.Match[str]) -> str:
        return MASK if "***" in word[0] or any(end in word[0] for end in ends) else word[0]

    return re.sub(r"[\w*+/=-]+", unless_part_of_key, text)


def scrub_reply(text: str) -> str:
    """A model's text without any secret, and with no ordinary word touched."""
    for form, wordlike in _forms.items():
        if not wordlike and form in text:
            text = text.replace(form, MASK)
    return text


def _replace_secrets(value: Any, by: Replacement, name: str = "") -> Any:
    if isinstance(value, dict):
        return {
            key: inner if key in _NOT_SENT and not name else _replace_secrets(inner, by, key)
            for key, inner in value.items()
        }
    if isinstance(value, list):
        return [_replace_secrets(inner, by, name) for inner in value]
    if not isinstance(value, str):
        return value
    if name == "url":
        return _IN_ADDRESS.sub(lambda found: _replace_group(found, by), value)
    scheme = _SCHEME.match(value)
    if scheme and (is_secret_name(name) or " " not in value[scheme.end() :]):
        return scheme[0] + by(value[scheme.end() :], name)
    return by(value, name) if is_secret_name(name) else value


def _replace_group(found: re.Match[str], by: Replacement) -> str:
    start, end = (place - found.start() for place in found.span(found.lastgroup or 0))
    return found[0][:start] + by(found[0][start:end], "url") + found[0][end:]


def _spellings(secret: str) -> set[str]:
    raw = secret.encode(errors="replace")
    escaped = json.dumps(secret)[1:-1]
    forms = {quote(raw, safe=""), quote(raw), quote_plus(raw), unquote(secret), raw.hex()}
    forms |= {escaped, escaped.replace("/", "\\/"), html.escape(secret), raw.hex().upper()}
    for shift in range(3):  # Inside longer Base64 text, a secret has three spellings.
        whole = b"\0" * shift + raw
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            forms.add(encode(whole).decode()[(0, 2, 3)[shift] : len(whole) * 4 // 3])
    return forms
