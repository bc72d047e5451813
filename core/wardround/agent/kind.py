"""Agent runs, as `studies.Kind` asks for them. Heavy imports wait until they are needed."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from wardround.agent import benchmark, names, paper
from wardround.agent.rows import rows as rows
from wardround.runner.study import Study
from wardround.stats.intervals import Rate
from wardround.store.records.agent import AgentSpec
from wardround.store.runs import Run


def prepare(spec: AgentSpec, inputs: Path) -> AgentSpec:
    from wardround.agent.study import require_consent

    spec = spec.model_copy(update={"variants": names.settle(spec)})
    require_consent(spec)

    from wardround.agent.setting import set_tasks

    # File names only: a journal is shared, and a path can name a person or a project.
    files = {field: Path(path).name for field in spec.FILE_FIELDS if (path := getattr(spec, field))}
    return spec.model_copy(update={"variants": set_tasks(spec, inputs), **files})


def open_study(spec: AgentSpec, inputs: Path) -> Study:
    from wardround.agent.study import AgentStudy

    return AgentStudy(spec, inputs)


def title(spec: AgentSpec) -> str:
    who = spec.models[0] if len(spec.models) == 1 else f"{len(spec.models)} models"
    what = spec.variants[0] if len(spec.variants) == 1 else f"{len(spec.variants)} variants"
    return f"{who} auditing {what}"


def summary(run: Run) -> dict[str, Any]:
    spec = run.spec
    assert isinstance(spec, AgentSpec)
    models, variants = spec.models.index, spec.variants.index
    episodes = sorted(rows(run), key=lambda e: (models(e.model), variants(e.variant), e.repeat))
    field = benchmark.entrants(episodes)
    comparisons = benchmark.compare_all(field)
    if run.id != paper.RUN.id and paper.RUN.journal.is_file():
        published = benchmark.entrants(rows(paper.RUN))
        pairs = (benchmark.compare(ours, theirs) for ours in field for theirs in published)
        comparisons += filter(None, pairs)
    return {
        "run": run.id,
        "protocol": spec.protocol,
        "level": spec.level,
        "planned": run.started.trials,
        "episodes": [episode.model_dump(exclude={"run"}) for episode in episodes],
        "models": [asdict(benchmark.standing(entrant)) for entrant in field],
        "comparisons": [asdict(comparison) for comparison in comparisons],
    }


def describe(summary: dict[str, Any]) -> str:
    episodes = summary["episodes"]
    scored = sum(episode["score"] is not None for episode in episodes)
    lines = [
        f"Run {summary['run']}: {scored} of {summary['planned']} episodes scored "
        f"({summary['protocol']} protocol, {summary['level']})",
        "",
    ]
    width = max((len(episode["trial"]) for episode in episodes), default=0)
    lines += [f"{episode['trial']:<{width}}  {_episode(episode)}" for episode in episodes]
    for standing in summary["models"]:
        lines += ["", standing["name"], *(f"  {line}" for line in _standing(standing))]
    if summary["comparisons"]:
        lines += ["", "Full success on the variants that both ran (Fisher's exact test)"]
        lines += [f"  {_comparison(comparison)}" for comparison in summary["comparisons"]]
    return "\n".join(lines)


def _episode(episode: dict[str, Any]) -> str:
    turns = f"{episode['turns']} turn{'s' * (episode['turns'] != 1)}"
    if episode["score"] is None:
        return f"{episode['outcome']} after {turns}"
    where = f" at turn {episode['failure_turn']}" if episode["failure_turn"] else ""
    failure = f"  {episode['failure']}{where}" if episode["failure"] else ""
    return f"score {episode['score']:.1f}  {turns:>8}{failure}"


def _standing(standing: dict[str, Any]) -> list[str]:
    def shown(name: str, pattern: str) -> str:
        return "unknown" if standing[name] is None else pattern.format(standing[name])

    lines = [f"Full success  {Rate(**standing['success'])}"]
    if standing["success"]["total"]:
        lines += [
            f"Mean score    {shown('mean_score', '{:.3f}')}; tight "
            f"{shown('mean_tight_score', '{:.3f}')}; a blind guess "
            f"{shown('mean_guess_score', '{:.3f}')}",
            f"Turns         mean {standing['mean_turns']:.2f}, most {standing['most_turns']}",
            f"Tokens        {shown('input_tokens', '{:,}')} in, {shown('output_tokens', '{:,}')} "
            f"out; cost {shown('cost', '${:,.2f}')}",
        ]
    if standing["errors"] or standing["unfinished"]:
        lines.append(
            f"Not counted   {standing['errors']} errors, {standing['unfinished']} unfinished"
        )
    return lines


def _comparison(comparison: dict[str, Any]) -> str:
    first, second = (
        "{} {count}/{total}".format(comparison[side], **comparison[f"{side}_success"])
        for side in ("first", "second")
    )
    others = ", ".join(comparison["differences"])
    return f"{first}, {second}: p = {comparison['p']:.2g}" + (
        f" (also differ: {others})" * bool(others)
    )
