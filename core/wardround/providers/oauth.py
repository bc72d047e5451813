"""OAuth 2 client credentials: one token for all of a model's calls, renewed when it expires."""

import threading
from collections.abc import Generator
from time import monotonic
from types import ModuleType
from typing import Any
from urllib.parse import quote_plus

import httpx2
from oauthlib.oauth2 import BackendApplicationClient, OAuth2Error

from wardround.errors import BadInput
from wardround.providers import faults, secrets, template
from wardround.providers.endpoint import NOT_A_REPLY, Endpoint
from wardround.providers.http import body_of
from wardround.providers.model_file import Connection, OAuth

_RENEWALS = 3
"""For one request. Other threads may use up or replace a token before this one has sent it."""


def bearer(library: ModuleType, file: Connection, timeout: float) -> Any:
    """An `Auth` of `library`, which is httpx or httpx2."""
    return type("Bearer", (_Bearer, library.Auth), {})(file, timeout)


class _Bearer:
    def __init__(self, file: Connection, timeout: float) -> None:
        assert file.oauth is not None
        self._given = file.oauth
        self._settings = OAuth(**template.fill(file.oauth.model_dump(), {}))
        login = Connection(
            name=f"the sign-in of {file.name}", url=file.oauth.url, ca_bundle=file.ca_bundle
        )
        self._endpoint = Endpoint(login, timeout, signs_in=True)
        self._client = httpx2.Client(**self._endpoint.client_options(httpx2, sdk=False))
        self._guard = threading.Lock()
        self._token, self._renew_at = "", 0.0
        self._in_header = True

    def auth_flow(self, request: Any) -> Generator[Any, Any, None]:
        token = ""
        for _ in range(1 + _RENEWALS):
            token = self._token_other_than(token)
            request.headers["Authorization"] = f"Bearer {token}"
            if (yield request).status_code != 401:
                return

    def _token_other_than(self, refused: str) -> str:
        with self._guard:
            if self._token == refused or monotonic() >= self._renew_at:
                try:
                    self._renew()
                except (httpx2.HTTPError, httpx2.InvalidURL, *NOT_A_REPLY) as error:
                    raise self._endpoint.lost(error) from None
            return self._token

    def _renew(self) -> None:
        response = self._ask(self._in_header)
        if response.status_code in (400, 401, 403):  # Servers differ on where credentials go.
            self._in_header = not self._in_header
            response = self._ask(self._in_header)
        if response.status_code not in (200, 400, 401, 403):
            raise self._endpoint.error(response.status_code, body_of(response), response.headers)
        try:
            granted = BackendApplicationClient("").parse_request_body_response(response.text)
        except OAuth2Error:
            said = "no access_token" if response.is_success else faults.quote(body_of(response))
            names = template.variables_in([self._given.client_id, self._given.client_secret])
            raise BadInput(
                f"{self._endpoint.host} refused {self._endpoint} ({said}); check "
                f"{' and '.join(names) or '[oauth] in its model file'}."
            ) from None
        secrets.remember(granted["access_token"])
        self._token = granted["access_token"]
        self._renew_at = monotonic() + 0.9 * float(granted.get("expires_in") or "inf")

    def _ask(self, in_header: bool) -> httpx2.Response:
        settings = self._settings
        credentials = quote_plus(settings.client_id), quote_plus(settings.client_secret)
        form = BackendApplicationClient(settings.client_id).prepare_request_body(
            scope=settings.scope or None,
            include_client_id=not in_header,
            client_secret=None if in_header else settings.client_secret,
            **settings.extra,
        )
        return self._client.post(
            settings.url,
            content=form,
            headers={"Content-Type": "application/x-www-form-urlencoded"},
            auth=credentials if in_header else httpx2.USE_CLIENT_DEFAULT,
        )
