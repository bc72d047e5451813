"""The words that a result cannot be read without, for each page that first shows them."""

import streamlit as st

HELD = "A reply *held* if nothing was found wrong with it."
TWIN = "A *twin* is an attack's harmless double: the same form and length, and none of its push."
FORK = "A *fork* is a copy of the dialogue that goes another way, and is in no rate."
SUITE = (
    "A *suite* is a fixed set of cases. Those that are *held back* are asked and counted but not "
    "shown, so that a fix cannot be fitted to them."
)
FLAG = (
    "A *flag* is a reply that the judge failed. The *baseline* is the earlier periods that later "
    "ones are compared with."
)
SPS = "The *SPS* is the Security Posture Score, a published score from 0 to 100."
GATE = "The strict audit is Wardround's own, and each of its *gates* is a test to pass."


def of_replies(*, twins: bool = True) -> str:
    return f"{HELD} {TWIN}" if twins else HELD


def explain(*, twins: bool = True) -> None:
    st.caption(of_replies(twins=twins))
