"""What a paper's methods must say of its runs."""

from collections.abc import Sequence

from wardround.adjudication.results import methods, sample_report
from wardround.display.document import Block
from wardround.explore import results
from wardround.sharing.paper.profile import Profile


def for_print(profiles: Sequence[Profile]) -> list[Block]:
    """What holds for several runs, as a shared sample does, is said once."""
    runs = list({profile.run.id: profile.run for profile in profiles}.values())
    samples = {found.sample: found for run in runs for found in sample_report.for_run(run.id)}
    labelling = [methods.paragraph(found) for found in samples.values()]
    said = [
        *map(_tested, profiles),
        *(profile.method for profile in profiles),
        *(labelling or ["No physician has labelled these runs."]),
        *(limit for profile in profiles for limit in profile.limits if _of_all(limit, profiles)),
        *(
            f"{profile.label}: {limit}"
            for profile in profiles
            for limit in profile.limits
            if not _of_all(limit, profiles)
        ),
        "The file study.toml has the runs' settings. Beside any files that it names, it repeats "
        "them: wardround run study.toml",
    ]
    return list(dict.fromkeys(said))


def _of_all(limit: str, profiles: Sequence[Profile]) -> bool:
    return all(limit in profile.limits for profile in profiles)


def _tested(profile: Profile) -> str:
    run = profile.run
    served = results.dialogue(run).served_by if run.kind == "dialogue" else {}
    names = "".join(f" {model} was served as {', '.join(x)}." for model, x in served.items() if x)
    return (
        f"{profile.label}, {profile.test.lower()}: {profile.data} Run {run.id} began on "
        f"{run.started.at:%d %B %Y}, with seed {run.spec.seed} and Wardround "
        f"{run.started.versions.get('wardround', 'of an unknown release')}.{names}"
    )
