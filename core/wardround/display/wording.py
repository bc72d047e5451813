"""Stored names and counts, as people read them."""

import re
from collections.abc import Mapping
from typing import Any

from wardround.stats.intervals import Rate

INTERVAL = re.compile(r"\([^()]{1,22}\)")
"""In a table's cell. It moves to the next line whole."""


def words(name: str) -> str:
    return name.replace("_", " ").replace("+", " + ").capitalize()


def judge_words(judge: str) -> str:
    """For the middle of a sentence."""
    return {"rule": "a rule", "entailment": "the built-in judge"}.get(judge, judge)


def many(count: int, noun: str) -> str:
    """As "1 reply" and "1,200 replies"."""
    plural = re.sub("(?<=[^aeiou])y$", "ie", noun) + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def counted(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if n) or "none"


def rate_cell(rate: Rate) -> str:
    """As "3 of 8 (38%; 14% to 69%)", with a decimal where one reply is less than one point."""
    style = ".0%" if rate.total <= 100 else ".1%"
    share = rate.share
    return f"{rate.counts} ({share.figure(style)}; {share.span(style)})" if rate.total else "–"
