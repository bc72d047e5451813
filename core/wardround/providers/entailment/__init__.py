"""`entailment`: a judge that needs no key. It tests whether a text says a claim."""

from typing import Any

from wardround.providers.entailment.exchange import THRESHOLD, Support, read, request

__all__ = ["THRESHOLD", "Support", "read", "request"]


def __getattr__(name: str) -> Any:
    """The provider needs NumPy and a tokenizer, so it is imported only when it is used."""
    if name != "Entailment":
        raise AttributeError(name)
    from wardround.providers.entailment.provider import Entailment

    return Entailment
