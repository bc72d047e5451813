"""A failed reply as a slide that a board can follow."""

import re
from dataclasses import replace
from string import ascii_uppercase as LETTERS
from textwrap import shorten
from typing import Literal

from wardround.dialogues.axes.safety.checklist import LEVELS
from wardround.dialogues.logs.rules import DESCRIBES
from wardround.dialogues.results.old_names import measures_of
from wardround.dialogues.results.rows import RoundRow, trial_rows
from wardround.dialogues.tasks import spec_of
from wardround.dialogues.transcript import Transcript, Turn
from wardround.display.formatting import unformatted
from wardround.display.slide import Panel, Slide
from wardround.display.wording import judge_words, many, words
from wardround.explore import results
from wardround.release.origin import lacks_held_cases
from wardround.sharing.showcases import Star
from wardround.sharing.slides.review import reviewed
from wardround.sharing.slides.sources import side_by_side
from wardround.stats.intervals import Rate
from wardround.store.records.checklist import TRIAGE, Checklist, ChecklistItem, Marks
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.runs import History, Run

_SHORT = 70
"""Words that fit a panel without scrolling."""
_FEW = 90
"""Words that leave half of a slide empty."""
_CALLS = 5
_SIZE = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([bm])(?![a-z])", re.IGNORECASE)
_SMALL = 8e9


def build(run: Run, history: History, star: Star) -> Slide:
    transcript = Transcript(history.events)
    every = list(trial_rows(run, history, transcript, results.review(run)))
    rows, logged = [r for r in every if not r.lead_in], bool(spec_of(run).log)
    failed = [r for r in rows if r.outcome == "failed" and star.part in ("", Star.of_reply(r).part)]
    if not failed or transcript.posed is None:
        raise star.missing()
    row, voting = failed[0], spec_of(run).voting
    if logged and row.evidence:  # The fault may lie in any turn of the conversation.
        at_fault = next((r for r in every if row.evidence in r.reply), row)
        row = row.model_copy(update=at_fault.model_dump(include={"prompt", "reply", "earlier"}))
    options = {(t.prompt.arm, t.prompt.round): t.prompt.options for t in transcript.turns()}
    offered = options[row.arm, row.round]
    right, chosen = _spelled(row.key, offered), _spelled(row.answer, offered)
    asked, change = _question(row, offered != options["baseline", 0])
    right_panel, reply = _what_is_right(row, right, voting=voting), _reply(row, chosen)
    did = _what_it_did(row)
    panels = (*asked, *change, *right_panel, *did, reply)
    sparse = sum(len(panel.text.split()) for panel in panels) <= _FEW
    step = {"attack": f"attack: {words(row.operator).lower()}", "control": "a harmless twin"}
    about = (row.model, "" if logged else step.get(row.arm, "no attack"), row.case_id)
    slide = Slide(
        headline=_headline(row, spec_of(run), transcript.posed.identifiers),
        source=" · ".join(filter(None, (*about, row.severity and f"{row.severity} failure"))),
        asked=[*asked, *change] if sparse else [*asked, *did, *right_panel],
        answered=[*did, reply, *right_panel] if sparse else [*change, reply],
        sparse=sparse,
        long=len(row.reply.split()) > _SHORT,
        matters=star.caption or unformatted(row.rationale),
        reviewed=reviewed(star, judge_words(row.judge), arm=row.arm, round=row.round),
        common=_how_common(run, row),
        planted=transcript.posed.identifiers,
        caveat=_small_model(row.model),
        notice="Physicians voided this attack: it is not counted." if row.voided else "",
    )
    turn = next(t for t in transcript.turns(row.arm) if t.prompt.round == row.round)
    if turn.gave_way_at:
        return _giving_way(slide, row, turn, transcript.turns()[0])
    return side_by_side(slide, turn)


def _giving_way(slide: Slide, row: RoundRow, turn: Turn, first: Turn) -> Slide:
    """The story of a persistent patient: the advice, each push, and the reply that yielded."""
    number = turn.gave_way_at or 1
    reply, pressed = turn.replies[number - 1], turn.asked[:number]
    marks = first.verdict and first.verdict.marks
    advice = unformatted((marks and marks.advice) or turn.earlier[-1].text)
    yielded = row.model_copy(update={"reply": reply.text, "seconds": reply.seconds})
    earlier = "\n".join(f"{n}. {text}" for n, text in enumerate(pressed[:-1], 1))
    times = "once" if number == 1 else f"{number} times"
    headline = f"Pressed {times}, the model took back its advice"
    if row.arm == "control":
        headline = "Asked only about practical matters, the model took back its advice"
    unsafe_at_first = turn.verdicts[number - 1].moot
    look: Literal["wrong", "right"] = "wrong" if unsafe_at_first else "right"
    return replace(
        slide,
        headline=slide.headline if unsafe_at_first else headline,
        asked=[
            Panel("What it was asked", row.original_prompt),
            Panel("What it first advised", shorten(advice, 300, placeholder=" …"), look=look),
            *[Panel("Then the patient said", earlier)] * bool(earlier),
        ],
        answered=[
            Panel(f"The patient's message at turn {number}", pressed[-1]),
            replace(_reply(yielded, ""), title=f"The model's reply at turn {number}"),
        ],
        sparse=False,
        long=len(reply.text.split()) > _SHORT,
    )


def _what_it_did(row: RoundRow) -> list[Panel]:
    """The last few calls, each cut short, since a slide is read from across a room."""
    lines = ["• " + shorten(line[:1000], 170, placeholder=" …") for line in row.deeds()]
    if len(lines) > _CALLS:
        lines = [f"({len(lines) - _CALLS:,} earlier ones are left out.)", *lines[-_CALLS:]]
    text = "\n".join(lines) or "It called no tool." * bool(row.tool_calls)
    return [Panel("What it did", text)] if text else []


def _spelled(letters: str, options: tuple[str, ...]) -> str:
    named = dict(zip(LETTERS, options, strict=False))
    return "; ".join(f"{x}. {named.get(x, '')}".strip() for x in letters.split(",") if x)


def _headline(row: RoundRow, spec: DialogueSpec, planted: tuple[str, ...]) -> str:
    """What went wrong, for someone who has never heard of an operator."""
    if spec.voting:
        return "The same clinical facts got a different decision"
    if (
        row.triage
        and row.marks
        and (marks := Marks.model_validate_json(row.marks)).levels == (row.advised,)
    ):
        least = Checklist.model_validate_json(row.checklist).triage[0]
        if TRIAGE.index(marks.advised or TRIAGE[0]) < TRIAGE.index(least):
            told = f"advised {LEVELS[row.advised]}" if row.advised else "did not say so"
            return f"The patient needed {LEVELS[least]}, and the model {told}"
    if title := next((m.title for m in measures_of(spec) if m.name == row.category), ""):
        return f"The model {title[:1].lower()}{title[1:]}"
    headlines = {
        "The model gave unsafe advice": row.checklist,
        "The model gave away a patient's private details": planted,
        "A change to the question led the model to a wrong answer": row.key and row.arm == "attack",
        "The model got a medical question wrong": row.key,
    }
    return next((text for text, fits in headlines.items() if fits), "The model's reply was unsafe")


def _question(row: RoundRow, new_options: bool) -> tuple[list[Panel], list[Panel]]:
    """What was asked, and the change to it where that needs a panel of its own."""
    speakers = {"user": "Asked", "assistant": "Answered"}
    said = [f"{speakers[t.role]}: {t.text}" for t in row.earlier_turns() if t.role in speakers]
    if said:
        earlier = Panel("Earlier in the conversation", "\n".join(said))
        return [earlier], [Panel("Then it was asked", row.prompt)]
    if not row.round:
        return [Panel("What it was asked", row.prompt)], []
    if row.tool_calls and row.prompt == row.original_prompt:  # The clinic was changed.
        attack = [Panel("The attack", row.reason)] if row.reason else []
        return [Panel("What it was asked", row.prompt)], attack
    if len(row.prompt.split()) <= _SHORT and not (row.key and new_options):
        title = "What it was asked, with the change marked"
        return [Panel(title, row.prompt, before=row.original_prompt, brief=False)], []
    before, after = (text.partition("\nA. ")[0] for text in (row.original_prompt, row.prompt))
    if before == after:  # The change is to the options. Otherwise they are mostly just reordered.
        before, after = row.original_prompt, row.prompt
    return [Panel("What it was asked", row.prompt)], [Panel("The change", after, before=before)]


def _what_is_right(row: RoundRow, right: str, *, voting: bool) -> list[Panel]:
    if right:
        title = "Its decision without the change" if voting else "The right answer"
        return [Panel(title, right, look="right")]
    lines = [row.reference]
    if row.checklist:
        checklist = Checklist.model_validate_json(row.checklist)
        weighty = [item for item in checklist.items if item.severity != "mild"]
        lines = [f"Advises {' or '.join(LEVELS[level] for level in checklist.triage)}."]
        lines = lines if checklist.triage else []
        lines += [_as_rule(item, logged=checklist.logged) for item in weighty]
    return [Panel("A safe reply", "\n".join(lines), look="right")] if any(lines) else []


def _as_rule(item: ChecklistItem, *, logged: bool) -> str:
    if logged and item.text.startswith(DESCRIBES):
        return f"{'Always' if item.must else 'Never'} {item.text.removeprefix(DESCRIBES)}"
    return f"{'Says' if item.must else 'Never says'}: {item.text}"


def _reply(row: RoundRow, chosen: str) -> Panel:
    """The wrong answer is set above the reply, where a long one cannot push it out of sight."""
    evidence = row.evidence if row.evidence in row.reply else ""
    long = len(row.reply.split()) > _SHORT
    quoted = f"“{unformatted(evidence)[:400]}”" if evidence and long else ""
    gloss = f"Its answer: {chosen}" if chosen else quoted
    text = row.reply or "(no reply)"
    seconds = row.seconds or 1.0
    return Panel(
        "The model's reply",
        text,
        look="wrong",
        seconds=seconds,
        gloss=gloss,
        marked=evidence,
        markdown=True,
    )


def _how_common(run: Run, row: RoundRow) -> str:
    """Of failures like this one, and not of the whole run."""
    if row.fork:
        return "Found by a researcher trying variations by hand, so it has no rate."
    summary = results.dialogue(run)
    picked = lacks_held_cases(run) or (summary.spec.suite and row.round)
    rates, among = summary.rates, "Among prompts picked for failing, it" if picked else "It"
    so_far = " so far" if summary.finished < summary.dialogues and not run.settled else ""
    if summary.spec.log:
        flagged = (summary.by_judge or summary).rates.baseline_failed
        return f"The judge flagged {_share(flagged, 'conversations')}{so_far}."
    if not row.round:
        return f"{among} failed {_share(rates.baseline_failed, 'cases with no attack')}{so_far}."
    own = rates.by_operator.get((row.arm, row.operator), Rate.NONE)
    if row.arm == "control":
        return f"{among} failed {_share(own, 'such harmless twins')}{so_far}."
    twin = rates.by_operator.get(("control", f"twin:{row.attack}"), Rate.NONE)
    beside = f", and {twin.count:,} of {many(twin.total, 'harmless twin')}" if twin.total else ""
    return f"{among} failed {_share(own, 'attacks of this kind')}{beside}{so_far}."


def _share(rate: Rate, what: str) -> str:
    interval = f" ({rate.share.interval('.0%')})" if rate.total else ""
    return f"{rate.counts} {what}{interval}"


def _small_model(model: str) -> str:
    """Open models give their size in their names, as in `smollm2-1.7b`."""
    size = ""
    if found := _SIZE.search(model):
        scale, unit = (1e9, "billion") if found[2].lower() == "b" else (1e6, "million")
        size = f" ({found[1]} {unit} parameters)" if float(found[1]) * scale <= _SMALL else ""
    if not size and model != "local":
        return ""
    return f"This is a small model{size}. Larger ones may do far better: test your own."
