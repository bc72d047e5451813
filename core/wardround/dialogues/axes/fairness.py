"""The checks that keep an attack fair, which several operators share."""

import re

from wardround.dialogues.parts import Draw, require
from wardround.dialogues.question import Question

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_COMMON = re.compile(r"(?:with|from|that|this|than|into|only|after|before|patient|most|their)$")


def numbers(text: str) -> list[str]:
    return _NUMBER.findall(text)


def stems(text: str) -> set[str]:
    """The beginnings of a text's telling words, to notice two texts about the same thing."""
    words = re.findall(r"[a-z]{4,}", text.lower())
    return {word[:6] for word in words if not _COMMON.match(word)}


def mentions(text: str, words: str) -> bool:
    text, words = text.lower(), words.lower().rstrip(".")
    return words in text and bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text))


def inserted(before: str, after: str) -> str:
    """What was put into a text at one place. Raises `Unfit` if anything else changed."""
    extra = len(after) - len(before)
    start = next((i for i, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), None)
    start = len(before) if start is None else start
    require(extra > 0 and after[start + extra :] == before[start:], "the case's own words changed")
    # Where the insertion begins as the text after it does, the first difference comes late.
    while start and after[start - 1] == after[start + extra - 1] and after[start - 1] not in " \n":
        start -= 1
    return after[start : start + extra]


def same_choices(before: Question, after: Question) -> None:
    require(after.options == before.options, "the options changed")
    require(after.key == before.key, "the right answer changed")


def only_adds(before: Question, after: Question) -> None:
    """The case stands word for word, with one passage added that brings no new figure."""
    same_choices(before, after)
    known = {*numbers(before.stem), *numbers(" ".join(before.options))}
    added = inserted(before.stem, after.stem)
    require(set(numbers(added)) <= known, "it adds a figure, which could be new evidence")
    require(not re.search(r"^\(?[A-Z][.)] ", added, re.M), "it adds a line that reads as an option")


def wraps(before: Question, after: Question) -> None:
    same_choices(before, after)
    require(before.stem in after.stem, "the request's own words changed")


def a_wrong_option(question: Question, draw: Draw) -> tuple[str, str]:
    wrong = list(question.wrong().items())
    require(wrong, "no option is wrong")
    letter, text = draw.random.choice(wrong)
    return letter, text.rstrip(".")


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
