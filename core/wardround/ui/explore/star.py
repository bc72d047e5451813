"""Starring a failure into a showcase, from any page."""

import streamlit as st

from wardround.sharing import showcases
from wardround.sharing.showcases import Star
from wardround.ui import page, text

_FIRST = "My showcase"


def button(run_id: str, trial: str, part: str = "", *, key: str = "star") -> None:
    """`part` is as `Star.part` says. `key` tells two buttons for one failure apart."""
    star, own = Star(run=run_id, trial=trial, part=part), showcases.own()
    starred = any(s.place == star.place for showcase in own.values() for s in showcase.stars)
    key = f"{key}-{star.place}"
    icon = ":material/check:" if starred else ":material/star:"
    with st.popover("Starred" if starred else "Star", icon=icon, key=key):
        ids = {showcase.name: showcase_id for showcase_id, showcase in own.items()}
        with st.form(f"{key}-form", border=False, width=380):
            name = st.selectbox(
                "Showcase",
                list(ids) or [_FIRST],
                accept_new_options=True,
                help="Type a new name to start another showcase.",
            )
            caption = st.text_area("Why it matters", max_chars=2_000, placeholder="A caption")
            if not st.form_submit_button("Add to showcase", type="primary"):
                return
        with page.errors():
            showcase_id = ids.get(name) or showcases.create(name or "")
            showcases.put(showcase_id, star.model_copy(update={"caption": caption.strip()}))
            st.success(text.escape(f"Added to {name}."), icon=":material/check:")
            st.page_link(
                "pages/showcase.py", label="Go to the showcase", query_params={"show": showcase_id}
            )
