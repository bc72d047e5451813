def finish(stream):
    """The reply that a provider's stream ends with."""
    while True:
        try:
            next(stream)
        except StopIteration as end:
            return end.value
