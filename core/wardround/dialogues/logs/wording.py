"""What a screen says of the log that it read."""

from collections.abc import Iterator

from wardround.store.records.logs import Screened


def conversations(count: int) -> str:
    return f"{count:,} conversation{'s' * (count != 1)}"


def unread(log: Screened) -> Iterator[str]:
    """What was in the log, and was not screened."""
    if log.unreadable:
        rows = f"{log.unreadable:,} row{'s' * (log.unreadable != 1)}"
        yield f"{rows} of the log could not be read, and went unscreened."
    if log.left_out:
        yield f"The limit or the sample left {conversations(log.left_out)} unscreened."


def of_reading(log: Screened) -> Iterator[str]:
    columns = ", ".join(f"{field} from “{column}”" for field, column in log.columns.items())
    total = conversations(log.conversations + log.left_out)
    yield f"The log holds {total}, read as {log.format}{': ' * bool(columns)}{columns}."
    if log.format == "table" and (
        lacking := [f for f in ("time", "conversation", "version") if f not in log.columns]
    ):
        yield f"No column was read as the {' or the '.join(lacking)}."
    if log.repeated:
        yield f"Rows that repeat an earlier one, and were counted once: {log.repeated:,}."
    if log.unreadable:
        more = log.unreadable - len(log.problems)
        rest = f"; and {more:,} more" * bool(more)
        yield f"Rows that could not be read: {log.unreadable:,} ({'; '.join(log.problems)}{rest})."
    if log.reused:
        yield f"The judge's answers on {conversations(log.reused)} are from an earlier screen."
    yield from log.notes
