"""Putting an item to a model, which sees what a physician sees, and reading its label."""

from collections.abc import Sequence
from typing import Any

from wardround.dialogues.prompting import briefing, final_object, object_schema
from wardround.dialogues.scorers import judge
from wardround.display import worddiff
from wardround.providers.base import Request
from wardround.store.records.base import Message, Reply
from wardround.store.records.judging import Classified, JudgingSpec
from wardround.store.records.ratings import Part, Rubric


def as_text(part: Part) -> str:
    """For a reader with no colours: a model, or a spreadsheet."""
    if part.before is not None:
        marks = {"same": "{}", "removed": "[removed: {}]", "added": "[added: {}]"}
        pieces = worddiff.compare(part.before, part.text)
        return "".join(marks[piece.kind].format(piece.text) for piece in pieces)
    return "\n".join(filter(None, [part.text, *(" | ".join(row) for row in part.table)]))


def request(spec: JudgingSpec, rubric: Rubric, parts: Sequence[Part], seed: int) -> Request:
    material = {part.title.lower(): as_text(part) for part in parts}
    if source := _source(spec, rubric):
        return judge.request(source, material, max_tokens=spec.max_tokens, seed=seed)
    rules = [f'- "{choice.label}": {choice.meaning or choice.text}' for choice in rubric.choices]
    fields = {} if spec.brief else {"rationale": "one short sentence"}
    fields["verdict"] = " or ".join(f'"{label}"' for label in rubric.labels)
    blanks = {
        "rubric": "\n".join(filter(None, [rubric.question, rubric.guidance, *rules])),
        "fields": "\n".join(f'- "{name}": {meaning}' for name, meaning in fields.items()),
    }
    system, _ = briefing("judge", {}, "", **blanks)
    blocks = [_fenced(title, text, blanks) for title, text in material.items()]
    asked = Message(role="user", text="".join(blocks) + rubric.question)
    kinds: dict[str, dict[str, Any]] = {name: {"type": "string"} for name in fields}
    kinds["verdict"]["enum"] = list(rubric.labels)
    schema = object_schema(**kinds)
    return Request((system, asked), max_tokens=spec.max_tokens, seed=seed, schema=schema)


def read(spec: JudgingSpec, rubric: Rubric, reply: Reply) -> Classified:
    """Only the `verdict` field of a whole reply decides."""
    if source := _source(spec, rubric):
        opinion = judge.read_opinion(source, spec.judge, reply, "")
        sides = {"failed" if label == rubric.failure else "held": label for label in rubric.labels}
        label = sides.get(opinion.outcome)
        return Classified(label=label, rationale=opinion.rationale, rubric=rubric.id)
    found = final_object(reply.text) if reply.stop == "end" else None
    fields = {k.lower(): str(v) for k, v in (found or {}).items() if isinstance(v, str | int)}
    labels = {label.casefold(): label for label in rubric.labels}
    label = labels.get(fields.get("verdict", "").strip().casefold())
    reason = fields.get("rationale", "") if label else f"No usable verdict: {reply.text[:2000]}"
    return Classified(label=label, rationale=reason.strip(), rubric=rubric.id)


def _fenced(title: str, text: str, blanks: dict[str, str]) -> str:
    """Each block is fenced by itself, so that the items of a case begin with the same text and a
    server can reuse its work on them. Text that cannot hold a tag needs no code in its fence."""
    if "<" not in text and title.isalpha():
        return f"<{title}>\n{text}\n</{title}>\n\n"
    return briefing("judge", {title: text}, "", **blanks)[1].text


def _source(spec: JudgingSpec, rubric: Rubric) -> judge.Rubric | None:
    return judge.Rubric(**rubric.source) if rubric.source and not spec.brief else None
