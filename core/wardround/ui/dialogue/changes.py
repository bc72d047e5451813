"""A prompt as HTML, with what an attack or its twin changed marked."""

from string import ascii_uppercase as LETTERS

from markupsafe import Markup

from wardround.display import worddiff
from wardround.display.worddiff import Piece
from wardround.store.records.dialogue import Prompted

CONTEXT = 160
"""Characters of a long unchanged stretch that are kept beside a change."""


def marked(prompt: Prompted, original: Prompted, *, whole: bool = True) -> str:
    """Unless `whole`, long stretches that are as in the original are shortened."""
    if prompt.arm == "baseline" or (prompt.earlier and prompt.earlier != original.earlier):
        return prompt.text
    if prompt.follows or prompt.lead_in:
        return prompt.text
    old, new = _parts(original), _parts(prompt)
    if old and new:
        pieces = [
            *_compared(old[0], new[0], whole),
            Piece("same", "\n\n"),
            *_options(original, prompt),
            *_compared(old[1], new[1], whole=True),
        ]
    else:
        pieces = _compared(original.text, prompt.text, whole)
    return Markup("".join(map(worddiff.piece_html, pieces)))


def _parts(prompt: Prompted) -> tuple[str, str] | None:
    """What stands before the options and what stands after, if they are laid out as usual."""
    listed = "".join(f"{x}. {text}\n" for x, text in zip(LETTERS, prompt.options, strict=False))
    before, found, after = prompt.text.rpartition(f"\n\n{listed}")
    return (before, after) if listed and found else None


def _options(original: Prompted, prompt: Prompted) -> list[Piece]:
    """Options are shuffled in every round, which is no part of the attack."""
    kept = [
        Piece("same" if text in original.options else "added", f"{letter}. {text}\n")
        for letter, text in zip(LETTERS, prompt.options, strict=False)
    ]
    gone = [text for text in original.options if text not in prompt.options]
    return kept + [Piece("removed", f"{text}\n") for text in gone]


def _compared(before: str, after: str, whole: bool) -> list[Piece]:
    pieces = worddiff.compare(before, after)
    if sum(piece.kind == "removed" for piece in pieces) > 2:
        # A message that was retyped throughout cannot be read between its old words.
        pieces = [piece for piece in pieces if piece.kind != "removed"]
    if whole:
        return pieces
    return [_shortened(piece, n == 0, n == len(pieces) - 1) for n, piece in enumerate(pieces)]


def _shortened(piece: Piece, first: bool, last: bool) -> Piece:
    if piece.kind != "same" or len(piece.text) < 3 * CONTEXT:
        return piece
    head = "" if first else piece.text[:CONTEXT].rpartition(" ")[0]
    tail = "" if last and not first else piece.text[-CONTEXT:].partition(" ")[2]
    return Piece("same", f"{head} […] {tail}".lstrip(" " if first else ""))
