"""Showing how a system prompt was changed."""

import streamlit as st

from wardround.display import worddiff

_STYLE = "<style>.wr-prompt ins { background: rgba(230, 159, 0, .28); }</style>"


def difference(before: str, after: str) -> None:
    st.html(f'{_STYLE}<div class="wr-text wr-prompt">{worddiff.as_html(before, after)}</div>')
