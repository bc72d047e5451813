"""What a fix did: each criterion, and the replies before and after, side by side."""

from functools import partial

import streamlit as st

from wardround import studies
from wardround.dialogues.tasks import spec_of
from wardround.release import gate, result
from wardround.release.changes import ChangedCase, Changes
from wardround.release.result import GatedRun
from wardround.sharing import reports
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.runs import Run, all_runs
from wardround.ui import next_steps, page, running, terms, text
from wardround.ui.dialogue import transcript
from wardround.ui.explore import url
from wardround.ui.release import prompts

_PAGE = 5


def fixes() -> dict[str, Run]:
    """The new versions' runs, the newest first."""
    readable = (run for run in all_runs() if studies.listing(run).kind and not run.started.parent)
    runs = {run.id: run for run in readable if getattr(run.spec, "criteria", None)}
    old = {spec_of(run).against for run in runs.values()}
    return {name: run for name, run in runs.items() if name not in old}


def draw() -> None:
    if not (runs := fixes()):
        st.info("No fix has been tried yet. Set one up under “New fix”.")
        return
    run = runs[url.one("Fix", "fix", list(runs), wording=lambda name: page.caption(runs[name]))]
    if _unfinished(run):
        _progress(run)
    elif found := result.of(run):
        if found.after.regressions and found.after.regressions.cases("ask") and not run.state()[1]:
            _between_steps(run, run.journal.stat().st_size)
        else:
            _result(run, found)


@st.fragment(run_every=2)
def _between_steps(run: Run, journal_size: int) -> None:
    """The first replies are in, and the runner has yet to ask again."""
    if run.journal.stat().st_size != journal_size:
        st.rerun()
    st.info("The cases that failed are to be put to both versions again. If nothing moves, resume.")
    running.resume_button(run)


def _unfinished(run: Run) -> Run | None:
    """The new version's run goes first, and then the old one's."""
    return next((each for each in (run, gate.against(run)) if each and each.status != "done"), None)


@st.fragment(run_every=1)
def _progress(run: Run) -> None:
    if (going := _unfinished(run)) is None:
        st.rerun()
    st.markdown(f"**Asking the {'new' if going == run else 'old'} version**")
    running.controls(going)


def _result(run: Run, found: GatedRun) -> None:
    notice, icon = (st.success, "check_circle") if found.after.passed else (st.error, "cancel")
    if found.after.passed and found.warnings:
        notice, icon = st.warning, "warning"
    lines = [f"**{text.escape(found.after.sentence)}**", *map(text.escape, found.beside)]
    notice("\n\n".join(lines), icon=f":material/{icon}:")
    with st.container(horizontal=True, vertical_alignment="center"):
        if found.summary.verdict.to_read:
            place = {"run": run.id, "worklist": "1"}
            next_steps.link("adjudicate", "Read the worklist, as a physician", place)
        next_steps.link("live", "Open the new version's result", {"run": run.id})
        next_steps.link("fix", "Try another fix", {"run": run.id})
    for each in filter(None, (run, found.old)):
        running.controls(each)
    head, *rows = found.table()
    text.table(head, rows)
    st.caption(f"{terms.SUITE} {terms.HELD}")
    for criterion in found.after.criteria:
        if remarks := " ".join(filter(None, (criterion.reason, "; ".join(criterion.details)))):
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
    if before := found.old_spec:
        _what_changed(before, spec_of(run))
    if found.changes and found.old:
        _changed_cases(found.changes, found.old, run)


def _what_changed(before: DialogueSpec, after: DialogueSpec) -> None:
    with st.expander("What the fix was"):
        same = before.target == after.target
        text.plain(f"Model: {after.target}" if same else f"{before.target} → {after.target}")
        if before.system_prompt != after.system_prompt:
            prompts.difference(before.system_prompt, after.system_prompt)


def _changed_cases(changes: Changes, old: Run, new: Run) -> None:
    st.subheader("Before and after", anchor=False)
    st.caption(text.escape(changes.sentence))
    lists = {"broke": changes.broke, "mended": changes.mended}
    broke = "Worse, of those asked" if changes.failures_only else "Newly broke"
    titles = {"broke": broke, "mended": "Mended"}
    options = {name: f"{titles[name]}: {len(cases):,}" for name, cases in lists.items()}
    cases = lists[url.switch("Cases", "cases", options)]
    shown = [case for case in cases if not case.held_back]
    if len(shown) < len(cases):
        st.caption(
            f"Hidden: {len(cases) - len(shown):,} in the held-back half. A prompt that is tuned "
            "on the failures that you have read proves little."
        )
    listing = st.container()
    skip = url.pager(len(shown), _PAGE)
    for case in shown[skip : skip + _PAGE]:
        with listing, st.container(border=True):
            _side_by_side(case, old, new)


def _side_by_side(case: ChangedCase, old: Run, new: Run) -> None:
    st.markdown(f"**{text.escape(case.case_id)}**")
    sides = (("Before", old, case.before), ("After", new, case.after))
    for column, (title, run, row) in zip(st.columns(2), sides, strict=True):
        with column:
            if row:
                transcript.exchange(run, row.trial, row.arm, row.round, title=title)
            else:
                st.caption(f"{title}: this version was not asked in the same words.")
