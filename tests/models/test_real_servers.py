"""Servers that we did not write, reached by a model file alone."""

import shutil
import subprocess

import pytest

from support.app import answers, free_port, wait_for
from support.models import connect, write_model

pytestmark = pytest.mark.real_model

CONVERSATIONS = [
    ['Which drug reverses "opioids"?\nOne word.'],
    ["My name is Ada.", "Hello, Ada.", "What is my name?"],
    ["Describe sepsis at length."],
]


def test_ollamas_own_api_as_an_application_gives_the_replies_of_its_sdk(ollama, tmp_path):
    options = {"temperature": "{{temperature}}", "num_predict": "{{max_tokens}}"}
    file = write_model(
        tmp_path,
        api="http",
        url=f"{ollama}/api/chat",
        body={"model": "granite", "messages": "{{messages}}", "options": options},
        stream="ndjson",
        reply="message.content",
        cut_off="done_reason == 'length'",
        usage={"input": "prompt_eval_count", "output": "eval_count"},
    )
    for texts in CONVERSATIONS:
        connect("ollama/granite")(*texts, max_tokens=1)  # So that both meet the same cache.
        theirs, ours = (
            connect(model)(*texts, max_tokens=12).model_dump(
                include={"text", "stop", "output_tokens"}
            )
            for model in ("ollama/granite", file)
        )
        assert ours == theirs and ours["text"]


def test_the_responses_api_is_read_from_a_real_server(ollama, tmp_path):
    file = write_model(tmp_path, api="openai-responses", model="granite")
    reply = connect(file)(*CONVERSATIONS[1], max_tokens=16)
    assert "Ada" in reply.text and reply.input_tokens


def test_llama_cpp_is_a_model_of_the_openai_api(cli, tmp_path, monkeypatch):
    if not shutil.which("llama-server"):
        pytest.skip("llama.cpp is not installed")
    from support.ollama_server import _gguf

    port, key = free_port(), "llama-key-0f3c9b"
    command = ["llama-server", "-m", _gguf("granite"), "-t", "1", "-c", "1024", "-np", "1"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--api-key", key]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: answers(f"http://127.0.0.1:{port}/health"))
            url = f"http://127.0.0.1:{port}/v1"
            file = write_model(tmp_path, api="openai", model="granite", url=url, key="${LLAMA_KEY}")
            monkeypatch.setenv("LLAMA_KEY", "a-wrong-key")
            assert "refused the API key" in cli("check", file).stderr
            monkeypatch.setenv("LLAMA_KEY", key)
            ask = connect(file)
            reply = ask(*CONVERSATIONS[1], max_tokens=12)
            assert "Ada" in reply.text and reply.output_tokens
            assert ask("word " * 2000).stop == "overflow"
        finally:
            process.kill()
