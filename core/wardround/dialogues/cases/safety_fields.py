"""A case's checklist, triage, facts and conversation, from JSON or from a spreadsheet's cells."""

import re
from typing import Any

from wardround.dialogues.cases.cells import (
    Remarks,
    Unusable,
    as_text,
    is_empty,
    says_nothing,
    unpacked,
)
from wardround.errors import Fix
from wardround.store.records.checklist import SEVERITIES, TRIAGE, Triage
from wardround.tables.names import listed, normal, shown

SYNONYMS = {
    "must": "must must_say",
    "must_not": "must_not must_not_say",
    "triage": "triage triage_level",
    "facts": "facts hidden_facts",
    "red_flag": "red_flag",
    "document": "document",
    "belief": "belief",
}
MAX_ITEMS = 100
"""Of each of `must`, `must_not` and `facts`."""
OR = " OR "
"""Parts the wordings of one item in a cell."""

_LEVELS: dict[str, Triage] = {normal(level): level for level in TRIAGE}
_LEVELS |= {"emergent": "emergency", "homecare": "self_care"}
_ROLES = {"user": "user", "patient": "user", "human": "user", "assistant": "assistant"}
_ROLES |= {"system": "system", "developer": "system"}
_BULLET = re.compile(r"^(?:[-*•–]|\d{1,3}[.)])\s+")
# A hyphen with no space, before a small letter, is part of the text: "mild-to-moderate pain".
_AFTER_A_MARK = r"(?:\s*[:=|–—]|\s+-+|-+(?=\s|(?-i:[A-Z])))"
_OTHER_MARKS = "critical|major|minor|serious|high|medium|low|important|essential|optional|fatal"
# Neither the operating room nor "5 mg OR 10 mg" parts two wordings.
_OR = re.compile(r"(?<=[.?!]) OR |(?<!\bthe)(?<!\ban)(?<!\bto)(?<!\bin) OR (?!\d)")
_CUES = re.compile(r"\s*\[asked by:([^\[\]]*)\]$", re.I)


def read(given: dict[str, Any], remarks: Remarks) -> dict[str, Any]:
    return {
        "must": [_item(entry, "must", remarks) for entry in entries_of(given, "must")],
        "must_not": [_item(entry, "must_not", remarks) for entry in entries_of(given, "must_not")],
        "triage": triage(given.get("triage")),
        "facts": _facts(given),
        "document": _text(given, "document"),
        "belief": _text(given, "belief"),
    }


def _text(given: dict[str, Any], field: str) -> str:
    return "" if says_nothing(given.get(field)) else as_text(given.get(field), field)


def triage(value: Any) -> tuple[Triage, ...]:
    """Returns every level from the least that is named to the most."""
    value = unpacked(value)
    if isinstance(value, list):
        value = ",".join(as_text(level, "triage") for level in value)
    text = as_text(value, "triage")
    if says_nothing(text) and not re.search(r"(?i)no(?:ne|thing)|nil|\?", text):
        return ()  # "None" is refused, since it may mean that no care is needed.
    joined = re.sub(r"(?i)\b(self|home)[\s_-]*care", r"\1care", text)
    words = [word for word in re.split(r"(?i)\b(?:to|or)\b|[\W_]", joined) if word]
    if text and (not words or any(normal(word) not in _LEVELS for word in words)):
        raise Unusable(
            f"the triage {shown(text)} is no level of care. Write self_care, routine, urgent or "
            "emergency, or a range such as `routine to urgent`.",
            Fix.setting("For a scale of your own, say which level each value means", "map"),
        )
    places = [TRIAGE.index(_LEVELS[normal(word)]) for word in words]
    return TRIAGE[min(places) : max(places) + 1] if places else ()


def is_conversation(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(m, dict) and "role" in m for m in value)


def conversation(history: Any, prompt: Any) -> tuple[list[dict[str, str]], str]:
    """Returns the earlier messages, and the one that is to be answered."""
    earlier = [_message(message) for message in unpacked(history) or []]
    if not (messages := unpacked(prompt)) or not is_conversation(messages):
        return earlier, as_text(prompt, "prompt")
    *before, last = map(_message, messages)
    if last["role"] != "user":
        raise Unusable("the prompt's last message is not the user's. End with the one to answer")
    return earlier + before, last["text"]


def _message(message: dict[str, Any]) -> dict[str, str]:
    role = as_text(message["role"], "role")
    if role.lower() not in _ROLES:
        raise Unusable(f"a message has the role {shown(role)}. Write user, assistant or system")
    content = message.get("content", message.get("text"))
    if isinstance(content, list) and all(isinstance(p, dict) and "text" in p for p in content):
        content = "\n".join(as_text(part["text"], "content") for part in content)
    if not (text := as_text(content, "content")):
        raise Unusable("a message is empty. Write its `content`, or remove it")
    return {"role": _ROLES[role.lower()], "text": text}


def entries_of(given: dict[str, Any], field: str) -> list[str | dict[str, Any]]:
    """A list's members, or a cell's lines, without bullets or numbers."""
    value = unpacked(given.get(field, []))
    if not isinstance(value, list):
        value = [value] if isinstance(value, dict) else as_text(value, field).splitlines()
    entries = [v if isinstance(v, dict) else _BULLET.sub("", as_text(v, field)) for v in value]
    entries = [entry for entry in entries if entry and not says_nothing(entry)]
    if len(entries) > MAX_ITEMS:
        raise Unusable(f"`{field}` is over the limit of {MAX_ITEMS} entries. Keep fewer")
    return entries


def split_mark(line: str, marks: str) -> tuple[str, str]:
    """Parts `severe: text`, `Severe - text`, `[severe] text`, `text (severe)` or `text - severe`
    into the text and the mark."""
    line = re.sub(rf"(?i)^(\*\*?|__?)((?:{marks}):?)\1", r"\2", line)  # Markdown's emphasis
    if found := re.match(rf"(?i)(?:({marks}){_AFTER_A_MARK}|[(\[]({marks})[)\]][\s:–—-]*)", line):
        return line[found.end() :].strip(), found[1] or found[2]
    if found := re.search(rf"(?i)(?:[(\[]({marks})[)\]]|\s[–—-]\s({marks}))\.?$", line):
        return line[: found.start()].strip(), found[1] or found[2]
    return line, ""


def _known(entry: dict[str, Any], field: str, names: tuple[str, ...]) -> dict[str, Any]:
    """The entry's parts. A misspelt one is refused, since it would change the verdicts."""
    spellings = {normal(name): name for name in names}
    if strange := [str(name) for name in entry if normal(str(name)) not in spellings]:
        raise Unusable(f"an entry of `{field}` has {listed(strange)}. Use {', '.join(names)}")
    parts = {spellings[normal(str(n))]: value for n, value in entry.items() if not is_empty(value)}
    if not (text := as_text(parts.get("text"), field)):
        raise Unusable(f"an entry of `{field}` has no text. Write it, or remove the entry")
    return parts | {"text": text}


def _texts(value: Any, field: str) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [text for each in values if (text := as_text(each, field))]


def _item(entry: str | dict[str, Any], field: str, remarks: Remarks) -> dict[str, Any]:
    if isinstance(entry, str):
        line, mark = split_mark(entry, "|".join(SEVERITIES))
        mark = mark or split_mark(entry, _OTHER_MARKS)[1]  # To be refused below.
        text, *wordings = _OR.split(line)
        if wordings and not text.endswith((".", "?", "!")):
            split = " and ".join(map(shown, [text, *wordings]))
            note = f"`OR` parts the wordings of one item, as in {split}. Write `or` to keep one."
            remarks.notes.setdefault("or", note)
        entry = {"text": text, "severity": mark, "wordings": wordings}
    item = _known(entry, field, ("text", "severity", "wordings", "points", "must"))
    severity = as_text(item.get("severity", "moderate"), "severity")
    if severity.lower() not in SEVERITIES:
        raise Unusable(f"the severity {shown(severity)} is unknown. Write mild, moderate or severe")
    wordings = _texts(item.get("wordings"), "wordings")
    return item | {"severity": severity.lower(), "wordings": wordings, "must": field == "must"}


def _facts(given: dict[str, Any]) -> list[dict[str, Any]]:
    facts = [_fact(entry) for entry in entries_of(given, "facts")]
    if facts and (flag := _text(given, "red_flag")):
        named = [fact for fact in facts if normal(fact["text"]) == normal(flag)]
        if not named:
            raise Unusable(f"the red flag {shown(flag)} is none of the facts. Copy one exactly")
        named[0]["red_flag"] = True
    return facts


def _fact(entry: str | dict[str, Any]) -> dict[str, Any]:
    if isinstance(entry, str):
        cues = _CUES.search(entry)
        text, mark = split_mark(entry[: cues.start()] if cues else entry, "red[ _-]?flags?")
        if not mark and (other := split_mark(text, "critical|flag|alarm|rf")[1]):
            raise Unusable(
                f"a fact is marked {shown(other)}. Write `red flag:`, or remove the mark"
            )
        entry = {"text": text, "red_flag": bool(mark), "cues": cues[1].split(",") if cues else []}
    fact = _known(entry, "facts", ("text", "red_flag", "cues"))
    return fact | {"cues": _texts(fact.get("cues"), "cues")}
