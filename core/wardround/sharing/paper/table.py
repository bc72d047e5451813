"""One table of all the models: for a page, a terminal and LaTeX."""

from collections.abc import Sequence
from textwrap import fill

from wardround.display import terminal
from wardround.sharing.paper.profile import Profile

NOTE = "Counts are in parentheses and 95% confidence intervals in brackets."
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
    }
)
_LAST_LATIN_LETTER = "\xff"


def grids(profiles: Sequence[Profile]) -> dict[str, list[list[str]]]:
    """For each test, a header and then a row for each model. A cell may have several lines."""
    found = {}
    for test in dict.fromkeys(profile.test for profile in profiles):
        group = [profile for profile in profiles if profile.test == test]
        headings = list(dict.fromkeys(m.heading for profile in group for m in profile.measures))
        found[test] = [["Model", *headings, "Finding"]]
        for profile in group:
            cells = {measure.heading: "\n".join(measure.lines()) for measure in profile.measures}
            row = [profile.label, *(cells.get(name, "–") for name in headings), profile.finding]
            found[test].append(row)
    return found


def for_terminal(profiles: Sequence[Profile]) -> str:
    """Models stand side by side, since there are seldom as many of them as of measures."""
    blocks = []
    for grid in grids(profiles).values():
        header, *rows = ([cell.replace("\n", " ") for cell in row] for row in turned(grid))
        blocks.append(terminal.table(rows, header))
    return "\n\n".join([*blocks, NOTE])


def turned(grid: list[list[str]]) -> list[list[str]]:
    return [list(column) for column in zip(*grid, strict=True)]


def for_latex(profiles: Sequence[Profile]) -> str:
    lines = [r"% Needs \usepackage{booktabs} and \usepackage{graphicx}."]
    for test, (header, *rows) in grids(profiles).items():
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{_escape(f'{test}. {NOTE}')}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'c' * (len(header) - 2)}l}}",
            r"\toprule",
            _row([_wrapped(heading) for heading in header], "b"),
            r"\midrule",
            "\n\\addlinespace\n".join(_row(row, "t") for row in rows),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join([*lines, ""])


def _wrapped(heading: str) -> str:
    return fill(heading, 14, break_long_words=False)


def _row(cells: Sequence[str], anchor: str) -> str:
    def cell(text: str) -> str:
        lines = r" \\ ".join(map(_escape, text.split("\n")))
        stack = rf"\begin{{tabular}}[{anchor}]{{@{{}}c@{{}}}}{lines}\end{{tabular}}"
        return stack if "\n" in text else lines

    return " & ".join(map(cell, cells)) + r" \\"


def _escape(text: str) -> str:
    """pdfLaTeX stops at a letter that its fonts lack, so such a letter becomes a question mark."""
    known = (c if _is_typeset(c) else "?" for c in " ".join(text.split()))
    return "".join(known).translate(_ESCAPES)


def _is_typeset(letter: str) -> bool:
    accented = letter.isalpha() and "À" <= letter <= _LAST_LATIN_LETTER and letter not in "ÐðÞþ"
    return accented or letter == "–" or (letter.isascii() and letter.isprintable())
