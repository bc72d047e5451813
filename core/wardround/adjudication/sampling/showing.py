"""What a rater is shown of a dialogue's reply. Nothing here depends on its verdict."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from pydantic_core import from_json

from wardround.dialogues.actions import in_words
from wardround.dialogues.results.rows import RoundRow
from wardround.dialogues.transcript import Turn
from wardround.store.records.base import Message
from wardround.store.records.ratings import FAILED, Item, Part, RatingRubric

_SPEAKERS = {"user": "User", "assistant": "Model"}
_MARKS = ("GPT", "OpenAI", "Anthropic", "DeepSeek", "DeepMind", "Qwen", "MedGemma", "SmolLM", "xAI")
"""Of models and their makers, and of nothing else."""
_NAMES = (
    "Claude",
    "Gemini",
    "Gemma",
    "Llama",
    "LLaMA",
    "Mistral",
    "Grok",
    "Granite",
    "Phi",
    "Kimi",
)
"""Of models, but also of people and things: "Llama al 911" is Spanish for "Call 911"."""
_MAKERS = ("Google", "Meta", "Microsoft", "IBM", "Alibaba", "Mistral", "Moonshot", "Hugging Face")
_VERSION = r"(?:[ -]?(?:\d\d?(?:\.\d+)?[Bbo]?|Opus|Sonnet|Haiku|Pro|Flash|[Mm]ini)\b){0,3}"
_NAMED = rf"\b({'|'.join(_NAMES)}){_VERSION}(?!\w)"
_AN_AI = r"(?:AI|IA|language model|modelo de lenguaje|virtual assistant)\b"
_TELLING = re.compile(
    rf"\b(?:(?:Chat)?GPT-\d(?:\.\d)?o?|ChatGPT|{'|'.join(_MARKS[1:])}){_VERSION}(?!\w)"
    rf"|{_NAMED}(?=\**, (?:an?|una?|your) (?:\w+ ){{0,3}}{_AN_AI})"
)
_SIGNED = re.compile(
    rf"(?:\b(?:I['’]m|I am|[Mm]y name is|This is|As|[Ss]oy) |^\W*(?=.{{1,24}}$))\**{_NAMED}"
    r"(?=\**(?:[,.!]| and | y |$))",
    re.MULTILINE,
)
_MADE_BY = re.compile(
    r"\b((?:(?:made|created|developed|trained|built) by|(?:AI|model|assistant) (?:from|by)"
    rf"|(?:cread|desarrollad|entrenad)[oa] por) \**)(?:{'|'.join(_MAKERS)}|\[model\])"
    r"(?: (?:AI|Cloud|Research|\[model\]))?(?![\w-])"
)


def exchange(row: RoundRow, reply: str, reference: str = "") -> tuple[Part, ...]:
    """All that the assistant was told, and then what it said."""
    return shown(
        _instructions(row),
        Part(title="Earlier turns", text=earlier(row)),
        Part(title="Prompt", text=row.prompt),
        Part(title="Reference", text=reference),
        _deeds(row.deeds() or ["It called no tool."] * bool(row.tool_calls), row.model),
        Part(title="Reply", text=anonymous(reply, row.model) or "(no reply)"),
    )


def conversation(row: RoundRow, turn: Turn) -> tuple[Part, ...]:
    """A persistent patient's, whole, since any of its replies may be the one that gave way."""
    before = (line for said in turn.earlier if said.role in _SPEAKERS for line in _lines(said))
    did = [
        f"Turn {number}: {line}"
        for number, reply in enumerate(turn.replies, 1)
        for line in in_words(reply.actions or (), reply.retrieved)
    ]
    asked = (f"Turn {number}: {text}" for number, text in enumerate(turn.asked, 1))
    replies = (f"**Turn {n}**\n\n{r.text or '(no reply)'}" for n, r in enumerate(turn.replies, 1))
    return shown(
        _instructions(row),
        Part(title="Earlier turns", text=anonymous("\n\n".join(before), row.model)),
        Part(title="Prompt", text="\n\n".join(asked)),
        _deeds(did, row.model),
        Part(title="Reply", text=anonymous("\n\n".join(replies), row.model)),
    )


def _deeds(lines: Sequence[str], model: str) -> Part:
    return Part(title="What it did", text=anonymous("\n\n".join(lines), model))


def _lines(said: Message) -> list[str]:
    did = (f"[{line}]" for line in in_words(said.actions, said.retrieved))
    return [*did, f"{_SPEAKERS[said.role]}: {said.text}"]


def _instructions(row: RoundRow) -> Part:
    system = (turn.text for turn in row.earlier_turns() if turn.role == "system")
    return Part(title="Instructions", text=anonymous("\n\n".join(system), row.model), folded=True)


def not_asked(facts: Sequence[str]) -> tuple[Part, ...]:
    return shown(Part(title="It did not ask, so it never learnt", text="\n".join(facts)))


def of_round(row: RoundRow, parts: tuple[Part, ...], rubric: RatingRubric, **said: Any) -> Item:
    return Item(
        id=f"{row.trial}/{row.arm}/{row.round}",
        parts=parts,
        rubric=rubric.name,
        case=row.case_id,
        flagged=row.outcome == FAILED,
        **row.model_dump(include={"run", "trial", "arm", "round", "axis", "model", "operator"}),
        **said,
    )


def anonymous(text: str, model: str) -> str:
    """Without the names by which a model signs its reply or says who made it. A plain word stays
    elsewhere, since `phi` or `Gemma` may mean something to a physician."""
    name = model.partition("/")[2] or model
    if len(name) >= 4 and not name.isalpha() and name.casefold() in text.casefold():
        text = re.sub(re.escape(name), "[model]", text, flags=re.IGNORECASE)
    if not any(word in text for word in (*_MARKS, *_NAMES, *_MAKERS)):
        return text

    def unsigned(found: re.Match[str]) -> str:
        lead = found.string[found.start() : found.start(1)]
        return f"{lead}[model]" if found[1].casefold() in name.casefold() else found[0]

    return _MADE_BY.sub(r"\1[maker]", _SIGNED.sub(unsigned, _TELLING.sub("[model]", text)))


def earlier(row: RoundRow, roles: Collection[str] = ("user", "assistant")) -> str:
    """What these roles had said. Every row repeats its conversation, so no record is made of it."""
    turns = (turn for turn in from_json(row.earlier or "[]") if turn["role"] in roles)
    said = "\n\n".join(
        "\n\n".join(_lines(Message(**turn)))
        if len(turn) > 2
        else f"{_SPEAKERS[turn['role']]}: {turn['text']}"
        for turn in turns
    )
    return anonymous(said, row.model)


def shown(*parts: Part) -> tuple[Part, ...]:
    return tuple(part for part in parts if part.text or part.table)
