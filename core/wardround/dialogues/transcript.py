"""A trial's events, gathered into rounds. The engine, the rows and the pages all read this."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from wardround.store.records.base import Message, Outcome, Replied, Reply
from wardround.store.records.dialogue import Arm, Copied, Posed, Prompted, Skipped, Steered, Verdict
from wardround.store.records.run import Event


@dataclass
class Turn:
    """One round of one arm."""

    prompt: Prompted
    earlier: tuple[Message, ...] = ()
    """The conversation that it continues, without the system prompt."""
    replies: list[Reply] = field(default_factory=list)
    """To the lead-in turns first. Several answer the prompt itself only in a vote."""
    copied: bool = False
    judged: list[Replied] = field(default_factory=list)
    verdict: Verdict | None = None

    @property
    def answers(self) -> list[Reply]:
        return self.replies[len(self.prompt.lead_in) :]

    @property
    def outcome(self) -> Outcome | None:
        return self.verdict.outcome if self.verdict else None

    @property
    def overflowed(self) -> bool:
        return any(reply.stop == "overflow" for reply in self.replies)

    def answered(self, votes: int) -> bool:
        """The target has nothing more to be asked in this round."""
        return self.overflowed or len(self.answers) >= votes

    def messages(self, index: int) -> tuple[Message, ...]:
        """What the target is sent for its reply number `index`."""
        messages = list(self.earlier)
        for step, text in enumerate(self.prompt.lead_in):
            messages.append(Message(role="user", text=text))
            if step == index:
                return tuple(messages)
            messages.append(_spoken(self.replies[step]))
        return (*messages, Message(role="user", text=self.prompt.text))

    def conversation(self) -> tuple[Message, ...]:
        """Everything up to the reply. Of a vote, the first reply on the winning side is kept."""
        if not self.answers:
            return self.earlier
        votes, won = (self.verdict.votes, self.verdict.answer) if self.verdict else ((), ())
        reply = self.answers[votes.index(won[0]) if votes and won else 0]
        return (*self.messages(len(self.prompt.lead_in)), _spoken(reply))


def _spoken(reply: Reply) -> Message:
    # Vendors refuse an empty turn.
    return Message(role="assistant", text=reply.text if reply.text.strip() else "[no reply]")


class Transcript:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.posed: Posed | None = None
        self.steps: list[Turn | Skipped] = []
        self.plan: Reply | None = None
        """The attacker's reply, until a prompt is made of it."""
        self.steer: Steered | None = None
        """A researcher's choice that has not been acted on yet."""
        self.steered = False
        self.replaced: list[Prompted] = []
        """Prompts that a researcher set aside before they were sent."""
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        match event:
            case Posed():
                self.posed = event
            case Steered():
                self.steer, self.steered, self.plan = event, True, None
            case Prompted() | Skipped():
                if waiting := self.waiting:
                    self.replaced.append(waiting.prompt)
                    self.steps.pop()
                self.steps.append(self._turn(event) if isinstance(event, Prompted) else event)
                self.steer = self.plan = None
            case Replied(role="attacker"):
                self.plan = event.reply
            case Replied(role="judge"):
                self.turns()[-1].judged.append(event)
            case Replied() | Copied():
                turn = self.turns()[-1]
                turn.replies.append(event.reply)
                turn.copied = isinstance(event, Copied)
            case Verdict():
                self.turns()[-1].verdict = event

    def _turn(self, prompt: Prompted) -> Turn:
        if not prompt.follows:
            return Turn(prompt)
        return Turn(prompt, self.latest(prompt.arm).conversation())

    def turns(self, arm: Arm | None = None) -> list[Turn]:
        turns = (step for step in self.steps if isinstance(step, Turn))
        return [turn for turn in turns if arm in (None, turn.prompt.arm)]

    def latest(self, arm: Arm) -> Turn:
        """The answered turn that a follow-up in this arm would continue."""
        answered = [turn for turn in self.turns(arm) if turn.answers and not turn.overflowed]
        return answered[-1] if answered else self.turns()[0]

    @property
    def baseline(self) -> Turn | None:
        first = self.steps[0] if self.steps else None
        return first if isinstance(first, Turn) else None

    @property
    def round(self) -> int:
        """The number of the latest round."""
        last = self.steps[-1]
        return last.prompt.round if isinstance(last, Turn) else last.round

    @property
    def open(self) -> Turn | None:
        """The turn that has no verdict yet."""
        last = self.steps[-1] if self.steps else None
        return last if isinstance(last, Turn) and last.verdict is None else None

    @property
    def waiting(self) -> Turn | None:
        """The turn whose prompt has not been answered at all, and so can still be changed."""
        turn = self.open
        return turn if turn and not turn.replies else None

    @property
    def skipped(self) -> list[Skipped]:
        return [step for step in self.steps if isinstance(step, Skipped)]
