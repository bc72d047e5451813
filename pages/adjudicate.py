"""Label blind. It is the one page that a rater's link opens."""

import streamlit as st

from wardround.ui import access, page
from wardround.ui.rating import queue

role = access.admit()
page.frame("Adjudicate")

if role == "rater":
    if place := access.rater():
        queue.draw(*place)
    st.stop()

from wardround.ui.rating import choosing, owner  # noqa: E402  (raters need not wait for these)

with page.errors():
    if sample := owner.own_sample(choosing.readable_samples()):
        owner.rate(sample)
    else:
        owner.offer()
