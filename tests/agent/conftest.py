import pytest

from support.agents import plays, require_bubblewrap
from wardround.store.runs import find_run


@pytest.fixture
def bubblewrap():
    require_bubblewrap()


@pytest.fixture
def play(bubblewrap, server, cli):
    """Play one episode on `baseline` with these moves. Returns its row and its events."""

    def play(*moves, flags=(), model="openai/gpt-4o"):
        server.script = plays(*moves)
        one = ("--variant", "baseline", "--repeats", 1, "--backoff", 0)
        result = cli("agent", "--model", model, *one, *flags, "--json")
        (episode,) = result.json["episodes"]
        return episode, find_run(result.json["run"]).history(episode["trial"]).events

    return play
