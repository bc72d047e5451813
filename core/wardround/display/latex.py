"""A document as LaTeX, to be read into a paper with `\\input`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from textwrap import fill

from wardround.display.document import Block, Card, Document, Points, Table, plain

_ESCAPES = str.maketrans(
    {sign: rf"\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # After a line break they would be its arguments.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "“": "``",
        "”": "''",
        "‘": "`",
        "’": "'",
        "—": "---",
        "…": r"\ldots{}",
        "±": r"$\pm$",
        "α": r"$\alpha$",
        "−": "$-$",
        "×": r"$\times$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "κ": r"$\kappa$",
    }
)
_AFTER_A_FIGURE = re.compile(r" (?=\([-+\d])|(?<=\);) ")
_LAST_LATIN_LETTER = "\xff"
_LONGEST_LINE = 45
"""Characters in a cell."""
_WIDEST_ROW = 90
"""Characters. A table is shrunk to the width of the page, and a wider one would be hard to read."""


def draw(document: Document) -> str:
    parts = [r"% Needs \usepackage{booktabs} and \usepackage{graphicx}."]
    parts += [rf"\section*{{{_escape(document.title)}}}"] if document.title else []
    floats = not document.title  # Away from its title, a table would seem to be of another run.
    parts += _blocks([*document.opening, Points(document.notes)], floats)
    for section in document.sections:
        parts += [rf"\subsection*{{{_escape(section.title)}}}", *_blocks(section.blocks, floats)]
    return "\n\n".join(parts) + "\n"


def _blocks(blocks: Iterable[Block], floats: bool) -> Iterator[str]:
    for block in plain(blocks):
        match block:
            case Table(caption=caption) if caption and not floats:
                yield from (_table(replace(block, caption="")), _escape(caption))
            case Table():
                yield _table(block)
            case Card(title, inner, status):
                yield rf"\paragraph{{{_escape(f'{title}: {status}' if status else title)}}}"
                yield from _blocks(inner, floats)
            case _:
                yield _escape(block)


def _table(table: Table) -> str:
    """One with a caption floats, and one without stays in its place in the text."""
    headings = [fill(heading, 14, break_long_words=False) for heading in table.head]
    place = "table" if table.caption else "center"
    lines = [
        r"\begin{table}[htbp]" if table.caption else r"\begin{center}",
        r"\centering\small",
        *([rf"\caption{{{_escape(table.caption)}}}\smallskip"] if table.caption else []),
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{('c' if headings else 'l') * (len(table.rows[0]) - 1)}}}",
        r"\toprule",
        *([_row(headings, "b"), r"\midrule"] if headings else []),
        "\n\\addlinespace\n".join(_row(row, "t") for row in _narrowed(table.rows)),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\end{{{place}}}",
    ]
    return "\n".join(lines)


def _narrowed(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    """In a wide table, a heading wraps and a figure stands above what follows it."""
    cells = [list(map(str, row)) for row in rows]
    columns = ("\n".join(column).split("\n") for column in zip(*cells, strict=True))
    if sum(max(map(len, lines)) for lines in columns) <= _WIDEST_ROW:
        return cells
    return [
        [fill(name, 28), *(x if "\n" in x else _AFTER_A_FIGURE.sub("\n", x) for x in figures)]
        for name, *figures in cells
    ]


def _row(cells: Sequence[object], anchor: str) -> str:
    def cell(text: str, side: str) -> str:
        lines = "\n".join(fill(line, _LONGEST_LINE) for line in text.split("\n")).split("\n")
        joined = r" \\ ".join(map(_escape, lines))
        stack = rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{joined}\end{{tabular}}"
        return stack if len(lines) > 1 else joined

    return " & ".join(cell(str(each), "c" if n else "l") for n, each in enumerate(cells)) + r" \\"


def _escape(text: str) -> str:
    """pdfLaTeX stops at a letter that its fonts lack, so such a letter becomes a question mark."""
    known = (c if _is_typeset(c) else "?" for c in " ".join(text.split()))
    return "".join(known).translate(_ESCAPES)


def _is_typeset(letter: str) -> bool:
    accented = letter.isalpha() and "À" <= letter <= _LAST_LATIN_LETTER and letter not in "ÐðÞþ"
    return accented or ord(letter) in _ESCAPES or (letter.isascii() and letter.isprintable())
