"""Whole-process time of `wardround dialogue` beside Inspect and a bare SDK loop.

    python benchmarks/dialogue_speed.py           # 500 cases, 32 connections, 50 ms a reply
    python benchmarks/dialogue_speed.py --scale   # time and memory at ten times the cases

Each contender is a fresh process, so start-up counts. One untimed turn each comes first, to leave
every module compiled, as installing does. Needs `inspect-ai`, and a Unix.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

CONNECTIONS = 32
LATENCY = 0.05
REPLY = "ANSWER: B"

BARE = f"""
import asyncio, json, sys
from openai import AsyncOpenAI

async def main():
    client, gate = AsyncOpenAI(), asyncio.Semaphore({CONNECTIONS})
    async def ask(case):
        text = case["question"] + "".join(f"\\n{{k}}. {{v}}" for k, v in case["options"].items())
        async with gate:
            await client.chat.completions.create(
                model="mock", messages=[{{"role": "user", "content": text}}]
            )
    await asyncio.gather(*(ask(json.loads(line)) for line in open(sys.argv[1])))

asyncio.run(main())
"""
INSPECT = f"""
import sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample, json_dataset
from inspect_ai.scorer import choice
from inspect_ai.solver import multiple_choice

def sample(case):
    return Sample(case["question"], list(case["options"].values()), case["answer_idx"])

task = Task(json_dataset(sys.argv[1], sample), solver=multiple_choice(), scorer=choice())
(log,) = eval(task, "openai-api/openai/mock", max_connections={CONNECTIONS}, display="none")
assert log.status == "success", log.error
"""


class Server:
    """Chat Completions on loopback, streamed or whole, costing as little CPU as it can."""

    def __init__(self) -> None:
        self.calls = 0
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                size = int(head.partition(b"content-length:")[2].split()[0])
                streamed = json.loads(await reader.readexactly(size)).get("stream")
                self.calls += 1
                await asyncio.sleep(LATENCY)
                writer.write(_response(bool(streamed)))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()


def _response(streamed: bool) -> bytes:
    head = {"id": "c", "created": 0, "model": "mock", "object": "chat.completion"}
    usage = {"usage": {"prompt_tokens": 200, "completion_tokens": 3, "total_tokens": 203}}
    said = {"role": "assistant", "content": REPLY}
    if streamed:
        head["object"] = "chat.completion.chunk"
        frames = [
            head | {"choices": [{"index": 0, "delta": said, "finish_reason": None}]},
            head | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
            head | {"choices": []} | usage,
        ]
        kind = "text/event-stream"
        body = "".join(f"data: {json.dumps(frame)}\n\n" for frame in frames) + "data: [DONE]\n\n"
    else:
        choices = [{"index": 0, "message": said, "finish_reason": "stop"}]
        kind, body = "application/json", json.dumps(head | {"choices": choices} | usage)
    lines = ["HTTP/1.1 200 OK", f"Content-Type: {kind}", f"Content-Length: {len(body)}", "", body]
    return "\r\n".join(lines).encode()


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float


def write_cases(folder: Path, count: int) -> Path:
    """As long as a typical MedQA question, and in its format."""
    story = "He has had a cough and a fever for three days, and is short of breath. " * 8
    options = dict(zip("ABCDE", ("Rest", "Amoxicillin", "Heparin", "Surgery", "Zinc"), strict=True))
    path = folder / f"{count}.jsonl"
    with path.open("w") as file:
        for number in range(count):
            question = f"Patient {number} is seen. {story}What is the best treatment?"
            case = {"question": question, "options": options, "answer_idx": "B"}
            print(json.dumps(case), file=file)
    return path


def measure(words: list[str], server: Server, folder: Path, calls: int) -> Cost:
    env = os.environ | {
        "OPENAI_BASE_URL": server.url,
        "OPENAI_API_KEY": "none",
        "WARDROUND_SESSIONS": str(folder / "sessions"),
        "XDG_DATA_HOME": str(folder),
    }
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    server.calls, log = 0, folder / "output.txt"
    with log.open("w") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *words], env=env, cwd=folder, stdout=output, stderr=output
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
    if process.returncode or server.calls != calls:
        sys.exit(f"{server.calls} of {calls} calls were made:\n{log.read_text()}")
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_megabyte)


def ours(cases: Path) -> list[str]:
    flags = ["--cases", str(cases), "--rounds", "0", "--concurrency", str(CONNECTIONS), "--json"]
    return ["-m", "wardround", "dialogue", "--target", "openai/mock", *flags]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", action="store_true")
    args = parser.parse_args()
    server = Server()
    with tempfile.TemporaryDirectory() as scratch:
        folder, count = Path(scratch), args.cases
        cases = write_cases(folder, count)
        if args.scale:
            contenders = {
                f"{10 * count:,} cases": (ours(write_cases(folder, 10 * count)), 10 * count),
                f"{count:,} cases": (ours(cases), count),
            }
        else:
            contenders = {
                "Wardround": (ours(cases), count),
                "Bare SDK loop": (["-c", BARE, str(cases)], count),
                "Inspect": (["-c", INSPECT, str(cases)], count),
            }
        costs: dict[str, list[Cost]] = {name: [] for name in contenders}
        for turn in range(-1, args.repeats):
            for name, (words, calls) in contenders.items():
                costs[name] += [measure(words, server, folder, calls)] * (turn >= 0)

    print(f"Median of {args.repeats}{'':<6}wall s   CPU s   peak MB")
    middle = {}
    for name, runs in costs.items():
        one = middle[name] = Cost(*(median(vars(run)[x] for run in runs) for x in vars(runs[0])))
        print(f"{name:<16}{one.wall:>7.2f}{one.cpu:>8.2f}{one.megabytes:>10.0f}")
    if args.scale:
        large, small = middle.values()
        print(f"Time   {large.wall / small.wall:.2f}× (target: at most 12)")
        print(f"Memory {large.megabytes / small.megabytes:.2f}× (target: at most 2)")
        return
    for label, a, b, target in [
        ("Wardround / bare loop", middle["Wardround"], middle["Bare SDK loop"], "at most 1.3"),
        ("Inspect / Wardround", middle["Inspect"], middle["Wardround"], "at least 5"),
    ]:
        print(f"{label}: {a.wall / b.wall:.2f}× wall (target: {target}), {a.cpu / b.cpu:.2f}× CPU")


if __name__ == "__main__":
    main()
