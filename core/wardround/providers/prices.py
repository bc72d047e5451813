"""The cost of a call: by its model file's price, or by the list price at its address.

The list prices are those that genai-prices bundles, so no network is needed.
"""

from wardround.providers import addresses
from wardround.providers.model_file import ModelFile
from wardround.store.records.base import Reply

_AZURE = "https://any.openai.azure.com/v1"
"""The list knows only one of the domains that Azure serves models from."""
_unlisted: set[tuple[str, str]] = set()


def price(file: ModelFile, reply: Reply) -> float | None:
    """US dollars, or None where the price or the token counts are unknown."""
    if is_free(file):
        return 0.0
    if reply.input_tokens is None or reply.output_tokens is None:
        return None
    if not (reply.input_tokens or reply.output_tokens) and reply.text and reply.stop != "refusal":
        return None  # Some proxies write 0 for a count that they lack.
    if own := file.price:
        dollars = reply.input_tokens * own.input + reply.output_tokens * own.output
        counts = reply.cache_read_tokens, reply.cache_write_tokens
        cached = zip(counts, (own.cache_read, own.cache_write), strict=True)
        dollars += sum(n * (rate - own.input) for n, rate in cached if n and rate is not None)
        return dollars / 1e6
    if not (address := public_address(file)):
        return None
    # On Azure, `model` is a deployment's name, which its owner chose.
    if address.endswith(".azure.com/v1"):
        return _list_price(_AZURE, reply.served_by or file.model, reply)
    return _list_price(address, file.model, reply)


def public_address(file: ModelFile) -> str | None:
    """Where a list price may hold. A model of the same name on one's own server has none."""
    if file.api in ("http", "python") or not addresses.is_remote(file):
        return None
    return f"https://{addresses.host_of(file)}/v1"


def is_free(file: ModelFile) -> bool:
    if file.price:
        return not (file.price.input or file.price.output)
    if file.api == "ollama":
        cloud = file.model.endswith(("-cloud", ":cloud"))
        return not cloud and not addresses.host_of(file).endswith("ollama.com")
    return file.api in ("local", "entailment")


def _list_price(address: str, model: str, reply: Reply) -> float | None:
    if (address, model) in _unlisted:
        return None
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        cache_read_tokens=reply.cache_read_tokens,
        cache_write_tokens=reply.cache_write_tokens,
    )
    try:
        return float(calc_price(usage, model, provider_api_url=address).total_price)
    except LookupError:
        _unlisted.add((address, model))
    except ValueError:  # Counts that contradict each other.
        pass
    return None
