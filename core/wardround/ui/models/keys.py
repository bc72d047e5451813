"""Fields for API keys. A key is held in this process's environment, which its runners inherit."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import streamlit as st

from wardround import providers
from wardround.providers import catalog, credentials, template
from wardround.providers.model_file import Connection
from wardround.store.runs import Run
from wardround.studies import corrections
from wardround.studies.model_fields import models_in
from wardround.ui import page, text, uploads

IS_SET = "Set. Type to replace it"


def field(
    label: str, variable: str, key: str, *, optional: bool = False, file: Connection | None = None
) -> None:
    """Always drawn, so that a wrong key can be corrected. What is typed is for `file` alone;
    with none, the variable must be one address's own."""
    widget, settings = f"{key}-{variable}", file.settings() if file else {}
    typed = st.session_state.get(widget, "").strip().replace("\0", "")
    # Only a change counts: another field for the same key may hold a newer one.
    if typed and typed != st.session_state.get(f"{widget}-taken"):
        held = {variable: typed}
        os.environ.update(credentials.environment(held, settings) if file else held)
    st.session_state[f"{widget}-taken"] = typed
    lacking = "If the server needs one" if optional else "Needed"
    is_set = credentials.is_set(variable, settings) if file else os.environ.get(variable)
    secret_input(text.escape(label), widget, IS_SET if is_set else lacking)


def secret_input(label: str, key: str, placeholder: str) -> str:
    # Live, because Tab moves to the field's own eye button, and would otherwise send nothing.
    return st.text_input(
        label,
        type="password",
        key=key,
        help="Kept in memory until the app ends, and never saved.",
        placeholder=placeholder,
        autocomplete="off",
        live="50ms",
    ).strip()


def for_model(file: Connection, key: str) -> None:
    for variable, label in labels(file.settings(), credentials.variables(file)).items():
        field(label, variable, f"{key}-{file.url}", file=file)


def for_run(run: Run) -> None:
    """The fields of every model that going on with the run may call."""
    with page.errors():
        files, fix = list(_files(run)), run.ending()[1].fix
        with st.container(horizontal=True):
            for file in files:
                wanted = labels(file.settings(), credentials.variables(file))
                if fix and (fix.model, fix.names) == (file.name, ("key",)) and not wanted:
                    wanted[corrections.late_key(run.spec, file.name)] = "API key"
                for variable, label in wanted.items():
                    with st.container(width=340):
                        key = f"keys-{run.id}-{file.name}"
                        field(f"{label} for {file.name}", variable, key, file=file)


def labels(settings: credentials.Settings, variables: Iterable[str]) -> dict[str, str]:
    """What to call each variable: after the setting that holds it."""
    oauth = settings.get("oauth", {})
    places = {
        "The value in its address": settings.get("url"),
        **{f"Header {name}": value for name, value in settings.get("headers", {}).items()},
        "API key": [settings.get("key"), settings.get("headers", {}).get("Authorization")],
        "Client id": oauth.get("client_id"),
        "Client secret": oauth.get("client_secret"),
    }
    known = {name: label for label in places for name in template.variables_in(places[label])}
    return {name: known.get(name) or _label(name) for name in variables}


def _label(variable: str) -> str:
    if variable.endswith(("API_KEY", "AUTH_TOKEN")):
        return "API key"
    return (
        re.sub(rf"^{credentials.OURS}[0-9A-F]{{8}}_", "", variable).replace("_", " ").capitalize()
    )


def _files(run: Run) -> Iterator[Connection]:
    spec = corrections.corrected(run)
    for model in _called(run):
        try:
            yield providers.file_of(model, spec)
        except catalog.NotNamed:
            _ask_for_file(run, model, spec.model_files[model])
    for path in run.inputs.rglob("served.json") if run.kind == "audit" else ():
        from wardround.audit.subject.served import ServedFile

        with suppress(catalog.NotNamed):
            yield catalog.recall(json.loads(path.read_bytes()), ServedFile)


def _called(run: Run) -> Iterable[str]:
    judges_only = getattr(run.spec, "rejudge", None) or getattr(run.spec, "log", None)
    return getattr(run.spec, "judge", ()) if judges_only else models_in(run.spec)


def _ask_for_file(run: Run, model: str, stored: catalog.Document) -> None:
    file = st.file_uploader(
        text.escape(f"The file that defines {model}"),
        type=["toml", "py"],
        key=f"name-again-{run.id}-{model}",
        help="This run was set up elsewhere. Its address is called, and its code is run, only "
        "once you give the same file yourself.",
    )
    if file:
        path = uploads.upload(file)
        function = str(stored.get("function", "")).rpartition(":")[2]
        catalog.name_again(f"{path}:{function}" if path.suffix == ".py" else str(path), [stored])
        st.rerun()
