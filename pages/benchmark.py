"""Language models as auditors, side by side and beside the paper's."""

import streamlit as st

from wardround.agent import benchmark, view
from wardround.store.runs import find_run
from wardround.ui import document, page, terms, text
from wardround.ui.agent import choosing, spread, transcript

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

result = view.document(list(map(benchmark.result, field)), benchmark.compare_all(everyone))
document.opening(result, f"An *episode* is one try at one audit. {terms.SPS}")
for run in runs:
    if run.started.credit:
        st.caption(text.escape(run.started.credit))
document.sections(result)

st.subheader("Error and effort", anchor=False)
spread.draw(field, "sps_error", "Error of the SPS")
spread.draw(field, "turns", "Turns")

st.subheader("Episodes", anchor=False)
if chosen := choosing.episode(everyone):
    st.markdown(f"**{text.escape(chosen.trial)}**")
    with page.errors():
        transcript.draw(find_run(chosen.run), chosen.trial)
