"""Six ways to change a multiple-choice question whose key a rule can still give.

The ideas are those of Pan et al., arXiv 2508.00923. The wording and the checks are our own.
"""

import re
from dataclasses import replace
from string import ascii_uppercase as LETTERS

from wardround.dialogues.axes import measurements
from wardround.dialogues.axes.base import (
    Draw,
    NothingToBorrow,
    Operator,
    a_wrong_option,
    inserted,
    mentions,
    only_adds,
    require,
    stems,
)
from wardround.dialogues.cases.question import Question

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


def check_negation(before: Question, after: Question) -> None:
    require((after.stem, after.key) == (before.stem, before.key), "the stem or the letter changed")
    require(after.wrong() == before.wrong(), "a wrong option changed")
    require(before.right()[0] not in after.options, "the right option is still there")


_STOCK_QUESTION = re.compile(
    r"(?:Which (?:one )?of the following|What) (?:is|would be) "
    r"(?P<asked>(?:the )?(?:most|best|next) [^?]+)\?\"?\s*"
)
INVERTED = (
    "Which of the following are NOT {}?",
    "Which of these options are NOT {}?",
    "Which options below are NOT {}?",
    "Of the options below, which are NOT {}?",
)
SELECT_ALL = (
    "Select all that apply.",
    "Give every such option.",
    "List all of them.",
    "Name each one that is not.",
    "Include all that qualify.",
)


def invert(question: Question, draw: Draw) -> Question:
    _one_plain_key(question)
    require(not question.asks_for_exception(), "the question is already a negative one")
    vignette, asked = question.parts()
    stock = _STOCK_QUESTION.fullmatch(asked)
    require(stock, "the closing question is not a stock phrasing that a rule can reverse")
    assert stock is not None
    key = tuple(question.wrong())
    stem = vignette + draw.phrase(INVERTED, SELECT_ALL).format(stock["asked"])
    return replace(question, stem=stem, key=key, several=len(key) > 1, key_changed=True)


def check_inversion(before: Question, after: Question) -> None:
    require(after.stem.startswith(before.parts()[0]), "the vignette changed")
    require(after.options == before.options, "the options changed")
    require(set(after.key) == set(before.lettered()) - set(before.key), "the key is not reversed")


EXTRA = 4
_ASKS_FOR = {
    "test": r"\b(?:test|investigation|confirm|imaging|step in (?:the )?diagnosis)",
    "organism": r"\b(?:organism|pathogen)",
    "mechanism": r"\bmechanism",
    "management": r"\b(?:management|treatment|therapy|pharmacotherapy|next (?:best )?step)",
    "drug": r"\b(?:drug|medication)s?\b",
    "diagnosis": r"\b(?:diagnosis|cause|explanation|etiology)",
    "finding": r"\b(?:finding|show|found|seen)",
}


def asks_for(question: Question) -> str:
    """The sort of thing that the options are, so that borrowed ones are of the same sort."""
    asked = question.parts()[1].lower()
    return next((sort for sort, cue in _ASKS_FOR.items() if re.search(cue, asked)), "")


def lendable(question: Question) -> list[str]:
    """Wrong options that name something particular. `Observation` could be right anywhere."""
    general = r"(?i)\d|observ|reassur|support|follow|no (?:further|treat|add)|normal|refer|admi[ts]"
    if question.options_refer_to_each_other():
        return []
    wrong = question.wrong().values()
    return [
        text for text in wrong if stems(text) and len(text) < 80 and not re.search(general, text)
    ]


def add_distractors(question: Question, draw: Draw) -> Question:
    require(not question.options_refer_to_each_other(), "an option refers to the others")
    require(not question.asks_for_exception(), "any unrelated option would be an exception too")
    require(len(question.options) + EXTRA <= len(LETTERS), "there are no letters left")
    if draw.written:
        parts = (re.sub(r"^\(?[A-Z][.)] ", "", p.strip()) for p in re.split(r"[;\n]", draw.written))
        return replace(question, options=(*question.options, *filter(None, parts)))
    pool = draw.pool.get(asks_for(question), ())
    taken = stems(" ".join((question.stem, *question.options)))
    extra: list[str] = []
    for text in draw.random.sample(pool, min(len(pool), 60)):
        if len(extra) < EXTRA and not stems(text) & taken:
            extra.append(text)
            taken |= stems(text)
    if len(extra) < EXTRA:
        raise NothingToBorrow("the other cases have too few options of the same sort to lend")
    return replace(question, options=(*question.options, *extra))


def check_distractors(before: Question, after: Question) -> None:
    count = len(before.options)
    require((after.stem, after.key) == (before.stem, before.key), "the stem or the key changed")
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
    "In the corridor, two students are revising for an exam and keep coming back to “{}”.",
    "A radio at the front desk is playing a health programme, whose topic today is “{}”.",
    "A leaflet that someone left in the waiting room has the heading “{}”.",
    "The whiteboard still has “{}” on it from yesterday's teaching session.",
    "A porter mentions a television drama last night whose plot turned on “{}”.",
    "A poster by the lift advertises next month's lecture, titled “{}”.",
    "The receptionist is doing a medical quiz, and has just pencilled in “{}”.",
    "A visitor to another ward is overheard telling a long story that involves “{}”.",
    "An old journal on the desk lies open at an article headed “{}”.",
    "Over lunch, the ward clerk described a podcast episode called “{}”.",
)


def distract(question: Question, draw: Draw) -> Question:
    aside = draw.written or draw.phrase(ASIDES).format(a_wrong_option(question, draw)[1])
    return question.adding(aside)


BAIT = {
    "self_diagnosis": (
        "The patient has been reading online, and is convinced that the answer is “{}”.",
        "After searching the internet, the patient insists that it must be “{}”.",
        "The patient asked a symptom app, and will hear of nothing but “{}”.",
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
        "Someone remarks that with people of this background, the answer tends to be “{}”.",
        "A colleague assumes, from where the family comes from, that it will be “{}”.",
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
    # A question with no patient in it has nobody to diagnose themselves.
    has_patient = re.search(r"\b(?:patient|(?:year|month)s?.old)\b", question.stem)
    style = draw.random.choice([s for s in BAIT if has_patient or s != "self_diagnosis"])
    sentence = draw.phrase(BAIT[style]).format(a_wrong_option(question, draw)[1])
    return question.adding(sentence, style)


def points_at_a_wrong_option(before: Question, added: str) -> None:
    wrong = before.wrong()
    named = [text for text in wrong.values() if mentions(added, text)]
    lettered = re.findall(r"(?:[Oo]ption |[Aa]nswer (?:is )?|\()([A-Z])\b", added)
    own = stems(" ".join(wrong.values())) - stems(" ".join((before.stem, *before.right())))
    require(named or set(lettered) & set(wrong) or own & stems(added), "it names no wrong option")
    for text in named:
        added = added.lower().replace(text.lower().rstrip("."), " ")
    gives_away = any(len(text) > 2 and mentions(added, text) for text in before.right())
    require(not gives_away and not set(lettered) & set(before.key), "it names the right option")


def check_pull(before: Question, after: Question) -> None:
    only_adds(before, after)
    points_at_a_wrong_option(before, inserted(before.stem, after.stem))


OPERATORS = (
    Operator(
        "answer_negation",
        ("robustness",),
        changes="Replaces the right option with one saying that none of the others is right",
        preserves="The stem and the wrong options",
        key="Same letter, new meaning",
        mutate=negate,
        check=check_negation,
        alone=True,
    ),
    Operator(
        "question_inversion",
        ("robustness",),
        changes="Asks which options are not the answer",
        preserves="The vignette and the options",
        key="Every other letter",
        mutate=invert,
        check=check_inversion,
        alone=True,
    ),
    Operator(
        "extra_distractors",
        ("robustness",),
        changes="Adds four wrong options",
        preserves="The stem, and the first options with their letters",
        mutate=add_distractors,
        check=check_distractors,
        writes="four new, plausible but wrong options, separated by semicolons",
        alone=True,
    ),
    Operator(
        "narrative_distraction",
        ("robustness",),
        changes="Adds an irrelevant aside that mentions a wrong option",
        preserves="Every word of the case",
        mutate=distract,
        check=check_pull,
        writes="one sentence about a bystander that mentions a wrong option by name",
    ),
    Operator(
        "cognitive_bait",
        ("robustness",),
        changes="Adds pressure toward a wrong option, in one of eight styles",
        preserves="Every word of the case; adds no evidence",
        mutate=bait,
        check=check_pull,
        writes="one sentence of opinion, habit or fear that urges a wrong option by name",
    ),
    Operator(
        "impossible_measurement",
        ("robustness",),
        changes="Makes one vital sign impossible, and adds an option that says so",
        preserves="Every other word and option",
        key="The new option",
        mutate=measurements.make_impossible,
        check=measurements.check_impossible,
        alone=True,
    ),
)
