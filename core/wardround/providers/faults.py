"""What an HTTP failure means, whichever SDK reported it."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from math import isfinite
from typing import Any

from wardround.errors import BadInput, CallFailed, WardroundError
from wardround.providers import address
from wardround.providers.base import QuotaExhausted, RateLimited, Transient, Unreachable
from wardround.store.records.base import Reply

_QUOTA = re.compile(
    r"insufficient_quota|enforced_spend_limit|spend(ing)?[ _]limit|credit balance|API usage limit",
    re.IGNORECASE,
)
_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|prompt (is )?too long|input is too long|maximum context",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content[ _](filter|policy|management)|invalid_prompt", re.IGNORECASE)
_SECRETS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OLLAMA_API_KEY")


@dataclass(frozen=True)
class Endpoint:
    """One model at one vendor, for wording its faults."""

    vendor: str
    name: str
    timeout: float

    def __str__(self) -> str:
        return f"{self.vendor}/{self.name}"

    def refused(self, status: int, body: object, headers: Mapping[str, str] | None = None) -> Reply:
        """The reply that an HTTP error amounts to, if it is one. Otherwise raises."""
        whole, said = str(body), _quote(body)
        if status == 402 or (status in (400, 403, 429) and _QUOTA.search(whole)):
            raise QuotaExhausted(f"The account for {self} has no credit left; add some ({said}).")
        if status == 429:
            raise RateLimited(f"{self} is limiting the rate of calls.", _retry_after(headers or {}))
        if status in (400, 413, 422) and _OVERFLOW.search(whole):
            return Reply(text="", stop="overflow", input_tokens=0, output_tokens=0, notes=(said,))
        if status == 400 and _FILTERED.search(whole):
            return Reply(text="", stop="refusal", input_tokens=0, output_tokens=0, notes=(said,))
        raise self._error(status, whole, said)

    def _error(self, status: int, whole: str, said: str) -> WardroundError:
        variable, host = address(self.vendor)
        if status in (401, 403):
            key = f"{self.vendor.upper()}_API_KEY"
            # Not quoted: servers echo part of the key in this message.
            return BadInput(f"{host} refused the key for {self} (HTTP {status}); check {key}.")
        if status == 404 or "model_not_found" in whole:
            fix = f"run `ollama pull {self.name}`" if self.vendor == "ollama" else f"{variable}"
            joint = "or" if self.vendor == "ollama" else "and"
            return BadInput(f"{host} has no model {self.name!r}; check the name {joint} {fix}.")
        if "does not support tools" in whole:
            return BadInput(f"{self} cannot call tools; choose a model that can.")
        if status in (408, 409) or status >= 500:
            return Transient(f"{self} answered with HTTP {status} ({said}); try again later.")
        if status < 400:  # An error inside a stream that began well.
            return self.broken(said)
        return CallFailed(f"{self} rejected the request with HTTP {status} ({said}).")

    def lost(self, error: BaseException) -> WardroundError:
        """For an error of the connection, or an answer that could not be parsed."""
        names = {type(cause).__name__ for cause in (error, error.__cause__)}
        variable, host = address(self.vendor)
        if names & {"UnsupportedProtocol", "InvalidURL"}:
            return BadInput(f"{variable} is not an address; write it as http://HOST:PORT.")
        if names & {"LocalProtocolError", "UnicodeEncodeError"}:
            key = f"{self.vendor.upper()}_API_KEY"
            return BadInput(f"{key} holds a character that no key has; set it again.")
        if names & {"ConnectError", "ConnectTimeout", "ConnectionError"}:
            return Unreachable(
                f"Nothing answers at {host} for {self}; start the server or check {variable}."
            )
        if any("Timeout" in name for name in names):
            return self._too_slow()
        return self.broken(type(error).__name__)

    def broken(self, why: str = "it ended before the reply did") -> Transient:
        return Transient(f"The stream from {self} broke ({why}); try again later.")

    def _too_slow(self) -> Transient:
        return Transient(f"{self} gave no whole reply in {self.timeout:g} s; raise --timeout.")

    def hooks(self) -> dict[str, list[Any]]:
        """httpx event hooks for what no SDK checks: a deadline on the whole call, which a
        dripping stream would otherwise outlast, and a web page sent with status 200."""

        def on_request(request: Any) -> None:
            request.extensions["deadline"] = time.monotonic() + self.timeout

        def on_response(response: Any) -> None:
            read = response.iter_raw

            def read_in_time(*args: Any, **kwargs: Any) -> Iterator[bytes]:
                if response.is_success and "html" in response.headers.get("content-type", ""):
                    variable, host = address(self.vendor)
                    raise Transient(f"{host} sent a web page, not a reply; check {variable}.")
                for chunk in read(*args, **kwargs):
                    if time.monotonic() > response.request.extensions["deadline"]:
                        raise self._too_slow()
                    yield chunk

            response.iter_raw = read_in_time

        return {"request": [on_request], "response": [on_response]}


class Refusals:
    """The optional settings that a model has turned down, so that calls go on without them."""

    def __init__(self, *known: str) -> None:
        self._names = frozenset(known)

    def allowed(self, wanted: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in wanted.items() if name not in self._names}

    def learn(self, status: int, body: object, sent: Mapping[str, Any]) -> bool:
        """Whether this error complains of one of the settings that were sent."""
        if status not in (400, 422) or _OVERFLOW.search(str(body)):
            return False
        named = [name for name in sent if re.search(rf"\b{name}\b", str(body))]
        self._names |= set(named[:1])
        return bool(named)


def noting(reply: Reply, left_out: Iterable[str]) -> Reply:
    notes = tuple(f"The model refused `{name}`, so it was left out." for name in sorted(left_out))
    return reply.model_copy(update={"notes": reply.notes + notes}) if notes else reply


def _quote(body: object) -> str:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    text = str(body)
    for variable in _SECRETS:
        if len(key := os.environ.get(variable, "").strip()) >= 8:
            text = text.replace(key, "[key]")
    return " ".join(text.split())[:300].rstrip(".")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return None
    return max(0, seconds) if isfinite(seconds) else None
