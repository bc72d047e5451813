"""Widgets whose value lives in the URL, so that a link shows a colleague the same thing."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from wardround.ui import text


def several(
    label: str,
    key: str,
    options: Sequence[str],
    *,
    wording: Callable[[str], str] = str,
    clears: Sequence[str] = (),
    placeholder: str = "All",
    **more: Any,
) -> list[str]:
    # A value that this store lacks stays selected: dropping it would widen the selection unseen.
    chosen = st.session_state[f"url-{key}"] = list(dict.fromkeys(st.query_params.get_all(key)))
    return st.multiselect(
        label,
        list(dict.fromkeys([*options, *chosen])),
        format_func=wording,
        key=f"url-{key}",
        placeholder=placeholder,
        on_change=_keep,
        args=(key, clears),
        **more,
    )


def one(
    label: str,
    key: str,
    options: Sequence[str],
    *,
    wording: Callable[[str], str],
    default: int = 0,
    clears: Sequence[str] = (),
) -> str:
    """A chooser. If the link names something that is not here, it says so and stops the page."""
    wanted = st.query_params.get(key)
    missing = wanted is not None and wanted not in options
    st.session_state[f"url-{key}"] = None if missing else wanted or options[default]
    chosen = st.selectbox(
        label, options, format_func=wording, key=f"url-{key}", on_change=_keep, args=(key, clears)
    )
    if missing:
        st.warning(text.escape(f"This link names “{wanted}”, which is not here. Choose another."))
        st.stop()
    if wanted != chosen:  # The default is the newest, which is another one tomorrow.
        st.query_params[key] = chosen
    return chosen


def switch(label: str, key: str, options: dict[str, str], *, clears: Sequence[str] = ()) -> str:
    """A row of buttons. The first option is the default."""
    wanted = st.query_params.get(key)
    st.session_state[f"url-{key}"] = wanted if wanted in options else next(iter(options))
    st.segmented_control(
        label,
        list(options),
        format_func=options.__getitem__,
        required=True,
        wrap=True,
        key=f"url-{key}",
        on_change=_keep,
        args=(key, clears),
        label_visibility="collapsed",
    )
    return st.session_state[f"url-{key}"]


def words(label: str, key: str, *, clears: Sequence[str] = (), **more: Any) -> str:
    st.session_state[f"url-{key}"] = st.query_params.get(key, "")
    return st.text_input(label, key=f"url-{key}", on_change=_keep, args=(key, clears), **more) or ""


def number(key: str, default: int, lowest: int, highest: int) -> int:
    try:
        return min(max(int(st.query_params.get(key, default)), lowest), highest)
    except ValueError:
        return default


def put(**values: Any) -> None:
    """Set parameters. An empty value removes its parameter."""
    for key, value in values.items():
        if value in (None, "", []):
            st.query_params.pop(key, None)
        else:
            st.query_params[key] = value


def drop(*keys: str) -> None:
    put(**dict.fromkeys(keys))


def pager(total: int, size: int) -> int:
    """Previous and Next for a long list. Returns how many items to skip."""
    pages = max(1, -(-total // size))
    page = number("page", 1, 1, pages)
    if pages > 1:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Previous", disabled=page == 1, on_click=put, kwargs={"page": page - 1})
            st.button("Next", disabled=page == pages, on_click=put, kwargs={"page": page + 1})
            st.caption(f"Page {page:,} of {pages:,}")
    return (page - 1) * size


def _keep(key: str, clears: Sequence[str]) -> None:
    drop("page", *clears)
    put(**{key: st.session_state[f"url-{key}"]})
