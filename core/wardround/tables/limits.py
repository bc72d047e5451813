"""How large a table may be, and the refusals that say so."""

from wardround.errors import BadInput

ROWS = 2_000_000
COLUMNS = 2_000
BYTES = 2 << 30
LINE = 4_000_000
"""Characters in one line or cell: room for the longest case, with every character escaped."""
EXPANSION = 200
"""A real workbook unpacks to some 10 times its size. One past this is built to fill the memory."""
SMALL = 32 << 20
"""What is smaller once unpacked is harmless, however well it packed."""


def check_rows(name: str, rows: int) -> None:
    if rows > ROWS:
        raise BadInput(f"{name} is over the limit of {ROWS:,} rows. Use a sample of them.")


def check_columns(name: str, columns: int) -> None:
    if columns > COLUMNS:
        raise BadInput(
            f"{name} is over the limit of {COLUMNS:,} columns. Keep only those that you need."
        )


def check_bytes(name: str, size: int, *, unpacked: bool = False) -> None:
    if size > BYTES:
        raise BadInput(
            f"{name} is over the limit of {BYTES >> 30} GiB{' once unpacked' if unpacked else ''}. "
            "Use fewer rows or columns."
        )


def check_expansion(name: str, size: int, packed: int) -> None:
    check_bytes(name, size, unpacked=True)
    if size > max(SMALL, EXPANSION * packed):
        raise BadInput(
            f"{name} unpacks past the limit of {EXPANSION} times its own size. "
            "Save it as CSV, with every cell written out."
        )
