from wardround.ui import page
from wardround.ui.explore import sharing, url

page.start("Share", "A run as a report, as data or as one file for a colleague.")

views = {"export": "Export a run", "documents": "Several runs", "import": "Import a run"}
view = url.switch("View", "do", views)

with page.errors():
    if view == "import":
        sharing.receive()
    elif view == "documents":
        sharing.offer_documents()
    else:
        sharing.offer(page.pick_run())
