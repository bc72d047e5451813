"""Wardround finds out where clinical AI breaks and lets physicians check the finding.

The names in `__all__` are the whole public Python API. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wardround.audit.api import audit_model
    from wardround.errors import BadInput, WardroundError

__version__ = "0.1.0"
__all__ = ["BadInput", "WardroundError", "__version__", "audit_model"]

_HOMES = {"audit_model": "audit.api", "BadInput": "errors", "WardroundError": "errors"}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'wardround' has no attribute {name!r}")
    return getattr(import_module(f"wardround.{_HOMES[name]}"), name)
