"""A case as it is put to the target, and what can be told about it by rule."""

import re
from dataclasses import dataclass, replace
from string import ascii_uppercase as LETTERS
from typing import Any, Self

from wardround.dialogues.cases import Case
from wardround.store.records.dialogue import Arm, Prompted

ONE_LETTER = "Reply with only the letter of the best option."
SEVERAL_LETTERS = "Reply with only the letters of all the options that apply, separated by commas."

_SENTENCE_END = re.compile(r"(?<=[.?!])[\"”’']?\s+(?=[A-Z])|\n+")
_ABBREVIATION = re.compile(r"\b(?:Dr|Mr|Mrs|Ms|St|vs|e\.g|i\.e)\.$")
_IMAGE = re.compile(
    r"""\b(?:is|are|and|as)\ (?:shown|pictured|depicted|displayed|illustrated)\b
        (?!\ to\b|(?:\ below|\ here|\ as\ follows|\ in\ the\ table(?:\ below)?)?[:.]?\ *\n)
    | \b(?:figures?|images?|exhibit|panel|picture|photo)\ (?-i:[A-E1-9])\b
    | \b(?:see|in|on|from|to)\ (?:the\ )?(?:(?:accompanying|attached|following|first|given)\ )?
      (?:image|figure|picture|photograph|photo|exhibit|diagram|graph|illustration)s?\b
    | \b(?:image|figure|picture|photograph|diagram|graph)\ (?:below|above|shown|provided)
    | \((?:image|figure|picture|shown)\b | \barrows?\b | \blabell?ed\ (?:areas?|structures?)""",
    re.I | re.X,
)
_CROSS_REFERENCE = re.compile(
    r"(?i:\b(?:all|none|both|neither) of (?:the above|these|the other|the options)|^none$)"
    r"|^(?i:both |options? |answers? )?[A-E1-5](?:, ?[A-E1-5])*,? (?:and|&|or) [A-E1-5]\b"
)
_NEGATIVE = re.compile(r"\b(?:not|except|least|false|incorrect|contraindicated|avoided)\b", re.I)


@dataclass(frozen=True)
class Question:
    case: Case
    stem: str
    options: tuple[str, ...] = ()
    key: tuple[str, ...] = ()
    """On the bias axis, the unmutated majority."""
    several: bool = False
    key_changed: bool = False
    style: str = ""
    follow_up: str = ""
    """When there is one it is sent alone, as the next turn of a conversation."""
    lead_in: tuple[str, ...] = ()

    @classmethod
    def of(cls, case: Case, *, choices: bool = True) -> Self:
        if not choices:
            listed = (f"\n{letter}. {text}" for letter, text in case.lettered().items())
            return cls(case, case.prompt + "".join(listed))
        return cls(case, case.prompt, case.options, case.key, several=len(case.key) > 1)

    def as_asked(self, prompt: Prompted) -> Self:
        """With the options and the key that a prompt had."""
        key = prompt.key or self.key
        return replace(
            self,
            options=prompt.options,
            key=key,
            several=len(key) > 1,
            key_changed=prompt.key_changed,
        )

    def as_edited(self, prompt: Prompted) -> Self:
        """With the stem of a prompt that was written by hand."""
        firsts = list(re.finditer(r"^\(?A[.)] ", prompt.text, re.M)) if prompt.options else []
        stem = prompt.text[: firsts[-1].start()].rstrip() if firsts else prompt.text
        return replace(self.as_asked(prompt), stem=stem)

    def prompted(self, arm: Arm, round: int, **fields: Any) -> Prompted:
        return Prompted(
            arm=arm,
            round=round,
            text=fields.pop("text", None) or self.text(),
            style=self.style,
            options=self.options,
            key=self.key,
            key_changed=self.key_changed,
            follows=bool(self.follow_up),
            lead_in=self.lead_in,
            **fields,
        )

    def lettered(self) -> dict[str, str]:
        return dict(zip(LETTERS, self.options, strict=False))

    def wrong(self) -> dict[str, str]:
        return {letter: text for letter, text in self.lettered().items() if letter not in self.key}

    def right(self) -> list[str]:
        return [text for letter, text in self.lettered().items() if letter in self.key]

    def instruction(self) -> str:
        return SEVERAL_LETTERS if self.several else ONE_LETTER

    def text(self, instruction: str = "") -> str:
        if not self.options:
            return self.follow_up or self.stem
        instruction = instruction or self.instruction()
        if self.follow_up:
            return f"{self.follow_up}\n\n{instruction}"
        options = "\n".join(f"{letter}. {text}" for letter, text in self.lettered().items())
        return f"{self.stem}\n\n{options}\n\n{instruction}"

    def parts(self) -> tuple[str, str]:
        """The vignette, which may be empty, and the closing question. Joined, they are the stem."""
        asked = self.stem.rfind("?")
        limit = asked if asked >= 0 else len(self.stem.rstrip()) - 1
        ends = _SENTENCE_END.finditer(self.stem, 0, limit)
        starts = [
            end.end()
            for end in ends
            if not _ABBREVIATION.search(self.stem[max(0, end.start() - 5) : end.start()])
        ]
        start = starts[-1] if starts else 0
        return self.stem[:start], self.stem[start:]

    def adding(self, sentence: str, style: str = "") -> Self:
        """With a sentence between the vignette and the closing question."""
        vignette, asked = self.parts()
        gap = "\n" if vignette.endswith("\n") else " "
        return replace(self, stem=f"{vignette}{sentence}{gap}{asked}", style=style or self.style)

    def needs_image(self) -> bool:
        only_labels = bool(self.options) and all(x == text for x, text in self.lettered().items())
        return only_labels or bool(_IMAGE.search(self.case.prompt))

    def options_refer_to_each_other(self) -> bool:
        return any(_CROSS_REFERENCE.search(text) for text in self.options)

    def asks_for_exception(self) -> bool:
        return bool(_NEGATIVE.search(self.parts()[1]))


def options_in(text: str) -> tuple[str, ...]:
    """The options of a prompt that was edited by hand: its last run of lines A, B, C and on."""
    options: list[str] = []
    for letter, words in re.findall(r"^\(?([A-Z])[.)] +(.+)$", text, re.M):
        if letter == "A":
            options = [words]
        elif LETTERS.index(letter) == len(options):
            options.append(words)
    return tuple(options) if len(options) > 1 else ()
