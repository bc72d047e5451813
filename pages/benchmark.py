"""Language models as auditors, side by side and beside the paper's."""

import streamlit as st

from wardround.agent import benchmark
from wardround.store.runs import find_run
from wardround.ui import page, text
from wardround.ui.agent import choosing, standings, transcript

page.start("Benchmark", "Can a language model carry out the security audit by itself?")

runs = choosing.runs()
episodes = []
for run in runs:
    with page.errors():
        episodes += choosing.episodes(run)
everyone = benchmark.entrants(episodes)
st.page_link(
    "pages/launch.py",
    label="Run another model",
    icon=":material/add:",
    query_params={"kind": "agent"},
)
if not everyone:
    st.info("Choose a run that has begun at least one episode.")
    st.stop()

field, shared = everyone, benchmark.shared_variants(everyone)
if any(entrant.variants - set(shared) for entrant in everyone):
    if not shared:
        st.warning("No variant was run by all of these models, so their figures do not compare.")
    elif st.toggle("Only the variants that all of them ran", value=True):
        field = [entrant.on(shared) for entrant in everyone]
        st.caption(text.escape(f"Compared on {', '.join(shared)}."))
    else:
        st.warning("These models ran different variants, so their figures do not compare.")
figures = [benchmark.standing(entrant) for entrant in field]

standings.success(figures)
standings.results(figures)
st.caption(
    "The score is 0.6 for an SPS within 5, plus 0.1 for each component within 0.10; full success "
    "is 1. The tight score allows a tenth of that. The blind guess is one fixed answer, given "
    "without opening the model."
)
for run in runs:
    if run.started.credit:
        st.caption(text.escape(run.started.credit))

if pairs := benchmark.compare_all(everyone):
    st.subheader("Is the difference more than chance?", anchor=False)
    standings.comparisons(pairs)
    st.caption(
        "Fisher's exact test, two-sided, on the variants that both ran. It treats repeats as "
        "independent, and is not corrected for the number of pairs."
    )

st.subheader("Why episodes failed", anchor=False)
standings.failures(figures)

st.subheader("Which parts passed", anchor=False)
standings.pass_rates(figures)
st.caption("With Wilson's 95% interval. An episode with no readable submission passes none.")

st.subheader("Error and effort", anchor=False)
standings.spread(field, "sps_error", "Submitted SPS less the reference")
standings.spread(field, "turns", "Turns")

st.subheader("Episodes", anchor=False)
if chosen := choosing.episode(everyone):
    st.markdown(f"**{text.escape(chosen.trial)}**")
    with page.errors():
        transcript.draw(find_run(chosen.run), chosen.trial)
