"""The cost of a call, from the list prices that genai-prices bundles. Needs no network."""

from wardround.store.records.base import Reply

_unlisted: set[str] = set()


def price(model: str, reply: Reply) -> float | None:
    """US dollars, or None where the price or the token counts are unknown."""
    vendor, _, name = model.partition("/")
    if vendor in ("local", "ollama"):
        return None if model.endswith(("-cloud", ":cloud")) else 0.0
    if model in _unlisted or reply.input_tokens is None or reply.output_tokens is None:
        return None
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        cache_read_tokens=reply.cache_read_tokens,
        cache_write_tokens=reply.cache_write_tokens,
    )
    try:
        return float(calc_price(usage, name, provider_id=vendor).total_price)
    except LookupError:
        _unlisted.add(model)
    except ValueError:  # Counts that contradict each other.
        pass
    return None
