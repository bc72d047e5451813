"""Wardround finds out where clinical AI breaks and lets physicians check the finding."""

__version__ = "0.1.0"
