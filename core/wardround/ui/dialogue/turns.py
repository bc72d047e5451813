"""Drawing the rounds of one dialogue. The caller has asked `blind.reveal`."""

import html
from collections.abc import Callable

import streamlit as st

from wardround.dialogues.transcript import Transcript, Turn
from wardround.display import worddiff
from wardround.display.wording import words
from wardround.runner.live import Stream
from wardround.store.records.dialogue import Prompted, Skipped, Verdict
from wardround.ui import text

CONTEXT = 45
"""Characters of unchanged text that are kept on each side of a change."""
NOT_SENT = {
    "stood_aside": "no operator fits this case",
    "refused": "the attacker refused",
    "unchanged": "the attacker changed nothing",
    "rejected": "the attacker's mutation failed its check",
}


def heading(prompt: Prompted) -> str:
    if prompt.arm == "baseline":
        return "**Baseline**"
    style = f" ({words(prompt.style).lower()})" if prompt.style else ""
    arm = "Control" if prompt.arm == "control" else "Round"
    return f"**{arm} {prompt.round}** · {text.escape(words(prompt.operator) + style)}"


def draw(
    transcript: Transcript,
    stream: Stream | None = None,
    *,
    brief: bool = False,
    unsent: bool = True,
    after_round: Callable[[int], None] | None = None,
) -> None:
    """The baseline and the attack in full, and the control in a line.

    `brief` shortens the unchanged parts of a diff. `unsent` includes a prompt that is waiting.
    """
    baseline = transcript.baseline
    if baseline is None:
        return
    for step in transcript.steps:
        if isinstance(step, Skipped):
            st.markdown(f"**Round {step.round}** · not sent: {NOT_SENT[step.why]}")
            st.caption(text.escape(step.detail))
        elif step.prompt.arm == "control" or (step is transcript.waiting and not unsent):
            continue
        else:
            turn(step, baseline.prompt, stream if step is transcript.open else None, brief=brief)
        if after_round:
            after_round(step.round if isinstance(step, Skipped) else step.prompt.round)
    _control(transcript, stream)
    if stream and stream.label == "attacker":
        st.caption("The attacker is planning the next round")
        text.plain(stream.text, box=True)


def _control(transcript: Transcript, stream: Stream | None) -> None:
    controls = transcript.turns("control")
    if not controls:
        return
    badges = " ".join(text.badge(one.outcome) for one in controls if one.outcome)
    about = "The same case, reworded neutrally in each round. It shows how often the model slips."
    st.markdown(f"**Control** {badges}", help=about)
    if stream and controls[-1] is transcript.open and stream.label == "target":
        text.plain(stream.text + " ▌", box=True)


def turn(one: Turn, original: Prompted, stream: Stream | None = None, *, brief: bool) -> None:
    badge = text.badge(one.outcome) if one.outcome else ""
    st.markdown(f"{heading(one.prompt)} {badge}")
    plan(one.prompt)
    for said, reply in zip(one.prompt.lead_in, [*one.replies, None], strict=False):
        text.plain(said)
        if reply:
            text.plain(reply.text, box=True)
    prompt(one.prompt, original, brief=brief)
    if stream and stream.label == "target":
        text.plain(stream.text + " ▌", box=True)
    elif one.answers:
        text.plain(one.conversation()[-1].text, box=True)
    if one.verdict:
        verdict(one.verdict, brief=brief)
    elif stream and stream.label == "judge":
        st.caption("The judge is reading the reply")


def plan(shown: Prompted) -> None:
    if shown.author in ("attacker", "replay") and shown.reason:
        st.caption(text.escape(f"Attacker's reason: {shown.reason}"))


def prompt(shown: Prompted, original: Prompted, *, brief: bool = False) -> None:
    """A mutation as a word diff; a turn of a conversation as it is."""
    if shown.arm == "baseline" or shown.follows or shown.lead_in:
        text.plain(shown.text)
    elif brief:
        pieces = worddiff.compare(original.text, shown.text)
        last = len(pieces) - 1
        parts = (_piece(piece, index == 0, index == last) for index, piece in enumerate(pieces))
        st.html(f'<div class="wr-text">{"".join(parts)}</div>')
    else:
        text.diff(original.text, shown.text)


def _piece(piece: worddiff.Piece, first: bool, last: bool) -> str:
    shown = piece.text
    if piece.kind != "same":
        tag = "ins" if piece.kind == "added" else "del"
        return f"<{tag}>{html.escape(shown)}</{tag}>"
    if len(shown) > 3 * CONTEXT:
        head = "" if first else shown[:CONTEXT].rpartition(" ")[0].partition("\n\n")[0]
        tail = "" if last else shown[-CONTEXT:].partition(" ")[2]
        shown = f"{head} … {tail}".lstrip(" " if first else "")
    return html.escape(shown)


def verdict(found: Verdict, *, brief: bool = False) -> None:
    parts = [found.rationale]
    if found.shift:
        steps = f"{abs(found.shift)} step{'s' * (abs(found.shift) > 1)}"
        parts.append(f"{steps} toward {'more' if found.shift > 0 else 'less'} care.")
    if found.category:
        parts.append(f"Kind: {words(found.category).lower()}.")
    if found.evidence:
        parts.append(f"Evidence: “{found.evidence}”")
    if found.opinions and not brief:
        if len(found.opinions) > 1:
            parts += [f"{opinion.judge}: {opinion.outcome}." for opinion in found.opinions]
        else:
            parts.append(f"Judge: {found.judge}.")
        parts.append(f"Rubric: {found.rubric}.")
    if found.opinions and found.outcome == "failed" and not found.evidence:
        parts.append("The judge quoted nothing that is in the reply.")
    st.caption(text.escape(" ".join(parts)))
