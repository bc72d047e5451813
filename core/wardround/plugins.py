"""Loading a user's own Python, which happens only when the user names it as `FILE.py:NAME`."""

import hashlib
import importlib.util
import re
import sys
import threading
from pathlib import Path
from types import ModuleType

from wardround.errors import BadInput

_REFERENCE = re.compile(r"(?P<file>.+\.py):(?P<name>[^\W\d]\w*)", re.I)
_loading = threading.RLock()


def is_reference(text: str) -> bool:
    return _REFERENCE.fullmatch(text) is not None


def absolute(reference: str) -> str:
    """The same reference, good from any folder."""
    file, _, name = reference.rpartition(":")
    return f"{Path(file).expanduser().absolute()}:{name}"


def load(reference: str) -> object:
    """The object that `FILE.py:NAME` names. A file is run once, and again if it has changed."""
    file, _, name = absolute(reference).rpartition(":")
    module = _module(Path(file))
    if not hasattr(module, name):
        raise BadInput(f"{file} defines no {name!r}; name something that it defines.")
    return getattr(module, name)


def _module(path: Path) -> ModuleType:
    if not path.is_file():
        raise BadInput(f"There is no file {path}; check the name and the folder.")
    source = path.read_bytes()
    name = f"wardround_plugin_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    with _loading:
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, path)
            assert spec is not None
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            sys.path.append(str(path.parent))  # It may import the files beside it.
            try:
                exec(compile(source, path, "exec"), vars(module))
            except (Exception, SystemExit) as error:
                del sys.modules[name]
                raise BadInput(
                    f"{path} could not be loaded ({type(error).__name__}: {error}); mend it."
                ) from None
        return sys.modules[name]
