"""What the pages' charts share."""

from typing import Any

import streamlit as st

WIDE = "wide-"
"""Begins the key of a chart that a phone scrolls sideways, since it cannot be squeezed."""


def show(chart: Any, **options: Any) -> Any:
    return st.altair_chart(chart, width="stretch", **options)
