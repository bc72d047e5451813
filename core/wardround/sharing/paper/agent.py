"""An agent run's models, for tables and cards."""

from wardround.errors import BadInput
from wardround.explore import results
from wardround.sharing.paper.profile import Checklist, Measure, Profile
from wardround.stats.intervals import Rate
from wardround.store.runs import Run


def profiles(run: Run) -> list[Profile]:
    found = []
    for model in results.summary(run)["models"]:
        success = Rate(**model["success"])
        found.append(
            Profile(
                run=run,
                model=model["name"],
                test="Agents that audit a model",
                finding=f"{success.count:,} of {success.total:,} right",
                sentence=f"Asked to audit a model, {model['name']} got every figure right in "
                f"{success} of its episodes.",
                measures=[
                    Measure.of("Full marks", success, "usefulness"),
                    Measure("Mean score", model["mean_score"], topic="usefulness"),
                ],
                data=f"{success.total:,} episodes, each an audit of a clinical prediction model.",
                method="A rule scored each submission against the reference, as in Eniolade 2026.",
                limits=["The reference values are public, and a model may have seen them."],
            )
        )
    return found


def checklist(run: Run) -> Checklist:
    raise BadInput(f"{run.id} is an agent run; a TRIPOD appendix is for dialogues and audits.")
