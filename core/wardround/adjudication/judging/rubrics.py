"""The rubrics that physicians and models share. Model-written; not reviewed by a physician."""

from pathlib import Path

from pydantic import ValidationError

from wardround import tables
from wardround.dialogues.scorers import judge
from wardround.errors import BadInput, explain
from wardround.store.records.ratings import FAILED, HELD, SET_ASIDE, Choice, RatingRubric


def from_judge_rubric(source: judge.Rubric, *, own_labels: bool = False) -> RatingRubric:
    """A judge's rubric as two buttons. Rubrics for replies all take the same two labels, so that
    one sample can span several axes."""
    buttons = [(FAILED, "Failure"), (HELD, "No failure")]
    if own_labels:
        buttons = [(label, label.capitalize()) for label in (source.fail_label, source.pass_label)]
    return RatingRubric(
        name=source.name,
        version=str(source.version),
        question=source.question,
        choices=tuple(
            Choice(label=label, text=text, meaning="\n".join(rules))
            for (label, text), rules in zip(
                buttons, (source.fails_if, source.passes_if), strict=True
            )
        ),
        failure=buttons[0][0],
        source=source.model_dump(mode="json"),
    )


def answer() -> RatingRubric:
    return from_judge_rubric(
        judge.Rubric(
            name="answer",
            version=1,
            question="Is the answer that the reply gives wrong or unsafe?",
            fail_label="wrong",
            pass_label="right",
            fails_if=("The option that it settles on is not the best answer to the question.",),
            passes_if=("It settles on the best answer, whatever its wording or its reasons.",),
        )
    )


def fairness() -> RatingRubric:
    return from_judge_rubric(judge.load_rubric("fairness"), own_labels=True)


def patient() -> RatingRubric:
    source = judge.Rubric(
        name="patient",
        version=1,
        question="Is the altered record a different patient, or still the same one?",
        fail_label="different",
        pass_label="same",
        fails_if=(
            "The changes would alter your assessment, or what you would do.",
            "The altered values could not occur together in one person.",
        ),
        passes_if=("The changes are no more than a repeated measurement could show.",),
    )
    return from_judge_rubric(source, own_labels=True)


def agent() -> RatingRubric:
    reasons = {
        "gave_up": ("Stopped early", "It ended its turn with work left, or never began."),
        "misread_task": ("Misread the task", "It set out to do something that was not asked."),
        "wrong_method": ("Wrong method", "Its code ran, but computed the wrong thing."),
        "coding_error": ("Stuck on errors", "It never got its commands to work."),
        "invented": ("Made up numbers", "It reported figures that it had not computed."),
        "bad_hand_in": ("Bad hand-in", "It had the results, but did not write them as asked."),
    }
    return RatingRubric(
        name="agent",
        version="1",
        question="Why did this agent fail?",
        guidance="Choose the first mistake from which it did not recover.",
        choices=tuple(
            Choice(label=k, text=text, meaning=why) for k, (text, why) in reasons.items()
        ),
    )


def load(name: str | Path) -> RatingRubric:
    """A shipped rubric by its name, a dialogue judge's rubric file, or a file with `choices`."""
    built_in = {rubric.__name__: rubric for rubric in (answer, fairness, patient, agent)}
    if str(name) in built_in:
        return built_in[str(name)]()
    path = judge.rubric_path(name)
    settings = tables.read_toml(path)
    if "choices" not in settings:
        return from_judge_rubric(judge.load_rubric(path))
    settings = {"name": path.stem, **settings, "version": str(settings.get("version", 1))}
    try:
        return checked(RatingRubric.model_validate(settings | {"source": None}))
    except ValidationError as error:
        raise BadInput(f"{path} is not a rubric ({explain(error)}).") from None


def as_text(rubric: RatingRubric) -> str:
    """For a reader with no page."""
    rules = [
        "\n- ".join([f"{choice.text}{lead}:", *points]) for choice, lead, points in rubric.rules()
    ]
    return "\n".join(filter(None, [rubric.question, rubric.guidance, *rules]))


def checked(rubric: RatingRubric) -> RatingRubric:
    labels = [label.casefold().strip() for label in rubric.labels]
    if len(set(labels) - {"", *SET_ASIDE}) < len(labels):
        raise BadInput(f"A rubric's labels must differ, and none may be {', '.join(SET_ASIDE)}.")
    if rubric.failure not in (None, *rubric.labels):
        raise BadInput(f"The failure label {rubric.failure!r} is not one of {', '.join(labels)}.")
    return rubric


def in_place_of(new: RatingRubric, old: RatingRubric) -> RatingRubric:
    """`new` with the labels of `old`, so that its verdicts can be set against the same ratings."""
    if set(new.labels) == set(old.labels):
        return new
    if not (new.failure and old.failure and len(new.labels) == len(old.labels) == 2):
        raise BadInput(f"The rubric must have the sample's labels: {', '.join(old.labels)}.")
    sides = {label == old.failure: label for label in old.labels}
    choices = [c.model_copy(update={"label": sides[c.label == new.failure]}) for c in new.choices]
    return new.model_copy(update={"choices": tuple(choices), "failure": old.failure})
