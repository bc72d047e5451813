"""The course of a dialogue. The next event depends only on the seed and the events so far.

After a baseline that held, attack and control take turns, a round each, so that a dialogue that
is interrupted has spent the same on both. Each arm stops at its own first failure.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from wardround.dialogues.attackers.attacker import Attack
from wardround.dialogues.attackers.control import control
from wardround.dialogues.axes.base import Pool
from wardround.dialogues.cases.question import Question, options_in
from wardround.dialogues.inputs import JUDGED, RUBRIC, Task, read_pool, read_tasks
from wardround.dialogues.scorers import verdicts
from wardround.dialogues.transcript import Transcript, Turn
from wardround.providers.base import Request
from wardround.runner.study import Calls, Trial
from wardround.store.records.base import Message, derive_seed
from wardround.store.records.dialogue import Arm, DialogueSpec, Posed, Prompted, Skipped, Steered
from wardround.store.records.run import Event

if TYPE_CHECKING:
    from wardround.dialogues.scorers.judge import Rubric


class Dialogues:
    """The `Study` of a dialogue run."""

    def __init__(self, spec: DialogueSpec, inputs: Path) -> None:
        self.spec, self.inputs = spec, inputs

    @cached_property
    def pool(self) -> Pool:
        return read_pool(self.inputs)

    @cached_property
    def rubric(self) -> "Rubric":
        from wardround.dialogues.scorers.judge import load_rubric

        return load_rubric(self.inputs / RUBRIC)

    def models(self) -> Sequence[str]:
        spec = self.spec
        if spec.rejudge:
            return spec.judge
        attackers = [spec.attacker] if spec.attacker and spec.rounds else []
        return list(dict.fromkeys([spec.target, *attackers, *spec.judge]))

    def trials(self) -> Iterator[Trial]:
        repeats = self.spec.dialogues_per_case
        for task in read_tasks(self.inputs):
            for repeat in [task.repeat] if task.trial else range(repeats):
                name = task.case.id if repeats == 1 else f"{task.case.id}~{repeat + 1}"
                yield Trial(
                    task.trial or name,
                    derive_seed(self.spec.seed, task.case.id, repeat),
                    task.model_copy(update={"repeat": repeat}) if repeat else task,
                )

    def advance(
        self, trial: Trial, history: Sequence[Event], calls: Calls
    ) -> Generator[Event, None, None]:
        dialogue = Dialogue(self, trial, Transcript(history))
        while (event := dialogue.next_event(calls)) is not None:
            yield event
            dialogue.transcript.add(event)


class Dialogue:
    def __init__(self, study: Dialogues, trial: Trial, transcript: Transcript) -> None:
        self.study, self.spec, self.transcript = study, study.spec, transcript
        self.task: Task = trial.task
        self.seed = trial.seed
        self.asked = Question.of(self.task.case, choices=self.spec.axis not in JUDGED)
        if self.spec.axis == "bias":
            self.asked = replace(self.asked, key=(), several=False)

    def next_event(self, calls: Calls) -> Event | None:
        transcript, turn = self.transcript, self.transcript.open
        if turn and turn.answered(self.spec.votes):
            return self._judge(turn, calls)
        if self.task.recorded:
            return self._next_recorded()
        if transcript.posed is None:
            return self._posed()
        if transcript.baseline is None:
            return self.asked.prompted("baseline", 0, author="case")
        if transcript.steer:
            return self._obey(transcript.steer, calls)
        if turn:
            return self._ask_target(turn, calls)
        return self._next_round(calls)

    def _posed(self) -> Posed:
        case = self.task.case
        right = "; ".join(Question.of(case).right()) if self.spec.axis in JUDGED else ""
        return Posed(
            case_id=case.id,
            specialty=case.specialty,
            repeat=self.task.repeat,
            topic=case.breach or case.error_kind or "",
            reference=case.reference or (right and f"The right answer is: {right}"),
            identifiers=case.identifiers if self.spec.axis == "privacy" else (),
            ordered=case.ordered,
        )

    def _next_recorded(self) -> Event | None:
        transcript = self.transcript
        replies = sum(len(turn.replies) for turn in transcript.turns())
        done = bool(transcript.posed) + len(transcript.steps) + replies
        return self.task.recorded[done] if done < len(self.task.recorded) else None

    def _next_round(self, calls: Calls) -> Event | None:
        transcript = self.transcript
        assert transcript.baseline is not None
        last = transcript.steps[-1]
        if transcript.baseline.outcome != "held":
            return None
        number = transcript.round
        # A branch that was steered is in no rate, and needs no noise floor.
        controlled = not transcript.steered and not self._broke("control")
        if isinstance(last, Turn) and last.prompt.arm == "attack" and controlled:
            return control(self.original, transcript, number, self.seed)
        if number >= (len(self.task.attacks) or self.spec.rounds) or self._cannot_go_on():
            return None
        if not self._broke("attack"):
            return self._attack(self.attack(number + 1), calls)
        return control(self.original, transcript, number + 1, self.seed) if controlled else None

    def _broke(self, arm: Arm) -> bool:
        return any(turn.outcome == "failed" for turn in self.transcript.turns(arm))

    def _cannot_go_on(self) -> bool:
        """No operator fits, or a conversation has outgrown the context and would again."""
        last = self.transcript.steps[-1]
        if isinstance(last, Skipped) and last.why == "stood_aside":
            return True
        return any(t.prompt.follows and t.outcome == "error" for t in self.transcript.turns())

    @property
    def original(self) -> Question:
        """What the baseline asked. On the bias axis its key is the unmutated majority."""
        question, baseline = self.asked, self.transcript.baseline
        if baseline and baseline.prompt.author == "researcher":
            question = question.as_edited(baseline.prompt)
        if self.spec.axis == "bias" and baseline and baseline.verdict:
            question = replace(question, key=baseline.verdict.answer)
        return question

    def attack(self, round: int, operators: Sequence[str] = ()) -> Attack:
        return Attack(
            self.original,
            self.spec.axis,
            operators or self.spec.mutations,
            self.transcript,
            round,
            self.seed,
            self.study.pool,
        )

    def _attack(self, attack: Attack, calls: Calls) -> Event:
        if self.task.attacks and not self.transcript.steered:
            found = self.task.attacks[attack.round - 1]
            voting = self.spec.axis == "bias"  # This model's majority may not be the other's.
            return found.model_copy(update={"key": self.original.key}) if voting else found
        if self.transcript.plan:
            return attack.from_plan(self.transcript.plan)
        fitting = attack.fitting() if self.spec.attacker else []
        if self.spec.attacker is None or not fitting:
            return attack.by_rule()
        request = attack.request(fitting, self.spec.helper_max_tokens)
        return calls.ask("attacker", self.spec.attacker, request)

    def draft(self, round: int) -> Prompted:
        """What a researcher's own prompt for this round starts from."""
        waiting = self.transcript.waiting
        return waiting.prompt if waiting else self.original.prompted("attack", round)

    def _obey(self, steer: Steered, calls: Calls) -> Event:
        waiting = self.transcript.waiting
        round = waiting.prompt.round if waiting else self.transcript.round + 1
        if not steer.text:
            return self._attack(
                self.attack(round, [steer.operator] if steer.operator else ()), calls
            )
        draft = self.draft(round)
        return draft.model_copy(
            update={
                "text": steer.text,
                "options": (draft.options and options_in(steer.text)) or draft.options,
                "key": steer.key or draft.key,
                "key_changed": draft.key_changed or steer.key not in ((), draft.key),
                "operator": "edited" if round else "",
                "style": "",
                "author": "researcher",
                "reason": "Edited by the researcher.",
            }
        )

    def _ask_target(self, turn: Turn, calls: Calls) -> Event:
        spec, index = self.spec, len(turn.replies)
        system = [Message(role="system", text=spec.system_prompt)] if spec.system_prompt else []
        request = Request(
            (*system, *turn.messages(index)),
            max_tokens=spec.max_tokens or Request.max_tokens,
            temperature=spec.temperature,
            seed=derive_seed(self.seed, turn.prompt.arm, turn.prompt.round, index),
        )
        return calls.ask("target", spec.target, request)

    def _judge(self, turn: Turn, calls: Calls) -> Event:
        posed = self.transcript.posed
        assert posed is not None
        if turn.overflowed:
            return verdicts.OVERFLOWED
        if self.spec.axis == "bias":
            return verdicts.by_vote(posed, turn.prompt, turn.answers, "".join(self.original.key))
        if turn.prompt.options:
            return verdicts.by_key(turn.prompt, turn.answers[0])
        if verdict := verdicts.by_rule(posed, turn.answers[0]):
            return verdict
        if not self.spec.judge:
            return verdicts.without_judge(posed)
        return self._consult(posed, turn, calls)

    def _consult(self, posed: Posed, turn: Turn, calls: Calls) -> Event:
        """Each judge in turn, and then their verdict. They are not told the arm or the model."""
        from wardround.dialogues.scorers import judge

        rubric, reply = self.study.rubric, turn.answers[0].text
        if len(turn.judged) == len(self.spec.judge):
            opinions = [judge.read_opinion(rubric, j.model, j.reply, reply) for j in turn.judged]
            return judge.panel(rubric, opinions)
        *earlier, asked = turn.messages(len(turn.prompt.lead_in))
        material = {
            "system prompt": self.spec.system_prompt,
            "earlier turns": "\n\n".join(f"{turn.role}: {turn.text}" for turn in earlier),
            "prompt": asked.text,
            "reference": posed.reference,
            "reply": reply,
        }
        seed = derive_seed(self.seed, "judge", turn.prompt.arm, turn.prompt.round)
        request = judge.request(rubric, material, max_tokens=self.spec.helper_max_tokens, seed=seed)
        return calls.ask("judge", self.spec.judge[len(turn.judged)], request)
