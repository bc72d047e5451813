"""Choosing a model for a role: one from the Models page, or a provider's by its name."""

import os
from contextlib import suppress

import streamlit as st
import tomli_w

from wardround import providers
from wardround.dialogues.axes.safety import examination
from wardround.errors import BadInput, WardroundError
from wardround.providers import addresses, catalog, credentials, model_file, template
from wardround.providers.model_file import ModelFile
from wardround.store.records.base import VENDORS
from wardround.studies.examining import ADVICE
from wardround.ui import page, text, uploads
from wardround.ui.models import keys

LOCAL_NOTE = (
    "The built-in model is tiny: it shows the workflow, scores near chance and is no judge. "
    "It downloads 705 MB the first time."
)
_SAVED = "saved/"
_SOURCES = {
    "local": "Built in (no API key)",
    "entailment": "Built-in judge (entailment)",
    "ollama": "Ollama",
    "openai": "OpenAI or compatible",
    "anthropic": "Anthropic",
}


def model_input(
    label: str,
    key: str,
    *,
    none: str | None = None,
    local: bool = True,
    entailment: bool = False,
    applications: bool = True,
    default: str = "",
    advise: bool = True,
) -> str | None:
    """A model as a spec takes it, or None while there is none. `none` words that choice.

    Where `entailment` is offered, a judge is being picked, and it will `advise` on that choice.
    Not for use inside `st.form`, as it redraws when the source changes.
    """
    barred = {"local": not local, "entailment": not entailment}
    barred |= dict.fromkeys(("http", "python"), not applications)
    model = _choose(label, key, none, barred, default)
    if entailment and advise and model:
        _say_how_it_judges(model)
    return model


def _choose(
    label: str, key: str, none: str | None, barred: dict[str, bool], default: str
) -> str | None:
    sources = (
        ({"": none} if none else {})
        | {source: words for source, words in _SOURCES.items() if not barred.get(source)}
        | {_SAVED + name: name for name, api in _saved().items() if not barred.get(api)}
    )
    was = st.session_state.get(f"{key}-source") or ""
    if gone := was.startswith(_SAVED) and was not in sources:
        sources[was] = f"{was.removeprefix(_SAVED)} (gone)"  # Never another model in silence.
    left, right = st.columns(2)
    source: str = left.selectbox(
        label,
        list(sources),
        index=list(sources).index(default) if default in sources else 0,
        format_func=sources.__getitem__,
        key=f"{key}-source",
        persist_state="session",
        help="Add an application, or a model on Azure, on the Models page.",
    )
    if source == "local":
        st.caption(LOCAL_NOTE)
    if source in VENDORS:
        name = right.text_input(
            "Model name",
            key=f"{key}-name",
            placeholder="As its provider has it",
            persist_state="session",
        )
        return _at_a_vendor(source, name.strip().removeprefix(f"{source}/"), key)
    if gone:
        name = text.escape(was.removeprefix(_SAVED))
        st.warning(f"{name} was deleted or renamed on the Models page. Choose another model.")
    elif source.startswith(_SAVED):
        with page.errors():
            file = providers.file_of(source.removeprefix(_SAVED))
            with right:
                keys.for_model(file, key)
            _say_where(file)
    return source.removeprefix(_SAVED) or None


def chosen(key: str) -> bool:
    """Whether the picker is on anything but its choice of no model."""
    return bool(st.session_state.get(f"{key}-source"))


def require(key: str, role: str) -> None:
    """Raise if the picker has a provider but no model's name yet."""
    named = st.session_state.get(f"{key}-name", "").strip()
    if st.session_state.get(f"{key}-source") in VENDORS and not named:
        raise BadInput(f"Type the name of the {role}'s model.")


def _saved() -> dict[str, str]:
    """Each saved model's name and API. A file that is wrong says so once it is chosen."""
    apis = dict.fromkeys(catalog.saved(), "")
    for name in apis:
        try:
            apis[name] = catalog.document_of(name)["api"]
        except WardroundError:
            continue
    return apis


def _at_a_vendor(vendor: str, name: str, key: str) -> str | None:
    left, right = st.columns(2)
    address = left.text_input(
        "Address",
        key=f"{key}-{vendor}-address",
        placeholder="The usual one",
        help="For a server of your own, such as `http://gpu-2:8000/v1`.",
        persist_state="session",
    ).strip()
    model = f"{vendor}/{name or 'model'}"
    with page.errors():
        if address:
            variable = credentials.variable_for(address, "key")
            with right:
                keys.field("API key", variable, key, optional=True)
            model = _at_own_address(vendor, name or "model", address, variable)
        else:
            with right:
                keys.for_model(providers.file_of(model), key)
        _say_where(providers.file_of(model))
        return model if name else None
    return None  # Never the usual address in place of one that is wrong.


def _at_own_address(vendor: str, name: str, address: str, variable: str) -> str:
    """The path of a model file that lasts as long as the app."""
    try:
        title = model_file.short_name(f"{name} at {addresses.host_in(address)}")
    except ValueError:
        raise BadInput("That is not an address; write it as http://HOST:PORT.") from None
    url = address if "://" in address else f"http://{address}"
    document = {"api": vendor, "name": title, "model": name, "url": url}
    if os.environ.get(variable):
        document["key"] = f"${{{variable}}}"
    document, typed = credentials.set_apart(document, [variable])
    os.environ.update(credentials.environment(typed, document))
    return str(uploads.keep("model.toml", tomli_w.dumps(document).encode()))


def _say_how_it_judges(model: str) -> None:
    with suppress(WardroundError):  # The picker has already said what is wrong with the model.
        file = providers.file_of(model)
        result = examination.result_of(file)
        said = str(result or "This judge has not been examined; you can do so on the Models page.")
        if result and not result.ok:
            st.warning(said, icon=":material/school:")
        else:
            st.caption(f":material/school: {said}")
        if file.api == "entailment":
            st.caption(ADVICE)


def _say_where(file: ModelFile) -> None:
    if file.api in ("local", "entailment", "python"):
        return
    if all(os.environ.get(name) for name in template.variables_in(file.url)):
        host, where = addresses.host_of(file), "on this machine"
        if addresses.is_remote(file):
            relays = addresses.is_loopback(host)
            where = "which passes them to another machine" if relays else "on another machine"
        st.caption(text.escape(f"Prompts go to {host}, {where}."))
