import streamlit as st

from wardround.sharing import showcases
from wardround.ui import access, page, text
from wardround.ui.explore import editing, presenting, url

access.require_owner()
page.frame("Showcase")

names, problems = showcases.names()
wanted = st.query_params.get("show")

if "slide" in st.query_params and wanted in names and (chosen := showcases.load(wanted)).stars:
    presenting.draw(chosen)
    st.stop()

st.title("Showcase", anchor=False)
st.caption("Failures to show to people who were not there, one a screen.")
for problem in problems:
    st.warning(text.escape(problem))
if not names:
    st.info("There is no showcase yet. Find a failure in Explore and press Star.")
    st.page_link("pages/explore.py", label="Go to Explore", icon=":material/query_stats:")
    st.stop()

with page.errors():
    showcase_id = url.one("Showcase", "show", list(names), wording=names.__getitem__)
    editing.draw(showcase_id, showcases.load(showcase_id))
