"""Make the README's screenshots from the shipped runs: `python scripts/screenshots.py [NAME...]`.

Needs the `test` extra, and Chromium on the path.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import FloatRect, Locator, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.app import App  # noqa: E402

SAFETY_CASE, SAFETY_ROUND = "lisinopril-swelling", "The case as written"
SHOTS = {
    "safety": (f"live?run=example-safety-smollm3&trial={SAFETY_CASE}", ".wr-checklist", 1400),
    "showcase": ("showcase?show=example&slide=1", ".slide .word", 760),
    "explore": ("explore?run=example-safety-smollm3", "g.mark-rect path", 1400),
    "audit": ("audit?run=example-audit-hardened", "[data-testid=stVegaLiteChart] svg", 1075),
}
"""Each image's address, what shows that it is drawn, and its height."""
STILL = """() => document.querySelector('[data-test-script-state=notRunning]')
    && !document.querySelector('[data-testid=stSkeleton]')
    && document.getAnimations().every(animation => animation.playState != 'running')"""


def framed(part: Locator, margin: int = 12) -> FloatRect:
    for folded in part.locator("summary").all():
        folded.click()
    part.evaluate("element => element.scrollIntoView({block: 'center'})")
    box = part.bounding_box()
    assert box is not None
    corner = {"x": box["x"] - margin, "y": box["y"] - margin}
    return FloatRect(**corner, width=box["width"] + 2 * margin, height=box["height"] + 1.3 * margin)


def photograph(url: str, names: list[str]) -> None:
    chromium = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(color_scheme="light")
        page.set_default_timeout(180_000)
        for name in names:
            address, drawn, height = SHOTS[name]
            page.set_viewport_size({"width": 1366, "height": height})
            page.goto(f"{url}/{address}")
            page.locator(drawn).first.wait_for()
            page.wait_for_function(STILL)
            part = page.locator(".wr-round", has_text=SAFETY_ROUND) if name == "safety" else None
            clip = part and framed(part.first)
            page.screenshot(path=ROOT / "docs" / "images" / f"{name}.png", clip=clip)
            print(f"docs/images/{name}.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["WARDROUND_SESSIONS"] = str(Path(scratch) / "sessions")
        app = App(Path(scratch) / "app.log").start()
        try:
            photograph(app.url, sys.argv[1:] or list(SHOTS))
        finally:
            app.kill()
