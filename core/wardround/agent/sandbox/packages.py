"""The Python packages that an agent gets: the very ones that compute the reference."""

from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

WANTED = ("numpy", "scipy", "pandas", "scikit-learn", "joblib", "xgboost-cpu", "xgboost")
FOR_USERS_MODELS = ("cloudpickle", "lightgbm", "onnxruntime")


def pins(python: str | None = None) -> list[str]:
    """`name==version`, to build the same environment somewhere else. On the release `python`,
    a package whose version cannot be installed there takes the newest that can."""
    lines = []
    for package in _installed(WANTED + FOR_USERS_MODELS):
        pin = f"{package.name}=={package.version}"
        required = ",".join(package.metadata.get_all("Requires-Python", []))
        if python and python not in SpecifierSet(required):
            lines.append(f'{package.name}; python_version <= "{python}"')
            pin += f'; python_version > "{python}"'
        lines.append(pin)
    return lines


@cache
def files() -> list[Path]:
    """Every entry of site-packages that belongs to those packages or to what they require."""
    waiting, seen, found = _installed(WANTED + FOR_USERS_MODELS), set(), set()
    while waiting:
        package = waiting.pop()
        if (name := canonicalize_name(package.name)) in seen:
            continue
        seen.add(name)
        found |= {Path(str(package.locate_file(entry))) for entry in _top_level(package)}
        needs = map(Requirement, package.requires or ())
        waiting += _installed(
            tuple(n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""}))
        )
    return sorted(path for path in found if path.exists())


def _top_level(package: metadata.Distribution) -> set[str]:
    listed = {file.parts[0] for file in package.files or ()} - {"..", "/", "__pycache__"}
    # Some system packages come with no list of files.
    names = {"scikit-learn": "sklearn", "python-dateutil": "dateutil", "xgboost-cpu": "xgboost"}
    name = canonicalize_name(package.name)
    module = names.get(name, name.replace("-", "_"))
    return listed | {module, f"{module}.py"}


def _installed(names: tuple[str, ...]) -> list[metadata.Distribution]:
    found = (next(iter(metadata.distributions(name=name)), None) for name in names)
    return [package for package in found if package is not None]
