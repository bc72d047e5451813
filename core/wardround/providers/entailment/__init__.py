"""`entailment`: a judge that needs no key. It tests whether a text says a claim."""

from wardround.providers.entailment.exchange import Support, read, request

__all__ = ["THRESHOLD", "Support", "read", "request"]

THRESHOLD = 0.5
