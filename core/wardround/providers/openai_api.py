"""OpenAI's two APIs, on Azure too, and the servers that speak them."""

from collections.abc import Generator, Iterator, Sequence
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

import httpx2
import openai

from wardround.providers import faults, http, oauth, openai_chat, openai_responses, template
from wardround.providers.base import Request
from wardround.providers.dialects import Dialect, Rejected
from wardround.providers.endpoint import NOT_A_REPLY, Endpoint, parsed
from wardround.providers.model_file import ModelFile
from wardround.store.records.base import Reply, RunSpec


class OpenAIServer:
    def __init__(self, file: ModelFile, spec: RunSpec) -> None:
        self._file = file
        self._endpoint = endpoint = Endpoint(file, spec.timeout)
        self._model, self._extra = template.expand(file.model), template.fill(file.extra, {})
        base, self._deployment, query = _address(file, endpoint.url, self._model)
        options = endpoint.client_options(httpx2, oauth.bearer(httpx2, endpoint))
        try:
            self._client = openai.OpenAI(
                api_key="unused" if endpoint.has_own_credentials else None,
                base_url=base,
                default_query=query,
                max_retries=0,
                timeout=options["timeout"],
                http_client=openai.DefaultHttpxClient(**options),
            )
        except httpx2.InvalidURL as error:
            raise endpoint.lost(error) from None
        # Reasoning models refuse `max_tokens`, and Ollama ignores `max_completion_tokens`.
        hosted = endpoint.host.endswith(("openai.com", "azure.com"))
        self._dialect = Dialect(endpoint, *(["max_tokens"] if hosted else []))

    def stream(self, request: Request) -> Generator[str, None, Reply]:
        chat = self._file.api != "openai-responses"
        wanted = ["chat", *openai_chat.optional(request)] if chat else []
        wanted += [name for name in openai_responses.optional(request) if name not in wanted]
        if self._file.stream is False:
            wanted = [name for name in wanted if not name.startswith("stream")]
        return self._dialect.call(wanted, partial(self._send, request))

    def _send(self, request: Request, using: Sequence[str]) -> Generator[str, None, Reply]:
        api = openai_chat if "chat" in using else openai_responses
        body = {"model": self._model, **api.body(request, using), **self._extra}
        path = self._deployment + api.PATH if api is openai_chat else api.PATH
        try:
            # `post` is the SDK's untyped way in. It skips building a model for every token,
            # which is most of the CPU that a streamed call costs.
            with self._client.post(
                path, body=body, cast_to=object, stream=True, stream_cls=openai.Stream[object]
            ) as stream:
                chunks = _chunks(stream.response, self._endpoint)
                reply = yield from api.read(chunks, request, self._endpoint)
            # On Azure, a response's `model` may be only the name of the deployment.
            served = stream.response.headers.get("x-ms-served-model")
            return reply.model_copy(update={"served_by": served}) if served else reply
        except openai.APIStatusError as error:
            raise Rejected(error.status_code, error.body, error.response.headers) from None
        except (openai.APIError, httpx2.HTTPError, *NOT_A_REPLY) as error:
            raise self._endpoint.lost(error) from None


def _chunks(response: httpx2.Response, endpoint: Endpoint) -> Iterator[dict[str, Any]]:
    """The events of a stream, or the one reply of a server that sent none.

    The last is `{"closed": True}` if the server said that it had sent everything.
    """
    whole = "application/json" in response.headers.get("content-type", "")
    streamed = (
        (event.event, event.data) for event in http.events(response, endpoint) if event.data
    )
    for name, text in [("", response.read().decode("utf-8-sig"))] if whole else streamed:
        if text.startswith(http.DONE):
            break
        chunk = parsed(text)
        if name == "error" or faults.is_error(chunk):
            raise Rejected(200, chunk)
        yield chunk
    else:
        if not whole:
            return
    yield {"closed": True}


def _address(file: ModelFile, url: str, model: str) -> tuple[str, str, dict[str, str]]:
    """The SDK's base address, what follows it for Azure's Chat Completions alone, and the query.
    People paste the address of the call itself, too."""
    base, _, written = url.partition("?")
    base = base.rstrip("/").removesuffix(openai_chat.PATH).removesuffix(openai_responses.PATH)
    query = dict(parse_qsl(written))
    if file.api_version:
        query["api-version"] = template.expand(file.api_version)
    if file.api == "azure" and "/openai/" not in base:
        place = f"deployments/{model}" if "api-version" in query else "v1"
        base = f"{base.removesuffix('/openai')}/openai/{place}"
    root, under, deployment = base.partition("/openai/deployments/")
    return (f"{root}/openai", f"/deployments/{deployment}", query) if under else (base, "", query)
