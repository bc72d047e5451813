from wardround.ui import page
from wardround.ui.explore import url
from wardround.ui.release import form, outcome

page.start(
    "Try a fix",
    "Change the system prompt or the model, and see what was mended and what newly broke.",
)

with page.errors():
    if url.switch("View", "do", {"new": "New fix", "results": "Results"}) == "new":
        form.draw()
    else:
        outcome.draw()
