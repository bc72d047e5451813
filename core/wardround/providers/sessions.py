"""The sessions that an application holds for us, and what each has heard.

A session goes on only with a request of its own conversation whose earlier messages are exactly
those that it has heard, and it is lent to one call at a time. So no session sees two branches.
"""

import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx2

from wardround.providers.base import Request
from wardround.store.records.base import Message

_KEPT = 4096
"""An older session is forgotten, and its turns are sent again if they are ever needed."""


@dataclass
class Conversation:
    id: Any = field(default_factory=lambda: str(uuid.uuid4()))
    cookies: httpx2.Cookies = field(default_factory=httpx2.Cookies)
    heard: int = 0
    """How many messages. Their hash stands for them, as replies can be large."""
    digest: int = hash(())
    differs: bool = False
    """Earlier turns were sent again, and got other replies."""

    def hear(self, messages: Sequence[Message]) -> None:
        self.heard, self.digest = len(messages), _digest(messages)


class Conversations:
    def __init__(self) -> None:
        self._idle: dict[tuple[str, int], Conversation] = {}
        self._guard = threading.Lock()

    def take(self, request: Request) -> Conversation | None:
        """The session that has heard the most of the request's earlier messages, and no others."""
        for length in reversed(range(len(request.messages))):
            key = request.conversation, _digest(request.messages[:length])
            with self._guard:
                if found := self._idle.pop(key, None):
                    return found
        return None

    def keep(self, request: Request, conversation: Conversation) -> None:
        with self._guard:
            self._idle[request.conversation, conversation.digest] = conversation
            if len(self._idle) > _KEPT:
                del self._idle[next(iter(self._idle))]


def _digest(messages: Sequence[Message]) -> int:
    return hash(tuple((message.role, message.text.strip()) for message in messages))
