"""One server: the client that reaches it, and the wording of its faults."""

import base64
import os
import re
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import unquote

from wardround.errors import BadInput, CallFailed, WardroundError
from wardround.providers import addresses, exchanges, faults, secrets, template
from wardround.providers.base import Forbidden, QuotaExhausted, RateLimited, Transient, Unreachable
from wardround.providers.model_file import Connection
from wardround.providers.pacing import Pacer
from wardround.store.records.base import Reply

LONGEST_RESPONSE = 64 << 20
"""Bytes. A stream spends some 200 on each token."""
NOT_A_REPLY = (ValueError, TypeError, AttributeError, LookupError, RecursionError)
"""What reading raises when a response does not have the shape of a reply."""

_VENDOR_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OLLAMA_API_KEY")
_KEY_HEADERS = {"azure": "api-key", "anthropic": "x-api-key"}
_HARMLESS = re.compile(r"host|connection|user-agent|accept.*|content-.*|anthropic-version")
_LOGIN = re.compile(r"(?:^|(?<=://))([^/]*)@")


class Endpoint:
    def __init__(self, file: Connection, timeout: float, *, signs_in: bool = False) -> None:
        """`signs_in`: it is a token service, whose exchanges are never shown."""
        self._signs_in = signs_in
        self.file, self.timeout = file, timeout
        self.host = addresses.host_of(file)
        self.url_setting = "`url` under [oauth]" if signs_in else addresses.url_setting(file)
        self.has_own_credentials = bool(file.url or file.key or file.oauth)
        """If not, the SDK takes its vendor's usual key from the environment."""
        url = addresses.url_of(file)
        if file.api != "ollama" and not url.lower().startswith(("http://", "https://")):
            raise addresses.not_an_address(file, self.url_setting)
        login = _LOGIN.search(url)
        self._basic = base64.b64encode(unquote(login[1]).encode()).decode() if login else ""
        self.url = without_login(url)
        self._pacer = Pacer(file.requests_per_minute) if file.requests_per_minute else None
        for secret in (self._basic, *(os.environ.get(name, "") for name in _VENDOR_KEYS)):
            secrets.remember(secret)
        for settings in (file.settings(), {"url": url}):
            secrets.remember_those_of(settings)

    def __str__(self) -> str:
        return self.file.name

    def client_options(self, library: ModuleType, *, sdk: bool = True) -> dict[str, Any]:
        """Arguments for a client of `library`, which is httpx or httpx2."""
        on_request: list[Callable[[Any], None]] = [self._begin]
        if sdk and (self.has_own_credentials or self.file.headers or self._basic):
            on_request.insert(0, self._sign)
        options: dict[str, Any] = {
            "timeout": library.Timeout(self.timeout, connect=10),
            "event_hooks": {"request": on_request, "response": [self._watch]},
            # A redirect would carry a file's headers to an address that nobody named.
            "follow_redirects": not self.has_own_credentials,
        }
        if self.file.ca_bundle:
            options["verify"] = self._authorities()
        if self.file.oauth:
            from wardround.providers import oauth

            options["auth"] = oauth.bearer(library, self.file, self.timeout)
        return options

    def headers(self, given: Mapping[str, Any]) -> dict[str, str]:
        """The file's own headers and credentials. `given` fills their placeholders."""
        headers = {}
        if self.file.key:
            key = template.expand(self.file.key)
            name = _KEY_HEADERS.get(self.file.api, "authorization")
            headers[name] = f"Bearer {key}" if name == "authorization" else key
        if self._basic:
            headers["authorization"] = f"Basic {self._basic}"
        filled = template.fill(self.file.headers, given)
        return headers | {name.lower(): str(value) for name, value in filled.items()}

    def refused(self, status: int, body: object, headers: Mapping[str, str] | None = None) -> Reply:
        """The reply that an error amounts to, if it is a block or an overflow. Otherwise raises."""
        if status < 300:  # An error inside a stream that began well.
            status = faults.status_within(body)
        meaning = faults.meaning(status, body)
        if meaning not in ("overflow", "blocked"):
            raise self.error(status, body, headers)
        spent = 0 if status >= 400 else None
        return Reply(
            text="",
            stop="overflow" if meaning == "overflow" else "refusal",
            input_tokens=spent,
            output_tokens=spent,
            notes=(faults.quote(body),),
        )

    def error(
        self, status: int, body: object, headers: Mapping[str, str] | None = None
    ) -> WardroundError:
        meaning, said, headers = faults.meaning(status, body), faults.quote(body), headers or {}
        if meaning == "quota":
            return QuotaExhausted(f"The account for {self} has no credit left; add some ({said}).")
        if meaning == "rate":
            message = f"{self} is limiting the rate of calls ({said})."
            return RateLimited(message, faults.retry_after(headers))
        if meaning == "key":
            return (Forbidden if status == 403 else BadInput)(
                f"{self.host} refused the API key for {self} (HTTP {status}: {said}); "
                f"check {self._key_setting()}."
            )
        if meaning == "missing":
            return self._missing(said)
        if "does not support tools" in said:
            return BadInput(f"{self} cannot call tools ({said}); choose a model that can.")
        if status in (408, 409) or status >= 500:
            return Transient(f"{self} answered with HTTP {status} ({said}); try again later.")
        if status < 300:
            return self.broken(said)
        if status < 400:
            place = faults.quote(headers.get("location", "").partition("?")[0])
            return BadInput(
                f"{self.host} redirects {self} to {place}, which may be a sign-in page; "
                f"check {self.url_setting} and {self._key_setting()}."
            )
        return CallFailed(f"{self} rejected the request with HTTP {status} ({said}).")

    def lost(self, error: BaseException) -> WardroundError:
        """For an error of the connection, or an answer that could not be parsed."""
        causes = list(_causes(error))
        names = {type(cause).__name__ for cause in causes}
        for cause in causes:
            if isinstance(cause, WardroundError):  # One of ours, which an SDK has wrapped.
                return cause
            if isinstance(cause, ssl.SSLCertVerificationError):
                return BadInput(
                    f"The certificate of {self.host} is not trusted ({_why(cause)}); name "
                    f"its authority's file as `ca_bundle` in a model file for {self}."
                )
        if names & {"UnsupportedProtocol", "InvalidURL"}:
            return addresses.not_an_address(self.file, self.url_setting)
        if names & {"LocalProtocolError", "UnicodeEncodeError"}:
            return BadInput(
                f"The API key or a header of {self} holds a character that none can have; "
                f"check {self._key_setting()}."
            )
        if names & {"ConnectError", "ConnectTimeout", "ConnectionError"}:
            return Unreachable(
                f"Nothing answers at {self.host} for {self}; start the server or check "
                f"{self.url_setting}."
            )
        if any("Timeout" in name for name in names):
            return self._too_slow()
        return self.broken(type(error).__name__)

    def broken(self, why: str = "it ended before the reply did") -> Transient:
        return Transient(f"The stream from {self} broke ({why}); try again later.")

    def _missing(self, said: str) -> BadInput:
        if not (model := getattr(self.file, "model", "")):
            return BadInput(
                f"{self.host} has nothing at the path of {self} (HTTP 404: {said}); "
                f"check {self.url_setting}."
            )
        fix = (
            f"or run `ollama pull {model}`"
            if self.file.api == "ollama"
            else f"and {self.url_setting}"
        )
        return BadInput(f"{self.host} has no model {model!r} ({said}); check the name {fix}.")

    def _key_setting(self) -> str:
        if not self.has_own_credentials:
            return f"{self.file.api.partition('-')[0].upper()}_API_KEY"
        sent = self.file.model_dump(include={"key", "headers", "oauth"})
        return " and ".join(template.variables_in(sent)) or "`key` in its model file"

    def _too_slow(self) -> Transient:
        return Transient(f"{self} gave no whole reply in {self.timeout:g} s; raise --timeout.")

    def _authorities(self) -> ssl.SSLContext:
        path = Path(template.expand(self.file.ca_bundle)).expanduser()
        context = ssl.create_default_context()
        try:
            context.load_verify_locations(path)
        except (OSError, ValueError):
            raise BadInput(
                f"The `ca_bundle` of {self}, {path}, is missing or holds no certificate; name a "
                "PEM file."
            ) from None
        return context

    def _begin(self, request: Any) -> None:
        if self._pacer:
            self._pacer.wait_for_turn()
        request.extensions["deadline"] = time.monotonic() + self.timeout
        request.extensions["exchange"] = exchanges.begin(request, private=self._signs_in)

    def _sign(self, request: Any) -> None:
        """An SDK adds keys and headers from the environment, which are for its vendor alone."""
        if self.has_own_credentials:
            for name in list(request.headers):
                if not _HARMLESS.fullmatch(name) and not (
                    self.file.oauth and name == "authorization"
                ):
                    del request.headers[name]
        if request.url.netloc.decode() == self.host or self.has_own_credentials:
            request.headers.update(self.headers({}))

    def _watch(self, response: Any) -> None:
        """Check what no SDK does: a deadline on the whole call, which a dripping stream would
        otherwise outlast, the size of the response, and a web page sent with status 200."""
        read = response.iter_raw
        if exchange := response.request.extensions["exchange"]:
            exchange.response = response

        def read_within_limits(*args: Any, **kwargs: Any) -> Iterator[bytes]:
            if response.is_success and "html" in response.headers.get("content-type", ""):
                raise Transient(
                    f"{self.host} sent a web page, such as a sign-in page, and not a reply; "
                    f"check {self.url_setting} and {self._key_setting()}."
                )
            size = 0
            for chunk in read(*args, **kwargs):
                if time.monotonic() > response.request.extensions["deadline"]:
                    raise self._too_slow()
                if (size := size + len(chunk)) > LONGEST_RESPONSE:
                    raise CallFailed(
                        f"The response of {self} was cut at the limit of {LONGEST_RESPONSE >> 20} "
                        "MiB; check that the server ends its replies."
                    )
                if exchange:
                    exchange.add(chunk)
                yield chunk

        response.iter_raw = read_within_limits


def without_login(url: str) -> str:
    return _LOGIN.sub("", url, count=1)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _why(error: ssl.SSLCertVerificationError) -> str:
    return faults.quote(getattr(error, "verify_message", "") or error)
