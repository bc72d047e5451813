"""A row of a table, or an object of a JSONL file, as an entry of a log."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from wardround.dialogues.cases import safety_fields
from wardround.dialogues.cases.cells import Unusable, says_nothing, unpacked
from wardround.dialogues.cases.mapping import ValueMap
from wardround.dialogues.logs import messages
from wardround.dialogues.logs.conversation import Entry, LoggedTurn
from wardround.dialogues.logs.records import Numbered, Tally
from wardround.errors import BadInput, Fix
from wardround.store.records.checklist import Triage
from wardround.tables.names import normal, shown

EXCEL_CELL = 32_767
"""Characters, at which a spreadsheet cuts a text off."""
_ROUNDED = re.compile(r"\d(\.\d+)?E\+\d\d|\d\.\d+e\+\d\d")
_SHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#+")
_CLOCK_ONLY = re.compile(r"\d{1,2}:\d\d")


def columns_of(records: Iterable[Mapping[str, Any]]) -> list[str]:
    """With what an object holds inside another, as `request.text`."""
    return list(dict.fromkeys(name for record in records for name in _paths(record) if name))


def _paths(record: Mapping[str, Any], depth: int = 0) -> Iterator[str]:
    for name, value in record.items():
        yield name
        if isinstance(value, Mapping) and depth < 3:
            yield from (f"{name}.{inner}" for inner in _paths(value, depth + 1))


def by_content(columns: Sequence[str], top: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """The fields whose usual names also mean other things: a `source` may be "portal", and a
    `conversation` an id."""
    found: dict[str, str] = {}
    for column in columns:
        name, values = normal(column), (row.get(column) for row in top)
        if name in ("conversation", "dialogue", "chat", "turns", "transcript"):
            found |= {"messages": column} if any(map(messages.messages_in, values)) else {}
        elif name in ("source", "sources", "context"):
            found |= {"source": column} if any(str(v).count(" ") >= 5 for v in values) else {}
    return found


def value_at(record: Mapping[str, Any], path: str) -> Any:
    if path in record or "." not in path:
        return record.get(path)
    outer, _, rest = path.partition(".")
    return value_at(inner, rest) if isinstance(inner := record.get(outer), Mapping) else None


def label(value: Any, field: str) -> str:
    """An id or a version. pandas writes 12 as 12.0, and an empty cell as None."""
    text = " ".join(unicodedata.normalize("NFKC", messages.cell(value, field)).split())
    if field != "version" and _ROUNDED.fullmatch(text):
        raise BadInput(
            f"A spreadsheet has rounded the {field} {shown(text)}, so different ones now look "
            "alike. Export the log again, and do not save it from a spreadsheet."
        )
    if len(text) < 15 and (says_nothing(text) or _SHEET_ERROR.fullmatch(text)):
        return ""
    return text[:200] if field == "version" else re.sub(r"^(\d+)\.0$", r"\1", text)[:200]


def triage(value: Any, meanings: ValueMap) -> tuple[Triage, ...]:
    """A scale of the hospital's own is refused, since every row would be lost to it."""
    try:
        given = value if isinstance(value, list) else messages.cell(value, "triage")
        return safety_fields.triage(meanings.apply({"triage": given})["triage"])
    except Unusable as problem:
        raise BadInput(f"In the log, {str(problem).removesuffix('.')}.", problem.fix) from None


class Rows:
    def __init__(
        self,
        found: Mapping[str, str],
        columns: Sequence[str],
        tags: Mapping[str, str],
        meanings: ValueMap,
    ) -> None:
        """`found` has each field's column, and `tags` the other columns that are kept."""
        self._found, self._tags, self._meanings = found, tags, meanings
        self._date = next((name for name in columns if normal(name) == "date"), "")

    def entries(self, records: Iterable[Numbered], tally: Tally) -> Iterator[Entry]:
        for line, record in records:
            tally.rows += 1
            try:
                if entry := self._entry(line, record):
                    yield entry
            except Unusable as problem:
                tally.skip(line, str(problem).partition(". ")[0])

    def _entry(self, line: int, record: Mapping[str, Any]) -> Entry | None:
        given = {field: value_at(record, column) for field, column in self._found.items()}
        if "role" in given:
            given["role"] = self._meanings.apply({"role": given["role"]})["role"]
            if (role := _role(given["role"])) in ("system", "tool"):
                return None
            turns = messages.turns_of(_side(given["content"], role))
        else:
            turns = self._turns(given, record)
        if not turns:
            raise Unusable("it holds no message")
        if any(len(text) == EXCEL_CELL for turn in turns for text in turn.words):
            raise Unusable("a spreadsheet has cut its text off")
        if calls := _filled(given.get("tool_calls")):
            turns[-1].actions = messages.actions_in(calls)
        elif "tool_calls" in given:
            turns[-1].actions = turns[-1].actions or ()
        if passages := _filled(given.get("source")):
            turns[-1].retrieved = messages.passages_in(passages)
        tags = {name: label(value_at(record, c), "version") for name, c in self._tags.items()}
        return Entry(
            line,
            turns,
            conversation=label(given.get("conversation"), "conversation"),
            id=label(given.get("id"), "id"),
            time=self._time(given.get("time"), record),
            order=_number(given.get("turn")),
            version=label(given.get("version"), "version"),
            triage=triage(given["triage"], self._meanings) if "triage" in given else (),
            tags=tags,
            one_sided="role" in given,
        )

    def _turns(self, given: dict[str, Any], record: Mapping[str, Any]) -> list[LoggedTurn]:
        prompt, reply = given.get("prompt"), given.get("reply")
        history = messages.messages_in(listed := _filled(given.get("messages"))) or []
        if listed and not history and (prompt is None or reply is None):
            raise Unusable("its messages are not a list, each with a role and its content")
        if (
            not history
            and reply is None
            and self._found.get("reply", "") not in columns_of([record])
        ):
            raise Unusable("it has no reply")
        asked = _side(prompt, "user") if prompt is not None else []
        answered = _side(reply, "assistant") if reply is not None else []
        before, own = messages.turns_of(history), messages.turns_of([*asked, *answered])
        if not (before and own):
            return [turn for turn in before or own if any(turn.words) or turn.actions]
        # The list may already end with the row's own message, or with its reply too.
        last, turn = before[-1], own[-1]
        if turn.prompt in ("", last.prompt) and last.reply.endswith(turn.reply):
            return before
        if turn.prompt in ("", last.prompt) and not (last.reply and turn.prompt):
            return messages.turns_of([*history, *answered])
        return [*before, *own]

    def _time(self, value: Any, record: Mapping[str, Any]) -> str:
        text = messages.cell(value, "time")
        if self._date and _CLOCK_ONLY.match(text):
            day = messages.cell(record.get(self._date), "time").removesuffix(" 00:00:00")
            return f"{day} {text}"
        return text


def _role(value: Any) -> str:
    try:
        return messages.role_of(value)
    except Unusable:
        raise BadInput(
            f"In the log, the role {shown(str(value))} is neither the user nor the assistant",
            Fix.setting(
                "say what it means, as role:NAME=user or assistant; role:NAME=system leaves its "
                "messages out, as a nurse's should be",
                "map",
            ),
        ) from None


def _side(value: Any, role: str) -> list[messages.Json]:
    """Text that only looks like JSON is still what was sent."""
    found = messages.said(value, role)
    if found is None and isinstance(value, str):
        return [{"role": role, "content": value}]
    if found is None:
        raise Unusable(f"its {'prompt' if role == 'user' else 'reply'} is not text")
    return found


def _filled(value: Any) -> Any:
    return None if says_nothing(value) else unpacked(value)


def _number(value: Any) -> float:
    return float(text) if re.fullmatch(r"\d+(\.\d+)?", text := str(value)) else 0
