"""One server: the client that reaches it, and the wording of its faults."""

import base64
import json
import os
import re
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import unquote

from wardround.errors import BadInput, CallFailed, Fix, WardroundError
from wardround.providers import addresses, credentials, exchanges, faults, secrets, template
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
    def __init__(self, file: Connection, timeout: float, *, signs_in: str = "") -> None:
        """`signs_in` names the model whose token service it is. Such exchanges are never shown."""
        if not signs_in:
            credentials.require(file)
        self._signs_in = signs_in
        self.file, self.timeout, self._model = file, timeout, signs_in or file.name
        self.host = addresses.host_of(file)
        self.has_own_credentials = bool(file.url or file.key or file.oauth)
        """If not, the SDK takes its vendor's usual key from the environment."""
        url = addresses.url_of(file)
        if file.api != "ollama" and not url.lower().startswith(("http://", "https://")):
            raise addresses.not_an_address(file, self._address_fix)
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

    def client_options(self, library: ModuleType, auth: Any, *, sdk: bool = True) -> dict[str, Any]:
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
        return options | ({"auth": auth} if auth else {})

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
        began_well = status < 300
        status = faults.status_within(body) if began_well else status
        meaning = faults.meaning(status, body)
        if began_well and meaning == "other" and status < 500:  # So the request was not at fault.
            raise self.broken(faults.quote(body))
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
            limited = RateLimited(f"{self} is limiting the rate of calls ({said}).")
            limited.retry_after = faults.retry_after(headers)
            return limited
        if meaning == "key":
            return (Forbidden if status == 403 else BadInput)(
                f"{self.host} refused the API key for {self} (HTTP {status}: {said})",
                self._key_fix(),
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
                f"{self.host} redirects {self} to {place}, which may be a sign-in page",
                self._address_fix("check {}, and the API key"),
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
                    f"The certificate of {self.host} is not trusted ({_why(cause)})",
                    Fix.model_field("give its authority's file as {}", self._model, "ca_bundle"),
                )
        if names & {"UnsupportedProtocol", "InvalidURL"}:
            return addresses.not_an_address(self.file, self._address_fix)
        if names & {"LocalProtocolError", "UnicodeEncodeError"}:
            return BadInput(
                f"The API key or a header of {self} holds a character that none can have",
                self._key_fix(),
            )
        if names & {"ConnectError", "ConnectTimeout", "ConnectionError"}:
            return Unreachable(
                f"Nothing answers at {self.host} for {self}",
                self._address_fix("start the server or check {}"),
            )
        if any("Timeout" in name for name in names):
            return self._too_slow()
        return self.broken(type(error).__name__)

    def broken(self, why: str = "it ended before the reply did") -> Transient:
        return Transient(f"The stream from {self} broke ({why}); try again later.")

    def _missing(self, said: str) -> BadInput:
        if not (model := getattr(self.file, "model", "")):
            problem = f"{self.host} has nothing at the path of {self} (HTTP 404: {said})"
            return BadInput(problem, self._address_fix("check {}"))
        problem = f"{self.host} has no model {model!r} ({said})"
        if self.file.api == "ollama":
            return BadInput(f"{problem}; check the name or run `ollama pull {model}`.")
        return BadInput(problem, self._address_fix("check the name and {}"))

    def _address_fix(self, action: str) -> Fix:
        if self._signs_in:
            return Fix.model_field(action, self._model, "oauth.url")
        return addresses.address_fix(self.file, action)

    def _key_fix(self) -> Fix:
        if not self.has_own_credentials:
            return Fix.variable("check {}", f"{self.file.api.partition('-')[0].upper()}_API_KEY")
        if names := template.variables_in(
            self.file.model_dump(include={"key", "headers", "oauth"})
        ):
            return Fix.variable("check {}", *names)
        return Fix.model_field("check {}", self._model, "key")

    def _too_slow(self) -> Transient:
        problem = f"{self} gave no whole reply in {self.timeout:g} s"
        return Transient(problem, Fix.setting("raise {}", "timeout"))

    def _authorities(self) -> ssl.SSLContext:
        path = Path(template.expand(self.file.ca_bundle)).expanduser()
        context = ssl.create_default_context()
        try:
            context.load_verify_locations(path)
        except (OSError, ValueError):
            raise BadInput(
                f"The authority of {self}, {path}, is missing or holds no certificate",
                Fix.model_field("give a PEM file as {}", self._model, "ca_bundle"),
            ) from None
        return context

    def _begin(self, request: Any) -> None:
        if self._pacer:
            self._pacer.wait_for_turn()
        request.extensions["deadline"] = time.monotonic() + self.timeout
        request.extensions["exchange"] = exchanges.begin(request, private=bool(self._signs_in))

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

        if response.has_redirect_location and _leaves(response):
            raise self.error(response.status_code, "", response.headers)

        def read_within_limits(*args: Any, **kwargs: Any) -> Iterator[bytes]:
            if response.is_success and "html" in response.headers.get("content-type", ""):
                raise Transient(
                    f"{self.host} sent a web page, such as a sign-in page, and not a reply",
                    self._address_fix("check {}, and the API key"),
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


def body_of(response: Any) -> Any:
    response.read()
    return parsed(response.text)


def parsed(text: str) -> Any:
    """JSON's value, or else the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def without_login(url: str) -> str:
    return _LOGIN.sub("", url, count=1)


def _leaves(redirect: Any) -> bool:
    """Whether following it would take the key and the messages to another server, or off TLS."""
    here = redirect.request.url
    there = here.join(redirect.headers["location"])
    return there.netloc != here.netloc or there.scheme not in (here.scheme, "https")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _why(error: ssl.SSLCertVerificationError) -> str:
    return faults.quote(getattr(error, "verify_message", "") or error)
