"""Tables for the terminal."""

from collections.abc import Iterable, Sequence


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = (), *, indent: int = 0) -> str:
    """Returns the rows in left-aligned columns, under an underlined header if there is one."""
    from prettytable import PrettyTable

    lines = [[str(cell) for cell in row] for row in rows]
    if header:
        lines[:0] = [list(header), ["-" * len(name) for name in header]]
    # The header goes in as a row, since the library refuses two columns of one name.
    drawn = PrettyTable(header=False, border=False)
    drawn.add_rows(lines)
    drawn.align, drawn.left_padding_width, drawn.right_padding_width = "l", 0, 2
    text = drawn.get_string() if lines else ""
    return "\n".join(" " * indent + line.rstrip() for line in text.split("\n")).rstrip()
