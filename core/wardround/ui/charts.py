"""What the pages' charts share."""

from typing import Any

import streamlit as st


def show(chart: Any, **options: Any) -> Any:
    return st.altair_chart(chart, width="stretch", **options)
