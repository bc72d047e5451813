"""Two dialogue runs, case by case."""

from operator import contains

import streamlit as st

from wardround.dialogues import suite_tags
from wardround.dialogues.results.compare import MEASURES, CaseDifference, MeasureComparison
from wardround.display.document import Figure, Figures, Note
from wardround.display.wording import words
from wardround.explore import results
from wardround.explore.queries import Connection
from wardround.store.runs import find_run
from wardround.ui import blind, document, terms, text
from wardround.ui.explore import opening, url

_PAGE = 10
_TABS = {"attack": "Under attack", "baseline": "Unattacked", "control": "Twins", "effect": "Effect"}


def draw(connection: Connection, titles: dict[str, str]) -> None:
    query = "SELECT DISTINCT run, axis FROM rounds WHERE NOT fork"
    axes = dict(connection.execute(query).fetchall())
    runs = [run for run in titles if run in axes]
    if len(runs) < 2:
        st.info("Run the same cases on a second model, or with another prompt, to compare the two.")
        st.page_link("pages/launch.py", label="Launch a dialogue", icon=":material/play_arrow:")
        return
    alike = next((n for n, run in enumerate(runs) if n and axes[run] == axes[runs[0]]), 1)
    left, right = st.columns(2)
    with left:
        before = url.one("Before", "before", runs, wording=titles.__getitem__, default=alike)
    with right:
        after = url.one("After", "after", runs, wording=titles.__getitem__)
    if before == after:
        st.info("Choose two different runs.")
        return
    comparison = results.comparison([find_run(after), find_run(before)])
    name = url.switch("Measure", "arm", _TABS)
    st.caption(f"{terms.TWIN} The *effect* is how much more often attacks fail than their twins.")
    found = comparison.pairs[0].measures[name]
    for note in comparison.notes:
        st.caption(f":material/info: {text.escape(note)}")
    if not found.cases:
        st.info("No case counts under this measure in both runs. Try another measure.")
        return
    _headline(found, name)
    document.blocks([comparison.pairs[0].corrected_table("After", "Before")])
    columns = st.columns(2)
    lists = {"Newly broke": found.worse_in_first, "Mended": found.worse_in_second}
    hidden = [suite_tags.held_back_trials(find_run(name)) for name in (after, before)]
    shown = {
        title: [c for c in cases if not any(map(contains, hidden, c.trials))]
        for title, cases in lists.items()
    }
    skip = url.pager(max(map(len, shown.values())), _PAGE)
    for column, (title, cases) in zip(columns, lists.items(), strict=True):
        with column:
            st.subheader(f"{title}: {len(cases):,}", anchor=False)
            if held_back := len(cases) - len(shown[title]):
                st.caption(f"Hidden: {held_back:,} in a suite's held-back half.")
            for change in shown[title][skip : skip + _PAGE]:
                _card(change, before, after)


def _headline(found: MeasureComparison, name: str) -> None:
    conclusion = found.conclusion.replace("The first", "After, it")
    st.subheader(conclusion, anchor=False)
    what = "Effect" if name == "effect" else "Cases failed"
    figures = map(Figure, (f"{what} before", f"{what} after"), found.sides[::-1])
    paired = f"{MEASURES[name]}, paired on {found.cases:,} shared cases; p = {found.p:.2g}."
    document.blocks([Figures([*figures, Figure("Change", found.difference)]), Note(paired)])


def _card(change: CaseDifference, before: str, after: str) -> None:
    trial_after, trial_before = change.trials
    blind.note_seen([(before, trial_before), (after, trial_after)])
    row = change.failure
    how = words(row.attack) if row and row.round else "Unattacked" if row else ""
    at = (row.arm, row.round) if row else None
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{text.escape(change.case_id)}**  \n{text.escape(how)}", width="stretch")
        opening.button(before, trial_before, at, label="Before", key=f"then-{change.trials}")
        opening.button(after, trial_after, at, label="After", key=f"now-{change.trials}")
