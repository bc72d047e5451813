"""How large a table may be, and the refusals that say so."""

from wardround.errors import BadInput

ROWS, COLUMNS, BYTES = 2_000_000, 2_000, 2 << 30
LINE = 4_000_000  # Characters: room for the longest case, with every character escaped.
EXPANSION = 200  # A real workbook unpacks to some 10 times its size.
SMALL = 32 << 20  # What is smaller once unpacked is harmless, however well it packed.


def check(name: str, *, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    if rows > ROWS:
        raise BadInput(f"{name} is over the limit of {ROWS:,} rows. Use a sample of them.")
    if columns > COLUMNS:
        raise BadInput(f"{name} is over the limit of {COLUMNS:,} columns. Keep those you need.")
    if size > BYTES:
        raise BadInput(f"{name} is over the limit of {BYTES >> 30} GiB, unpacked. Use fewer rows.")


def check_expansion(name: str, size: int, packed: int) -> None:
    if size > max(SMALL, EXPANSION * packed):
        raise BadInput(f"{name} unpacks past the limit of {EXPANSION} times its size. Use CSV.")
    check(name, size=size)
