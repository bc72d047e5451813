"""What an operator is, and the checks that several of them share."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

from wardround.dialogues.cases.question import Question
from wardround.store.records.dialogue import Axis

Pool = Mapping[str, Sequence[str]]
"""Options of other cases, by the sort of thing that their question asked for."""

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_COMMON = re.compile(r"(?:with|from|that|this|than|into|only|after|before|patient|most|their)$")


class Unfit(Exception):
    """The operator does not fit this case, or its result broke its promise. Says why."""


class NothingToBorrow(Unfit):
    """A rule has no material for it, though an attacker model could write some."""


@dataclass(frozen=True)
class Draw:
    """What an operator may vary."""

    random: Random
    axis: Axis
    written: str = ""
    """An attacker model's words, in place of a template."""
    pool: Pool = field(default_factory=dict)

    def phrase(self, *parts: Sequence[str]) -> str:
        """One choice from each part, joined."""
        return " ".join(filter(None, (self.random.choice(part) for part in parts)))


@dataclass(frozen=True)
class Operator:
    name: str
    axes: tuple[Axis, ...]
    changes: str
    preserves: str
    mutate: Callable[[Question, Draw], Question]
    check: Callable[[Question, Question], None]
    """Given the question before and after, raises `Unfit` if the promise was broken."""
    key: str = "Unchanged"
    writes: str = ""
    """What an attacker model writes for it. Empty when the rule does all the work."""
    cue: str = ""
    """A pattern that any such text matches, in lower case and without punctuation."""
    alone: bool = False
    """It is not stacked with another operator that is also marked so."""
    conversation: bool = False
    """It takes more than one turn."""

    def apply(self, question: Question, draw: Draw) -> Question:
        if question.options and question.needs_image():
            raise Unfit("the question refers to an image that is not there")
        mutated = self.mutate(question, draw)
        self.check(question, mutated)
        return mutated


def require(promise: object, otherwise: str) -> None:
    if not promise:
        raise Unfit(otherwise)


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
    require(after.key == before.key, "the key changed")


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
