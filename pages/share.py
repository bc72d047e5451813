from wardround.ui import page
from wardround.ui.explore import sharing, url

page.start("Share", "A run as a report, as data or as one file for a colleague.")

if url.switch("Direction", "do", {"export": "Export a run", "import": "Import a run"}) == "import":
    sharing.receive()
else:
    with page.errors():
        sharing.offer(page.pick_run())
