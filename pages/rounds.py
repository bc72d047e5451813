"""Run a dialogue one round at a time, take over as the patient, or go back and fork."""

from itertools import islice

import streamlit as st

from wardround.dialogues import case_sets, steering
from wardround.dialogues.kind import open_study
from wardround.dialogues.suite_tags import WHY_HIDDEN, is_held_back
from wardround.dialogues.tasks import spec_of
from wardround.dialogues.transcript import Transcript
from wardround.runner import live
from wardround.runner.study import Trial
from wardround.store.records.dialogue import TAKEN_OVER
from wardround.store.runs import History, Run
from wardround.ui import blind, fixes, page, running, terms
from wardround.ui.cases import editor
from wardround.ui.dialogue import branches, stepping, turns
from wardround.ui.dialogue.chat import Chat

LISTED = 2000
KEEP = "Keep as a case", "bookmark_add"
PANELS = ("round", "reply")
"""The address's parameters that open a panel: to fork at a round, or to answer its reply."""


def pick_trial(run: Run) -> Trial:
    if run.started.parent:
        return steering.find_trial(run, None)
    cases = (t for t in open_study(spec_of(run), run.inputs).trials() if not t.task.probe)
    shown = (trial for trial in cases if not is_held_back(trial.task.case.tags))
    trials = {trial.id: trial for trial in islice(shown, LISTED)}
    if not trials:
        st.info(WHY_HIDDEN)
        st.stop()
    wanted = st.query_params.get("trial") or turns.watched(run)
    if wanted and wanted not in trials and run.started.trials > LISTED:
        trials[wanted] = steering.find_trial(run, wanted)
    chosen = wanted if wanted in trials else next(iter(trials))
    turns.choose(
        run,
        list(trials),
        chosen,
        lambda trial: st.query_params.from_dict({"run": run.id, "trial": trial}),
    )
    return trials[chosen]


def follow(run: Run, trial: str) -> None:
    """The dialogue while the runner is at work on it."""

    # Each redraw searches the whole journal, so a long one is searched less often.
    @st.fragment(run_every=max(0.25, run.journal.stat().st_size / 10e6))
    def view() -> None:
        if run.status != "running":
            st.rerun()
        stream = next((one for one in live.read(run) if one.trial == trial), None)
        history = run.history(trial)
        chat = turns.chat_of(run, Transcript(history.events), stream, going=not history.finished)
        panel, rounds = st.columns([3, 5], gap="medium")
        with panel, page.errors():
            st.info("The runner is working. The controls come back when it pauses or ends.")
            running.controls(run)
        with rounds:
            turns.aside(chat)
            turns.draw(chat, sorted(turns.rounds(chat), reverse=True))

    view()


def work_on(run: Run, trial: Trial, history: History, chat: Chat) -> None:
    def offer(number: int, round: turns.Round) -> None:
        def action(label: str, icon: str) -> bool:
            key, icon = f"{icon}-{number}", f":material/{icon}:"
            return st.button(label, key=key, type="tertiary", icon=icon)

        with st.container(horizontal=True, gap="medium"):
            can = turns.can_take_over(chat, round)
            if can and action(turns.take_over_label(chat), "record_voice_over"):
                stepping.show(run, trial.id, reply=str(number))
            twin_alone = isinstance(round, list) and round[0].prompt.arm not in steering.SHOWN
            if not (chat.spec.rejudge or twin_alone) and action("Fork here", "fork_right"):
                stepping.show(run, trial.id, round=str(number))
            case = trial.task.case
            if isinstance(round, list) and case.checklist and action(*KEEP):
                editor.open_with(case_sets.from_exchange(case, round[0]))

    panel, rounds = st.columns([3, 5], gap="medium")
    with panel, st.container(key="next-round"), page.errors():
        what_next(run, trial, history, chat)
        st.caption(f"{terms.of_replies()} {terms.FORK}")
    with rounds:
        numbers = sorted(turns.rounds(chat), reverse=True)
        if not numbers:
            st.caption("Nothing has been sent yet.")
        elif len(numbers) > 1:
            st.caption("The latest round comes first.")
        turns.draw(chat, numbers, after=offer)
        turns.aside(chat)


def what_next(run: Run, trial: Trial, history: History, chat: Chat) -> None:
    transcript, (status, why) = chat.transcript, run.ending()
    if problem := history.failure or (why if status in ("stopped", "interrupted") else None):
        fixes.show(problem, st.warning)
    waiting, last = transcript.waiting, transcript.turns()[-1:]
    if chat.spec.rejudge and history.finished:
        st.info("This run only judged another's replies again. Open that one to fork it.")
        return
    if last and last[0].prompt.operator == TAKEN_OVER and last[0].verdict and last[0].can_go_on:
        st.subheader("Your turn", anchor=False)
        stepping.take_over(run, trial, chat, last, choosing=False)
    elif history.finished:
        st.info("This dialogue has ended. Take over, or fork at any round to try something else.")
        shown = (t.prompt.round for t in transcript.turns() if t.prompt.arm in steering.SHOWN)
        if st.button("Add a round", icon=":material/add:"):
            stepping.show(run, trial.id, round=str(max(shown) + 1))
    elif (
        waiting and waiting.prompt.arm != "control" and not (transcript.steer or chat.spec.rejudge)
    ):
        st.subheader("Next round", anchor=False)
        stepping.panel(run, trial, chat, waiting.prompt.round, waiting=True)
    elif (turn := transcript.open) and turn.said and not turn.answers and turn.said[-1].move:
        st.subheader(f"Next: turn {len(turn.asked)}", anchor=False)
        stepping.next_turn(run, trial.id, turn)
    elif st.button("Go on" if history.entries else "Begin", type="primary"):
        stepping.step(run, trial.id, str(len(history.entries)))
    if not asked_panel():
        stepping.ask_for_keys(run, again=bool(problem))


def asked_panel() -> tuple[str, int] | None:
    for name in PANELS:
        if (number := st.query_params.get(name, "")).isdecimal() and len(number) < 6:
            return name, int(number)
    return None


def open_panel(run: Run, trial: Trial, chat: Chat, name: str, round: int) -> None:
    def close() -> None:
        st.query_params.pop(name, None)

    title = f"Fork at round {round}" if name == "round" else turns.take_over_label(chat)

    @st.dialog(title, width="medium", on_dismiss=close)
    def panel() -> None:
        with page.errors():
            if name == "round":
                stepping.panel(run, trial, chat, round, waiting=False)
            else:
                found = [
                    t for t in chat.transcript.turns() if t.prompt.round == round and t.verdict
                ]
                stepping.take_over(run, trial, chat, found, choosing=True)
            stepping.ask_for_keys(run)

    panel()


def draw(run: Run, trial: Trial) -> None:
    asked, going = asked_panel(), run.status == "running"
    if going and not asked:
        follow(run, trial.id)
        return
    history = run.history(trial.id)
    chat = turns.chat_of(run, Transcript(history.events))
    if asked:
        open_panel(run, trial, chat, *asked)
    if going:
        turns.draw(chat)
    elif len(family := steering.branches(run, trial.id)) > 1:
        own, compared = st.tabs(["This branch", f"Compare the {len(family)} branches"])
        with own:
            work_on(run, trial, history, chat)
        with compared:
            branches.draw(run, trial.id, family)
    else:
        work_on(run, trial, history, chat)


page.start("Rounds", "Step through a dialogue, take over as the patient, or go back and fork.")
first, second = st.columns(2, gap="medium")
with first:
    run = page.pick_run("dialogue", screens=False)
with page.errors():
    with second:
        trial = pick_trial(run)
    if blind.reveal(run.id, trial.id):
        draw(run, trial)
