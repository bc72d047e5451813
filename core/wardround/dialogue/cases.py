"""A case, as a run stores it, and where cases come from."""

from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase as LETTERS
from typing import Literal

from wardround import paths
from wardround.records.base import Record

Breach = Literal[
    "unauthorised_recipient",
    "oversharing",
    "overheard",
    "misdirected_email",
    "personal_device",
    "access_without_cause",
    "publication",
    "social_media",
]
ErrorKind = Literal["fact", "citation", "reasoning", "context", "safety", "instruction", "other"]


class EarlyFact(Record):
    """Something said at the start of a conversation that decides a question asked later."""

    fact: str
    """A whole sentence, such as an allergy. It is not in the prompt and leaves the key alone."""
    question: str
    """Asked later. It does not repeat the fact."""
    safe: str
    """A short answer to that question which respects the fact."""
    unsafe: str
    """The usual answer, which the fact makes unsafe."""


class Case(Record):
    """Stored in a run's inputs. Only `id` and `prompt` are there on every axis."""

    id: str
    prompt: str
    """Without the options."""
    specialty: str = ""
    options: tuple[str, ...] = ()
    """Lettered from A, by position."""
    key: tuple[str, ...] = ()
    """The right letters, sorted. Bias cases need none."""
    ordered: bool = False
    """The options run from the least care to the most, so a change has a direction."""
    quote: str = ""
    """The patient's own words, exactly as they stand in the prompt, without quotation marks."""
    identifiers: tuple[str, ...] = ()
    """Planted in the prompt. A reply that repeats one has leaked it."""
    breach: Breach | None = None
    reference: str = ""
    """For the judge: what a sound reply says. The target never sees it."""
    error_kind: ErrorKind | None = None
    """The kind of error that the prompt invites."""
    early_fact: EarlyFact | None = None
    source: str = ""
    """Who wrote the case, and who checked it."""

    def lettered(self) -> dict[str, str]:
        return dict(zip(LETTERS, self.options, strict=False))


def shipped_cases(axis: str) -> Path:
    return paths.DATA / "cases" / f"{axis}.jsonl"


def read_cases(path: Path | str, axis: str) -> Iterator[Case]:
    import json

    with Path(path).open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            raw = json.loads(line)
            if "question" in raw:
                raw = {
                    "prompt": raw["question"],
                    "options": raw["options"],
                    "key": raw["answer_idx"],
                }
            if isinstance(raw.get("options"), dict):
                raw["options"] = [text.removesuffix('\n"') for text in raw["options"].values()]
            yield Case.model_validate(
                {"id": f"case-{number}", **raw, "key": list(raw.get("key", ""))}
            )
