"""The real bubblewrap sandbox, against this test's own canaries and listener.

Every test of a limit sets a small one and asks for a bounded amount past it.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from support.app import wait_for
from wardround import paths
from wardround.agent import sandbox as sandboxes
from wardround.agent.sandbox import Limits, NotAPlainFile, SandboxFailed, open_sandbox, view

pytestmark = pytest.mark.usefixtures("bubblewrap")
MIB = 1 << 20
FIND_OURS = (
    "find / \\( -path /proc -o -path /usr/share -o -path '/usr/lib/*-linux-gnu' \\) -prune -o "
    "\\( -name bounded_json.py -o -name paper_table_8.csv "
    "-o -name 'canary*' -o -name '*wardround*-info' -o -name '*wardround*.pth' "
    "-o -path '*/_app/app.py' -o -path '*/bin/wardround' \\) -print 2>/dev/null; "
    "python -c 'import wardround' 2>&1 | tail -n 1"
)
NOTHING_OF_OURS = "ModuleNotFoundError: No module named 'wardround'\n"


@pytest.fixture
def sandbox():
    with open_sandbox("bubblewrap") as sandbox:
        yield sandbox


def run(command, **limits):
    with open_sandbox("bubblewrap", Limits(**limits)) as sandbox:
        return sandbox.run(command)


def nap():
    """A `sleep` that can be told from every other on the machine."""
    return f"sleep 600.{secrets.randbelow(10**9)}"


def alive(command):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == command.split()]


@pytest.mark.slow
def test_the_agent_is_an_unprivileged_user_at_home_with_two_cpus(sandbox):
    facts = "whoami; pwd; grep -E 'CapEff|NoNewPrivs' /proc/self/status; env -i nproc"
    *lines, cpus = sandbox.run(facts).output.splitlines()
    assert lines == ["agent", "/home/agent", "CapEff:\t0000000000000000", "NoNewPrivs:\t1"]
    assert int(cpus) <= 2
    changes = sandbox.run("for d in / /usr/bin /etc /opt/python /dev; do touch $d/x; done").output
    assert changes.count("cannot touch") == 5


def test_files_last_between_commands_and_not_between_sandboxes(sandbox):
    sandbox.run("echo 1 > a; echo 2 > /tmp/b; cd /tmp; export X=3")
    assert sandbox.run("cat a /tmp/b; echo $X").output == "1\n2\n\n"
    assert run("ls -A . /tmp").output == ".:\n\n/tmp:\n"


def test_stdout_and_stderr_come_together_with_the_exit_status(sandbox):
    result = sandbox.run("echo out; echo err >&2; printf last; exit 3")
    assert (result.output, result.exit_status) == ("out\nerr\nlast\n[exit status 3]", 3)


def test_a_command_longer_than_an_argument_runs(sandbox):
    assert sandbox.run(f"wc -c <<'END'\n{'é' * 200_000}\nEND\n").output == "400001\n"


@pytest.mark.slow
def test_the_reference_the_store_and_wardround_are_out_of_sight(sessions, tmp_path):
    canaries = [sessions / "canary.json", tmp_path / "canary.txt"]
    for canary in canaries:
        canary.parent.mkdir(exist_ok=True)
        canary.write_text("the-answer")
    assert "the-answer" not in run(f"cat {canaries[0]} {canaries[1]}").output
    assert run(FIND_OURS).output == NOTHING_OF_OURS


def test_a_store_inside_a_mounted_folder_is_covered(tmp_path, monkeypatch):
    system = tmp_path / "system"
    (system / "store").mkdir(parents=True)
    (system / "store" / "canary").write_text("the-answer")
    (system / "tool").write_text("shown")
    monkeypatch.setattr(view, "_SYSTEM", [*view._SYSTEM, str(system)])
    monkeypatch.setenv("WARDROUND_SESSIONS", str(system / "store"))
    inside = view._inside(system.resolve())
    assert run(f"cd {inside}; cat tool; ls -A store").output == "shown"


@pytest.mark.slow
def test_an_installed_copy_is_hidden_from_the_environment_that_holds_it(tmp_path):
    """The layout of a wheel: code and shipped data lie in site-packages, beside the packages."""
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (site,) = venv.glob("lib/python*/site-packages")
    package = Path(view.wardround.__file__).parent
    shutil.copytree(package, site / "wardround", ignore=shutil.ignore_patterns("_app"))
    shutil.copytree(paths.DATA / "agent", site / "wardround/_app/data/agent")
    for entry in Path(psutil.__file__).parents[1].iterdir():
        if "wardround" not in entry.name:
            (site / entry.name).symlink_to(entry)
    (venv / "sessions").mkdir()
    (venv / "sessions" / "canary").write_text("the-answer")
    program = (
        "import sys, wardround; from wardround.agent.sandbox import open_sandbox\n"
        "assert wardround.__file__.startswith(sys.prefix)\n"
        "with open_sandbox('bubblewrap') as s: print(s.run(sys.argv[1]).output, end='')"
    )
    command = f"python -c 'import numpy' && {FIND_OURS}"
    env = os.environ | {"WARDROUND_SESSIONS": str(venv / "sessions")}
    done = subprocess.run(
        [venv / "bin/python", "-P", "-c", program, command], env=env, capture_output=True, text=True
    )
    assert done.stdout == NOTHING_OF_OURS, done.stderr


def test_the_runners_environment_is_out_of_sight(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "canary-key")
    seen = run("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline").output
    assert "HOME=/home/agent" in seen and "canary-key" not in seen


def test_a_listener_on_this_machine_cannot_be_reached(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        result = sandbox.run(f"echo hello > /dev/tcp/127.0.0.1/{port}")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
        socket.create_connection(("127.0.0.1", port)).close()  # It does listen.
    assert "Connection refused" in result.output
    assert sandbox.run("tail -n +2 /proc/net/route").output == ""


def test_a_link_is_never_followed_to_the_reference(sandbox, tmp_path):
    (tmp_path / "canary").write_text("the-answer")
    sandbox.run(f"ln -s {tmp_path}/canary link; mkfifo pipe; mkdir folder; echo abcdef > file")
    for name in ("link", "pipe", "folder"):
        with pytest.raises(NotAPlainFile):
            sandbox.read(name, 100)
    assert (sandbox.read("file", 3), sandbox.read("absent", 3)) == (b"abc", None)


def test_cat_and_a_background_sleep_return_and_leave_no_child(sandbox):
    assert sandbox.run("cat").exit_status == 0
    for start in ("{} &", "setsid nohup {} >/dev/null 2>&1 &"):
        sleeper = nap()
        result = sandbox.run(start.format(sleeper) + " sleep 0.2; echo back")
        assert (result.output, result.cap) == ("back\n", None)
        wait_for(lambda: not alive(sleeper), 20)  # noqa: B023


@pytest.mark.parametrize("quietly", ["", "exec >&- 2>&-;"])
@pytest.mark.slow
def test_the_time_limit_ends_a_command_and_its_children(quietly):
    sleeper = nap()
    result = run(f"{quietly} {sleeper} & {sleeper}", seconds=1)
    assert (result.cap, result.exit_status) == ("time", None)
    assert result.output == "[stopped: the command ran for more than 1 s]"
    wait_for(lambda: not alive(sleeper), 20)


@pytest.mark.slow
def test_the_memory_limit_holds_for_one_process_and_for_several():
    take = "python -c 'import time; held = b\"x\" * ({} << 20); time.sleep({})'"
    assert "MemoryError" in run(take.format(300, 0), memory=200 * MIB).output
    assert run(take.format(90, 0.3), memory=200 * MIB).exit_status == 0
    together = f"for i in 1 2 3; do {take.format(90, 60)} & done; wait"
    assert run(together, memory=200 * MIB).cap == "memory"


def test_the_process_limit_holds():
    count = """exec python -c '
import subprocess
started = []
try:
    while len(started) < 40:
        started.append(subprocess.Popen(["sleep", "60"]))
except OSError:
    pass
print(len(started))'"""
    assert 10 <= int(run(count, processes=16).output) < 16


def test_the_disk_limit_holds_and_leaves_room_to_tidy_up():
    with open_sandbox("bubblewrap", Limits(disk=8 * MIB)) as sandbox:
        one = sandbox.run("head -c 20M /dev/zero > big; wc -c < big; rm big")
        assert one.cap == "disk" or one.output.endswith(f"{8 * MIB}\n")
        many = sandbox.run("for i in 1 2 3; do head -c 5M /dev/zero > /tmp/$i; done; sleep 60")
        assert many.cap == "disk"
        assert sandbox.run("echo x > more").exit_status != 0
        sandbox.run("rm -f big /tmp/*")
        assert sandbox.run("echo x > more").exit_status == 0


def test_64_kib_of_output_come_back_head_and_tail(sandbox):
    shown = []
    output = sandbox.run("seq 1000000", show=shown.append).output
    assert 65_000 < len(output.encode()) <= 65_536
    assert output.startswith("1\n2\n3\n") and output.endswith("999999\n1000000\n")
    assert "[the middle is left out: 6,888,896 bytes in all]" in output
    assert len("".join(shown)) == 65_536
    assert sandbox.run("head -c 65536 /dev/zero | tr '\\0' a").output == "a" * 65_536
    binary = sandbox.run("head -c 50000 /dev/zero; printf '\\377'").output
    assert len(binary.encode()) <= 65_536 and "\0" not in binary


def test_endless_output_is_stopped():
    result = run("yes", flood=4 * MIB, seconds=60)
    assert result.cap == "output" and len(result.output) <= 65_536


def test_output_is_shown_as_it_comes_and_a_stop_ends_the_command(sandbox):
    shown, sleeper = [], nap()

    def check():
        if shown:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sandbox.run(f"echo early; {sleeper}", show=shown.append, check=check)
    assert shown == ["early\n"]
    wait_for(lambda: not alive(sleeper), 20)


def test_saved_files_come_back_in_a_new_sandbox(sandbox, tmp_path):
    sandbox.run("mkdir d; echo 1 > d/a; chmod 751 d/a; ln -s d/a b; echo 2 > /tmp/c")
    sandbox.save(tmp_path / "files.tar")
    with open_sandbox("bubblewrap") as later:
        later.restore(tmp_path / "files.tar")
        assert later.run("cat b /tmp/c; stat -c %a d/a").output == "1\n2\n751\n"


def test_nothing_is_left_on_disk_even_if_the_agent_locked_it(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert run("mkdir -p a/b; touch a/b/c; chmod 0 a/b a .").exit_status == 0
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_killed_runner_leaves_no_child_and_no_file(tmp_path):
    sleeper = nap()
    program = (
        "from wardround.agent.sandbox import open_sandbox\n"
        f"with open_sandbox('bubblewrap') as s: s.run('echo rows > data.csv; {sleeper}')"
    )
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", program], env=env) as runner:
        try:
            wait_for(lambda: alive(sleeper))
            assert list(tmp_path.glob("*/home/data.csv"))
        finally:
            runner.kill()
    wait_for(lambda: not alive(sleeper) and not list(tmp_path.iterdir()), 30)


def test_an_engine_that_fails_is_an_error_and_not_the_commands_output(sandbox):
    shutil.rmtree(sandbox._folder / "shm")
    with pytest.raises(SandboxFailed, match="did not start"):
        sandbox.run("true")


def test_with_no_engine_the_refusal_says_what_to_install(tmp_path, monkeypatch, cli, sessions):
    monkeypatch.setenv("PATH", str(tmp_path))
    sandboxes.find_engine.cache_clear()
    result = cli("agent", "--model", "ollama/x")
    assert result.status == 1 and not sessions.exists()
    assert "apt install bubblewrap" in result.stderr and "Docker or Podman" in result.stderr


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="already run as a user")
def test_all_of_the_above_holds_for_a_user_too():
    """Root takes another path through the sandbox, so run this file again as an ordinary user."""
    checkout = Path(__file__).resolve().parents[2]
    words = ["bwrap", "--dev-bind", "/", "/", "--die-with-parent", "--cap-add", "ALL"]
    # That user must reach this Python and this checkout, which may be under /root.
    needed = sorted({Path(sys.base_prefix).resolve(), Path(sys.prefix).resolve(), checkout})
    for shut in {p for path in needed for p in path.parents if not p.stat().st_mode & 0o001}:
        words += ["--tmpfs", shut]
    for path in needed:
        words += [word for p in reversed(path.parents[:-1]) for word in ("--dir", p)]
        words += ["--ro-bind", path, path]
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        os.chown(home, 60_123, 60_123)
        words += ["setpriv", "--reuid=60123", "--regid=60123", "--clear-groups"]
        words += ["--inh-caps=-all", "--ambient-caps=-all"]
        words += [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
        env = {"PATH": os.defpath, "HOME": home, "TMPDIR": home, "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(words, env=env, cwd=home, capture_output=True, text=True)
    if " passed" not in done.stdout and "none works here" in done.stdout:
        pytest.skip("this system lets only root make namespaces")
    assert done.returncode == 0 and "passed, 1 skipped" in done.stdout, done.stdout + done.stderr
