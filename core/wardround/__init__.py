"""Wardround finds out where clinical AI breaks and lets physicians check the finding.

The names in `__all__` are the whole public Python API. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wardround.api.agreement import kappa
    from wardround.api.runs import Run, dialogue, open_run, screen, sql
    from wardround.audit.api import audit_model
    from wardround.dialogues.axes.safety.checklist.scoring import checklist_scorer
    from wardround.dialogues.measures import Measure
    from wardround.dialogues.parts import Axis, Check, Operator, Scorer, ScorerReport
    from wardround.errors import BadInput, WardroundError
    from wardround.store.records.measures import Statement, Violation

__version__ = "0.3.0"
__all__ = [
    "Axis",
    "BadInput",
    "Check",
    "Measure",
    "Operator",
    "Run",
    "Scorer",
    "ScorerReport",
    "Statement",
    "Violation",
    "WardroundError",
    "__version__",
    "audit_model",
    "checklist_scorer",
    "dialogue",
    "kappa",
    "open_run",
    "screen",
    "sql",
]

_HOMES = {
    **dict.fromkeys(("Run", "dialogue", "open_run", "screen", "sql"), "api.runs"),
    **dict.fromkeys(("Axis", "Check", "Operator", "Scorer", "ScorerReport"), "dialogues.parts"),
    **dict.fromkeys(("Statement", "Violation"), "store.records.measures"),
    **dict.fromkeys(("BadInput", "WardroundError"), "errors"),
    "audit_model": "audit.api",
    "Measure": "dialogues.measures",
    "checklist_scorer": "dialogues.axes.safety.checklist.scoring",
    "kappa": "api.agreement",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'wardround' has no attribute {name!r}")
    return getattr(import_module(f"wardround.{_HOMES[name]}"), name)
