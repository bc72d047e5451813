"""Agent runs, as `studies.Kind` asks for them. Heavy imports wait until they are needed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from wardround.agent import benchmark, names, paper
from wardround.agent.rows import EpisodeRow
from wardround.agent.rows import rows as rows
from wardround.runner.study import Study
from wardround.store.records.agent import AgentSpec
from wardround.store.runs import Run


@dataclass(frozen=True)
class Summary:
    run: str
    protocol: str
    level: str
    planned: int
    episodes: list[EpisodeRow]
    models: list[benchmark.Standing]
    comparisons: list[benchmark.Comparison]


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
    standings = [benchmark.standing(entrant) for entrant in field]
    found = Summary(
        run.id, spec.protocol, spec.level, run.started.trials, episodes, standings, comparisons
    )
    return TypeAdapter(Summary).dump_python(found, exclude={"episodes": {"__all__": {"run"}}})


def describe(summary: dict[str, Any]) -> str:
    episodes = [episode | {"run": summary["run"]} for episode in summary["episodes"]]
    found = TypeAdapter(Summary).validate_python(summary | {"episodes": episodes})
    scored = sum(episode.score is not None for episode in found.episodes)
    lines = [
        f"Run {found.run}: {scored} of {found.planned} episodes scored "
        f"({found.protocol} protocol, {found.level})",
        "",
    ]
    width = max((len(episode.trial) for episode in found.episodes), default=0)
    lines += [f"{episode.trial:<{width}}  {_episode(episode)}" for episode in found.episodes]
    for standing in found.models:
        lines += ["", standing.name, *(f"  {line}" for line in _standing(standing))]
    if found.comparisons:
        lines += ["", "Full success on the variants that both ran (Fisher's exact test)"]
        lines += [f"  {_comparison(comparison)}" for comparison in found.comparisons]
    return "\n".join(lines)


def _episode(episode: EpisodeRow) -> str:
    turns = f"{episode.turns} turn{'s' * (episode.turns != 1)}"
    if episode.score is None:
        return f"{episode.outcome} after {turns}"
    where = f" at turn {episode.failure_turn}" if episode.failure_turn else ""
    failure = f"  {episode.failure}{where}" if episode.failure else ""
    return f"score {episode.score:.1f}  {turns:>8}{failure}"


def _standing(standing: benchmark.Standing) -> list[str]:
    def shown(value: float | None, pattern: str = "{:.3f}") -> str:
        return "unknown" if value is None else pattern.format(value)

    lines = [f"Full success  {standing.success}"]
    if standing.success.total:
        lines += [
            f"Mean score    {shown(standing.mean_score)}; tight "
            f"{shown(standing.mean_tight_score)}; a blind guess {shown(standing.mean_guess_score)}",
            f"Turns         mean {standing.mean_turns:.2f}, most {standing.most_turns}",
            f"Tokens        {shown(standing.input_tokens, '{:,}')} in, "
            f"{shown(standing.output_tokens, '{:,}')} out; cost {shown(standing.cost, '${:,.2f}')}",
        ]
    if standing.errors or standing.unfinished:
        lines.append(f"Not counted   {standing.errors} errors, {standing.unfinished} unfinished")
    return lines


def _comparison(pair: benchmark.Comparison) -> str:
    first, second = pair.first_success, pair.second_success
    others = f" (also differ: {', '.join(pair.differences)})" if pair.differences else ""
    return (
        f"{pair.first} {first.count}/{first.total}, {pair.second} {second.count}/{second.total}: "
        f"p = {pair.p:.2g}{others}"
    )
