import socketserver
import threading
from types import SimpleNamespace

import pytest

from wardround import paths


@pytest.fixture
def no_examples(monkeypatch, tmp_path):
    """A store without the shipped runs, so that totals are the test's own."""
    monkeypatch.setattr(paths, "EXAMPLES", tmp_path / "no-examples")


@pytest.fixture
def listener():
    """A loopback address that nothing should ever ask for anything."""
    requests = []

    class Noting(socketserver.BaseRequestHandler):
        def handle(self):
            requests.append(self.request.recv(200))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Noting) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_address[1]}", requests=requests)
        server.shutdown()
