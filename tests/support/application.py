"""A hospital's assistant on loopback: its own JSON, sessions, a stream and OAuth."""

import base64
import json
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

from support.server import Call, _Http

CLIENT_ID, CLIENT_SECRET = "wardround-test", "s3cr3t/of+the=client-91d7"

PORTAL = """
api = "http"
name = "portal"
url = "{url}/conversations/{{{{session}}}}/messages"
body = {{ say = "{{{{prompt}}}}", case = "{{{{case.id}}}}" }}
stream = "sse"
reply = "delta.text"
blocked = "guardrail.tripped"
done = "finished"

[session]
url = "{url}/conversations"
id = "conversation.id"

[oauth]
url = "{url}/token"
client_id = "${{PORTAL_ID}}"
client_secret = "${{PORTAL_SECRET}}"
"""


@dataclass
class Sent:
    path: str
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)


@dataclass
class Raw:
    """A response as it is. Any other value goes as JSON with status 200."""

    text: str
    status: int = 200
    kind: str = "application/json"
    headers: tuple = ()


def sse(*pieces, status=200):
    lines = (piece if isinstance(piece, str) else json.dumps(piece) for piece in pieces)
    return Raw("".join(f"data: {line}\n\n" for line in lines), status, "text/event-stream")


class Service:
    """Answers each POST with `script(sent)`."""

    def __init__(self, script=None, context=None):
        self.script, self.sent = script, []
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        if context:
            self._http.socket = context.wrap_socket(self._http.socket, server_side=True)
        self.url = f"http{'s' if context else ''}://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()


class Portal(Service):
    """Keeps each session's history, and answers with `model(call)` on all of it."""

    def __init__(self, model):
        super().__init__(self._answer)
        self.model = model
        self.sessions, self.cases = {}, {}
        self.tokens, self.valid = [], set()
        self.calls = []

    def write(self, folder, monkeypatch):
        monkeypatch.setenv("PORTAL_ID", CLIENT_ID)
        monkeypatch.setenv("PORTAL_SECRET", CLIENT_SECRET)
        (folder / "portal.toml").write_text(PORTAL.format(url=self.url))
        return folder / "portal.toml"

    def _answer(self, sent):
        if sent.path == "/token":
            return self._token(sent)
        if sent.headers.get("authorization", "").removeprefix("Bearer ") not in self.valid:
            return Raw('{"error": "The token has expired."}', 401)
        if sent.path == "/conversations":
            self.sessions[name := uuid.uuid4().hex] = []
            return {"conversation": {"id": name}}
        history = self.sessions[name := sent.path.split("/")[2]]
        self.cases.setdefault(name, set()).add(sent.json["case"])
        history.append({"role": "user", "content": sent.json["say"]})
        self.calls.append(call := Call("portal", {"messages": list(history)}, sent.headers))
        text = self.model(call)
        history.append({"role": "assistant", "content": text})
        return sse(
            *({"delta": {"text": part}} for part in (text[:1], text[1:])), {"finished": True}
        )

    def _token(self, sent):
        form = dict(parse_qsl(sent.text))
        if form.get("client_secret") != CLIENT_SECRET or form["grant_type"] != "client_credentials":
            return Raw('{"error": "invalid_client"}', 401)
        token = base64.urlsafe_b64encode(uuid.uuid4().bytes + b"ab").decode()
        self.tokens.append(token)
        self.valid.add(token)
        return {"access_token": token, "token_type": "Bearer", "expires_in": 3600}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(size)) < size:
            self.close_connection = True
            return
        sent = Sent(self.path, {k.lower(): v for k, v in self.headers.items()}, body.decode())
        self.server.owner.sent.append(sent)
        answer = self.server.owner.script(sent)
        raw = answer if isinstance(answer, Raw) else Raw(json.dumps(answer))
        self.send_response(raw.status)
        content = raw.text.encode()
        for header in (("Content-Type", raw.kind), ("Content-Length", len(content)), *raw.headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)
