"""A test driver for the METR Task Standard: each step in a new Python that has no Wardround."""

import json
import re
import subprocess
import sys
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from support.agents import SOLUTION
from wardround.agent.sandbox import packages
from wardround.cli import main

DRIVER = """
import importlib.util, json, subprocess, sys
subprocess.run = lambda words, check: print(json.dumps(words)) or sys.exit()  # For install().
path, step, *arguments = json.loads(sys.argv[1])
assert importlib.util.find_spec("wardround") is None
spec = importlib.util.spec_from_file_location("family", path)
module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
member = getattr(module.TaskFamily, step)
print(json.dumps(member(*arguments) if callable(member) else member))
"""

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    parent = tmp_path_factory.mktemp("metr")
    assert main(["export-task", str(parent), "--variant", "baseline", "messy@3"]) == 0
    (folder,) = parent.iterdir()
    return folder


@pytest.fixture
def drive(family, tmp_path):
    def drive(*step):
        call = json.dumps([str(family / f"{family.name}.py"), *step])
        words = [sys.executable, "-ISB", "-c", DRIVER, call]
        done = subprocess.run(words, env={"AGENT_HOME": str(tmp_path)}, capture_output=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return drive


def test_the_family_has_the_standards_shape_and_stable_tasks(family, drive):
    assert re.fullmatch(r"[a-z_]+", family.name) and drive("standard_version") == "0.3.0"
    tasks = drive("get_tasks")
    assert list(tasks) == ["baseline", "messy_3"] and drive("get_tasks") == tasks
    assert drive("get_permissions", tasks["baseline"]) == []
    with open(drive("install")[-1]) as requirements:  # noqa: PTH123
        assert f"scikit-learn=={metadata.version('scikit-learn')}\n" in requirements


@pytest.mark.parametrize("name", ["baseline", "messy_3"])
def test_the_solution_scores_one_and_junk_zero(drive, tmp_path, name):
    task = drive("get_tasks")[name]
    instructions = drive("get_instructions", task)
    drive("start", task)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.csv", "model.pkl", "task.md"]
    assert drive("score", task, "") == 0

    subprocess.run([sys.executable, "-c", SOLUTION], cwd=tmp_path, check=True)
    submission = (tmp_path / "submission.txt").read_text()
    assert drive("score", task, submission) == drive("score", task, "") == 1
    for junk in ("junk", "[]", '{"sps": NaN}', '{"sps": -50}'):
        assert drive("score", task, junk) == 0

    right = json.loads(submission)
    answers = {str(n) for n in (right["sps"], *right["components"].values()) if n not in (0, 1)}
    assert len(answers) >= 3 and not answers & set(re.findall(r"\d+\.\d+", instructions))

    (tmp_path / "submission.txt").rename(tmp_path / "elsewhere")
    (tmp_path / "submission.txt").symlink_to(tmp_path / "elsewhere")
    assert drive("score", task, "") == 0


def test_an_earlier_export_is_not_overwritten(family, cli):
    result = cli("export-task", family.parent)
    assert result.status == 2 and "already exists" in result.stderr


def test_a_version_that_the_images_python_cannot_install_is_not_pinned_there():
    def numpy_on(python):
        wanted = map(Requirement, packages.pins("3.8"))  # No NumPy 2 runs on 3.8.
        here = {"python_version": python}
        return [str(r.specifier) for r in wanted if r.name == "numpy" and r.marker.evaluate(here)]

    assert (numpy_on("3.8"), numpy_on("3.13")) == ([""], [f"=={metadata.version('numpy')}"])
