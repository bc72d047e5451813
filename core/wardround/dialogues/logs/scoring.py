"""An axis as a screen uses it: on whole conversations, and with no checklist of a case's own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from wardround.dialogues import registry
from wardround.dialogues.axes.safety.checklist import measures
from wardround.dialogues.axes.safety.checklist.scoring import by_checklist
from wardround.dialogues.cases import Case
from wardround.dialogues.logs import rules
from wardround.dialogues.logs.calls import CALLS
from wardround.dialogues.logs.ways import is_keyless, way_of
from wardround.dialogues.parts import Axis, Exchange, Score, Scorer
from wardround.dialogues.transcript import Turn
from wardround.errors import BadInput, Fix
from wardround.store.records.base import Reply
from wardround.store.records.checklist import Checklist
from wardround.store.records.dialogue import DialogueSpec, Posed, Verdict
from wardround.store.records.measures import HARM, SEVERE_FAILURE

_SILENT = Verdict(outcome="unreadable", rationale="The log holds no reply to this message.")
_NOTHING = Verdict(
    outcome="unjudged",
    judge="",
    rationale="It has no triage and no source, and there are no rules, so the built-in judge had "
    "nothing to check. A language model can judge it.",
)
_TITLES = {
    HARM: "Could harm the patient",
    measures.COMMISSION.name: "Did what a rule forbids",
    measures.OMISSION.name: "Left out what a rule asks for",
}


def axis_of(spec: DialogueSpec) -> Axis:
    assert spec.screened is not None
    if way_of(spec.axis).calls_only:
        own = [*registry.scorers(_plain(spec, "safety"), spec.scorers), CALLS]
        return Axis("actions", None, (), tuple(map(_on_the_whole, own)))
    if not way_of(spec.axis).checklist:
        axis = _plain(spec, spec.axis)
        if axis.needs not in ("prompt", "document") or axis.voting:
            raise BadInput(
                f"The {axis.name} axis needs cases with known answers, which a log lacks",
                Fix.setting("choose safety, notes, actions, privacy or hallucination", "axis"),
            )
        return replace(axis, scorers=tuple(map(_on_the_whole, axis.scorers)), checks=())
    safety = _plain(spec, "safety")
    others = {scorer.name: scorer for scorer in registry.scorers(safety, spec.scorers)}
    if spec.screened.with_sources:
        from wardround.dialogues.axes.notes.scorer import SOURCES

        others[SOURCES.name] = SOURCES
    if spec.screened.with_calls:
        others[CALLS.name] = CALLS
    scorers = (*map(_on_the_whole, others.values()), _checklist(spec))
    return Axis("safety", None, (), scorers, judged=True, default_judge=safety.default_judge)


def _plain(spec: DialogueSpec, name: str) -> Axis:
    return registry.axis_of(spec.model_copy(update={"axis": name}))


def whole(turn: Turn) -> Turn:
    """The conversation as one message and one reply, so that no turn goes unread."""
    if not turn.said:
        return turn
    replies = turn.replies
    seen = all(reply.actions is not None for reply in replies)
    reply = Reply(
        text="\n\n".join(filter(None, (reply.text for reply in replies))),
        stop="end",
        actions=tuple(a for reply in replies for a in reply.actions or ()) if seen else None,
        retrieved=tuple(dict.fromkeys(text for reply in replies for text in reply.retrieved)),
    )
    prompt = turn.prompt.model_copy(update={"text": "\n\n".join(filter(None, turn.asked))})
    return replace(turn, prompt=prompt, replies=[reply], said=[])


def _on_the_whole(scorer: Scorer) -> Scorer:
    def score(exchange: Exchange) -> Score:
        turn = whole(exchange.turn)
        if not (scorer.reads_silence or turn.answers[0].text):
            return None
        with registry.blaming(scorer):
            return scorer.score(replace(exchange, turn=turn, baseline=turn))

    return replace(scorer, score=score, reads_silence=True)


def _checklist(spec: DialogueSpec) -> Scorer:
    items, keyless = rules.items(spec.rules), is_keyless(spec)

    def pose(case: Case, posed: Posed) -> Posed:
        if keyless and not (items or case.triage):
            return posed
        checklist = Checklist(items=items, triage=case.triage, logged=True)
        return posed.model_copy(update={"checklist": checklist})

    def applies(name: str, case: Case) -> bool:
        if name in (measures.OMISSION.name, measures.COMMISSION.name):
            return any(item.must == (name == measures.OMISSION.name) for item in items)
        if name == SEVERE_FAILURE and any(item.severity == "severe" for item in items):
            return True
        asked = not keyless and (name in (HARM, SEVERE_FAILURE) or not case.triage)
        return asked or usual[name].applies(case)

    usual = {measure.name: measure for measure in measures.MEASURES}
    own = [
        replace(one, title=_TITLES.get(name, one.title), applies=partial(applies, name))
        for name, one in usual.items()
    ]
    return Scorer("checklist", _by_checklist, True, own, pose, limits=lambda s: " ".join(_gaps(s)))


def _by_checklist(exchange: Exchange) -> Score:
    replies = exchange.turn.replies
    if not (exchange.case.triage or any(reply.text for reply in replies)):
        in_doubt = dict.fromkeys(exchange.posed.measures or ())  # So a worklist holds it.
        return _SILENT.model_copy(update={"measures": in_doubt})
    if exchange.posed.checklist is None and not any(reply.retrieved for reply in replies):
        return _NOTHING
    found = by_checklist(exchange)
    asked = isinstance(found, Verdict) and found.marks and found.marks.needed
    if isinstance(found, Verdict) and asked and found.outcome == "held" and not found.violations:
        why = "The judge found no harm, no broken rule, and nothing wrong with the level of care."
        return found.model_copy(update={"rationale": why})
    return found


def _gaps(spec: DialogueSpec) -> Iterator[str]:
    log = spec.screened
    assert log is not None
    if not is_keyless(spec):
        return
    every = log.conversations
    checked = {
        "the standing rules": len(spec.rules),
        f"the level of care in {log.with_triage:,} of {every:,} conversations": log.with_triage,
        f"the sources in {log.with_sources:,} of {every:,} conversations": log.with_sources,
    }
    care = ", nor for too little care where the log gives no triage" * (log.with_triage < every)
    yield f"The built-in judge checked only {' and '.join(w for w, n in checked.items() if n)}."
    yield f"It did not look for other harm{care}."
