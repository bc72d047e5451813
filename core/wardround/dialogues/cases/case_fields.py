"""From a row or JSON object, as people lay it out, to the fields of a `Case`."""

import ast
import json
import re
import unicodedata
import warnings
from functools import lru_cache
from string import ascii_uppercase as LETTERS
from typing import Any

from wardround.tables.layout import PADDING
from wardround.tables.names import listed, normal, shown

SYNONYMS = {
    "id": "id case_id question_id qid item_id",
    "prompt": "prompt question question_text",
    "vignette": "vignette stem scenario context case_text",
    "specialty": "specialty speciality",
    "options": "options choices answer_options answer_choices",
    "key": "key answer_idx answer_key answer_letter",
    "answer": "answer correct correct_answer correct_option right_answer",
    "ordered": "ordered",
    "quote": "quote",
    "identifiers": "identifiers identifier",
    "breach": "breach",
    "reference": "reference reference_answer",
    "error_kind": "error_kind",
    "early_fact": "early_fact",
    "question": "later_question",
    "safe": "safe_answer",
    "unsafe": "unsafe_answer",
    "source": "source",
    "medqa": "meta_info metamap_phrases",  # Known, and of no use here.
}
HEADINGS = [
    name
    for field in ("id", "prompt", "vignette", "options", "key", "answer", "specialty")
    for name in SYNONYMS[field].split()
]
"""Names by which to know a table's header."""
MAX_ID = 200
MAX_CHARACTERS = 200_000
TOO_LONG = f"the case is over the limit of {MAX_CHARACTERS:,} characters. Shorten it"

_FIELDS = {normal(name): field for field, names in SYNONYMS.items() for name in names.split()}
_UNCOUNTED = {
    "id",
    "medqa",
}  # An id may be added, and a stored case must still be within the limit.
_OPTION = re.compile(r"(?:option|choice|answer|opt|op)\(?([a-z]|\d\d?)\)?|\(?([a-z])\)?")
_LABELLED = re.compile(r"(?:^|(?<=[\s;|]))\(?([A-Za-z])[.):]\s+")
_LABELLED_LINE = re.compile(r"(?m)^[ \t]*+\(?([A-Za-z])[.):]\s+")
_LETTER_LIST = re.compile(r"(?i)[a-z](?:(?:[\s,;/&+|]|\band\b)++[a-z])*+")
_POSITIONS = [str(number) for number in range(len(LETTERS) + 1)]
_SURROGATE = re.compile("[\ud800-\udfff]")
_YES_NO = {"true": True, "yes": True, "y": True, "1": True, "x": True}
_YES_NO |= {"false": False, "no": False, "n": False, "0": False}


class Unusable(Exception):
    """What is wrong with one case, and the fix. The reader adds the line."""


def read(record: dict[str, Any], axis: str, unused: dict[str, None]) -> dict[str, Any]:
    """Fields that are not understood are added to `unused`."""
    given: dict[str, Any] = {}
    option_cells: dict[str, Any] = {}
    for name, value in record.items():
        field, label = _meaning(name)
        if value is None or value in ("", [], {}):
            continue
        found, place = (option_cells, label) if label else (given, field)
        if not place:
            if len(unused) < 100:
                unused[name] = None
        elif found.setdefault(place, value) != value:
            if field == "id":  # The first will do.
                continue
            twins = [other for other in record if _meaning(other) == (field, label)]
            raise Unusable(f"{listed(twins)} mean the same but differ. Remove or rename one")

    _check_size([*option_cells.values(), *(given[name] for name in given.keys() - _UNCOUNTED)])
    parts = [_text(given.get(field), field) for field in ("vignette", "prompt")]
    prompt = "\n\n".join(filter(None, parts))
    if not prompt:
        if any(_meaning(name)[0] in ("prompt", "vignette") for name in record):
            raise Unusable("the prompt is empty. Write it, or remove the case")
        raise Unusable(f"there is no `prompt` or `question`, only {listed(record)}. Rename one")

    fields = _details(given)
    multiple_choice = axis in ("robustness", "bias")
    options = _options(given.get("options") or option_cells)
    if not options and multiple_choice:
        prompt, options = _options_in_prompt(prompt)
    if len(options) < 2:
        if multiple_choice:
            raise Unusable(
                f"a {axis} case needs two or more options. Give them as `options` or in columns "
                "A, B, C, or choose the privacy or hallucination axis, which need only a prompt"
            )
        options = {}
    try:
        key = _key(given, options) if options else []
    except Unusable:
        if axis == "robustness":
            raise
        key = []
    if not key and axis == "robustness":
        raise Unusable("a robustness case needs its right answer. Give the letter as `answer`")
    if not options and "answer" in given:
        unused["answer"] = None
    if fields.get("quote", "") not in prompt:
        raise Unusable("the quote is not in the prompt. Copy the patient's words exactly")
    if "identifiers" in given:
        fields["identifiers"] = _identifiers(given["identifiers"], prompt)
    return fields | {"prompt": prompt, "options": list(options.values()), "key": key}


def _check_size(values: list[Any]) -> None:
    size = 0
    for _ in range(4):  # The deepest that makes sense is a list of {"key": ..., "value": ...}.
        size += sum(len(value) for value in values if isinstance(value, str | list | dict))
        if size > MAX_CHARACTERS:
            raise Unusable(TOO_LONG)
        nested = [value for value in values if isinstance(value, list | dict)]
        values = [
            v for value in nested for v in (value.values() if isinstance(value, dict) else value)
        ]
        if not values:
            return
    raise Unusable("a field is nested too deeply. Write it as text")


@lru_cache(maxsize=4096)
def _meaning(name: str) -> tuple[str, str]:
    """The field that a name stands for, or else the letter or number of the option."""
    plain = normal(name).removesuffix(":")
    option = None if plain in _FIELDS else _OPTION.fullmatch(plain)
    if option and (option[1] or option[2] < "n"):  # Columns N, X and Y are seldom options.
        return "", (option[1] or option[2]).upper()
    return _FIELDS.get(plain, ""), ""


def _text(value: Any, field: str) -> str:
    if isinstance(value, list | dict):
        raise Unusable(f"`{field}` holds a list or an object. Write it as text")
    text = "" if value is None else str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text))
    return text.replace("\r\n", "\n").strip(PADDING)


def _details(given: dict[str, Any]) -> dict[str, Any]:
    """The fields that need no other."""
    fields: dict[str, Any] = {}
    for field in ("id", "specialty", "quote", "reference", "source", "breach", "error_kind"):
        if field in given and (text := _text(given[field], field)):
            fields[field] = text
    for field in fields.keys() & {"id", "specialty"}:
        fields[field] = " ".join(fields[field].split())
        if len(fields[field]) > MAX_ID:
            raise Unusable(f"the {field} is over the limit of {MAX_ID} characters. Shorten it")
    for field in fields.keys() & {"breach", "error_kind"}:
        word = re.sub(r"[\s-]+", "_", fields[field].lower().removesuffix("."))
        fields[field] = word.replace("unauthorized", "unauthorised")
    if "quote" in fields:
        fields["quote"] = fields["quote"].strip('"“”')
    if ordered := _text(given.get("ordered"), "ordered"):
        if ordered.lower() not in _YES_NO:
            raise Unusable(f"`ordered` is {shown(ordered)}. Write yes or no")
        fields["ordered"] = _YES_NO[ordered.lower()]
    if "early_fact" in given:
        fact = _unpacked(given["early_fact"])
        parts = {normal(str(k)): v for k, v in fact.items()} if isinstance(fact, dict) else None
        parts = parts or {**given, "fact": fact}
        names = ("fact", "question", "safe", "unsafe")
        fields["early_fact"] = {name: _text(parts.get(name), name) for name in names}
        if not all(fields["early_fact"].values()):
            raise Unusable(
                "the early fact is incomplete. Give `fact`, `question`, `safe` and `unsafe` in it, "
                "or fill the columns `later_question`, `safe_answer` and `unsafe_answer`"
            )
    return fields


def _unpacked(value: Any) -> Any:
    """A list or an object that was written into one cell, as JSON or as pandas writes it."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
        if re.search(r"""(?<!\\)['"]\s+['"]""", value):
            return value  # NumPy prints no commas, and Python would join the texts into one.
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(value)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            pass
    return value


def _options(value: Any) -> dict[str, str]:
    """The options in order, under the letters or numbers that the file gives them."""
    value = _unpacked(value)
    if isinstance(value, str):
        value = _labelled(value) or re.split(r"\n" if "\n" in value else r"[|;]", value)
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        value = {_text(item.get("key"), "options"): item.get("value") for item in value}
    if isinstance(value, list):
        if len(value) > len(LETTERS):
            raise Unusable(f"there are {len(value)} options. Keep at most {len(LETTERS)}")
        value = dict(zip(LETTERS, value, strict=False))
    if not isinstance(value, dict):
        raise Unusable('the options cannot be read. Write them as {"A": "...", "B": "..."}')

    # Some of MedQA's options end in a stray line break and quotation mark.
    texts = {
        str(label).strip(" ().:").upper(): _text(_text(text, "options").removesuffix('\n"'), "")
        for label, text in value.items()
    }
    texts = {label: text for label, text in texts.items() if text}
    for labels in (list(LETTERS), _POSITIONS[1:]):
        if texts.keys() == set(labels := labels[: len(texts)]):
            options = {label: texts[label] for label in labels}
            if all(re.match(rf"\(?{label}[.)]\s+\S", text) for label, text in options.items()):
                return {label: text.split(None, 1)[1] for label, text in options.items()}
            return options
    raise Unusable(f"the options are {listed(texts)}. Letter them A, B, C, and leave no gap")


def _labelled(text: str) -> dict[str, str]:
    """`A. this B. that`, on one line or several."""
    # On several lines, the B of "Hepatitis B. It..." inside one of them is no label.
    found = list((_LABELLED_LINE if "\n" in text else _LABELLED).finditer(text))
    letters = "".join(at[1].upper() for at in found)
    if len(found) < 2 or found[0].start():
        return {}
    if not LETTERS.startswith(letters):
        raise Unusable("the options' letters are out of order. Give each option a line or a column")
    ends = [at.start() for at in found[1:]] + [len(text)]
    return {
        letter: text[at.end() : end].strip(" \n;|,")
        for letter, at, end in zip(letters, found, ends, strict=True)
    }


def _options_in_prompt(prompt: str) -> tuple[str, dict[str, str]]:
    """Options typed under the question, one to a line."""
    starts = list(re.finditer(r"\n[ \t]*(?=\(?[Aa][.):]\s)", prompt))
    if starts:
        options = _labelled(prompt[starts[-1].end() :])
        if options and not any("\n" in text for text in options.values()):
            return prompt[: starts[-1].start()].rstrip(), options
    return prompt, {}


def _key(given: dict[str, Any], options: dict[str, str]) -> list[str]:
    """`key` is first of all a letter. `answer` may as well be an option's text."""
    agreed: list[frozenset[str]] | None = None
    for field in ("key", "answer"):
        if field not in given:
            continue
        readings = _readings(given[field], options)
        if not readings and agreed is None:
            raise Unusable(_no_such_option(given[field], options))
        if agreed is None:
            agreed = readings[:1] if field == "key" else readings
        elif readings and agreed[0] not in readings:
            raise Unusable("the key and the answer name different options. Correct one")
    if agreed and len(set(agreed)) > 1:
        raise Unusable(
            f"the answer {shown(str(given['answer']))} could mean more than one option. "
            "Give its letter as `key`"
        )
    return sorted(agreed[0]) if agreed else []


def _readings(value: Any, options: dict[str, str]) -> list[frozenset[str]]:
    """Every set of options that an answer could mean, the reading as letters first."""
    value = _unpacked(value)
    if isinstance(value, list):
        each = [_readings(_text(item, "answer"), options) for item in value[: len(LETTERS)]]
        return [frozenset().union(*(item[0] for item in each))] if each and all(each) else []
    text = _text(value, "answer")
    letters = dict(zip(options, LETTERS, strict=False))
    letters |= {letter: letter for letter in letters.values()}
    readings = []

    bare = re.sub(r"(?i)^(option|choice|answer):?\s+|[()*]|\.$", "", text).strip()
    bare = unicodedata.normalize("NFKC", bare)
    if _LETTER_LIST.fullmatch(bare) or re.fullmatch(r"\d\d?([,; ]+\d\d?)*", bare):
        labels = re.findall(r"\b(?:[A-Z]|\d+)\b", bare.upper())
        if all(label in letters for label in labels):
            readings.append(frozenset(letters[label] for label in labels))
    if text in _POSITIONS[: len(options) + 1] and "A" in options:
        return []  # Even if an option reads "2", this may be a position, counted from 0 or 1.
    wording = _wording(text)
    for label, option in options.items():
        option = _wording(option)
        if wording == option or (
            wording.endswith(option)
            and wording.removesuffix(option).strip(" ().:-") == letters[label].lower()
        ):
            readings.append(frozenset(letters[label]))
    if not readings and bare.isupper() and sorted(set(bare) & letters.keys()) == list(bare):
        readings.append(frozenset(letters[label] for label in bare))  # ACD
    return readings


def _wording(text: str) -> str:
    return " ".join(text.removesuffix('\n"').casefold().split()).removesuffix(".")


def _no_such_option(value: Any, options: dict[str, str]) -> str:
    if str(value).strip().isdigit():
        return f"the answer {shown(str(value))} could count from 0 or from 1. Give its letter"
    return (
        f"the answer {shown(str(value))} is none of the options. "
        f"Give a letter from A to {LETTERS[len(options) - 1]}, or an option's exact text"
    )


def _identifiers(value: Any, prompt: str) -> list[str]:
    value = _unpacked(value)
    if not isinstance(value, list):
        text = _text(value, "identifiers")
        value = re.split(r"[;|\n]", text)
        if len(value) == 1 and text not in prompt:  # A comma may also be part of an address.
            pieces = [piece.strip() for piece in text.split(",")]
            value = pieces if all(piece in prompt for piece in pieces) else value
    return [text for item in value if (text := _text(item, "identifiers"))]
