"""Make the README's screenshots from the shipped runs: `python scripts/screenshots.py`.

Needs the `test` extra, and Chromium on the path.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.app import App  # noqa: E402

SHOTS = {
    "showcase": ("showcase?show=example&slide=1", ".slide .word", 760),
    "explore": (
        "explore?run=example-robustness-smollm2&run=example-robustness-local",
        "g.mark-rect path",
        960,
    ),
    "audit": ("audit?run=example-audit-hardened", "[data-testid=stVegaLiteChart] svg", 960),
}
"""Each image's address, what shows that it is drawn, and its height."""
STILL = """() => document.querySelector('[data-test-script-state=notRunning]')
    && !document.querySelector('[data-testid=stSkeleton]')
    && document.getAnimations().every(animation => animation.playState != 'running')"""


def photograph(url: str) -> None:
    chromium = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(color_scheme="light")
        page.set_default_timeout(180_000)
        for name, (address, drawn, height) in SHOTS.items():
            page.set_viewport_size({"width": 1366, "height": height})
            page.goto(f"{url}/{address}")
            page.locator(drawn).first.wait_for()
            page.wait_for_function(STILL)
            page.screenshot(path=ROOT / "docs" / "images" / f"{name}.png")
            print(f"docs/images/{name}.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["WARDROUND_SESSIONS"] = str(Path(scratch) / "sessions")
        app = App(Path(scratch) / "app.log").start()
        try:
            photograph(app.url)
        finally:
            app.kill()
