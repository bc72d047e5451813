"""Vendor adapters. Each SDK is imported only when a model of its vendor is used."""

import ipaddress
import os
from collections.abc import Callable
from importlib import import_module
from urllib.parse import urlsplit

from wardround.errors import BadInput
from wardround.providers.base import Provider
from wardround.store.records.base import RunSpec

_ADDRESSES = {
    "openai": ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
    "anthropic": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    "ollama": ("OLLAMA_HOST", "127.0.0.1:11434"),
}
_KEYS = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
}


def connect(model: str, spec: RunSpec, tell: Callable[[str], None] = lambda _: None) -> Provider:
    """The adapter for `vendor/NAME`. `tell` hears of slow preparations, such as a download."""
    check_key(model)
    vendor, _, name = model.partition("/")
    if vendor == "local":
        from wardround.providers.local import Embedded

        return Embedded(tell)
    if vendor == "entailment":
        return import_module("wardround.providers.entailment").Entailment(tell)
    return import_module(f"wardround.providers.{vendor}_api").Adapter(name, spec)


def check_key(model: str) -> None:
    variables = _KEYS.get(model.partition("/")[0])
    if variables and not any(os.environ.get(name, "").strip() for name in variables):
        raise BadInput(
            f"{model} needs a key; set {variables[0]} (to any word, for a server that needs none)."
        )


def address(vendor: str) -> tuple[str, str]:
    """The variable that holds a vendor's address, and `host:port` without any password."""
    variable, default = _ADDRESSES[vendor]
    url = os.environ.get(variable) or default
    try:
        return variable, urlsplit(url if "://" in url else f"//{url}").netloc.rpartition("@")[2]
    except ValueError:
        raise BadInput(f"{variable} is not an address; write it as http://HOST:PORT.") from None


def is_remote(model: str) -> bool:
    """Whether calls to this model leave the machine, as far as its name and address tell."""
    vendor = model.partition("/")[0]
    if vendor in ("local", "entailment"):
        return False
    if model.endswith(("-cloud", ":cloud")):  # A local Ollama passes these on to its makers.
        return True
    host = urlsplit(f"//{address(vendor)[1]}").hostname or "localhost"
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return host != "localhost"
    return not (ip.is_loopback or ip.is_unspecified)
