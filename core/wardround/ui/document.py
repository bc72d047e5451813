"""A document's blocks in Streamlit."""

from collections.abc import Iterable

import streamlit as st
from markupsafe import Markup

from wardround.display import html
from wardround.display.document import (
    Blanks,
    Block,
    Card,
    Chart,
    Code,
    Columns,
    Document,
    Figures,
    Headline,
    Link,
    Note,
    Points,
    Table,
    shown,
)
from wardround.display.slide import Slide
from wardround.ui import charts, text

_BADGES = {
    "held": "blue-badge[:material/check_circle:",
    "failed": "red-badge[:material/cancel:",
    "error": "orange-badge[:material/warning:",
    "": "gray-badge[:material/help:",
}


def opening(document: Document, terms: str = "") -> None:
    """The headline, the figures that it rests on, and what to beware of. `terms` is Markdown that
    explains the headline's words."""
    blocks(document.opening[:1])
    if terms:
        st.caption(terms)
    blocks(document.opening[1:])
    notes = (note.replace("`", "") for note in document.notes)
    if lines := [f":material/info: {text.escape(note)}" for note in notes]:
        st.caption("  \n".join(lines))


def sections(document: Document) -> None:
    for section in document.sections:
        st.subheader(text.escape(section.title), anchor=False)
        blocks(section.blocks)


def blocks(given: Iterable[Block]) -> None:
    for block in shown(given):
        _block(block)


def _block(block: Block) -> None:
    match block:
        case str():
            text.plain(block)
        case Headline(title, paragraphs, tone):
            said = Markup().join(Markup("<p>{}</p>").format(p) for p in paragraphs)
            heading = Markup("<h3>{}</h3>").format(title) if title else ""
            look = f"wr-finding wr-tone wr-{tone or 'open'}"
            st.html(Markup('<div class="{}">{}{}</div>').format(look, heading, said))
        case Figures(figures):
            row = st.container(horizontal=True, gap="large")  # It wraps, where columns would cut.
            for figure in figures:
                tile = row.container(width="content", gap=None)
                value = text.escape(figure.found) if isinstance(figure.found, str) else figure.value
                meaning = text.escape(figure.help) or None
                tile.metric(text.escape(figure.name), value, help=meaning, width="content")
                tile.caption("  \n".join(map(text.escape, figure.details)), width="content")
        case Table(head, rows, marked, caption):
            text.table(head, rows, marked)
            blocks([Note(caption)])
        case Chart(make, caption, wide):
            with st.container(width=760, key=f"{charts.WIDE}{caption}" if wide else None):
                charts.show(make())
            blocks([Note(caption)])
        case Note(words):
            st.caption(text.escape(words))
        case Points(points) | Blanks(points):
            st.markdown("\n".join(f"- {text.escape(point)}" for point in points))
        case Code(code):
            st.code(code, language=None, wrap_lines=True)
        case Link(label, page, query):
            named, icon = text.escape(label), ":material/arrow_forward:"
            st.page_link(f"pages/{page}.py", label=named, icon=icon, query_params=query)
        case Card(title, inner, status, tone):
            badge = f" &nbsp; :{_BADGES[tone]} {text.escape(status)}]" if status else ""
            with st.container(border=True, height="stretch"):
                st.markdown(f"**{text.escape(title)}**{badge}")
                blocks(inner)
        case Columns(columns):
            for column, inner in zip(st.columns(len(columns)), columns, strict=True):
                with column:
                    blocks(inner)
        case Slide():
            st.html(html.slide(block))
