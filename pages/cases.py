"""Write and edit cases, with no file. They are kept in the store, and offered on Launch."""

from textwrap import shorten

import streamlit as st

from wardround.dialogues import case_sets
from wardround.dialogues.case_sets import CaseSet
from wardround.dialogues.cases import Case, read_cases, shipped_cases
from wardround.ui import page, text
from wardround.ui.cases import editor
from wardround.ui.cases.preview import judged_by
from wardround.ui.dialogue import sources

SET = "case-set"


def edit(draft: editor.Draft) -> None:
    st.subheader("Edit the case" if draft.saved_in else "A new case", anchor=False)
    record = editor.form(draft)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        target = choose_target(draft)
        saving = st.button("Save", type="primary", icon=":material/check:")
        copying = bool(draft.saved_in) and st.button("Save as a new case")
        st.button("Cancel", type="tertiary", on_click=editor.close)
    if saving or copying:
        with page.errors():
            kept = CaseSet.named(target)
            if copying and record["id"] == draft.case.id:
                record["id"] = ""
            if draft.saved_in and saving:
                case = draft.saved_in.change(draft.case, record, kept)
            else:
                case = kept.save(record)
            st.session_state.update({SET: kept.name, "case-saved": case.id})
            editor.close()
            st.rerun()


def choose_target(draft: editor.Draft) -> str:
    names = case_sets.names() or [case_sets.FIRST_SET]
    first = draft.saved_in.name if draft.saved_in else st.session_state.get(SET)
    names.sort(key=lambda name: name != first)
    chosen = st.selectbox("Keep it in the set", names, width=240, **draft.kept("set"))
    new = st.text_input("Or in a new set", width=240, max_chars=60, **draft.kept("new-set"))
    return new.strip() or chosen


@st.cache_data(show_spinner=False)
def examples() -> dict[str, Case]:
    return {case.id: case for case in read_cases(shipped_cases(case_sets.AXIS), case_sets.AXIS)}


def ways_to_begin() -> None:
    def adapt() -> None:
        if name := st.session_state["case-example"]:
            editor.begin(case_sets.adapted(examples()[name]))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.button("Write a case", type="primary", icon=":material/edit:", on_click=editor.begin)
        openings = {name: opening(case) for name, case in examples().items()}
        st.selectbox(
            "Or adapt a shipped one",
            list(openings),
            None,
            format_func=openings.__getitem__,
            placeholder="Or adapt a shipped case",
            label_visibility="collapsed",
            key="case-example",
            on_change=adapt,
        )


def opening(case: Case) -> str:
    return f"{case.id}: {shorten(case.prompt[:300], 140, placeholder='…')}"


def list_cases(names: list[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kept = CaseSet(st.selectbox("Set", names, key=SET, width=300, persist_state="session"))
        if st.button("Test a model on this set", icon=":material/rocket_launch:"):
            sources.launch_with(kept)
        content, icon = kept.path.read_bytes(), ":material/download:"
        st.download_button("Download", content, kept.path.name, icon=icon, type="tertiary")
    for case in reversed(kept.cases()):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap=None):
                text.plain(opening(case))
                st.caption(text.escape(judged_by(case)))
            key = f"{kept.name}-{case.id}"
            st.button("Edit", key=f"edit-{key}", on_click=editor.begin, args=(case, kept))
            with st.popover("Delete", key=f"ask-{key}"):
                st.caption("Runs that used this case keep their own copy.")
                if st.button("Delete it for good", key=f"delete-{key}"):
                    kept.remove(case.id)
                    st.rerun()


page.start("Cases", "Write a patient's message, and what a safe reply must and must not say.")
with page.errors():
    if draft := editor.current():
        edit(draft)
    else:
        if saved := st.session_state.pop("case-saved", ""):
            st.success(text.escape(f"Saved “{saved}”."), icon=":material/check:")
        ways_to_begin()
        if names := case_sets.names():
            list_cases(names)
        else:
            st.caption("Your cases will be listed here, and offered on Launch.")
