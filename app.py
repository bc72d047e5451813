"""Navigation only. Each page checks the visitor's role itself."""

import pyarrow  # noqa: F401  For `streamlit run`; `wardround.cli.app` says why it comes first.
import streamlit as st

from wardround.ui import access
from wardround.ui.page import ICON

PAGES = {
    "": [("home", "Home", "home")],
    "For physicians": [
        ("adjudicate", "Adjudicate", "stethoscope"),
        ("cases", "Cases", "edit_note"),
    ],
    "For researchers": [
        ("models", "Models", "smart_toy"),
        ("launch", "Launch", "rocket_launch"),
        ("live", "Live", "sensors"),
        ("rounds", "Rounds", "account_tree"),
        ("explore", "Explore", "query_stats"),
        ("fix", "Try a fix", "build"),
        ("samples", "Samples and raters", "group"),
        ("agreement", "Agreement", "handshake"),
        ("benchmark", "Benchmark", "leaderboard"),
    ],
    "For model auditors": [("audit", "Audit", "verified_user")],
    "For presenters": [("showcase", "Showcase", "slideshow"), ("share", "Share", "ios_share")],
}

# First, or a page's icon becomes the favicon, which Streamlit fetches from Google.
st.set_page_config(page_icon=ICON, initial_sidebar_state=230)

sections = {
    section: [
        st.Page(f"pages/{name}.py", title=title, icon=f":material/{icon}:", default=name == "home")
        for name, title, icon in pages
    ]
    for section, pages in PAGES.items()
}
position = "sidebar" if access.role() == "owner" else "hidden"
st.navigation(sections, position=position, expanded=True).run()  # type: ignore[arg-type]
