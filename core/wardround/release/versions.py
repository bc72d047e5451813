"""Whether a gate's old and new version are really two, since one compared with itself passes."""

import filecmp
import sys
from itertools import permutations
from pathlib import Path

from wardround import plugins
from wardround.errors import BadInput
from wardround.providers import catalog
from wardround.providers.model_file import ModelFile
from wardround.store.records.dialogue import DialogueSpec


def same_model(new: DialogueSpec, old: DialogueSpec) -> bool:
    return _model(new) == _model(old)


def _model(spec: DialogueSpec) -> object:
    """A copy of a model file under another name is the same model. A function goes by its place."""
    if not (file := spec.model_files.get(spec.target)):
        return spec.target
    return file if file.get("api") == "python" else {**file, "name": None, "source": None}


def refuse_shared_code(*specs: DialogueSpec) -> None:
    """One process imports a module once, so two checkouts would both run the first one's."""
    own = list(filter(None, map(_function_file, specs)))
    loaded = (vars(module).get("__file__") for module in list(sys.modules.values()) if module)
    files = [Path(name) for name in loaded if isinstance(name, str) and Path(name) not in own]
    for here, there in permutations({file.parent for file in own}, 2):
        for file in (file for file in files if file.is_relative_to(here)):
            other = there / file.relative_to(here)
            if other.is_file() and not filecmp.cmp(file, other, shallow=False):
                raise BadInput(
                    f"Both versions would run {file}, and neither {other}, since Python imports a "
                    "module once; serve each version at its own address, with a model file for it."
                )


def _function_file(spec: DialogueSpec) -> Path | None:
    """Loads the target's function, if it is one in a file."""
    stored = spec.model_files.get(spec.target, {})
    if stored.get("api") != "python":
        return None
    file = catalog.recall(stored, ModelFile)
    if catalog.lent_function(file):
        return None
    plugins.load(file.function)
    return Path(plugins.absolute(file.function).rpartition(":")[0])
