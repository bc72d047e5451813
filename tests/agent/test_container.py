"""The Docker and Podman back end, against a stand-in that records its commands.

No real engine is used. The stand-in carries out `run` with bubblewrap, from the volumes, the
variables and the command that it was given, so that files and output make the whole round trip.
"""

import json
import os
import sys
from importlib import metadata

import pytest

from wardround.agent.sandbox import Limits, NoSandbox, container, find_engine, open_sandbox
from wardround.agent.sandbox.workspace import workspace

pytestmark = pytest.mark.usefixtures("bubblewrap")

STAND_IN = """#!{python} -IS
import json, os, pathlib, sys
here, words = pathlib.Path(sys.argv[0]).parent, sys.argv[1:]
with open(here / "calls", "a") as log:
    print(json.dumps(words), file=log)
if (here / "down").exists():
    sys.exit("Cannot connect to the daemon")
if words[0] == "info" and (here / "rootless").exists():
    print("[name=seccomp,profile=builtin name=rootless name=cgroupns]")
if words[0] == "image":
    sys.exit(not (here / "Dockerfile").exists())
if words[0] == "build":
    (here / "Dockerfile").write_text(pathlib.Path(words[-1], "Dockerfile").read_text())
if words[0] == "run":
    print("WARNING: engines talk on stderr", file=sys.stderr, flush=True)
    image = next(i for i, word in enumerate(words) if word.startswith("localhost/"))
    line = ["bwrap", "--unshare-net", "--unshare-pid", "--die-with-parent", "--clearenv"]
    for path in ("/usr", "/bin", "/lib", "/lib64"):
        line += ["--ro-bind-try", path, path]
    line += ["--dev", "/dev", "--setenv", "PATH", "/usr/bin:/bin"]
    for flag, _, value in (word.partition("=") for word in words[:image]):
        if flag == "--volume":
            line += ["--bind", *value.split(":")[:2]]
        if flag == "--env":
            line += ["--setenv", *value.split("=", 1)]
    if os.geteuid() == 0:
        line += ["--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER"]
    os.execvp("bwrap", line + words[image + 1 :])
"""


@pytest.fixture(params=["docker", "podman"])
def engine(request, tmp_path, monkeypatch):
    (tmp_path / request.param).write_text(STAND_IN.format(python=sys.executable))
    (tmp_path / request.param).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return request.param


def calls(folder, verb):
    lines = map(json.loads, (folder / "calls").read_text().splitlines())
    return [words for words in lines if words[0] == verb]


@pytest.mark.slow
def test_files_and_output_make_the_round_trip(engine, tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n")
    with open_sandbox(engine) as sandbox:
        sandbox.put([tmp_path / "data.csv"])
        assert sandbox.run("cat; cp data.csv /tmp; echo oops >&2").output == "oops\n"
        assert sandbox.run("cp /tmp/data.csv out; exit 4").exit_status == 4
        assert sandbox.read("out", 100) == b"a,b\n"


def test_the_container_is_shut_in_and_gets_none_of_our_environment(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "canary-key")
    with open_sandbox(engine) as sandbox:
        sandbox.run("true")
    (words,) = calls(tmp_path, "run")
    assert {
        *("--rm", "--network=none", "--read-only", "--cap-drop=ALL", "--pull=never"),
        *("--security-opt=no-new-privileges", "--memory=4294967296", "--pids-limit=256"),
        *("--memory-swap=4294967296", "--env=https_proxy="),
    } <= set(words)
    assert "canary-key" not in " ".join(words) and "--user=0:0" not in words
    assert all(word.count("=") == 2 for word in words if word.startswith("--env"))
    places = [word.split(":")[1] for word in words if word.startswith("--volume")]
    assert places == ["/home/agent", "/tmp", "/dev/shm"]


def test_only_rootless_docker_runs_as_its_root_which_is_the_user(engine, tmp_path):
    (tmp_path / "rootless").touch()
    with open_sandbox(engine) as sandbox:
        sandbox.run("true")
    assert ("--user=0:0" in calls(tmp_path, "run")[0]) == (engine == "docker")


def test_on_macos_the_files_are_where_colima_shares_them(tmp_path, monkeypatch):
    monkeypatch.setenv("WARDROUND_CACHE", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "darwin")
    with workspace() as folder:
        assert folder.is_relative_to(tmp_path)


def test_the_image_is_built_once_with_this_environments_versions(engine, tmp_path):
    for _ in range(2):
        container._image.cache_clear()
        with open_sandbox(engine):
            pass
    recipe = (tmp_path / "Dockerfile").read_text()
    assert len(calls(tmp_path, "build")) == 1 and "wardround" not in recipe
    assert f"python:3.{sys.version_info.minor}-slim" in recipe
    assert f"scikit-learn=={metadata.version('scikit-learn')}" in recipe


@pytest.mark.slow
def test_a_time_out_kills_the_container_by_name(engine, tmp_path):
    with open_sandbox(engine, Limits(seconds=2)) as sandbox:
        assert sandbox.run("sleep 60").cap == "time"
    (started,), (killed,) = calls(tmp_path, "run"), calls(tmp_path, "rm")
    assert f"--name={killed[-1]}" in started


def test_an_engine_that_is_not_running_is_named(engine, tmp_path):
    (tmp_path / "down").touch()
    with pytest.raises(NoSandbox, match=f"`{engine} info` failed: Cannot connect"):
        find_engine(engine)
