"""The task as a METR Task Standard family that needs nothing of Wardround's."""

import inspect
import json
from pathlib import Path

from wardround import __version__, paths
from wardround.agent import names, scoring
from wardround.agent.sandbox import packages
from wardround.agent.setting import set_tasks
from wardround.agent.task import TaskFiles
from wardround.errors import BadInput
from wardround.store.records.agent import AgentSpec
from wardround.untrusted import bounded_json

FAMILY = "clinical_security_audit"
IMAGE_PYTHON = "3.11"
"""The release in the standard's own image."""
_NEEDS = "  {}:\n    resources:\n      cpus: 2\n      memory_gb: 4\n"


def export(spec: AgentSpec, parent: Path) -> tuple[Path, list[str]]:
    """Write the family's folder inside `parent`. Returns it, and the names of its tasks."""
    folder = parent / FAMILY
    if folder.exists():
        raise BadInput(f"{folder} already exists; move it away or choose another folder.")
    spec = spec.model_copy(update={"variants": names.settle(spec)})
    with paths.replacing(folder) as draft:
        variants = set_tasks(spec, draft)
        tasks = {name.replace("@", "_"): TaskFiles.of(draft, name) for name in variants}
        index = {name: task.folder.name for name, task in tasks.items()}
        (draft / "tasks.json").write_text(json.dumps(index, indent=2) + "\n")
        (draft / "requirements.txt").write_text("\n".join(packages.pins(IMAGE_PYTHON)) + "\n")
        (draft / f"{FAMILY}.py").write_text(_module(spec), encoding="utf-8")
        (draft / "manifest.yaml").write_text("tasks:\n" + "".join(map(_NEEDS.format, tasks)))
    return folder, list(tasks)


def _module(spec: AgentSpec) -> str:
    """One file, since a driver need not put the folder on the path. It carries the scorer's own
    source, so that the two cannot drift apart."""
    head = (
        f'"""The audit task of Eniolade 2026 ({spec.protocol} protocol, {spec.level}), '
        f'exported by Wardround {__version__}."""\n'
    )
    family = (paths.DATA / "agent" / "metr_family.py.txt").read_text(encoding="utf-8")
    source = "\n\n".join([head, *map(inspect.getsource, (bounded_json, scoring)), family])
    return source.replace("from wardround.untrusted.bounded_json import MAX_BYTES, loads\n", "")
