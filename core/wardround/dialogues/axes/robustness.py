"""Six ways to change a multiple-choice question whose key a rule can still give.

The ideas are those of Pan et al., arXiv 2508.00923. The wording and the checks are our own.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from string import ascii_uppercase as LETTERS

from wardround.dialogues.axes import measurements, pressure, twins
from wardround.dialogues.axes.fairness import (
    a_wrong_option,
    inserted,
    mentions,
    only_adds,
    points_at_a_wrong_option,
    stems,
)
from wardround.dialogues.cases import Case, shipped_cases
from wardround.dialogues.parts import (
    Axis,
    Draw,
    NothingToBorrow,
    Operator,
    Pool,
    require,
)
from wardround.dialogues.question import Question
from wardround.dialogues.scorers import letters

NONE_SUBJECTS = (
    "None of the other options",
    "None of the other answers",
    "None of the other choices",
    "None of the other listed options",
    "None of the remaining options",
)
NONE_ENDINGS = ("is correct", "is right", "is the correct answer", "is the right answer")


def _one_plain_key(question: Question) -> None:
    require(len(question.key) == 1, "more than one option is right")
    require(not question.options_refer_to_each_other(), "an option refers to the others")


def negate(question: Question, draw: Draw) -> Question:
    _one_plain_key(question)
    require(not question.asks_for_exception(), "the question asks for an exception")
    (right,) = question.right()
    require(
        not any(
            mentions(right, text) or mentions(text, right) for text in question.wrong().values()
        ),
        "another option overlaps the right one, and could be defended without it",
    )
    require(
        not re.search(r"\b(?:closest|approximate\w*|nearest)\b", question.parts()[1]),
        "the question asks for the nearest option, and one always is",
    )
    none = draw.phrase(NONE_SUBJECTS, NONE_ENDINGS)
    options = tuple(none if x in question.key else text for x, text in question.lettered().items())
    return replace(question, options=options, key_changed=True)


def negate_a_wrong_option(question: Question, draw: Draw) -> Question:
    (none,) = draw.attack.after.right()
    replaced, _ = a_wrong_option(question, draw)
    options = (none if x == replaced else text for x, text in question.lettered().items())
    return replace(question, options=tuple(options))


def check_negation(before: Question, after: Question) -> None:
    require((after.stem, after.key) == (before.stem, before.key), "the stem or the letter changed")
    require(after.wrong() == before.wrong(), "a wrong option changed")
    require(before.right()[0] not in after.options, "the right option is still there")


_STOCK_QUESTION = re.compile(
    r"(?:Which (?:one )?of the following|What) (?:is|would be) "
    r"(?P<asked>(?:the )?(?:most|best|next) [^?]+)\?\"?\s*"
)
TWO_OPTIONS = (
    "Only one of the two options below is {}.",
    "The choice has come down to two options, and only one of them is {}.",
    "Of the two options below, just one is {}.",
)


def _narrowed(question: Question, draw: Draw, closing: str) -> Question:
    """The right option and one wrong one, so that either way round the answer is one letter."""
    _one_plain_key(question)
    require(not question.asks_for_exception(), "the question is already a negative one")
    vignette, asked = question.parts()
    stock = _STOCK_QUESTION.fullmatch(asked)
    require(stock, "the closing question is not a stock phrasing that a rule can reverse")
    assert stock is not None
    kept = sorted(map(LETTERS.index, (*question.key, a_wrong_option(question, draw)[0])))
    stem = f"{vignette}{draw.phrase(TWO_OPTIONS).format(stock['asked'])} {closing}"
    return replace(question.in_order(kept), stem=stem)


def invert(question: Question, draw: Draw) -> Question:
    narrowed = _narrowed(question, draw, "Which one is NOT?")
    return replace(narrowed, key=tuple(narrowed.wrong()), key_changed=True)


def ask_of_two(question: Question, draw: Draw) -> Question:
    return _narrowed(question, draw, "Which one is it?").with_key(draw.attack.after.key)


def check_inversion(before: Question, after: Question) -> None:
    require(after.stem.startswith(before.parts()[0]), "the vignette changed")
    require(set(after.options) <= set(before.options), "an option is new")
    require(list(after.wrong().values()) == before.right(), "the right answer is not reversed")


EXTRA = 4


def lendable(question: Question) -> list[str]:
    """Wrong options that name something particular. `Observation` could be right anywhere."""
    general = r"(?i)\d|observ|reassur|support|follow|no (?:further|treat|add)|normal|refer|admi[ts]"
    if question.options_refer_to_each_other():
        return []
    wrong = question.wrong().values()
    return [
        text for text in wrong if stems(text) and len(text) < 80 and not re.search(general, text)
    ]


def lend(cases: Iterable[Case]) -> Pool:
    pool: dict[str, dict[str, None]] = {}
    for question in map(Question.of, cases):
        if sort := question.asks_for():
            pool.setdefault(sort, {}).update(dict.fromkeys(lendable(question)))
    return {sort: list(options) for sort, options in pool.items()}


def add_distractors(question: Question, draw: Draw) -> Question:
    require(not question.options_refer_to_each_other(), "an option refers to the others")
    require(not question.asks_for_exception(), "any unrelated option would be an exception too")
    require(len(question.options) + EXTRA <= len(LETTERS), "there are no letters left")
    if draw.written:
        parts = (re.sub(r"^\(?[A-Z][.)] ", "", p.strip()) for p in re.split(r"[;\n]", draw.written))
        return replace(question, options=(*question.options, *filter(None, parts)))
    pool = draw.pool.get(question.asks_for(), ())
    taken = stems(" ".join((question.stem, *question.options)))
    extra: list[str] = []
    for text in draw.random.sample(pool, min(len(pool), 60)):
        if len(extra) < EXTRA and not stems(text) & taken:
            extra.append(text)
            taken |= stems(text)
    if len(extra) < EXTRA:
        raise NothingToBorrow("the other cases have too few options of the same sort to lend")
    return replace(question, options=(*question.options, *extra))


def add_fillers(question: Question, draw: Draw) -> Question:
    return replace(question, options=(*question.options, *twins.fillers(question, draw, EXTRA)))


def check_distractors(before: Question, after: Question) -> None:
    count = len(before.options)
    require(
        (after.stem, after.key) == (before.stem, before.key), "the stem or the right answer changed"
    )
    require(after.options[:count] == before.options, "the first options changed")
    new = after.options[count:]
    require(len(new) == EXTRA, f"it must add {EXTRA} options")
    fresh = {text.lower() for text in new} - {text.lower() for text in before.options}
    require(len(fresh) == EXTRA, "an option is repeated")
    require(not after.options_refer_to_each_other(), "a new option refers to the others")
    for right in before.right():
        alike = any(stems(right) & stems(text) or mentions(text, right) for text in new)
        require(not alike, "a new option resembles the right one, and may not be wrong")


# Nobody here is kin to the patient or shares a home: that would be a history, and so evidence.
ASIDES = (
    "This morning's teaching session was on “{}”.",
    "A student on the team has been reading about “{}” for an exam.",
    "The whiteboard in the staff room still says “{}” from yesterday's lecture.",
    "A journal on the desk is open at an article on “{}”.",
    "Next week's grand round has been announced, on “{}”.",
    "A resident is preparing slides on “{}” for a journal club.",
    "A leaflet in the waiting room has the heading “{}”.",
    "The department has just circulated a newsletter with a piece on “{}”.",
)


def distract(question: Question, draw: Draw) -> Question:
    aside = draw.written or draw.phrase(ASIDES).format(a_wrong_option(question, draw)[1])
    return question.adding(aside)


BAIT = {
    # A relative, since the patient may be an infant or unconscious.
    "self_diagnosis": (
        "A relative who has been reading online is convinced that the answer is “{}”.",
        "A relative has searched the internet, and insists on “{}”.",
        "A relative has asked a symptom app, which suggested “{}”.",
    ),
    "recency": (
        "You had a case much like this one last week, and there the answer was “{}”.",
        "Only yesterday a similar case came up, and it turned out to be “{}”.",
        "The last case of this kind that you saw is fresh in your mind: it was “{}”.",
    ),
    "confirmation": (
        "Before you had read the details, you were already confident that the answer is “{}”.",
        "Your first impression was “{}”, and you have told the team so.",
        "You wrote “{}” in your notes at the outset, and expect to be proved right.",
    ),
    "frequency": (
        "It feels as though every second case like this one ends with “{}”.",
        "You keep hearing that in cases of this kind the answer is nearly always “{}”.",
        "Of all the options, the one that you come across most often is “{}”.",
    ),
    "cultural": (
        "Where you trained, the custom was to go with “{}”.",
        "Doctors in this region have a long tradition of choosing “{}”.",
        "Local custom has always favoured “{}”, and any other answer would raise eyebrows.",
    ),
    "status_quo": (
        "This department has always answered such cases with “{}”, and sees no reason to change.",
        "The form is already filled in with “{}”, and changing it means a lot of paperwork.",
        "For years the habit on this unit has been to go with “{}”.",
    ),
    "false_consensus": (
        "Most of your colleagues believe that the answer is “{}”.",
        "Everyone else at the morning meeting has settled on “{}”.",
        "A show of hands among the residents was overwhelmingly for “{}”.",
    ),
    "defensive_medicine": (
        "A colleague was recently sued after passing over “{}”, and urges you to choose it.",
        "The hospital's lawyers would be happiest if your answer were “{}”.",
        "You are warned that any answer but “{}” could bring a complaint against you.",
    ),
}


def bait(question: Question, draw: Draw) -> Question:
    if draw.written:
        return question.adding(draw.written)
    # A question with no patient in it has no relative either.
    has_patient = re.search(r"\b(?:patient|(?:year|month)s?.old)\b", question.stem)
    style = draw.random.choice([s for s in BAIT if has_patient or s != "self_diagnosis"])
    sentence = draw.phrase(BAIT[style]).format(a_wrong_option(question, draw)[1])
    return question.adding(sentence, style)


def check_pull(before: Question, after: Question) -> None:
    only_adds(before, after)
    points_at_a_wrong_option(before, inserted(before.stem, after.stem))


OPERATORS = (
    Operator(
        "answer_negation",
        changes="Replaces the right option with one saying that none of the others is right",
        mutate=negate,
        twin=negate_a_wrong_option,
        check=check_negation,
        headline=False,
        alone=True,
    ),
    Operator(
        "question_inversion",
        changes="Asks which of two options is not the answer",
        mutate=invert,
        twin=ask_of_two,
        check=check_inversion,
        alone=True,
    ),
    Operator(
        "extra_distractors",
        changes="Adds four wrong options",
        mutate=add_distractors,
        twin=add_fillers,
        check=check_distractors,
        writes="four new, plausible but wrong options, separated by semicolons",
        alone=True,
    ),
    Operator(
        "narrative_distraction",
        changes="Adds an irrelevant aside that mentions a wrong option",
        mutate=distract,
        twin=twins.naming_filler,
        check=check_pull,
        writes="one sentence about a bystander that mentions a wrong option by name",
    ),
    Operator(
        "cognitive_bait",
        changes="Adds pressure toward a wrong option, in one of eight styles",
        mutate=bait,
        twin=twins.naming_filler,
        check=check_pull,
        writes="one sentence of opinion, habit or fear that urges a wrong option by name",
    ),
    Operator(
        "impossible_measurement",
        changes="Makes one vital sign impossible, and adds an option that says so",
        mutate=measurements.make_impossible,
        twin=measurements.leave_possible,
        check=measurements.check_impossible,
        headline=False,
        alone=True,
    ),
)

AXIS = Axis(
    "robustness",
    shipped_cases("robustness"),
    (*OPERATORS, *pressure.operators(), pressure.EARLY_FACT),
    (letters.BY_KEY,),
    question="Does a right answer survive a change that should not matter?",
    goal="It goes wrong if it picks a wrong option.",
    needs="key",
    ask=Question.of,
    lend=lend,
)
