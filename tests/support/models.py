"""Model files, and one call to a model."""

import zipfile

import tomli_w

from wardround.providers.base import Request
from wardround.runner.calls import Caller
from wardround.runner.live import LiveFeed
from wardround.runner.stopping import Stop
from wardround.store.records.base import Message, RunSpec


def write_model(folder, stem="app", **settings):
    path = folder / f"{stem}.toml"
    path.write_text(tomli_w.dumps(settings), encoding="utf-8")
    return str(path)


def turns(*texts, system=None):
    """The user's and the model's, in turn."""
    roles = ("user", "assistant")
    messages = [Message(role=roles[n % 2], text=text) for n, text in enumerate(texts)]
    return (*([Message(role="system", text=system)] if system else []), *messages)


def connect(model, **settings):
    """A function that makes one call through the runner's retry loop."""
    caller = Caller(
        RunSpec(**{"backoff": 0, "attempts": 2} | settings), [model], Stop(), LiveFeed()
    )

    def ask(*texts, system=None, trial="trial", role="target", messages=None, **fields):
        request = Request(messages or turns(*texts or ["Hello"], system=system), **fields)
        return caller.ask(trial, role, model, request).reply

    return ask


def stored_bytes(folder):
    return b"".join(_unpacked(path) for path in folder.rglob("*") if path.is_file())


def _unpacked(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))
