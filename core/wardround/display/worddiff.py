"""What changed between two texts, word by word."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from html import escape
from typing import Literal

_TOKEN = re.compile(r"\S+[ \t]*|\s+")
_LONGEST = 3000
"""Words to align. Aligning is quadratic, so a longer changed stretch shows as replaced."""


@dataclass(frozen=True)
class Piece:
    kind: Literal["same", "removed", "added"]
    text: str


def compare(before: str, after: str) -> list[Piece]:
    """The pieces that are not `removed` spell `after`."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    a, b = [word.rstrip(" \t") for word in old], [word.rstrip(" \t") for word in new]
    head = _shared(a, b)
    tail = _shared(a[head:][::-1], b[head:][::-1])
    old, middle = old[head : len(old) - tail], new[head : len(new) - tail]
    a, b = a[head : len(a) - tail], b[head : len(b) - tail]
    pieces = [Piece("same", "".join(new[:head]))]
    i = j = 0
    for at_a, at_b, size in [*_matches(a, b), (len(a), len(b), 0)]:
        pieces += [
            Piece("removed", "".join(old[i:at_a])),
            Piece("added", "".join(middle[j:at_b])),
            Piece("same", "".join(middle[at_b : at_b + size])),
        ]
        i, j = at_a + size, at_b + size
    pieces.append(Piece("same", "".join(new[len(new) - tail :])))
    return [piece for piece in pieces if piece.text]


def as_html(before: str, after: str) -> str:
    """Escaped text with `<del>` and `<ins>`, for an element that keeps white space."""
    return "".join(map(piece_html, compare(before, after)))


def piece_html(piece: Piece) -> str:
    """A removal ends in a space, or it would run into the words that took its place."""
    text = escape(piece.text)
    if piece.kind == "same":
        return text
    words = text.rstrip()
    if piece.kind == "added":
        return f"<ins>{words}</ins>{text[len(words) :]}"
    return f"<del>{words}</del>{text[len(words) :] or ' '}"


def _shared(a: list[str], b: list[str]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((at for at, (x, y) in pairs if x != y), min(len(a), len(b)))


def _matches(a: list[str], b: list[str]) -> list[tuple[int, int, int]]:
    if max(len(a), len(b)) > _LONGEST:
        return []
    blocks = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
    # A lone "the" that two different sentences share would shred both into fragments.
    return [(i, j, n) for i, j, n in blocks if n > 1 or (n and (len(a[i]) > 3 or "\n" in a[i]))]
