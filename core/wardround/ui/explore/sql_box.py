"""The SQL box, with the views' columns and some queries to start from beside it."""

import json

import pyarrow as pa
import streamlit as st

from wardround.errors import WardroundError
from wardround.explore import cache, sql
from wardround.explore.cache import Snapshot
from wardround.explore.views import VIEWS
from wardround.sharing import exports
from wardround.ui.explore import downloads, url

_URL_CHARACTERS = 4_000


def draw(snapshot: Snapshot) -> None:
    first = next(iter(sql.EXAMPLES.values()))
    # Streamlit forgets a widget's value while another view is shown.
    st.session_state.setdefault("query", st.session_state.get("draft", first))
    if (linked := st.query_params.get("sql")) and linked != st.session_state.get("linked"):
        st.session_state["query"] = st.session_state["linked"] = linked
    box, beside = st.columns([3, 2], gap="medium")
    with box:
        query = st.session_state["draft"] = st.text_area("Query", key="query", height=250)
        asked = st.button("Run query", type="primary", icon=":material/play_arrow:")
        st.caption(
            f"DuckDB's SQL. A query reads the six views and nothing else, and is stopped at "
            f"{sql.SECONDS} s or {sql.MEMORY >> 30} GiB."
        )
    with beside:
        _guide()
    if asked:  # A link fills the box, but never runs a query by itself.
        st.session_state["linked"] = query
        url.put(sql=query if len(query) <= _URL_CHARACTERS else None)
        _answer(snapshot, query)


def _guide() -> None:
    def use_example() -> None:
        st.session_state["query"] = sql.EXAMPLES[st.session_state["example"]]

    st.selectbox("Start from an example", list(sql.EXAMPLES), key="example", on_change=use_example)
    name = st.selectbox(
        "Columns of",
        list(VIEWS),
        index=2,
        format_func=lambda name: f"{name}: one row per {VIEWS[name].one_row_per}",
    )
    st.dataframe(
        [{"Column": c.name, "Meaning": c.meaning, "Type": c.type} for c in VIEWS[name].columns],
        height=200,
    )


def _answer(snapshot: Snapshot, query: str) -> None:
    try:
        with st.spinner("Running the query"):
            answer = sql.ask(snapshot, query)
    except WardroundError as error:
        st.error("The query gave no result.", icon=":material/error:")
        st.code(str(error), language=None, wrap_lines=True)
        return
    rows = len(answer.table)
    with st.container(horizontal=True, vertical_alignment="center"):
        count = (
            f"The first **{rows:,}** rows" if answer.cut else f"**{rows:,}** row{'s' * (rows != 1)}"
        )
        st.markdown(count, width="content")
        downloads.table(lambda: answer.table, "query", rows)
        if answer.cut:
            downloads.table(lambda: _whole(query), "all-rows", rows, "Run again for every row")
    st.dataframe(_showable(answer.table))


def _whole(query: str) -> pa.Table:
    return sql.ask(cache.snapshot(masked=True), query, rows=None).table


def _showable(table: pa.Table) -> pa.Table:
    """The browser's grid knows few of DuckDB's types, so the others are shown as their text."""
    simple = (pa.string(), pa.int64(), pa.int32(), pa.float64(), pa.bool_())
    for at, field in enumerate(table.schema):
        if field.type not in simple:
            values = [row[field.name] for row in exports.json_rows(table.select([at]))]
            if not all(isinstance(v, int | float | None) and abs(v or 0) < 2**53 for v in values):
                values = [v if isinstance(v, str | None) else json.dumps(v) for v in values]
            table = table.set_column(at, field.name, pa.array(values))
    return table
