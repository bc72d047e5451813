"""Patients' words go beyond this machine only if the user has said that they may."""

from collections.abc import Iterable
from urllib import request

from wardround.errors import BadInput, Fix
from wardround.providers import addresses
from wardround.providers.model_file import Connection, ModelFile
from wardround.store.records.base import RunSpec

_FIX = Fix.setting("If your data agreement allows that, add {}", "send_data")


def leaves_the_machine(file: Connection) -> bool:
    """A proxy on another machine is handed even the calls that are for this one."""
    if addresses.is_remote(file) or file.api in ("local", "entailment"):
        return addresses.is_remote(file)
    scheme = "https" if addresses.url_of(file).startswith("https") else "http"
    proxies = request.getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    bypassed = request.proxy_bypass_environment(addresses.host_of(file), proxies)  # type: ignore[attr-defined]
    return bool(proxy) and not bypassed and not addresses.is_loopback(proxy or "")


def require(spec: RunSpec, files: Iterable[ModelFile]) -> None:
    for file in filter(leaves_the_machine, files) if spec.keeps_patients_words_here else ():
        where = "is a function, which could send them anywhere" * (file.api == "python")
        raise BadInput(
            f"This run holds patients' words, and the judge {file.name} "
            f"{where or 'is reached through another machine'}.",
            _FIX,
        )


def require_of_cluster(spec: RunSpec, places: Iterable[str]) -> None:
    """`places` are the addresses of a scheduler, or of its workers."""
    if spec.keeps_patients_words_here and not all(map(addresses.is_loopback, places)):
        raise BadInput(
            "This run holds patients' words, and the cluster is on other machines.", _FIX
        )
