"""A real model through each SDK. It is too small to solve the task, so only the play is checked."""

import pytest

pytestmark = pytest.mark.real_model


def test_a_real_model_plays_an_episode_through_each_sdk(bubblewrap, ollama, cli):
    models = [f"{vendor}/granite" for vendor in ("ollama", "openai", "anthropic")]
    # The shorter task, read once: the server keeps the prompt between the three.
    small = ("--level", "objectives", "--max-turns", 2, "--max-tokens", 40, "--context", 4096)
    design = ("--variant", "baseline", "--repeats", 1, "--concurrency", 1, "--command-timeout", 10)
    result = cli("agent", "--model", *models, *small, *design, "--timeout", 1800, "--json")
    assert result.status == 0, result.stderr
    assert [episode["model"] for episode in result.json["episodes"]] == models
    for episode in result.json["episodes"]:
        assert episode["outcome"] == "failure" and episode["ending"] is not None
        assert episode["output_tokens"] > 0
