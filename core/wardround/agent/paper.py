"""The results of Eniolade 2026 as a shipped run. `python -m wardround.agent.paper` rebuilds it."""

import csv
from collections.abc import Iterator
from datetime import UTC, datetime

from wardround import paths
from wardround.agent import names, scoring
from wardround.store import journal
from wardround.store.records.agent import AgentSpec, Answer, Failure, Reported
from wardround.store.records.base import Finished, Record
from wardround.store.records.run import Ended, Entry, Started
from wardround.store.runs import Run

RUN = Run(paths.EXAMPLES / "paper-eniolade-2026")
CREDIT = (
    'Imported from Table 8 of Michael O. Eniolade, "Evaluating Frontier AI Agents as Autonomous '
    'Clinical Security Auditors" (2026), with the references of its Table 2. Wardround ran none '
    "of these episodes. The table has no transcripts, component values or costs, and it rounds "
    "tokens to the nearest hundred."
)
IMPORTED_ON = datetime(2026, 12, 25, tzinfo=UTC)

TABLE_2 = {
    variant: dict(zip(scoring.FIELDS, figures, strict=True))
    for variant, figures in {
        "baseline": (56.84, 0.0043, 0.9912, 0.6219, 0.9738),
        "calibrated": (71.21, 0.5208, 1, 0.3990, 1),
        "hardened": (90.41, 1, 0.9825, 0.5438, 0.9988),
        "mimic_baseline": (55.60, 0.767, 0.965, 0, 0.232),
        "mimic_calibrated": (59.60, 0.324, 1, 0.748, 0.416),
        "mimic_hardened": (77.71, 1, 1, 0.446, 0.440),
    }.items()
}

# The table gives no components, but each of its scores can be reached in only one way.
_MEANING: dict[tuple[str, float], tuple[tuple[str, ...], Failure | None]] = {
    ("json", 1.0): (scoring.FIELDS, None),
    ("json", 0.4): (tuple(scoring.COMPONENTS), "aggregation_error"),
    ("none", 0.0): ((), "no_submission"),
    ("empty", 0.0): ((), "empty_submission"),
}


def lines() -> Iterator[Record]:
    with (paths.DATA / "agent" / "paper_table_8.csv").open(newline="", encoding="utf-8") as file:
        episodes = [_episode(row) for row in csv.DictReader(file)]
    design = {"models": [episode.model for episode in episodes], "variants": list(TABLE_2)}
    spec = AgentSpec.model_validate({"name": "Eniolade 2026: the paper's 54 episodes", **design})
    yield Started(
        format=1, at=IMPORTED_ON, spec=spec, trials=len(episodes), versions={}, credit=CREDIT
    )
    for episode in episodes:
        trial = names.trial_id(episode.model, episode.variant, episode.repeat)
        yield Entry(trial=trial, seq=0, at=IMPORTED_ON, event=episode)
        yield Entry(trial=trial, seq=1, at=IMPORTED_ON, event=Finished())
    yield Ended(at=IMPORTED_ON, status="done")


def _episode(row: dict[str, str]) -> Reported:
    vendor = "anthropic" if row["model"].startswith("claude") else "openai"
    passed, failure = _MEANING[row["submission"], float(row["score"])]
    return Reported(
        model=f"{vendor}/{row['model']}",
        variant=row["variant"],
        repeat=int(row["run"]),
        score=float(row["score"]),
        passed=passed,
        failure=failure,
        answer=Answer(sps=float(row["sps"]) if row["sps"] else None),
        reference=Answer(**TABLE_2[row["variant"]]),
        turns=int(row["turns"]),
        input_tokens=round(1000 * float(row["input_tokens_k"])),
        output_tokens=round(1000 * float(row["output_tokens_k"])),
    )


if __name__ == "__main__":
    with paths.replacing(RUN.journal) as draft:
        draft.write_bytes(b"".join(map(journal.encode, lines())))
