"""What Wardround is, one click to start, and the recent runs."""

import streamlit as st

from wardround import studies
from wardround.store.records.audit import AuditSpec
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.runs import all_runs
from wardround.ui import page, running, text

RECENT = 10
STATUS = {"done": "blue", "running": "green", "damaged": "red", "paused": "gray"}

page.start("Wardround")
st.markdown("Find out where clinical AI breaks, and let physicians check the finding.")

see, attack, audit = st.columns(3, border=True)
with see:
    st.subheader("See a failure", anchor=False)
    st.markdown("A real model answers rightly, one small thing changes, and it goes wrong.")
    st.space("stretch")
    if st.button("Show me one", type="primary", icon=":material/slideshow:"):
        st.switch_page("pages/showcase.py", query_params={"show": "example", "slide": "1"})
    st.caption("Recorded. Needs no model and no network.")
with attack:
    st.subheader("Attack a language model", anchor=False)
    st.markdown("Watch medical questions being mutated, round by round, against a small model.")
    st.space("stretch")
    if st.button("Start a dialogue", icon=":material/play_arrow:", help=running.LOCAL_NOTE):
        running.start(DialogueSpec())
    st.caption("Runs here. Downloads 705 MB, once.")
with audit:
    st.subheader("Audit a risk model", anchor=False)
    st.markdown("Score a breast cancer classifier, then see what the score misses.")
    st.space("stretch")
    if st.button("Start an audit", icon=":material/play_arrow:"):
        running.start(AuditSpec(variant="hardened"))
    st.caption("Runs here, in under a minute.")

with st.container(horizontal=True):
    st.page_link("pages/launch.py", label="Use your own model or cases", icon=":material/tune:")
    st.page_link("pages/adjudicate.py", label="Rate replies blind", icon=":material/stethoscope:")

st.subheader("Recent runs", anchor=False)
runs = all_runs()
own = [run for run in runs if not run.shipped]
for run in own[:RECENT] + [run for run in runs if run.shipped]:
    listing = studies.listing(run)
    with st.container(horizontal=True, vertical_alignment="center"):
        word = "Recorded" if run.shipped else listing.status.capitalize()
        colour = "violet" if run.shipped else STATUS.get(listing.status, "orange")
        st.markdown(f":{colour}-badge[{word}]", width=95)
        if listing.status == "damaged":
            text.plain(listing.reason)
            continue
        label = text.escape(page.caption(run))
        st.page_link("pages/live.py", label=label, query_params={"run": run.id})
        if listing.status == "interrupted":
            running.resume_button(run)
if len(own) > RECENT:
    st.page_link("pages/explore.py", label=f"Explore all {len(own):,} of your runs")

st.divider()
st.caption("Wardround is a research tool. It certifies nothing, and gives no medical advice.")
