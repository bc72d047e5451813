"""A real `wardround app` process, and waiting."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress

WARDROUND = [sys.executable, "-m", "wardround"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return found


def answers(url):
    with suppress(OSError), urllib.request.urlopen(url, timeout=2):
        return True
    return False


class App:
    """`start` takes the environment as it is then, so ask for `server` before `app`."""

    def __init__(self, log, command=WARDROUND):
        self.log, self.command = log, command
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None

    def start(self, *flags):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*self.command, "app", "--port", str(self.port), "--no-browser", *flags],
                stdout=log,
                stderr=log,
                cwd=self.log.parent,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
            )
        wait_for(lambda: self.process.poll() is not None or answers(f"{self.url}/_stcore/health"))
        assert self.process.poll() is None, self.output
        return self

    @property
    def output(self):
        return self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()
