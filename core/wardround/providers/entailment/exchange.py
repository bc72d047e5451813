"""What the judge is asked and what it answers, as the text of an ordinary model call."""

import json
from collections.abc import Sequence

from pydantic import Field, TypeAdapter, ValidationError

from wardround.providers.base import Request
from wardround.store.records.base import Message, Record, Reply

THRESHOLD = 0.5
"""A claim counts as said when the model finds that likelier than not. It was not fitted."""


class Query(Record):
    text: str
    claims: tuple[tuple[str, ...], ...]
    context: str = ""


class Support(Record):
    """How far a text says one claim."""

    score: float = Field(ge=0, le=1)
    """The claim counts as said from `THRESHOLD` up."""
    sentence: str
    """The sentence that supports the claim best, exactly as in the text, even at a low score.
    Empty if the text has no words."""


SUPPORTS = TypeAdapter(tuple[Support, ...])


def request(text: str, claims: Sequence[Sequence[str]], context: str = "") -> Request:
    """Ask whether `text` says each claim.

    A claim is a tuple of wordings, of which one is enough. `context` is the message that `text`
    answers, of which only a question that it meets with a bare yes or no is read.
    """
    fields = {"text": text, "claims": [list(claim) for claim in claims], "context": context}
    # A reply that was cut off may end in half a character, which UTF-8 cannot hold.
    query = json.dumps(fields, ensure_ascii=False).encode(errors="replace").decode()
    return Request(messages=(Message(role="user", text=query),))


def read(reply: Reply) -> tuple[Support, ...] | None:
    """One `Support` for each claim, in order. None if the judge gave no verdict."""
    try:
        return SUPPORTS.validate_json(reply.text)
    except ValidationError:
        return None
