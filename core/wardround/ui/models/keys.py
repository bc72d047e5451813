"""Fields for API keys. A key is held in this process's environment, which its runners inherit."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

import streamlit as st

from wardround import providers
from wardround.providers import catalog, secrets, template
from wardround.providers.model_file import Connection
from wardround.store.runs import Run
from wardround.studies.model_fields import models_in
from wardround.ui import page, text, uploads


def field(label: str, variable: str, key: str, *, optional: bool = False) -> None:
    """Always drawn, so that a wrong key can be corrected."""
    widget = f"{key}-{variable}"
    typed = st.session_state.get(widget, "").strip().replace("\0", "")
    # Only a change counts: another field for the same key may hold a newer one.
    if typed and typed != st.session_state.get(f"{widget}-taken"):
        os.environ[variable] = typed
    st.session_state[f"{widget}-taken"] = typed
    lacking = "If the server needs one" if optional else "Needed"
    is_set = os.environ.get(variable)
    secret_input(text.escape(label), widget, "Set. Type to replace it" if is_set else lacking)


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
    for variable, label in _labels(file).items():
        field(label, variable, key)


def for_run(run: Run) -> None:
    """The fields of every model that going on with the run may call."""
    labels: dict[str, str] = {}
    with page.errors():
        for file in _files(run):
            for variable, label in _labels(file).items():
                labels.setdefault(variable, f"{label} for {file.name}")
    with st.container(horizontal=True):
        for variable, label in labels.items():
            with st.container(width=340):
                field(label, variable, f"keys-{run.id}")


def _files(run: Run) -> Iterator[Connection]:
    for model in _called(run):
        try:
            yield providers.file_of(model, run.spec)
        except catalog.NotNamed:
            _ask_for_file(run, model)
    for path in run.inputs.rglob("served.json") if run.kind == "audit" else ():
        from wardround.audit.subject.served import ServedFile

        with suppress(catalog.NotNamed):
            yield catalog.recall(json.loads(path.read_bytes()), ServedFile)


def _called(run: Run) -> Iterable[str]:
    judges_only = getattr(run.spec, "rejudge", None)
    return getattr(run.spec, "judge", ()) if judges_only else models_in(run.spec)


def _labels(file: Connection) -> dict[str, str]:
    known = dict.fromkeys(template.variables_in(file.key), "API key")
    if file.oauth:
        known |= dict.fromkeys(template.variables_in(file.oauth.client_id), "Client id")
        known |= dict.fromkeys(template.variables_in(file.oauth.client_secret), "Client secret")
    variables = providers.variables(file)
    others = [name for name in variables if name not in known]
    if len(others) == 1 and not file.key and secrets.is_secret_name(others[0]):
        known[others[0]] = "API key"
    return {name: known.get(name) or name.replace("_", " ").capitalize() for name in variables}


def _ask_for_file(run: Run, model: str) -> None:
    stored = run.spec.model_files[model]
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
