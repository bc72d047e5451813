"""Two dialogue runs, case by case."""

import streamlit as st

from wardround.dialogues.results.describe import points
from wardround.display.wording import words
from wardround.explore import changes
from wardround.explore.changes import Change
from wardround.explore.queries import Connection
from wardround.store.runs import find_run
from wardround.ui import blind, text
from wardround.ui.explore import opening, url

_PAGE = 10
_ARMS = {
    "attack": ("Under attack", "Cases that an attack broke, of those that held unmutated in both."),
    "baseline": ("Unmutated", "Cases that failed as they stand, of those scored in both runs."),
    "control": ("Reworded", "Cases that rewording broke, of those that held unmutated in both."),
}


def draw(connection: Connection, titles: dict[str, str]) -> None:
    query = "SELECT DISTINCT run FROM rounds WHERE NOT fork"
    having = {run for (run,) in connection.execute(query).fetchall()}
    runs = [run for run in titles if run in having]
    if len(runs) < 2:
        st.info("Run the same cases on a second model, or with another prompt, to compare the two.")
        st.page_link("pages/launch.py", label="Launch a dialogue", icon=":material/play_arrow:")
        return
    left, right = st.columns(2)
    with left:
        before = url.one("Before", "before", runs, wording=titles.__getitem__, default=1)
    with right:
        after = url.one("After", "after", runs, wording=titles.__getitem__)
    if before == after:
        st.info("Choose two different runs.")
        return
    arm = url.switch("Measure", "arm", {arm: name for arm, (name, _) in _ARMS.items()})
    found = changes.between(find_run(before), find_run(after), arm)
    if not found.before.total:
        st.info(
            f"These runs share {found.shared:,} questions, and none counts under this measure in "
            "both. Try another measure, or runs that were given the same cases."
        )
        return
    _headline(found, _ARMS[arm][1])
    columns = st.columns(2)
    skip = url.pager(max(len(found.broke), len(found.mended)), _PAGE)
    lists = {"Newly broke": found.broke, "Mended": found.mended}
    for column, (title, cases) in zip(columns, lists.items(), strict=True):
        with column:
            st.subheader(f"{title}: {len(cases):,}", anchor=False)
            for change in cases[skip : skip + _PAGE]:
                _card(change, before, after)


def _headline(found: changes.Changes, meaning: str) -> None:
    first, second, third = st.columns(3)
    for column, name, rate in ((first, "before", found.before), (second, "after", found.after)):
        share, _, detail = str(rate).partition(" ")
        column.metric(f"Cases failed {name}", share, help=f"{meaning} With its 95% interval.")
        column.caption(detail.strip("()"))
    change, _, interval = points(found.difference).partition(" (")
    paired = "After less before, paired by case, with Newcombe's 95% interval."
    third.metric("Change", change, help=paired)
    third.caption(interval.rstrip(")"))
    differing = ", ".join(words(name).lower() for name in found.settings) or "no setting"
    st.caption(
        f"The runs share {found.shared:,} questions and differ in: {differing}. Some cases flip "
        f"by chance: p = {found.p:.2g}.",
        help="The exact sign test on the cases that changed, which is McNemar's test.",
    )


def _card(change: Change, before: str, after: str) -> None:
    blind.note_seen([(before, change.trial_before), (after, change.trial_after)])
    failure = change.failure
    how = f"{words(failure.operator)}, round {failure.round}" if failure.round else "Unmutated"
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{text.escape(change.case_id)}**  \n{text.escape(how)}", width="stretch")
        opening.button(before, change.trial_before, label="Before", key=f"then-{change.case_id}")
        opening.button(after, change.trial_after, label="After", key=f"now-{change.case_id}")
