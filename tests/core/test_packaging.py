"""The wheel holds all that the product needs, and works away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.app import WARDROUND, App

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_adds_one_package_with_the_app_inside(unpacked):
    assert {path.name for path in unpacked.iterdir() if path.suffix != ".dist-info"} == {
        "wardround"
    }
    inside = unpacked / "wardround" / "_app"
    assert {path.name for path in inside.iterdir()} == {"app.py", "pages", "data", ".streamlit"}


@pytest.mark.browser
def test_the_wheel_runs_a_dialogue_and_the_app(unpacked, server, page, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", os.fspath(unpacked))

    def output(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout

    assert str(unpacked).encode() in output(sys.executable, "-c", "import wardround as w; print(w)")
    asked = output(*WARDROUND, "dialogue", "--target", "ollama/m", "--rounds", "0", "--json")
    assert sum(json.loads(asked)["baseline"].values()) >= 40
    app = App(tmp_path / "app.log").start()
    try:
        page.goto(app.url)
        expect(page.get_by_role("link", name="Robustness of ollama/m")).to_be_visible()
        themed = page.get_by_role("button", name="Show me one")
        expect(themed).to_have_css("background-color", "rgb(11, 106, 158)")  # 0B6A9E
    finally:
        app.kill()


def test_the_app_loads_pyarrow_before_it_starts_a_thread():
    """Loaded beside another thread, it can break every later `isinstance(x, Mapping)`."""
    script = (
        "import sys, threading, streamlit.web.cli as server, wardround.cli\n"
        "def serve(*args, **options): print('pyarrow' in sys.modules, threading.active_count())\n"
        "server.main = serve\n"
        "wardround.cli.main(['app', '--no-browser'])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.endswith("True 1\n")
