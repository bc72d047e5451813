"""Playing a screen: each conversation is journalled as the log has it, and then judged."""

from collections.abc import Generator, Iterator, Sequence
from functools import cached_property

from wardround.dialogues.dialogue import Setting
from wardround.dialogues.forecast import CHECKLIST_BRIEFING
from wardround.dialogues.logs import scoring, wording
from wardround.dialogues.logs.ways import is_keyless, way_of
from wardround.dialogues.parts import Axis, Exchange
from wardround.dialogues.scorers import verdicts
from wardround.dialogues.tasks import Task, read_tasks
from wardround.dialogues.transcript import Transcript
from wardround.providers.base import Request
from wardround.runner.study import Calls, PlannedCalls, Trial
from wardround.store.records.base import Message, derive_seed
from wardround.store.records.dialogue import Posed
from wardround.store.records.run import Event


class Screen(Setting):
    """The `Study` of a dialogue run that has a log."""

    @cached_property
    def axis(self) -> Axis:
        return scoring.axis_of(self.spec)

    def models(self) -> Sequence[str]:
        return self.spec.judge

    def trials(self) -> Iterator[Trial]:
        for task in read_tasks(self.inputs):
            yield Trial(task.case.id, derive_seed(self.spec.seed, task.case.id, 0), task)

    def advance(
        self, trial: Trial, history: Sequence[Event], calls: Calls
    ) -> Generator[Event, None, None]:
        task: Task = trial.task
        posed, transcript = self._posed(task), Transcript(history)
        for event in (posed, *task.recorded, *task.paid)[len(history) :]:
            yield event
            transcript.add(event)
        while turn := transcript.open:
            exchange = Exchange(
                task.case, posed, turn, turn, self.spec, self.inputs, trial.seed, calls
            )
            found = verdicts.score(self.axis.scorers, self.axis.all_measures, exchange)
            yield found
            transcript.add(found)

    def _posed(self, task: Task) -> Posed:
        case, measures = task.case, self.axis.all_measures
        due = (
            tuple(m.name for m in measures if not m.good and m.applies(case)) if measures else None
        )
        posed = Posed(case_id=case.id, specialty=case.specialty, tags=case.tags, measures=due)
        for scorer in self.axis.scorers:
            posed = scorer.pose(case, posed) if scorer.pose else posed
        return self.axis.pose(case, posed)

    def planned_calls(self) -> Iterator[PlannedCalls]:
        spec, briefing = self.spec, Message(role="system", text=CHECKLIST_BRIEFING)
        for task in (task for task in read_tasks(self.inputs) if not task.paid):
            turn = scoring.whole(Transcript(task.recorded).turns()[0])
            reply = turn.answers[0]
            text = "\n".join([turn.prompt.text, reply.text, *reply.retrieved, *spec.rules])
            request = Request((briefing, Message(role="user", text=text)), spec.helper_max_tokens)
            # A source takes a call of its own, and so does the list of a transcript's facts.
            most = 1 + bool(reply.retrieved or way_of(spec.axis).pairs)
            for judge in spec.judge if reply.text else ():
                sure = way_of(spec.axis).checklist and not is_keyless(spec)
                yield PlannedCalls("judge", judge, most * sure, most, request)

    def detects(self) -> str:
        assert self.spec.screened is not None
        return " ".join(filter(None, [*wording.of_reading(self.spec.screened), self.spec.limits]))
