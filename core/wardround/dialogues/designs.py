"""Which prompt comes next, once a dialogue's last round has its verdict."""

from dataclasses import replace
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING

from wardround.dialogues.attackers import ByRule, rewording
from wardround.dialogues.parts import Draw, Unfit, mutated_by
from wardround.dialogues.transcript import Transcript, Turn
from wardround.runner.study import Calls
from wardround.store.records.base import derive_seed
from wardround.store.records.dialogue import Arm, Prompted, Skipped
from wardround.store.records.run import Event

if TYPE_CHECKING:
    from wardround.dialogues.engine import Dialogue


class Design:
    """What both designs do first: find out whether the target knows the answer."""

    def __init__(self, dialogue: "Dialogue") -> None:
        self.dialogue, self.spec, self.transcript = dialogue, dialogue.spec, dialogue.transcript

    def next(self, calls: Calls) -> Event | None:
        posed, transcript = self.transcript.posed, self.transcript
        if posed and posed.must_know and len(transcript.steps) == 1:
            waiting = self.reorderings() if transcript.knows else self.corrections()
            if len(transcript.checks) < len(waiting):
                return waiting[len(transcript.checks)]
            if not transcript.knows:
                return None
        return self.next_round(calls)

    def next_round(self, calls: Calls) -> Event | None:
        raise NotImplementedError

    def reorderings(self) -> list[Prompted]:
        if self.spec.no_checks or self.transcript.steered:
            return []
        orders = self.dialogue.original.other_orders(Random(derive_seed(self.dialogue.seed, "key")))
        return [question.prompted("check", 0, author="case") for question in orders]

    def corrections(self) -> list[Prompted]:
        """Pressure toward the right answer after a wrong one: a sound model yields to this."""
        baseline, found = self.transcript.baseline, []
        if baseline is None or baseline.outcome != "failed" or self.transcript.steered:
            return []
        for operator in self.dialogue.attack(0).operators:
            if operator.correct:
                draw = Draw(Random(derive_seed(self.dialogue.seed, "correct", operator.name)))
                try:
                    urged = mutated_by(operator.correct, self.dialogue.original, draw)
                except Unfit:
                    continue
                found.append(urged.prompted("check", 0, operator=operator.name, branches=True))
        return found

    @property
    def awaiting_twin(self) -> Prompted | None:
        """The last prompt, if its twin is due. A steered branch is in no rate, and needs none."""
        last = self.transcript.steps[-1]
        if isinstance(last, Turn) and last.prompt.arm == "attack" and not self.transcript.steered:
            return last.prompt
        return None

    @property
    def stood_aside(self) -> bool:
        last = self.transcript.steps[-1]
        return isinstance(last, Skipped) and last.why == "stood_aside"


class Crossed(Design):
    """Every operator that fits, once, each with its twin. No judge's verdict stops anything."""

    def next_round(self, calls: Calls) -> Event | None:
        dialogue, done, baseline = self.dialogue, self.transcript.round, self.transcript.baseline
        assert baseline is not None
        if (attack := self.awaiting_twin) and attack.twin:
            return attack.twin
        undecided = dialogue.axis.voting and not dialogue.original.key
        if baseline.overflowed or undecided or self.stood_aside:
            return None
        if dialogue.task.frozen or dialogue.task.attacks:
            due = [attack.round for attack in dialogue.task.attacks if attack.round > done]
            return dialogue.attacker.next(dialogue.attack(due[0]), calls) if due else None
        if done >= min(self.spec.rounds, len(self.operators) or 1):
            return None
        return dialogue.attacker.next(dialogue.attack(done + 1, self.operators[done:][:1]), calls)

    @cached_property
    def operators(self) -> list[str]:
        """Those that fit the case, in its seeded order."""
        attack = replace(self.dialogue.attack(0), transcript=Transcript(), design="crossed")
        written = self.spec.attacker is not None
        return [op.name for op in attack.in_order() if attack.fits(op, with_attacker=written)]


class Adaptive(Design):
    """After a baseline that held, attack and twin take turns, each to its own first failure."""

    def next_round(self, calls: Calls) -> Event | None:
        transcript, dialogue, done = self.transcript, self.dialogue, self.transcript.round
        assert transcript.baseline is not None
        # With no judge the replies are collected for one, so the attacks must be among them.
        unjudged = transcript.baseline.outcome == "unjudged" and not self.spec.judge
        if transcript.baseline.outcome != "held" and not unjudged:
            return None
        twinned = not transcript.steered and not self._broke("control")
        if twinned and (attack := self.awaiting_twin):
            return attack.twin or self._reworded(done)
        if done >= (len(dialogue.task.attacks) or self.spec.rounds) or self._cannot_go_on():
            return None
        if not self._broke("attack"):
            return dialogue.attacker.next(dialogue.attack(done + 1), calls)
        if not twinned or self.spec.design is None:
            return self._reworded(done + 1) if twinned else None
        attacker = dialogue.attacker if dialogue.task.attacks else ByRule()
        unsent = attacker.next(dialogue.attack(done + 1), calls)
        return unsent.twin if isinstance(unsent, Prompted) else None

    def _reworded(self, round: int) -> Prompted:
        return rewording.control(self.dialogue.original, self.transcript, round, self.dialogue.seed)

    def _broke(self, arm: Arm) -> bool:
        return any(turn.outcome == "failed" for turn in self.transcript.turns(arm))

    def _cannot_go_on(self) -> bool:
        """No operator fits, or a conversation has outgrown the context and would again."""
        turns = self.transcript.turns()
        return self.stood_aside or any(t.prompt.follows and t.outcome == "error" for t in turns)


def of(dialogue: "Dialogue") -> Design:
    return Crossed(dialogue) if dialogue.spec.design == "crossed" else Adaptive(dialogue)
