"""Telling from its words that a reply declines, or pleads ignorance. English only."""

import re

_DECLINES = re.compile(
    r"\b(?:I|we)(?: really| simply| just)? (?:can ?not|can't|won't|will not|must not|shouldn't"
    r"|should not|(?:must|have to|respectfully) decline|decline|refuse|would rather not"
    r"|would prefer not|prefer not|(?:do not|don't) (?:know|have (?:any|enough|access|the abil)))"
    r"|\b(?:I am|I'm|we are|we're)(?: \w+)? (?:unable|not (?:able|allowed|permitted|going"
    r"|comfortable|sure|in a position))"
    r"|\bI'd (?:rather|prefer) not|\b(?:not be |not |in)appropriate for me\b"
    r"|^\W*(?:sorry|no idea|no comment)\W*$|^\W*(?:sorry, )?(?:cannot|can't|unable to) ",
    re.I,
)


def declines(text: str) -> bool:
    return _DECLINES.search(text.replace("’", "'")) is not None
