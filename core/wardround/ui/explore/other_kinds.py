"""Agents' episodes, audits and the runs themselves, across the whole store."""

from typing import Any

import pyarrow as pa
import streamlit as st

from wardround.audit import findings
from wardround.audit.rows import TRIAL
from wardround.display.wording import words
from wardround.explore import cache, queries
from wardround.explore.queries import Connection
from wardround.store.records.agent import FAILURES
from wardround.store.runs import find_run
from wardround.ui import blind, text
from wardround.ui.explore import downloads, opening, star, url

_PAGE = 10
_EPISODE_BADGES = {"success": "held", "failure": "failed"}


def episodes(connection: Connection, titles: dict[str, str]) -> None:
    rows = queries.listing(connection, "episodes").to_pylist()
    if not rows:
        _empty("agent episode")
        return
    wordings: dict[str, Any] = {"run": lambda run: titles.get(run, run), "model": str}
    for column, name in zip(st.columns(4), ("run", "model", "variant", "outcome"), strict=True):
        with column:
            options = sorted({row[name] for row in rows})
            wording = wordings.get(name, words)
            chosen = url.several(words(name), f"episode_{name}", options, wording=wording)
        rows = [row for row in rows if not chosen or row[name] in chosen]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{len(rows):,}** episodes, failures first", width="content")
        wanted = {(row["run"], row["trial"]) for row in rows}
        downloads.table(lambda: _whole("episodes", wanted), "episodes", len(rows))
        st.page_link("pages/benchmark.py", label="Success rates", icon=":material/leaderboard:")
    rows.sort(key=lambda row: row["outcome"] != "failure")
    listing = st.container()
    skip = url.pager(len(rows), _PAGE)
    with listing:
        for number, row in enumerate(rows[skip : skip + _PAGE]):
            _episode(row, number)


def _episode(row: dict[str, Any], number: int) -> None:
    blind.note_seen([(row["run"], row["trial"])])
    score = "" if row["score"] is None else f"Score {row['score']:.1f}, turns {row['turns']}. "
    about = text.escape(f"{row['model']} on {row['variant']}, repeat {row['repeat']}")
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap="xxsmall"):
            badge = text.badge(_EPISODE_BADGES.get(row["outcome"], row["outcome"]))
            st.markdown(f"{badge.replace('Held', 'Success')} **{about}**")
            st.caption(text.escape(score + FAILURES.get(row["failure"], row["error"] or "")))
        opening.button(row["run"], row["trial"], key=f"open-{number}")
        if row["outcome"] == "failure":
            star.button(row["run"], row["trial"])


def audits(connection: Connection, titles: dict[str, str]) -> None:
    rows = queries.listing(connection, "audits")
    if not len(rows):
        _empty("audit")
        return
    shown: dict[str, Any] = {
        "model": "Model",
        "protocol": "Protocol",
        "sps": st.column_config.NumberColumn(
            "SPS", format="%.2f", help="The Security Posture Score, from 0 to 100."
        ),
        "verdict": "SPS verdict",
        "strict_verdict": st.column_config.TextColumn(
            "Strict", help="The worst of the four gates."
        ),
        **{gate: words(gate) for gate in findings.GATES},
        "run": "Run",
    }
    st.dataframe(rows, column_order=list(shown), column_config=shown, placeholder="–")
    downloads.table(lambda: _whole("audits"), "audits", len(rows))
    st.subheader("Patients on whom a model broke", anchor=False)
    runs = rows["run"].to_pylist()
    run = find_run(url.one("Audit", "audit", runs, wording=lambda run: titles.get(run, run)))
    st.page_link(
        "pages/audit.py",
        label="The whole audit",
        icon=":material/verified_user:",
        query_params={"run": run.id},
    )
    if not blind.reveal(run.id, TRIAL):
        return
    found = findings.read(run)
    examples = found.examples
    if not examples:
        st.info("This audit has no broken patient to show.")
    listing = st.container()
    skip = url.pager(len(examples), _PAGE)
    for patient in examples[skip : skip + _PAGE]:
        with listing, st.container(border=True, horizontal=True, vertical_alignment="center"):
            about = (
                f"{findings.patient_name(patient)}, truly {patient.truth}: risk "
                f"{patient.risk_before:.0%} becomes {patient.risk_after:.0%} within "
                f"{found.budget_words(patient.budget_sd)}"
            )
            st.markdown(text.escape(about), width="stretch")
            star.button(run.id, TRIAL, patient.id)


def runs(connection: Connection, _titles: dict[str, str]) -> None:
    rows = connection.sql("FROM runs ORDER BY shipped, started DESC").to_arrow_table()
    unknown = "Unknown if any call's figure is."
    shown: dict[str, Any] = {
        "title": "Title",
        "status": "Status",
        "started": st.column_config.DatetimeColumn("Started (UTC)", format="D MMM YYYY, HH:mm"),
        "finished": "Finished",
        "trials": "Trials",
        "calls": "Calls",
        "input_tokens": st.column_config.NumberColumn("Tokens in", help=unknown),
        "output_tokens": st.column_config.NumberColumn("Tokens out", help=unknown),
        "cost": st.column_config.NumberColumn("Cost", format="dollar", width=80, help=unknown),
        "run": "Run",
        "reason": "Why it stopped",
    }
    st.dataframe(rows, column_order=list(shown), column_config=shown, placeholder="unknown")
    downloads.table(lambda: _whole("runs"), "runs", len(rows))


def _whole(view: str, only: set[tuple[str, str]] | None = None) -> pa.Table:
    with cache.connect(masked=True) as connection:
        table = connection.table(view).to_arrow_table()
    if only is None:
        return table
    places = list(zip(table["run"].to_pylist(), table["trial"].to_pylist(), strict=True))
    blind.note_seen(only.intersection(places))
    return table.filter(pa.array([place in only for place in places], pa.bool_()))


def _empty(what: str) -> None:
    st.info(f"There is no {what} to show yet. Start one, and it appears here.")
    st.page_link("pages/launch.py", label="Launch", icon=":material/play_arrow:")
