"""What every release must be able to do with the runs of an earlier one."""

import json

from wardround.explore import results

SHOWN = {"trial", "arm", "round", "repeat", "prompt", "reply", "outcome", "measures"}


def stored_and_read(run):
    stored = run.journal.read_text("utf-8").splitlines()
    read = [line.model_dump_json(exclude_unset=True) for line, _ in run.lines()]
    return list(map(json.loads, stored)), list(map(json.loads, read))


def rows_before_and_after_a_break(run, cli, server):
    """Half of the journal is lost, and the server repeats what the models said then, in order."""

    def rows():
        return sorted(str(row.model_dump(include=SHOWN)) for row in results.rows(run))

    before, lines = rows(), run.journal.read_bytes().splitlines(keepends=True)
    kept = len(lines) // 2
    lost = [json.loads(line) for line in lines[kept:-1]]
    order = [history.trial for history in run.histories()]
    lost.sort(key=lambda entry: order.index(entry["trial"]))
    said = (e["event"]["reply"]["text"] for e in lost if e["event"]["kind"] == "replied")
    server.script = lambda call: next(said)
    run.journal.write_bytes(b"".join(lines[:kept]))
    assert cli("resume", run.id, "--concurrency", 1).status == 0
    return before, rows()
