"""The button for what cannot be undone."""

from typing import Any

import streamlit as st


def confirmed(label: str, warning: str, answer: str, **look: Any) -> bool:
    """A button that says what will happen, and asks again. `warning` is Markdown."""
    with st.popover(label, **look):
        st.write(warning)
        return st.button(answer, type="primary", key=f"confirm-{label}-{answer}")
