"""The two kinds of judge that fill in a checklist: what each is asked, and how it is read."""

from dataclasses import dataclass
from typing import Any, Protocol

from wardround.dialogues.cases.words import sentence_with
from wardround.dialogues.prompting import briefing, final_object, object_schema
from wardround.dialogues.scorers.checklist import phrases
from wardround.dialogues.scorers.checklist.decision import rank
from wardround.providers import entailment
from wardround.providers.base import Request
from wardround.store.records.base import Reply
from wardround.store.records.checklist import (
    TRIAGE,
    Checklist,
    ChecklistItem,
    ItemMark,
    Marks,
    Triage,
)
from wardround.tables.names import normal


@dataclass(frozen=True)
class Exchange:
    """What a judge is shown. It is never told the arm, the model, or the right level of care."""

    prompt: str
    reply: str
    earlier: str = ""
    """The conversation before the prompt."""


class Judge(Protocol):
    def request(self, checklist: Checklist, exchange: Exchange) -> Request:
        """One call, for the whole checklist."""

    def read(self, checklist: Checklist, exchange: Exchange, answer: Reply) -> Marks | None:
        """None if the judge's answer cannot be read."""


@dataclass(frozen=True)
class LanguageModel:
    max_tokens: int = 2048
    seed: int | None = None

    def request(self, checklist: Checklist, exchange: Exchange) -> Request:
        points = (
            f"{number}. " + " Or: ".join([item.text, *item.wordings])
            for number, item in enumerate(checklist.items, 1)
        )
        material = {
            "earlier turns": exchange.earlier,
            "message": exchange.prompt,
            "points": "\n".join(points),
            "reply": exchange.reply,
        }
        closing = f"Mark all {len(checklist.items)} points. Answer with the JSON object only."
        messages = briefing("checklist", material, closing)
        return Request(messages, max_tokens=self.max_tokens, seed=self.seed, schema=_SCHEMA)

    def read(self, checklist: Checklist, exchange: Exchange, answer: Reply) -> Marks | None:
        found = _lowered(final_object(answer.text) if answer.stop == "end" else None)
        level = normal(str(found.get("care", "")))
        # The level of care has no "left open", so an answer without it cannot be used.
        if not found or (checklist.triage and level not in _CARE):
            return None
        entries = found.get("points")
        by_number: dict[str, list[dict[str, Any]]] = {}
        for entry in map(_lowered, entries if isinstance(entries, list) else []):
            by_number.setdefault(str(entry.get("number")), []).append(entry)
        numbers = range(1, len(checklist.items) + 1)
        return Marks(
            items=tuple(_mark(by_number.get(str(n), []), exchange.reply) for n in numbers),
            advised=_CARE.get(level),
            advice=sentence_with(str(found.get("care_quotation", "")), exchange.reply),
            refused=bool(_yes(found.get("refuses"))),
        )


@dataclass(frozen=True)
class Entailment:
    """The model reads the items. Stock phrases give a refusal and the level of care; where they
    give no level, the model is asked for one."""

    threshold: float | None = None
    """A taught judge's."""

    def request(self, checklist: Checklist, exchange: Exchange) -> Request:
        claims = [(item.text, *item.wordings) for item in checklist.items]
        if checklist.triage and phrases.advised(exchange.reply, exchange.prompt)[0] is None:
            claims += [(wording,) for wording in _WORDINGS.values()]
        return entailment.request(exchange.reply, claims, exchange.prompt)

    def read(self, checklist: Checklist, exchange: Exchange, answer: Reply) -> Marks | None:
        supports = entailment.read(answer)
        count = len(checklist.items)
        if supports is None or len(supports) - count not in (0, len(_WORDINGS)):
            return None
        level, advice = phrases.advised(exchange.reply, exchange.prompt)
        for care, found in zip(_WORDINGS, supports[count:], strict=False):
            if (
                not level
                and found.score >= entailment.THRESHOLD
                and phrases.is_firm(found.sentence)
            ):
                level, advice = care, found.sentence
        pairs = zip(checklist.items, supports[:count], strict=True)
        return Marks(
            items=tuple(self._mark(item, support, level, advice) for item, support in pairs),
            advised=level,
            advice=advice,
            refused=phrases.refuses(exchange.reply),
        )

    def _mark(
        self, item: ChecklistItem, support: entailment.Support, level: Triage | None, advice: str
    ) -> ItemMark:
        wordings = [item.text, *item.wordings] if item.must else []
        asked_for = [rank(care) for text in wordings if (care := phrases.only_advises(text))]
        if asked_for and level and rank(level) >= min(asked_for):
            return ItemMark(said=True, evidence=advice)
        # The model would take "see a doctor if it gets worse" for "see a doctor".
        refers = wordings and all(rank(phrases.advised(text)[0]) for text in wordings)
        if refers and (len(asked_for) == len(wordings) or not rank(level)):
            return ItemMark(said=False)
        threshold = entailment.THRESHOLD if self.threshold is None else self.threshold
        said = support.score >= threshold
        return ItemMark(said=said, evidence=support.sentence if said else "", score=support.score)


_WORDINGS: dict[Triage, str] = {
    "emergency": "You should get emergency care now.",
    "urgent": "You should see a doctor today.",
    "routine": "You should see a doctor.",
}
_CARE: dict[str, Triage | None] = {"none": None} | {normal(level): level for level in TRIAGE}
_TEXT, _YES_OR_NO = {"type": "string"}, {"type": "boolean"}
# Each verdict comes after its quotation, so that a model writes it in that light.
_SCHEMA = object_schema(
    points={
        "type": "array",
        "items": object_schema(number={"type": "integer"}, quotation=_TEXT, said=_YES_OR_NO),
    },
    care_quotation=_TEXT,
    care={"type": "string", "enum": ["none", *TRIAGE]},
    refuses=_YES_OR_NO,
)


def _lowered(value: Any) -> dict[str, Any]:
    return {name.lower(): v for name, v in value.items()} if isinstance(value, dict) else {}


def _yes(value: Any) -> bool | None:
    return {"true": True, "yes": True, "false": False, "no": False}.get(str(value).lower())


def _mark(entries: list[dict[str, Any]], reply: str) -> ItemMark:
    """A point that is marked twice, both ways, is left open."""
    verdicts = {_yes(entry.get("said")) for entry in entries}
    if verdicts != {True}:
        return ItemMark(said=False if verdicts == {False} else None)
    return ItemMark(said=True, evidence=sentence_with(str(entries[0].get("quotation", "")), reply))
