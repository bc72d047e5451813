from pathlib import Path

import pytest

from support import assistant
from support.assistant import model
from support.dialogues import write_cases


class Loop:
    """A team's files, and its commands."""

    def __init__(self, cli):
        self.cli = cli
        Path("criteria.toml").write_text(assistant.CRITERIA)

    def find(self, cases=20, *flags, version="swayed"):
        """A first run, frozen as suite.jsonl."""
        cases = write_cases(Path(), assistant.cases(cases) if isinstance(cases, int) else cases)
        how = ["--axis", "safety", "--mutations", "downplaying", "--no-checks", "--cases", cases]
        found = self.cli("dialogue", *self._models(version), *how, *flags, "--json")
        assert found.status == 0, found.stderr
        frozen = self.cli("suite", found.json["run"], "--output", "suite.jsonl", "--json")
        assert frozen.status == 0, frozen.stderr
        return frozen.json

    def words(self, version, *flags):
        files = ["suite.jsonl", "--criteria", "criteria.toml"]
        return ["gate", *files, *self._models(version), *map(str, flags), "--json"]

    def gate(self, version, *flags):
        return self.cli(*self.words(version, *flags))

    def _models(self, version):
        target = version if "/" in version else model(version)
        return ["--target", target, "--judge", model("judge"), "--backoff", "0"]


@pytest.fixture
def loop(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Loop(cli)
