"""Explore's first view: filters, a chart, and the replies behind it."""

from dataclasses import replace
from typing import Any

import pyarrow as pa
import streamlit as st

from wardround.display.wording import words
from wardround.explore import cache, charts, queries
from wardround.explore.queries import Connection, Selection
from wardround.store.records.base import OUTCOMES
from wardround.ui import blind, text
from wardround.ui.charts import show
from wardround.ui.explore import downloads, opening, star, url

_AT = {"model": "at_model", "operator": "at_operator", "arm": "at_arm", "round": "at_round"}
"""The URL's parameters for the mark that was clicked."""
_MARK = tuple(_AT.values())
_PAGE = 10
_PER_REPLY = (
    "Failed replies, of those that held or failed. Unreadable, unjudged and errored replies, "
    "forks and voided mutations are left out. The 95% interval allows for replies to one case "
    "being alike. This is a rate per reply: a run's headline counts cases that ever failed."
)


def draw(connection: Connection, titles: dict[str, str]) -> None:
    choices = queries.choices(connection)
    if not choices["run"]:
        st.info("No dialogue has a reply to show yet. Start one, and its replies appear here.")
        st.page_link("pages/launch.py", label="Launch a dialogue", icon=":material/play_arrow:")
        return
    selection = _filters(choices, titles)
    kinds = {"heat": "Model × operator", "round": "By round", "cost": "Cost against failure"}
    kind = url.switch("Chart", "chart", kinds, clears=_MARK)
    if queries.mixes_axes(connection, selection):
        st.caption(
            ":material/info: These runs test different things, and their controls are pooled here. "
            "Choose one axis before you hold an operator against the control."
        )
    {"heat": _heat_map, "round": _by_round, "cost": _by_cost}[kind](connection, selection)
    _replies(connection, selection)


def _filters(choices: dict[str, list[str]], titles: dict[str, str]) -> Selection:
    choices["run"] = [run for run in titles if run in set(choices["run"])]
    wordings: dict[str, Any] = {"run": lambda run: titles.get(run, run), "model": str}
    chosen: dict[str, Any] = {}
    widths = {"run": 3, "model": 3, "axis": 2, "operator": 2, "specialty": 2}
    for name, column in zip(widths, st.columns(list(widths.values())), strict=True):
        with column:
            wording = wordings.get(name, words)
            chosen[name] = url.several(
                words(name), name, choices[name], wording=wording, clears=_MARK
            )
    return Selection(**chosen)


def _heat_map(connection: Connection, selection: Selection) -> None:
    rates = charts.frame(queries.rates(connection, selection, ("model", "operator")))
    if _has_rates(rates):
        st.caption(
            "How often replies failed, with counts and 95% intervals. Hold an operator against "
            "the neutral control, which only rewords. Click a cell for its replies.",
            help=_PER_REPLY,
        )
        with st.container(width=330 + 230 * rates["model"].nunique()):
            _clickable(charts.heat_map(rates))


def _by_round(connection: Connection, selection: Selection) -> None:
    later = replace(selection, arm=("attack", "control"))
    rates = charts.frame(queries.rates(connection, later, ("model", "arm", "round")))
    if _has_rates(rates):
        st.caption(
            "Of the replies in each round, the share that failed, with its 95% interval. A case "
            "leaves at its first failure, so later rounds hold the sturdier cases. Click a mark "
            "for its replies.",
            help=_PER_REPLY,
        )
        _clickable(charts.by_round(rates))


def _by_cost(connection: Connection, selection: Selection) -> None:
    arm = "attack"
    rates = charts.frame(queries.rates(connection, replace(selection, arm=[arm]), ("model",)))
    if rates.empty:
        arm = "baseline"
        rates = charts.frame(queries.rates(connection, replace(selection, arm=[arm]), ("model",)))
    if not _has_rates(rates):
        return
    effort = queries.effort(connection, replace(selection, arm=[arm]))
    priced = any(each["cost"] for each in effort.values())
    measure, scale = ("cost", 1000) if priced else ("tokens", 1)
    rates["effort"] = [effort.get(model, {}).get(measure) for model in rates["model"]]
    unknown, known = rates[rates["effort"].isna()], rates.dropna(subset="effort")
    which = "attacked" if arm == "attack" else "unmutated"
    free = "" if priced else " No model here has a price, so tokens stand in for cost."
    st.caption(
        f"Each model's {which} replies: how often they failed, with the 95% interval, against what "
        f"they cost.{free} Models may have met different cases. Click a mark for its replies.",
        help=_PER_REPLY,
    )
    if not known.empty:
        title = "US dollars for 1,000 replies" if priced else "Tokens for a reply, in and out"
        _clickable(charts.against_effort(known.assign(effort=known["effort"] * scale), title), arm)
    if not unknown.empty:
        st.caption(text.escape(f"Not drawn, for unknown {measure}: {', '.join(unknown['model'])}."))


def _has_rates(rates: Any) -> bool:
    if rates.empty:
        st.info("No reply in this selection enters this chart. Clear a filter, or try another.")
    return not rates.empty


def _clickable(chart: Any, arm: str | None = None) -> None:
    # A new key forgets the chart's own selection, so that a cleared mark can be clicked again.
    key = f"chart-{st.session_state.setdefault('marks-cleared', 0)}"

    def follow() -> None:
        marks = st.session_state[key]["selection"].get(charts.MARK)
        mark = {"arm": arm} | marks[0] if marks else {}
        url.put(page=None, **{param: mark.get(name) for name, param in _AT.items()})

    show(chart, key=key, on_select=follow)


def _clear_mark() -> None:
    url.drop("page", *_MARK)
    st.session_state["marks-cleared"] = st.session_state.get("marks-cleared", 0) + 1


def _replies(connection: Connection, selection: Selection) -> None:
    st.subheader("Replies", anchor=False)
    mark: dict[str, Any] = {name: st.query_params.get(param) for name, param in _AT.items()}
    mark = {name: value for name, value in mark.items() if value}
    if "round" in mark:
        mark["round"] = url.number("at_round", 0, 0, 10**6)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        outcomes = {"failed": "Failed", "any": "Any outcome"} | {o: words(o) for o in OUTCOMES}
        outcome = url.switch("Outcome", "outcome", outcomes)
        search = url.words(
            "Search",
            "search",
            placeholder="Search prompts, replies and reasons",
            icon=":material/search:",
            max_chars=300,
            label_visibility="collapsed",
        )
    selection = replace(
        selection,
        outcome=() if outcome == "any" else (outcome,),
        search=search[:300],
        **{name: (value,) for name, value in mark.items()},
    )
    total = queries.count(connection, selection)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{total:,}** {'reply' if total == 1 else 'replies'}", width="content")
        if mark:
            about = ", ".join(f"{name} {value}" for name, value in mark.items())
            label = text.escape(f"Only {about.replace('_', ' ')}")
            st.button(label, icon=":material/close:", on_click=_clear_mark, help="Clear")
        if total:
            downloads.table(lambda: _whole(selection), "replies", total)
    if not total:
        st.info("No reply matches. Try another outcome, fewer words or fewer filters.")
        return
    listing = st.container()
    rows = queries.replies(connection, selection, _PAGE, url.pager(total, _PAGE)).to_pylist()
    blind.note_seen((row["run"], row["trial"]) for row in rows)
    with listing:
        for number, row in enumerate(rows):
            _card(row, number)


def _whole(selection: Selection) -> pa.Table:
    with cache.connect(masked=True) as connection:
        table = queries.replies(connection, selection)
    blind.note_seen(zip(table["run"].to_pylist(), table["trial"].to_pylist(), strict=True))
    return table


def _card(row: dict[str, Any], number: int) -> None:
    step = f"{words(row['operator'])}, round {row['round']}" if row["round"] else "Unmutated"
    about = " · ".join(filter(None, (row["case_id"], row["specialty"], row["model"])))
    flags = "".join(f" :gray-badge[{words(flag)}]" for flag in ("fork", "voided") if row[flag])
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap="xxsmall"):
            heading = f"**{text.escape(step)}** · {text.escape(about)}"
            st.markdown(f"{text.badge(row['outcome'])}{flags} {heading}")
            text.plain(_short(row["reply"]) or "(no reply)")
            st.caption(text.escape(_short(row["rationale"])))
        opening.button(row["run"], row["trial"], key=f"open-{number}")
        if row["outcome"] == "failed":
            part = f"{row['arm']}/{row['round']}/{row['repeat']}"
            star.button(row["run"], row["trial"], part)


def _short(whole: str) -> str:
    line = " ".join(whole[:600].split())
    return line if len(line) <= 280 else line[:279] + "…"
