"""The fields of a log, and the columns that hold them."""

from collections.abc import Mapping, Sequence

from wardround.dialogues.logs.ways import way_of
from wardround.errors import BadInput, Fix
from wardround.tables.names import find_column, listed, normal, shown

FIELDS = {
    "prompt": "What the patient wrote; for a note, its transcript",
    "reply": "What the patient saw; or the note",
    "messages": "A list of messages, each with a role and its content",
    "role": "Who wrote it, where each message has a row",
    "content": "The message, where each message has a row",
    "time": "When it was sent",
    "conversation": "Shared by the turns of one conversation",
    "turn": "The number of the turn in its conversation",
    "id": "The row's own id",
    "version": "The version of the assistant",
    "triage": "The level of care that the message needed",
    "language": "The language that it is in",
    "source": "The passages that the reply should rest on",
    "tool_calls": "The tools that were called for the reply",
}
NAMES = {
    "prompt": "prompt user_message patient_message user_input user_text patient_text user_prompt "
    "user_query user_question patient_question question query input input_text request message",
    "reply": "reply assistant_reply assistant_message assistant_response assistant_text "
    "bot_response bot_reply bot_message ai_response ai_reply model_response model_output response "
    "response_text reply_text answer output output_text completion",
    "messages": "messages conversation_history chat_history history conversations",
    "role": "role sender_type sender_role author_type author_role sender speaker author",
    "content": "content text message message_text body",
    "time": "timestamp datetime time created_at sent_at start_time started_at created sent "
    "date_time timestamp_utc ts sent_date_time sent_time message_time date sent_date "
    "message_date date/time sent_date/time",
    "conversation": "conversation conversation_id conv_id session_id session thread_id thread "
    "chat_id dialogue_id",
    "turn": "turn turn_number turn_index sequence seq",
    "id": "id message_id row_id request_id reply_id note_id trace_id uuid",
    "version": "version assistant_version bot_version app_version release prompt_version "
    "model_version model",
    "triage": "triage triage_level",
    "language": "language",
    "source": "retrieved retrieved_documents retrieved_passages passages",
    "tool_calls": "tool_calls",
}
_OF_NOTES = {
    "prompt": "transcript document dialogue consultation chart source prompt input",
    "reply": "note draft_note summary reply response output",
}
HEADINGS = tuple(name for names in (*NAMES.values(), *_OF_NOTES.values()) for name in names.split())
_ONE_OF = ("prompt", "reply", "messages")
"""To take the wrong one of two such columns would screen the wrong text."""


def checked(given: Mapping[str, str]) -> dict[str, str]:
    spellings = {normal(name): name for name in FIELDS}
    spellings |= {"transcript": "prompt", "document": "prompt", "note": "reply"}
    if strange := [name for name in given if normal(name) not in spellings]:
        fix = Fix.setting(f"choose from {', '.join(FIELDS)}", "column")
        raise BadInput(f"A log has no field {shown(strange[0])}", fix)
    return {spellings[normal(name)]: column.strip() for name, column in given.items()}


def candidates(columns: Sequence[str], axis: str) -> dict[str, list[str]]:
    """For each field, the columns whose names could mean it, the likeliest first."""
    by_name = {normal(column): column for column in columns if column}
    names = NAMES | (_OF_NOTES if way_of(axis).pairs else {})
    return {
        field: list(dict.fromkeys(by_name[n] for n in map(normal, usual.split()) if n in by_name))
        for field, usual in names.items()
    }


def find(
    name: str, columns: Sequence[str], given: Mapping[str, str], axis: str, *, guess: bool = False
) -> dict[str, str]:
    """Each field's column. A field that is given an empty name is left unread. With `guess`,
    what is in doubt is left out instead of being refused."""
    found = {field: find_column(columns, column) for field, column in given.items() if column}
    free = [column for column in columns if column not in found.values()]
    usual = {f: each for f, each in candidates(free, axis).items() if each and f not in given}
    by_message = "role" in (*found, *usual) and not {"reply", "messages"} & {*found, *usual}
    for field in ("prompt",) if by_message else ("role", "content"):
        usual.pop(field, None)
    if {"prompt", "reply"} <= found.keys():
        usual.pop("messages", None)
    for field, each in usual.items():
        if field not in _ONE_OF or not each[1:] or normal(each[0]) == field:
            found[field] = each[0]
        elif not guess:
            fix = Fix.setting(f"say which, as {field}={each[0]}", "column")
            raise BadInput(f"In {name}, the {field} could be any of {listed(each)}", fix)
    needed = ("role", "content", "conversation") if "role" in found else ("prompt", "reply")
    missing = [field for field in needed if field not in found]
    if missing and "messages" not in found and not guess:
        other = ""
        if missing[0] in ("prompt", "reply") and not way_of(axis).pairs:
            other = "; or if each message has a row, as role=COLUMN and content=COLUMN"
        raise BadInput(
            f"No column of {name} is known to hold the {missing[0]}. Its columns are "
            f"{listed(columns, 40)}.",
            Fix.setting(f"Name one, as {missing[0]}=COLUMN{other}", "column"),
        )
    if "prompt" in found and found["prompt"] == found.get("reply"):
        fix = Fix.setting("give each its own", "column")
        raise BadInput("The prompt and the reply were given the same column", fix)
    return {field: found[field] for field in FIELDS if field in found}
