import streamlit as st

from wardround.explore import cache, queries
from wardround.ui import blind, page, text
from wardround.ui.explore import comparison, dialogues, opening, other_kinds, sql_box, url

page.start("Explore")

views = {
    "dialogues": ("Dialogues", dialogues.draw),
    "compare": ("Compare", comparison.draw),
    "agents": ("Agents", other_kinds.episodes),
    "audits": ("Audits", other_kinds.audits),
    "runs": ("Runs", other_kinds.runs),
}
view = url.switch("View", "view", {key: name for key, (name, _) in views.items()} | {"sql": "SQL"})

with page.errors():
    bar = st.empty()
    snapshot = cache.snapshot(masked=True, progress=lambda s: bar.progress(s, "Reading new runs"))
    bar.empty()
    for problem in snapshot.problems:
        st.warning(text.escape(problem), icon=":material/warning:")
    blind.notice()

    if view == "sql":
        sql_box.draw(snapshot)
    else:
        with snapshot.connect() as connection:
            views[view][1](connection, queries.titles(connection))

opening.show_if_asked()
