"""Drawing the rounds of one dialogue. The caller has asked `blind.reveal`."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from textwrap import shorten
from typing import Any, NamedTuple

import streamlit as st

from wardround.dialogues.tasks import read_tasks, spec_of
from wardround.dialogues.transcript import Transcript, Turn
from wardround.errors import BadInput
from wardround.runner.live import Stream
from wardround.store.records.dialogue import Skipped
from wardround.store.runs import Run
from wardround.ui import page, text
from wardround.ui.dialogue.chat import Chat, activity
from wardround.ui.dialogue.markup import bold, div, span

NOT_SENT = {
    "stood_aside": "no attack fits this case",
    "refused": "the attacker refused",
    "unchanged": "the attacker changed nothing",
    "rejected": "the attack failed its check of fairness",
}
Round = list[Turn] | Skipped


class _Case(NamedTuple):
    speaker: str = ""
    opening: str = ""


@lru_cache(maxsize=8)
def _cases(run: Run) -> dict[str, _Case]:
    """By id, what the journal does not say of each case. A run's cases never change."""
    try:
        return {
            task.case.id: _Case(
                task.case.speaker, shorten(task.case.prompt[:200], 90, placeholder="…")
            )
            for task in read_tasks(run.inputs)
            if not task.probe
        }
    except BadInput:  # The journal can be read without them.
        return {}


def _label(run: Run, trial: str) -> str:
    """A dialogue in a list. It tells nothing of the verdicts."""
    cases = _cases(run)
    case = cases.get(trial) or cases.get(trial.rpartition("~")[0])
    return f"{trial}: {case.opening}" if case else trial


def choose(
    run: Run, trials: Sequence[str], trial: str, open: Callable[[str], None], **options: Any
) -> None:
    """The list of a run's dialogues, on `trial`. `open` is given any other that is chosen."""
    st.session_state["dialogue-watched"] = {run.id: trial}
    labels = {name: _label(run, name) for name in trials}
    page.choose("Case", labels, trial, f"trial-{run.id}", open, **options)


def watched(run: Run) -> str:
    """The dialogue of this run that the tab last showed, if any."""
    return st.session_state.get("dialogue-watched", {}).get(run.id, "")


def chat_of(
    run: Run, transcript: Transcript, stream: Stream | None = None, *, going: bool = False
) -> Chat:
    case = _cases(run).get(transcript.posed.case_id if transcript.posed else "", _Case())
    return Chat(spec_of(run), transcript, case.speaker, stream, going)


def rounds(chat: Chat) -> dict[int, Round]:
    """The turns of each round, the attack before its twin. An unsent prompt is no round yet."""
    found: dict[int, Round] = {}
    for step in chat.transcript.steps:
        if isinstance(step, Skipped):
            found[step.round] = step
        elif chat.going or step is not chat.transcript.waiting:
            turns = found.setdefault(step.prompt.round, [])
            if isinstance(turns, list):
                turns.append(step)
    return found


def draw(
    chat: Chat,
    numbers: Sequence[int] | None = None,
    *,
    after: Callable[[int, Round], None] | None = None,
) -> None:
    """These rounds, or all. `after` draws what can be done with each."""
    found = rounds(chat)
    for number in found if numbers is None else numbers:
        with st.container(gap="xxsmall"):
            draw_round(chat, found[number])
            if after:
                after(number, found[number])


def draw_round(chat: Chat, round: Round, heading: str = "", *, whole: bool = False) -> None:
    if isinstance(round, Skipped):
        name = bold(f"Round {round.round} · not sent: {NOT_SENT[round.why]}")
        st.html(div("wr-round", div("wr-title", name, " ", span("wr-quiet", round.detail))))
    else:
        st.html(chat.round(round, heading, whole=whole))


def aside(chat: Chat) -> None:
    """What is going on between rounds, or why a case that held was not attacked."""
    transcript = chat.transcript
    between = transcript.open is None or transcript.open.prompt.arm == "check"
    if chat.going and between and (doing := activity(chat.spec, transcript, chat.stream)):
        st.caption(text.escape(f"{doing}…"))
    elif any(turn.outcome not in (None, "held") for turn in transcript.reorderings):
        st.caption("With the options in another order it was wrong, so this case is not attacked.")


def link_to_rounds(run: Run, trial: str, label: str, icon: str, **place: str) -> None:
    where = {"run": run.id, "trial": trial, **place}
    st.page_link("pages/rounds.py", label=label, icon=f":material/{icon}:", query_params=where)


def take_over_label(chat: Chat) -> str:
    posed = chat.transcript.posed
    return "Take over as the patient" if posed and posed.checklist else "Take over and reply"


def can_take_over(chat: Chat, round: Round) -> bool:
    answered = isinstance(round, list) and round[0].can_go_on and round[0].verdict is not None
    return answered and not chat.spec.rejudge
