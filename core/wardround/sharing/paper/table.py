"""One table of all the models under each test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

from wardround.dialogues.results import compare
from wardround.display.document import Block, Note, Table
from wardround.sharing.paper.profile import Profile

NOTE = "Counts are in parentheses and 95% confidence intervals in brackets."
_MOST_ABREAST = 5
_MOST_DOWN = 12


def for_print(profiles: Sequence[Profile]) -> list[Block]:
    """A row for each model, as journals have it, unless a few models have many figures. What does
    not fit a page at a size that can be read goes on in a further table."""
    blocks: list[Block] = []
    for test, table in _tables(profiles, "\n"):
        group = [profile for profile in profiles if profile.test == test]
        caption = " ".join([f"{test}.", *_about(group), NOTE, *_cautions(group)])
        name, *figures, finding = zip(table.head, *table.rows, strict=True)
        turn = len(group) <= _MOST_ABREAST < len(figures)
        most = _MOST_DOWN if turn else _MOST_ABREAST
        size = ceil(len(figures) / ceil(len(figures) / most)) if figures else 1
        for start in range(0, len(figures) or 1, size):
            columns = [*figures[start : start + size], *[finding] * (not start)]
            part = Table(name, columns, caption=f"{test}, continued." if start else caption)
            blocks.append(part if turn else part.turned())
    return blocks


def _about(group: Sequence[Profile]) -> Iterator[str]:
    """The cases and the judge, where they are the same for every model."""
    if all(profile.scored for profile in group):
        cases = {profile.data.rpartition(";")[0] + "." for profile in group}
        for said in (cases, {profile.scored for profile in group}):
            yield from said if len(said) == 1 else ()


def _cautions(group: Sequence[Profile]) -> Iterator[str]:
    """What would make a ranking of these models wrong."""
    talks = [profile.run for profile in group if profile.run.kind == "dialogue"]
    if len(talks) > 1 and (differing := compare.unlike(talks)):
        yield f"These runs were not tested alike. They differ in: {', '.join(differing)}."
    yield from _own_cautions(group)


def _own_cautions(profiles: Sequence[Profile]) -> list[str]:
    return [f"{profile.label}: {profile.caution}" for profile in profiles if profile.caution]


def for_reading(profiles: Sequence[Profile]) -> list[Block]:
    """A few models stand side by side, since there are more measures than that."""
    tables = [
        replace(table, head=[test, *table.head[1:]])
        for test, table in _tables(profiles, " " if len(profiles) <= 3 else "\n")
    ]
    turned = (t.turned() if len(t.rows) <= _MOST_ABREAST else t for t in tables)
    return [*turned, Note(NOTE), *_own_cautions(profiles)]


def _tables(profiles: Sequence[Profile], gap: str) -> Iterator[tuple[str, Table]]:
    """`gap` stands between a figure and its interval."""
    for test in dict.fromkeys(profile.test for profile in profiles):
        group = [profile for profile in profiles if profile.test == test]
        cells = [{c.heading: gap.join(c.lines()) for c in profile.columns} for profile in group]
        headings = list(dict.fromkeys(heading for row in cells for heading in row))
        rows = [
            [profile.label, *(row.get(heading, "–") for heading in headings), profile.finding]
            for profile, row in zip(group, cells, strict=True)
        ]
        last = "Verdict" if group[0].run.kind == "dialogue" else "Finding"
        yield test, Table(["Model", *headings, last], rows)
