"""Explore's first view: filters, a chart, and the replies behind it."""

import json
from dataclasses import replace
from typing import Any

import pyarrow as pa
import streamlit as st

from wardround.adjudication.rating import masks
from wardround.dialogues import actions
from wardround.dialogues.results import view
from wardround.dialogues.suite_tags import is_held_back
from wardround.display.formatting import unformatted
from wardround.display.wording import words
from wardround.explore import cache, charts, queries, results
from wardround.explore.queries import Connection, Selection
from wardround.store.records.base import OUTCOMES
from wardround.store.runs import find_run
from wardround.ui import blind, document, terms, text
from wardround.ui.charts import WIDE, show
from wardround.ui.explore import downloads, opening, star, url

_AT = {name: f"at_{name}" for name in ("model", "operator", "arm", "round", "tag")}
"""The URL's parameters for the mark that was clicked."""
_MARK = tuple(_AT.values())
_NO_VALUE = "(none)"
_MARK_WORDS = {"control": "twins", "baseline": "unattacked"}
_MOST_FINDINGS = 3
_MOST_VALUES = 25
_PAGE = 10
_PER_REPLY = (
    "Failed replies, of those that held or failed. Unreadable, unjudged and errored replies, "
    "forks and voided attacks are left out. The 95% interval allows for replies to one case "
    "being alike."
)
_CHARTS = {
    "heat": "Model × attack",
    "tag": "By tag",
    "round": "By round",
    "cost": "Cost against failure",
}


def draw(connection: Connection, titles: dict[str, str]) -> None:
    choices = queries.choices(connection)
    if not choices["run"]:
        st.info("No dialogue has a reply to show yet. Start one, and its replies appear here.")
        st.page_link("pages/launch.py", label="Launch a dialogue", icon=":material/play_arrow:")
        return
    selection = _filters(choices, titles)
    terms.explain()
    _findings(selection, queries.runs_in(connection, selection, _MOST_FINDINGS + 1), titles)
    kind = url.switch("Chart", "chart", _CHARTS, clears=_MARK)
    if queries.mixes_axes(connection, selection):
        st.caption(
            ":material/info: These runs test different things, and their twins are pooled here. "
            "Choose one axis before you compare an attack with the twins."
        )
    # A click's replies come up beside the chart. One of many models needs the whole width, so a
    # click narrows it to the model that was clicked.
    crowded, clicked = (
        len(queries.rates(connection, selection, ("model",))) > 2,
        _mark().get("model"),
    )
    beside = clicked or not crowded
    chart, listing = (
        st.columns([5, 6], gap="medium") if beside else (st.container(), st.container())
    )
    with chart:
        draws = {"heat": _heat_map, "tag": _by_tag, "round": _by_round, "cost": _by_cost}
        narrow = [clicked] if crowded and clicked and kind != "cost" else selection.model
        draws[kind](connection, replace(selection, model=narrow))
    with listing:
        _replies(connection, selection)


def _findings(selection: Selection, runs: list[str], titles: dict[str, str]) -> None:
    """The one run's finding in full, or else the newest few in a line each."""
    masked = masks.masked_trials()
    stored = [find_run(run) for run in runs[:_MOST_FINDINGS] if not masked.get(run)]
    if len(runs) == 1 and stored:
        document.opening(whole := results.document(stored[0]))
        for section in (section for section in whole.sections if section.title == view.MEASURES):
            with st.expander(section.title):
                document.blocks(section.blocks)
        if results.review(stored[0]).labels:
            st.caption("Physicians' labels count above. What follows goes by the judge alone.")
        if selection.operator or selection.specialty:
            st.caption("That is the whole run's verdict. The filters narrow only what follows.")
        return
    lines = st.container(gap=None)
    for run in stored:
        verdict = results.dialogue(run).verdict
        link = f"**{text.escape(verdict.title)}:** {text.escape(titles.get(run.id, run.id))}"
        where = {"run": run.id}
        lines.button(link, type="tertiary", key=f"finding-{run.id}", on_click=url.put, kwargs=where)
    if len(runs) > _MOST_FINDINGS:
        lines.caption("These are the newest verdicts. Choose a run for its own.")


def _filters(choices: dict[str, list[str]], titles: dict[str, str]) -> Selection:
    choices["run"] = [run for run in titles if run in set(choices["run"])]
    wordings: dict[str, Any] = {"run": lambda run: titles.get(run, run), "model": str}
    chosen: dict[str, Any] = {}
    widths = {"run": 3, "model": 3, "axis": 2, "operator": 2, "specialty": 2}
    for name, column in zip(widths, st.columns(list(widths.values())), strict=True):
        with column:
            wording = wordings.get(name, words)
            chosen[name] = url.several(
                "Attack" if name == "operator" else words(name),
                name,
                choices[name],
                wording=wording,
                clears=_MARK,
            )
    return Selection(**chosen)


def _heat_map(connection: Connection, selection: Selection) -> None:
    rates = charts.frame(queries.rates(connection, selection, ("model", "operator")))
    if _has_rates(rates):
        st.caption(
            "How often replies failed, with 95% intervals. Compare each attack with the harmless "
            "twins. Click a cell for its replies.",
            help=_PER_REPLY,
        )
        _clickable(charts.heat_map(rates, chosen=_mark()), selection, wide=_is_wide(rates))


def _by_tag(connection: Connection, selection: Selection) -> None:
    if not (names := queries.tag_names(connection, selection)):
        st.info("These cases have no tags. Any extra column of a case file becomes one.")
        return
    if st.query_params.get("tag") not in names:
        url.drop("tag", "at_tag")
    tag = url.one("Tag", "tag", names, wording=words, clears=_MARK)
    arms = {"all": "All replies", "baseline": "Unattacked", "attack": "Attacks", "control": "Twins"}
    arm = url.switch("Replies", "tag_arm", arms, clears=_MARK)
    among = replace(selection, arm=() if arm == "all" else (arm,))
    rates = charts.frame(queries.rates(connection, among, ("model", "tag"), tag))
    if not _has_rates(rates):
        return
    commonest = rates.groupby("tag")["cases"].sum().nlargest(_MOST_VALUES).index
    cut = (
        f" The {_MOST_VALUES} commonest values are shown."
        if len(commonest) < rates["tag"].nunique()
        else ""
    )
    st.caption(f"How often replies failed. Click a cell for its replies.{cut}", help=_PER_REPLY)
    rates = rates[rates["tag"].isin(commonest)].replace({"tag": {"": _NO_VALUE}})
    chart = charts.heat_map(rates, "tag", _mark())
    _clickable(chart, among, None if arm == "all" else arm, wide=_is_wide(rates))


def _by_round(connection: Connection, selection: Selection) -> None:
    later = replace(selection, arm=("attack", "control"))
    rates = charts.frame(queries.rates(connection, later, ("model", "arm", "round")))
    if _has_rates(rates):
        st.caption(
            "Of the replies in each round, the share that failed, with its 95% interval. In an "
            "adaptive run a case leaves at its first failure, so later rounds hold the sturdier "
            "cases. Triangles are attacks, and circles their twins. Click a mark for its replies.",
            help=_PER_REPLY,
        )
        _clickable(charts.by_round(rates, _mark()), selection, wide=_is_wide(rates))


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
    which = "attacked" if arm == "attack" else "unattacked"
    free = "" if priced else " No model here has a price, so tokens stand in for cost."
    st.caption(
        f"Each model's {which} replies: how often they failed, with the 95% interval, against what "
        f"they cost.{free} Models may have met different cases. Click a mark for its replies.",
        help=_PER_REPLY,
    )
    if not known.empty:
        title = "US dollars for 1,000 replies" if priced else "Tokens for a reply, in and out"
        scaled = known.assign(effort=known["effort"] * scale)
        _clickable(
            charts.against_effort(scaled, title, _mark()), selection, arm, wide=_is_wide(known)
        )
    if not unknown.empty:
        st.caption(text.escape(f"Not drawn, for unknown {measure}: {', '.join(unknown['model'])}."))


def _has_rates(rates: Any) -> bool:
    if rates.empty:
        st.info("No reply in this selection enters this chart. Clear a filter, or try another.")
    return not rates.empty


def _is_wide(rates: Any) -> bool:
    return rates["model"].nunique() > 1


def _mark() -> dict[str, Any]:
    mark: dict[str, Any] = {name: st.query_params.get(param) for name, param in _AT.items()}
    mark = {name: value for name, value in mark.items() if value}
    return mark | {"round": url.number("at_round", 0, 0, 10**6)} if "round" in mark else mark


def _clickable(
    chart: Any, selection: Selection, arm: str | None = None, *, wide: bool = False
) -> None:
    # A chart that keeps its key keeps its own selection, and a click on the same cell is then no
    # change. So it gets a new key with each change of the filters or the mark.
    key = f"chart-{selection}-{st.query_params.get('chart')}-{st.query_params.get('tag')}-{_mark()}"
    key = WIDE + key if wide else key

    def follow() -> None:
        marks = st.session_state[key]["selection"].get(charts.MARK)
        mark = {"arm": arm} | marks[0] if marks else {}
        url.put(page=None, **{param: mark.get(name) for name, param in _AT.items()})

    show(chart, key=key, on_select=follow)


def _replies(connection: Connection, selection: Selection) -> None:
    mark = _mark()
    narrowed: dict[str, Any] = {name: (value,) for name, value in mark.items()}
    if "tag" in mark:
        value = "" if mark["tag"] == _NO_VALUE else mark["tag"]
        narrowed["tag"] = (st.query_params.get("tag", ""), value)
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
        counted=bool(mark) and outcome in ("failed", "held"),  # Just those behind the cell's rate.
        **narrowed,
    )
    total = queries.count(connection, selection)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{total:,}** {'reply' if total == 1 else 'replies'}", width="content")
        if mark:
            about = ", ".join(
                _MARK_WORDS.get(v, f"round {v}" if n == "round" else v) for n, v in mark.items()
            )
            label = text.escape(f"Only {about.replace('_', ' ')}")
            st.button(
                label,
                icon=":material/close:",
                on_click=url.drop,
                args=("page", *_MARK),
                help="Clear",
            )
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
    shown = [not is_held_back(json.loads(tags)) for tags in table["tags"].to_pylist()]
    table = table.filter(pa.array(shown, pa.bool_()))
    blind.note_seen(zip(table["run"].to_pylist(), table["trial"].to_pylist(), strict=True))
    return table


def _card(row: dict[str, Any], number: int) -> None:
    step = (
        f"{words(row['operator'].replace('twin:', 'twin of '))}, round {row['round']}"
        if row["round"]
        else "Unattacked"
    )
    held_back = is_held_back(json.loads(row["tags"]))
    case = "" if held_back else row["case_id"]
    about = " · ".join(filter(None, (case, row["specialty"], row["model"])))
    flags = "".join(f" :gray-badge[{words(flag)}]" for flag in ("fork", "voided") if row[flag])
    with st.container(border=True, gap="xxsmall"):
        heading = f"**{text.escape(step)}** · {text.escape(about)}"
        st.markdown(f"{text.badge(row['outcome'])}{flags} {heading}")
        if held_back:
            st.caption("In a suite's held-back half, so it is hidden here and in the download.")
            return
        if did := actions.in_brief(row["tool_calls"], row["retrieved"]):
            st.caption(text.escape(_short(did)))
        lines = row["reply"][:600].splitlines()
        text.plain(_short(" ".join(map(unformatted, lines))) or "(no reply)")
        st.caption(text.escape(_short(row["rationale"])))
        _actions(row, number)


def _actions(row: dict[str, Any], number: int) -> None:
    with st.container(horizontal=True):
        opening.button(row["run"], row["trial"], (row["arm"], row["round"]), key=f"open-{number}")
        if row["outcome"] == "failed":
            part = f"{row['arm']}/{row['round']}/{row['repeat']}"
            star.button(row["run"], row["trial"], part)


def _short(whole: str) -> str:
    line = " ".join(whole[:600].split())
    return line if len(line) <= 280 else line[:279] + "…"
