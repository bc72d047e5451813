"""The models in a spec, whatever its kind: every field that is typed `ModelName`."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import AfterValidator

from wardround import providers
from wardround.errors import BadInput
from wardround.providers import catalog
from wardround.store.records.base import RunSpec, check_model_name, is_built_in, is_model_path

S = TypeVar("S", bound=RunSpec)


def as_names(
    kind: type[RunSpec], settings: Mapping[str, Any], folder: Path | None
) -> dict[str, Any]:
    """The settings, with each function or path in a model's field as text."""

    def as_name(model: Any) -> Any:
        if callable(model):
            return catalog.lend_function(model)
        if isinstance(model, Path):
            model = str(model)
        if folder and isinstance(model, str) and is_model_path(model):
            return str(folder / Path(model).expanduser())
        return model

    named = dict(settings)
    for field in named.keys() & _fields(kind):
        lone = callable(named[field]) or isinstance(named[field], Path)
        if lone and Ellipsis in get_args(kind.model_fields[field].annotation):
            named[field] = [named[field]]
        named[field] = _each(as_name, named[field])
    return named


def models_in(spec: RunSpec) -> list[str]:
    return list(dict.fromkeys(m for field in _fields(type(spec)) for m in _models_of(spec, field)))


def resolve(spec: S) -> S:
    """The spec with its model files read in, and each of those models under its short name."""
    files = dict(spec.model_files)

    def short_name(model: str) -> str:
        if is_built_in(model) or model in spec.model_files:
            return model
        stored = catalog.name(model)
        name: str = stored["name"]
        if files.setdefault(name, stored) != stored:
            raise BadInput(f"Two models are called {name}; give each its own `name` in its file.")
        return name

    update = {
        field: named
        for field in _fields(type(spec))
        if (named := _each(short_name, getattr(spec, field))) != getattr(spec, field)
    }
    return spec.model_copy(update=update | {"model_files": files}) if files else spec


def check_roles(spec: RunSpec) -> None:
    """Refuse, before any call, a model that cannot play the part that it was given."""
    for field in _fields(type(spec)):
        for model in _models_of(spec, field):
            api = spec.api_of(model)
            if api == "entailment" and field != "judge":
                raise BadInput(f"{model} can only judge; choose a language model.")
            if api == "http" and field == "target" and not getattr(spec, "rejudge", None):
                from wardround.providers.http_api import check_fit

                system = bool(getattr(spec, "system_prompt", ""))
                check_fit(providers.file_of(model, spec), system=system)


def remember(spec: RunSpec) -> None:
    """Let other processes call the files that the user has just named for this run."""
    for stored in spec.model_files.values():
        catalog.remember(stored)


def _models_of(spec: RunSpec, field: str) -> tuple[str, ...]:
    value = getattr(spec, field) or ()
    return (value,) if isinstance(value, str) else tuple(value)


def _each(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(change, value))
    return None if value is None else change(value)


@cache
def _fields(kind: type[RunSpec]) -> tuple[str, ...]:
    return tuple(
        name
        for name, field in kind.model_fields.items()
        if any(map(_is_model, (field.annotation, *field.metadata)))
    )


def _is_model(annotation: Any) -> bool:
    if isinstance(annotation, AfterValidator):
        return annotation.func is check_model_name
    return any(map(_is_model, get_args(annotation)))
