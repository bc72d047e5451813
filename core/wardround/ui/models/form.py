"""The form for one model or application. It reads and gives back a model file's tables."""

import hashlib
import json
import re
import tomllib
from collections.abc import Collection
from typing import Any

import streamlit as st
import tomli_w

from wardround.dialogues.clinic.access import REAL_TOOLS
from wardround.errors import BadInput
from wardround.providers import catalog, credentials, template
from wardround.providers.catalog import Document
from wardround.ui import text
from wardround.ui.models import keys

APIS = {
    "http": "An application with its own API",
    "openai": "OpenAI, or a compatible server",
    "openai-responses": "OpenAI's Responses API",
    "azure": "Azure OpenAI",
    "anthropic": "Anthropic",
    "ollama": "Ollama",
}
_OURS = re.compile(rf"\$\{{({credentials.OURS}\w+)\}}")
_STREAMS = {"": "Whole", "sse": "Server-sent events", "ndjson": "JSON lines"}
_BODY = {"message": "{{prompt}}", "conversation": "{{session}}"}
_PLACEHOLDERS = (
    "`{{prompt}}` is the last message and `{{messages}}` the whole conversation. Without "
    "`{{messages}}`, the application keeps the history under `{{session}}`. There are also "
    "`{{system}}`, `{{case.NAME}}` and `{{clinic}}`, the address of a simulated clinic's tools."
)


class Form:
    """Draws when it is made. Nothing that is typed in it takes effect until it is read."""

    def __init__(self, saved: Document, key: str, taken: Collection[str] = ()) -> None:
        """`taken` are the variables of other models, which a key typed here must not go into."""
        self._key, self._taken = key, taken
        self._saved, self._typed = credentials.set_apart(saved, taken)
        self._fields: Document = {}
        self._secrets = ["key", "oauth.client_secret"]
        self._needed: dict[str, str] = {}
        self._body = self._rest = ""
        self._authority: bytes | None = None
        self._draw()

    @property
    def fingerprint(self) -> str:
        """Changes when anything in the form does."""
        held = self._key, self._fields, self._typed, self._body, self._rest, self._authority
        return hashlib.sha256(repr(held).encode()).hexdigest()

    def read(self) -> tuple[Document, dict[str, str]]:
        """The model file's tables, and the secret that was typed for each variable in them."""
        if not self._fields["name"]:
            raise BadInput("Give it a name, by which the other pages will offer it.")
        for path, label in self._needed.items():
            if _at(self._fields, path) in ("", None):
                raise BadInput(f"Fill in “{label}”.")
        url = self._fields.get("url") or "http://"
        if self._fields["api"] != "ollama" and not re.match(r"https?://|\$\{", url, re.IGNORECASE):
            raise BadInput("Begin the “Address” with https:// or http://.")
        fields = _filled(self._fields)
        if self._fields["api"] == "http":
            fields["body"] = _parse(json.loads, self._body, "The request is not valid JSON")
        if self._authority:
            fields["ca_bundle"] = f"{hashlib.sha256(self._authority).hexdigest()[:16]}.pem"
            catalog.folder().mkdir(parents=True, exist_ok=True)
            (catalog.folder() / fields["ca_bundle"]).write_bytes(self._authority)
        rest = _parse(tomllib.loads, self._rest, "The other settings are not valid TOML")
        for name, table in rest.items():
            if isinstance(table, dict) and isinstance(fields.get(name), dict):
                fields[name] = table | fields[name]
        kept = {name: self._saved[name] for name in self._saved.keys() & {"taught"}}
        document, more = credentials.set_apart(rest | fields | kept, {*self._taken, *self._typed})
        return document, self._typed | more

    def _draw(self) -> None:
        left, right = st.columns(2, gap="large")
        with left:
            self._text("Name", "name", placeholder="portal-drafter")
            was = self._saved.get("api", "http")
            apis = APIS if was in APIS else {was: was.capitalize()}
            self._choice("What it is", "api", apis)
            api = self._fields["api"]
            if api in APIS:
                self._server(api)
        with right:
            if api == "http":
                self._application()
            elif api in APIS:
                self._model(api)
        with st.expander("Certificate, rate limit and other settings"):
            self._more(api)
        drawn = template.variables_in([_at(self._saved, path) for path in self._secrets])
        others = (v for v in template.variables_in(self._saved | {"taught": ""}) if v not in drawn)
        for variable, label in keys.labels(self._saved, others).items():
            if typed := self._secret_input(text.escape(label), variable, [variable]):
                self._typed[variable] = typed

    def _server(self, api: str) -> None:
        examples = {
            "http": "https://portal.example/api/draft",
            "azure": "https://NAME.openai.azure.com",
        }
        self._text("Address", "url", placeholder=examples.get(api, "The provider's usual one"))
        if api in examples:
            self._needed["url"] = "Address"
        ways = ("API key, or none", "Secret in a header", "OAuth client")
        headers = {} if self._was("key") else self._saved.get("headers", {})
        header = next((name for name, value in headers.items() if _OURS.fullmatch(value)), "")
        was = 2 if "oauth" in self._saved else int(bool(header))
        way = st.radio("Sign-in", ways, was, horizontal=True, **self._state("way"))
        if was == 1:
            self._secrets.append(f"headers.{header}")
            self._set(f"headers.{header}", "")  # It goes, unless it is set again below.
        if way == ways[0]:
            self._secret("API key", "key")
            return
        if way == ways[1]:
            name = st.text_input("Header", header, placeholder="X-Api-Key", **self._state("header"))
            path = f"headers.{(name or '').strip()}"
            self._secret("Secret", path, was=headers.get(header, ""))
            self._needed[path if (name or "").strip() else "header"] = (
                "Secret" if name else "Header"
            )
            return
        self._needed_text("Address of the token service", "oauth.url")
        self._needed_text("Client id", "oauth.client_id")
        self._needed["oauth.client_secret"] = "Client secret"
        self._secret("Client secret", "oauth.client_secret")
        self._text("Scope", "oauth.scope", placeholder="If it needs one")

    def _model(self, api: str) -> None:
        self._needed_text("Deployment" if api == "azure" else "Model name", "model")
        if api == "azure":
            self._text("API version", "api_version", placeholder="None, for Azure's v1 API")
        st.caption("US$ for a million tokens. Left empty, it is the list price, or unknown.")
        for side, column in zip(("input", "output"), st.columns(2), strict=True):
            with column:
                self._number(f"Price of {side}", f"price.{side}", 0.0)

    def _application(self) -> None:
        body = json.dumps(self._saved.get("body", _BODY), indent=2, ensure_ascii=False)
        self._body = st.text_area("Request, as JSON", body, height=130, **self._state("body")) or ""
        st.caption(_PLACEHOLDERS)
        left, right = st.columns(2)
        with left:
            self._text(
                "Path of the reply",
                "reply",
                placeholder="draft.text",
                help="A JMESPath. Not sure? Try it: the raw response is shown.",
            )
            self._text("Path that says “blocked”", "blocked", placeholder="Optional")
            self._text("Address that opens a session", "session.url", placeholder="Optional")
            self._text(
                "Path of its tool calls",
                "tool_calls",
                placeholder="Optional",
                help="A list of calls, each with a name, arguments and a result. Without it, what "
                "the application does cannot be judged.",
            )
        with right:
            self._choice("The reply comes", "stream", _STREAMS)
            self._text("Path that says “done”", "done", placeholder="Optional, for a stream")
            self._text("Path of the session's id", "session.id", placeholder="Optional")
            self._text("Path of the passages it retrieved", "retrieved", placeholder="Optional")
        if self._fields["tool_calls"]:
            st.warning(REAL_TOOLS)
        self._fields["reply"] = self._fields["reply"] or "@"

    def _more(self, api: str) -> None:
        if api in APIS:
            left, right = st.columns(2, gap="large")
            file = left.file_uploader(
                "Certificate of your own authority (PEM)", key=f"{self._key}-authority"
            )
            self._authority = file.getvalue() if file else None
            with right:
                self._number("Most requests a minute", "requests_per_minute", 0.01)
        self._rest = (
            st.text_area(
                "Other settings, as in a model file",
                tomli_w.dumps(self._undrawn()),
                placeholder='headers = { X-Tenant = "cardiology" }',
                **self._state("rest"),
            )
            or ""
        )

    def _undrawn(self) -> Document:
        """The saved settings that the form has no field for."""
        rest = {}
        for name, value in self._saved.items():
            drawn = self._fields.get(name)
            if isinstance(drawn, dict):
                value = {key: inner for key, inner in value.items() if key not in drawn}
            elif name in self._fields or name in ("body", "taught", "key", "oauth"):
                continue
            rest[name] = value
        return _filled(rest)

    def _text(self, label: str, path: str, **options: Any) -> None:
        typed = st.text_input(label, self._was(path) or "", **self._state(path), **options)
        self._set(path, (typed or "").strip())

    def _needed_text(self, label: str, path: str) -> None:
        self._needed[path] = label
        self._text(label, path)

    def _secret(self, label: str, path: str, was: str = "") -> None:
        was = was or self._was(path) or ""
        table = _split(path)[0]
        if typed := self._secret_input(label, table or path, template.variables_in(was)):
            variable = own[1] if (own := _OURS.fullmatch(was)) else ""
            if not variable or variable in self._taken:
                setting = "header_key" if table == "headers" else _split(path)[1]
                taken = {*self._taken, *self._typed}
                variable = credentials.variable_for(self._fields["name"], setting, taken)
            self._typed[variable], was = typed, f"${{{variable}}}"
        self._set(path, was)

    def _secret_input(self, label: str, name: str, variables: list[str]) -> str:
        """It says “Needed” once the address is not the one that the secret was typed for."""
        here = self._saved | {"url": self._fields.get("url")}
        lacking = any(v not in self._typed and not credentials.is_set(v, here) for v in variables)
        placeholder = "Needed" if lacking else keys.IS_SET if variables else ""
        return keys.secret_input(label, f"{self._key}-secret-{name}", placeholder)

    def _number(self, label: str, path: str, least: float) -> None:
        was = self._was(path)
        value = None if was is None else float(was)
        self._set(
            path, st.number_input(label, least, None, value, format="%g", **self._state(path))
        )

    def _choice(self, label: str, path: str, options: dict[str, str]) -> None:
        names = list(options)
        index = names.index(was) if (was := self._was(path)) in names else 0
        self._set(path, st.selectbox(label, names, index, options.__getitem__, **self._state(path)))

    def _state(self, path: str) -> dict[str, Any]:
        return {"key": f"{self._key}-{path}", "persist_state": "session"}

    def _was(self, path: str) -> Any:
        return _at(self._saved, path)

    def _set(self, path: str, value: Any) -> None:
        table, name = _split(path)
        (self._fields.setdefault(table, {}) if table else self._fields)[name] = value


def _split(path: str) -> tuple[str, str]:
    table, dot, name = path.partition(".")
    return (table, name) if dot else ("", path)


def _at(document: Document, path: str) -> Any:
    table, name = _split(path)
    return (document.get(table, {}) if table else document).get(name)


def _filled(table: Document) -> Document:
    inner = {k: _filled(v) if isinstance(v, dict) else v for k, v in table.items()}
    return {name: value for name, value in inner.items() if value not in ("", None, {})}


def _parse(parser: Any, written: str, problem: str) -> Any:
    try:
        return parser(written)
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"{problem} ({error}); put text and placeholders in straight quotes."
        ) from None
