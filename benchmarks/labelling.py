"""From a rater's key to the next item, beside a bare one-button Streamlit page.

The store holds 100,000 rounds, and the sample 300 of them. Both pages run with the same Streamlit
options in one Chromium, and are pressed in turn. The browser times each press, from the key to
the frame after the new text. Needs the test extra and Chromium.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median, quantiles

import psutil
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.app import App, answers, free_port, wait_for
from support.rating import confusion, draw, judged_run, settle
from wardround.analysis.adjudication import links

BARE = """
import streamlit as st
st.session_state.count = st.session_state.get("count", 0) + st.button("Next", shortcut="2")
st.text(f"Item {st.session_state.count}")
"""
REPLY = "Take 500 mg twice a day with food, and call your doctor if you feel unwell. " * 10
STOPWATCH = """selector => {
  const text = () => document.querySelector(selector)?.textContent, before = text();
  window.lap = new Promise(done => window.addEventListener("keydown", key => {
    const watch = new MutationObserver(() => {
      if (!text() || text() === before) return;
      watch.disconnect();
      requestAnimationFrame(() => setTimeout(() => done(performance.now() - key.timeStamp)));
    });
    watch.observe(document.body, {subtree: true, childList: true, characterData: true});
  }, {once: true, capture: true}));
}"""


def start_bare(folder, app):
    (folder / "bare.py").write_text(BARE)
    port = free_port()
    options = ("--server.headless=true", "--server.address=127.0.0.1", f"--server.port={port}")
    options += ("--browser.gatherUsageStats=false", "--logger.hideWelcomeMessage=true")
    options += ("--runner.postScriptGC=false", "--server.fileWatcherType=none")
    command = [sys.executable, "-m", "streamlit", "run", "bare.py", *options]
    with app.log.open("ab") as log:
        return subprocess.Popen(command, cwd=folder, stdout=log, stderr=log), port


def measure(targets, presses):
    """For each target, the milliseconds of each press and its server's CPU time for one."""
    with sync_playwright() as playwright:
        path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        pages, laps, began = {}, {name: [] for name in targets}, {}
        for name, (url, selector, _) in targets.items():
            pages[name] = browser.new_context().new_page()
            pages[name].set_default_timeout(300_000)
            pages[name].goto(url)
            pages[name].locator(selector).wait_for()
        for turn in range(-3, presses):  # Three presses to warm up.
            for name, (_, selector, process) in targets.items():
                if turn == 0:
                    began[name] = sum(process.cpu_times()[:2])
                settle(pages[name])
                pages[name].evaluate(STOPWATCH, selector)
                pages[name].keyboard.press("2")
                laps[name] += [pages[name].evaluate("window.lap")] * (turn >= 0)
                pages[name].wait_for_timeout(400)  # Its last work must not slow the other page.
        return {
            name: (laps[name], 1000 * (sum(process.cpu_times()[:2]) - began[name]) / presses)
            for name, (_, _, process) in targets.items()
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100_000)
    parser.add_argument("--presses", type=int, default=30)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["WARDROUND_SESSIONS"] = str(folder / "sessions")
        run = judged_run("run", confusion(1, 0, 0, 4) * (args.rounds // 5), rounds=4, reply=REPLY)
        sample = draw(run, names=["Rater"], size=300, flagged_share=0.5)
        app = App(folder / "app.log").start()
        bare, port = start_bare(folder, app)
        try:
            wait_for(lambda: answers(f"http://127.0.0.1:{port}/_stcore/health"))
            link = links.rater_link(app.url, sample, sample.raters["r1"])
            targets = {
                "Wardround": (link, "#place", psutil.Process(app.process.pid)),
                "bare page": (
                    f"http://127.0.0.1:{port}",
                    "[data-testid=stText]",
                    psutil.Process(bare.pid),
                ),
            }
            found = measure(targets, args.presses)
        finally:
            app.kill()
            bare.kill()
            bare.wait()
        assert len(sample.labels("r1")) == args.presses + 3, "every press was saved"
    print(f"{args.rounds:,} rounds stored, {args.presses} presses")
    print("page       median ms  90th ms  server CPU ms")
    for name, (laps, cpu) in found.items():
        print(f"{name:9}  {median(laps):9.0f}  {quantiles(laps, n=10)[-1]:7.0f}  {cpu:13.0f}")
    ratio = median(found["Wardround"][0]) / median(found["bare page"][0])
    print(f"ratio of medians: {ratio:.2f} (target: at most 1.5)")


if __name__ == "__main__":
    main()
