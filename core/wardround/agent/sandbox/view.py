"""What a bubblewrap sandbox sees of this machine.

The system's programs, the interpreter and the scientific packages are mounted by name. Nothing
else is, so an environment's other packages, Wardround among them, are simply absent.
"""

import os
import site
import sys
import sysconfig
from pathlib import Path

import wardround
from wardround import paths
from wardround.agent.sandbox import packages
from wardround.agent.sandbox.base import HOME, WRITABLE

VENV = "/opt/python"
_SYSTEM = [
    *(f"{root}/{name}" for root in ("/usr", "") for name in ("bin", "sbin", "lib", "lib64")),
    *("/usr/libexec", "/usr/share", "/etc/alternatives", "/etc/ld.so.cache"),
]
_PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"


def read_only_mounts(folder: Path, uid: int) -> list[str]:
    """bubblewrap's arguments for all but the writable folders. Writes small files in `folder`."""
    links = [Path(path) for path in _SYSTEM if Path(path).is_symlink()]
    trees = [Path(path) for path in _SYSTEM if Path(path).exists() and Path(path) not in links]
    trees += [tree for tree in _interpreter() if not _under(tree, trees)]
    hidden = _outermost([path for path in _private() if _under(path, trees)])
    # Where a private folder holds the interpreter or the packages, they go back on top of it.
    needed = [tree for tree in _interpreter() if _under(tree, hidden)]
    hidden_again = _outermost([path for path in _private() if _under(path, needed)])
    libraries = [entry.parent.resolve() / entry.name for entry in packages.files()]

    mounts = _Mounts()
    for link in links:
        mounts.link(link)
    for shown, covered in ((trees, hidden), (needed, hidden_again)):
        for tree in shown:
            mounts.show(tree)
        for path in covered:
            mounts.cover(path)
    for library in libraries:
        mounts.show(library)
    mounts.show(_write_venv(folder / "python", libraries), VENV)
    for name, text in _accounts(uid).items():
        mounts.show(_write(folder / name, text), f"/etc/{name}")
    mounts.make_parents(Path(HOME))
    return mounts.arguments()


def environment() -> dict[str, str]:
    variables = {"PATH": f"{VENV}/bin:/usr/bin:/bin"}
    libraries = Path(sys.base_prefix).resolve() / "lib"
    # Some builds find libpython only through this variable, or by a path that has now moved.
    if sysconfig.get_config_var("Py_ENABLE_SHARED") and libraries != Path("/usr/lib"):
        variables["LD_LIBRARY_PATH"] = str(_inside(libraries))
    return variables


class _Mounts:
    def __init__(self) -> None:
        self._words: list[str] = []
        self._covers: list[str] = []
        self._made: set[Path] = set()

    def link(self, path: Path) -> None:
        self.make_parents(path)
        self._words += ["--symlink", str(path.readlink()), str(path)]

    def show(self, path: Path, place: str | None = None) -> None:
        target = Path(place) if place else _inside(path)
        self.make_parents(target)
        self._words += ["--ro-bind", str(path), str(target)]

    def cover(self, path: Path) -> None:
        self._words += ["--tmpfs", str(_inside(path))]
        self._covers += ["--remount-ro", str(_inside(path))]
        self._made = {made for made in self._made if _inside(path) not in made.parents}

    def make_parents(self, path: Path) -> None:
        """Left to bubblewrap they would be private, as /root is."""
        for parent in reversed(path.parents[:-1]):
            if parent not in self._made:
                self._words += ["--perms", "0755", "--dir", str(parent)]
                self._made.add(parent)

    def arguments(self) -> list[str]:
        return self._words + self._covers


def _executable() -> Path:
    return Path(getattr(sys, "_base_executable", sys.executable)).resolve()


def _interpreter() -> list[Path]:
    prefixes = {Path(sys.base_prefix).resolve(), Path(sys.base_exec_prefix).resolve()}
    libraries = {prefix / name for prefix in prefixes for name in ("lib", sys.platlibdir)}
    return [_executable(), *sorted(path for path in libraries if path.is_dir())]


def _private() -> list[Path]:
    """Folders to cover if they lie inside something that is mounted."""
    places = [
        Path(wardround.__file__).parent,
        paths.APP,
        paths.sessions(),
        paths.downloads(),
        Path.cwd(),
        Path.home(),
        *map(Path, site.getsitepackages([sys.prefix, sys.base_prefix, "/usr"])),
    ]
    # Another Python on this machine may have its own copy of Wardround.
    for library in (*_interpreter()[1:], Path("/usr/lib"), Path("/usr/lib64")):
        places += library.glob("python*/*-packages")
    if sys.prefix != sys.base_prefix:
        places.append(Path(sys.prefix))
    system = {Path(path).resolve() for path in _SYSTEM}
    return sorted({path.resolve() for path in places if path.is_dir()} - system - {*_interpreter()})


def _inside(path: Path) -> Path:
    """A mount below a writable folder would let the agent move its mount point."""
    if _under(path, [Path(place) for place in WRITABLE.values()]):
        return Path("/opt/host", *path.parts[1:])
    return path


def _under(path: Path, folders: list[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _outermost(folders: list[Path]) -> list[Path]:
    return [path for path in folders if not any(other in path.parents for other in folders)]


def _write_venv(venv: Path, libraries: list[Path]) -> Path:
    """Packages keep their own paths, because compiled ones find their libraries from there."""
    python = _inside(_executable())
    folders = dict.fromkeys(str(_inside(library.parent)) for library in libraries)
    _write(venv / "pyvenv.cfg", f"home = {python.parent}\ninclude-system-site-packages = false\n")
    _write(venv / "lib" / _PYTHON / "site-packages" / "task.pth", "\n".join(folders) + "\n")
    (venv / "bin").mkdir()
    for name in ("python", "python3", _PYTHON):
        (venv / "bin" / name).symlink_to(python)
    for place, _, _ in os.walk(venv):
        Path(place).chmod(0o755)
    return venv


def _accounts(uid: int) -> dict[str, str]:
    return {"passwd": f"agent:x:{uid}:{uid}::{HOME}:/bin/bash\n", "group": f"agent:x:{uid}:\n"}


def _write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(0o644)  # Whatever the umask: the agent is another user.
    return path
