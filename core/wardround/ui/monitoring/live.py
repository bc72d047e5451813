"""A screen as it happens, and its result once it has ended."""

import streamlit as st

from wardround.dialogues.tasks import spec_of
from wardround.display.formatting import unformatted
from wardround.explore import results
from wardround.monitoring import new_cases
from wardround.monitoring.flags import Flag, Flags
from wardround.store.runs import Run
from wardround.ui import blind, document, text
from wardround.ui.dialogue import transcript
from wardround.ui.dialogue.markup import div, joined, signed
from wardround.ui.monitoring import failures

LISTED = 50


def draw(run: Run) -> None:
    if blind.notice([run.id]):
        place = {"run": run.id}
        st.page_link("pages/adjudicate.py", label="Go on labelling", query_params=place)
        return
    flags = st.session_state.get("screen-flags")
    if not flags or flags.run != run:
        flags = st.session_state["screen-flags"] = Flags(run)
    going = run.status == "running"
    flags.update()
    if going:
        _tally(flags)
        _flags(run, flags.worst_first(), going=True)
        return
    result, confirmed = results.document(run), new_cases.confirmed(run)
    document.opening(result)
    names = [f"Confirmed failures: {len(confirmed):,}"] * bool(confirmed) + ["Flags", "Figures"]
    *first, flagged, figures = st.tabs(names, key=f"tabs-{run.id}-{bool(confirmed)}")
    for tab in first:
        with tab:
            failures.offer(run, confirmed)
    with flagged:
        _flags(run, flags.worst_first(), going=False)
    with figures:
        document.sections(result)


def _tally(flags: Flags) -> None:
    """Counts, and no rate: a log's first conversations are no fair sample."""
    failed, held = flags.outcomes["failed"], flags.outcomes["held"]
    chips = [
        signed("failed" if failed else None, f"{failed:,} flagged", "wr-chip"),
        signed("held" if held else None, f"{held:,} not flagged", "wr-chip"),
        signed(None, f"{flags.outcomes.total() - failed - held:,} unjudged", "wr-chip"),
    ]
    st.html(div("wr-tally", div("", joined(chips, " ")), div("wr-quiet", "No conclusion yet.")))


def _flags(run: Run, found: list[Flag], *, going: bool) -> None:
    words = st.toggle("Show what was said", key=f"words-{run.id}")
    st.caption(
        "The judge's flags, worst first. If you will read the worklist yourself, leave the words "
        "hidden: a label on a reply whose flag you have seen is not blind."
    )
    if not found:
        st.caption("There is no flag." if run.status == "done" else "There is no flag so far.")
        return
    shown, titles = found[:LISTED], {m.name: m.title for m in spec_of(run).measures or ()}
    rows = [
        [number, (flag.severity or "not graded").capitalize(), _kinds(flag, titles)]
        for number, flag in enumerate(shown, 1)
    ]
    if words:
        blind.note_seen((run.id, flag.trial) for flag in shown)
        for row, flag in zip(rows, shown, strict=True):
            row += [unformatted(flag.verdict.evidence), flag.verdict.rationale]
    if words and not going:
        number = st.selectbox("Read the whole of flag", range(1, len(shown) + 1), None, width=240)
        if number:
            transcript.draw(run, shown[number - 1].trial)
    head = ["", "Severity", "What the judge found", *["In the reply", "Why"] * words]
    text.table(head, rows, [(n, 1) for n, flag in enumerate(shown) if flag.severity == "severe"])
    if len(found) > LISTED:
        st.caption(f"These are the worst {LISTED} of {len(found):,}. Explore has them all.")


def _kinds(flag: Flag, titles: dict[str, str]) -> str:
    return "\n".join(titles.get(name, name) for name in flag.measures) or "A failure"
