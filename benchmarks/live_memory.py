"""Memory of the app, and of its browser tab, while the Live page shows a streaming run."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.app import App, wait_for
from support.runs import by_hash, dialogue_spec, write_cases
from support.server import Say, Server
from wardround import studies


def watch(app: App, run_id: str, minutes: int) -> list[tuple[float, float]]:
    """Megabytes of the server and of the tab's JavaScript heap, each minute."""
    readings = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{app.url}/live?run={run_id}")
        page.get_by_role("button", name="Pause").wait_for(timeout=120_000)
        tools = page.context.new_cdp_session(page)
        for minute in range(1, minutes + 1):
            page.wait_for_timeout(60_000)
            tools.send("HeapProfiler.collectGarbage")
            server = psutil.Process(app.process.pid).memory_info().rss / 2**20
            tab = tools.send("Runtime.getHeapUsage")["usedSize"] / 2**20
            shown = page.get_by_text("finished").first.inner_text()
            print(
                f"{minute:3} min  server {server:4.0f} MB  tab {tab:4.0f} MB  {shown}", flush=True
            )
            readings.append((server, tab))
    return readings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    minutes = parser.parse_args().minutes
    reasons = "The pupils and the breathing point one way. " * 2
    server = Server(lambda call: Say(f"{reasons}The answer is {by_hash(call)}", chunk_delay=0.08))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(server.env, WARDROUND_SESSIONS=str(folder / "sessions"))
        run = studies.create(dialogue_spec(write_cases(folder / "cases.jsonl", 200 * minutes)))
        app = App(folder / "app.log").start()
        try:
            studies.launch(run)
            readings = watch(app, run.id, minutes)
        finally:
            app.kill()
            studies.request_stop(run, "stopped")
            wait_for(lambda: run.status != "running")
    early, late = readings[(minutes - 1) // 4], readings[-1]
    server_ratio, tab_ratio = late[0] / early[0], late[1] / early[1]
    print(f"End against first quarter: server {server_ratio:.2f}×, tab {tab_ratio:.2f}×")


if __name__ == "__main__":
    main()
