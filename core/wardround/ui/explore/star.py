"""Starring a failure into a showcase, from any page."""

import streamlit as st

from wardround.sharing import showcases
from wardround.sharing.showcases import Star
from wardround.ui import page, text

_FIRST = "My showcase"


def button(run_id: str, trial: str, part: str = "", *, key: str = "star") -> None:
    """`part` is as `Star.part` says. `key` tells two buttons for one failure apart."""
    star, own = Star(run=run_id, trial=trial, part=part), showcases.own()
    holders = {name: found for name, showcase in own.items() if (found := showcase.find(star))}
    key = f"{key}-{star.place}"
    icon = ":material/check:" if holders else ":material/star:"
    with st.popover("Starred" if holders else "Star", icon=icon, key=key), page.errors():
        for showcase_id in holders:
            _holder(showcase_id, own[showcase_id].name, star, key)
        names = list(dict.fromkeys(own[showcase_id].name for showcase_id in (*holders, *own)))
        caption = next((found.caption for found in holders.values()), "")
        _form(star, names or [_FIRST], caption, key)


def _holder(showcase_id: str, name: str, star: Star, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        label, where = text.escape(f"In {name}"), {"show": showcase_id}
        st.page_link("pages/showcase.py", label=label, icon=":material/star:", query_params=where)
        if st.button("Unstar", key=f"{key}-unstar-{showcase_id}"):
            showcases.remove(showcase_id, star)
            st.rerun()


def _form(star: Star, names: list[str], caption: str, key: str) -> None:
    with st.form(f"{key}-form", border=False, width=340):
        name = st.selectbox("Showcase", names)
        new = st.text_input("Or a new showcase", max_chars=200, placeholder="Its name")
        caption = st.text_area("Why it matters", caption, max_chars=2_000, placeholder="A caption")
        added = st.form_submit_button("Add to showcase", type="primary")
    if added:
        showcases.add(new.strip() or name, star.model_copy(update={"caption": caption.strip()}))
        st.rerun()
