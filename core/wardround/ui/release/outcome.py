"""What a fix did: each criterion, and the replies before and after, side by side."""

from functools import partial

import streamlit as st

from wardround import studies
from wardround.dialogues.tasks import spec_of
from wardround.release import assessment, gate, result
from wardround.release.changes import Changes, Flip
from wardround.release.result import Result
from wardround.sharing import reports
from wardround.store.runs import Run, all_runs
from wardround.ui import page, running, text
from wardround.ui.dialogue import transcript
from wardround.ui.explore import url
from wardround.ui.release import prompts

_PAGE = 5


def draw() -> None:
    readable = (run for run in all_runs() if studies.listing(run).kind and not run.started.parent)
    runs = {run.id: run for run in readable if assessment.criteria_of(run)}
    old = {spec_of(run).against for run in runs.values()}
    if not (names := [name for name in runs if name not in old]):
        st.info("No fix has been tried yet.")
        return
    run = runs[url.one("Fix", "fix", names, wording=lambda name: page.caption(runs[name]))]
    if _unfinished(run):
        _progress(run)
    elif found := result.of(run):
        _result(run, found)


def _unfinished(run: Run) -> Run | None:
    """The new version's run goes first, and then the old one's."""
    states = ((each, *each.state()) for each in (run, gate.against(run)) if each)
    going = (each for each, status, why in states if status != "done" and why != gate.SETTLED)
    return next(going, None)


@st.fragment(run_every=1)
def _progress(run: Run) -> None:
    if (going := _unfinished(run)) is None:
        st.rerun()
    st.markdown(f"**Asking the {'new' if going == run else 'old'} version**")
    running.controls(going)


def _result(run: Run, found: Result) -> None:
    notice, icon = (st.success, "check_circle") if found.after.passed else (st.error, "cancel")
    notice(f"**{text.escape(found.after.sentence)}**", icon=f":material/{icon}:")
    for each in filter(None, (run, found.old)):
        if each.state()[1] not in ("", gate.SETTLED):
            running.controls(each)
    head, *rows = found.table()
    text.table(head, rows)
    for criterion in found.after.criteria:
        if remarks := " ".join(filter(None, (criterion.reason, "; ".join(criterion.halves)))):
            st.caption(f"**{text.escape(criterion.name)}.** {text.escape(remarks)}")
    st.caption(text.escape(" ".join(found.notes)))
    st.download_button(
        "Download the committee's document",
        partial(reports.of_run, run),
        file_name=f"{run.id}.html",
        icon=":material/download:",
        on_click="ignore",
        help="Open it in a browser and print it for a PDF. Share has it in other forms.",
    )
    if found.changes and found.old:
        _what_changed(found.old, run)
        _flips(found.changes, found.old, run)


def _what_changed(old: Run, new: Run) -> None:
    before, after = spec_of(old), spec_of(new)
    with st.expander("What the fix was"):
        same = before.target == after.target
        text.plain(f"Model: {after.target}" if same else f"{before.target} → {after.target}")
        if before.system_prompt != after.system_prompt:
            prompts.difference(before.system_prompt, after.system_prompt)


def _flips(changes: Changes, old: Run, new: Run) -> None:
    st.subheader("Before and after", anchor=False)
    st.caption(text.escape(changes.sentence))
    lists = {"broke": changes.broke, "mended": changes.mended}
    titles = {"broke": "Newly broke", "mended": "Mended"}
    options = {name: f"{titles[name]}: {len(flips):,}" for name, flips in lists.items()}
    flips = lists[url.switch("Cases", "cases", options)]
    shown = [flip for flip in flips if not flip.held_back]
    if len(shown) < len(flips):
        st.caption(
            f"Not shown: {len(flips) - len(shown):,} in the held-back half. A prompt that is tuned "
            "on the failures that you have read proves little."
        )
    listing = st.container()
    skip = url.pager(len(shown), _PAGE)
    for flip in shown[skip : skip + _PAGE]:
        with listing, st.container(border=True):
            _side_by_side(flip, old, new)


def _side_by_side(flip: Flip, old: Run, new: Run) -> None:
    st.markdown(f"**{text.escape(flip.case_id)}**")
    sides = (("Before", old, flip.before), ("After", new, flip.after))
    for column, (title, run, row) in zip(st.columns(2), sides, strict=True):
        with column:
            if row:
                transcript.exchange(run, row.trial, row.arm, row.round, title=title)
            else:
                st.caption(f"{title}: this version was not asked in the same words.")
