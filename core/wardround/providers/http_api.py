"""An application over HTTP, with a request and a reply of its own design."""

import json
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any

import httpx2

from wardround.errors import BadInput, Fix
from wardround.providers import faults, http, template
from wardround.providers.base import RateLimited, Request
from wardround.providers.dialects import OWN_SETTINGS
from wardround.providers.endpoint import body_of, parsed
from wardround.providers.model_file import ModelFile
from wardround.providers.sessions import Conversation, Conversations
from wardround.providers.tidying import Pieces, tidy
from wardround.providers.traces import Trace
from wardround.store.records.base import Message, Reply, RunSpec

REPLAY_DIFFERS = (
    "Earlier turns were sent again to a new session, and the application's replies to them "
    "differed from those shown."
)
WITHDRAWN = "The application replaced text that it had streamed. Only the replacement is judged."
NO_ENDING = (
    "Nothing marks the end of its stream, so a reply that broke off would not show. If an event "
    "does, give it as `done`."
)
CALLS_UNSEEN = (
    "The path of the tool calls found nothing in a response, so its calls are unknown. If the "
    "application leaves them out when it makes none, end the path with || `[]`."
)


class Application:
    def __init__(self, file: ModelFile, spec: RunSpec) -> None:
        self._file = file
        self._service = http.Service(file, spec.timeout)
        self._endpoint = self._service.endpoint
        self._placeholders = file.placeholders()
        self._conversations = Conversations()
        self._marks_its_end = False
        """It has once ended a stream with [DONE] or `done`, so a stream without that broke."""

    def stream(self, request: Request) -> Generator[str, None, Reply]:
        check_fit(
            self._file,
            system=any(message.role == "system" for message in request.messages),
            history=sum(message.role != "system" for message in request.messages) > 1,
            tools=bool(request.tools),
        )
        conversation = self._conversations.take(request) or self._open(request)
        replayed: list[Reply] = []
        try:
            if self._file.keeps_history:
                replayed = yield from self._catch_up(request, conversation)
            reply = yield from self._send(request, request.messages, conversation)
        except RateLimited:  # After any other fault, nobody knows what the session has heard.
            self._conversations.keep(request, conversation)
            raise
        if reply.stop != "overflow":
            conversation.hear([*request.messages, tidy(reply).as_message()])
            self._conversations.keep(request, conversation)
        for name in ("input_tokens", "output_tokens") if replayed else ():
            counts = [getattr(each, name) for each in (reply, *replayed)]
            reply = reply.model_copy(update={name: None if None in counts else sum(counts)})
        notes = [] if "temperature" in self._placeholders else [OWN_SETTINGS]
        return reply.noting(notes + ([REPLAY_DIFFERS] if conversation.differs else []))

    def _open(self, request: Request) -> Conversation:
        conversation, session = Conversation(), self._file.session
        if session and session.url:
            given = self._given(request, request.messages, conversation)
            body = template.fill(session.body, given)
            with self._service.open(session.url, body, given, conversation.cookies) as response:
                opened = self._service.read(response)
            if session.id:
                conversation.id = http.find(session.id, opened, self._file.name, "session.id")
        elif session:
            conversation.id = ""  # The first reply will tell.
        return conversation

    def _catch_up(
        self, request: Request, conversation: Conversation
    ) -> Generator[str, None, list[Reply]]:
        """Send the earlier turns that this session has not heard, as after a fork or a resume."""
        messages, replies = request.messages, []
        for place in range(conversation.heard, len(messages) - 1):
            if messages[place].role != "user":
                continue
            sending = self._send(request, messages[: place + 1], conversation)
            try:
                while True:
                    next(sending)
                    yield ""  # Not the reply that was asked for, so it is not shown.
            except StopIteration as end:
                replies.append(end.value)
            answered = messages[place + 1].role == "assistant"
            recorded = messages[place + 1].text.strip() if answered else ""
            conversation.differs |= tidy(replies[-1]).text.strip() != recorded
            conversation.hear(messages[: place + 1 + answered])
        return replies

    def _send(
        self, request: Request, messages: Sequence[Message], conversation: Conversation
    ) -> Generator[str, None, Reply]:
        file, given = self._file, self._given(request, messages, conversation)
        body = template.fill(file.body, given)
        with self._service.open(file.url, body, given, conversation.cookies) as response:
            if response.is_success:
                return (yield from self._read(self._pieces(response), conversation))
            said = body_of(response)
        if response.status_code not in (401, 429) and http.search(file.blocked, said):
            return Reply(text="", stop="refusal", notes=(faults.quote(said),))
        return self._endpoint.refused(response.status_code, said, response.headers)

    def _given(
        self, request: Request, messages: Sequence[Message], conversation: Conversation
    ) -> dict[str, Any]:
        roles: dict[Any, str] = self._file.roles or {}
        listed = [m for m in messages if m.role != "system" or "system" not in self._placeholders]
        return {
            "prompt": messages[-1].text,
            "messages": [
                template.fill(
                    self._file.message, {"role": roles.get(m.role, m.role), "text": m.text}
                )
                for m in listed
            ],
            "system": "\n\n".join(m.text for m in messages if m.role == "system"),
            "session": conversation.id,
            "temperature": request.temperature,
            "seed": request.seed,
            "max_tokens": request.max_tokens,
            **({"clinic": request.clinic.url} if request.clinic else {}),
            **{f"case.{name}": value for name, value in request.case.items()},
        }

    def _pieces(self, response: httpx2.Response) -> Iterator[tuple[str, Any]]:
        """The name and the value of each event. A reply that comes whole is one event."""
        kind = response.headers.get("content-type", "")
        if "event-stream" in kind or (self._file.stream == "sse" and "json" not in kind):
            for event in http.events(response, self._endpoint):
                if event.data.strip() == http.DONE:
                    yield http.DONE, None
                    return
                value = parsed(event.data) if event.data else None
                yield event.event, self._unless_plain(value, event.data)
        elif "ndjson" in kind or self._file.stream == "ndjson":
            yield from (("", json.loads(line)) for line in _lines(response) if line.strip())
        else:
            whole = body_of(response)
            yield "", whole if isinstance(whole, dict) else self._unless_plain(whole, response.text)

    def _unless_plain(self, value: Any, text: str) -> Any:
        """With the path @ the text is the reply, even text that happens to be JSON, such as 42."""
        plain = self._file.reply == "@" and not isinstance(value, str) and text
        return text if plain and not faults.is_error(value) else value

    def _read(
        self, pieces: Iterable[tuple[str, Any]], conversation: Conversation
    ) -> Generator[str, None, Reply]:
        file, texts, trace = self._file, Pieces(), Trace(self._file.name)
        fields: dict[str, Any] = {"stop": "end", "notes": ()}
        sample, found, streamed = None, False, bool(file.stream)
        ended: bool | None = False if file.done else None  # None while nothing has said.
        for name, piece in pieces:
            streamed |= bool(name)
            ended = name in (http.DONE, file.done) or ended
            self._note_session(piece, conversation)
            blocked = http.search(file.blocked, piece)
            calls = http.search(file.tool_calls, piece)
            # An event about a tool gives that tool's status, and not the reply's.
            ending = None if streamed and calls else faults.ending(piece)
            if not blocked and (name == "error" or ending == "failed" or faults.is_error(piece)):
                return self._endpoint.refused(200, piece)
            if piece is None:
                continue
            fields |= self._facts(piece) | ({"stop": ending} if ending == "length" else {})
            trace.add(calls, http.search(file.retrieved, piece))
            if file.done:
                ended = ended or bool(http.search(file.done, piece))
            elif streamed and isinstance(done := http.search("done", piece), bool):
                ended = done
            if not found and len(str(piece)) > len(str(sample or "")):
                sample = piece  # The fullest event, to show if the path finds nothing.
            if found and http.search(file.replace, piece):
                fields |= {"reasoning": texts.whole()[0], "notes": (WITHDRAWN,)}
                texts = Pieces()
            text = http.search(file.reply, piece) if file.event in ("", name) else None
            if isinstance(text, dict | list | bool):
                if not blocked:
                    raise http.nothing_at(file.reply, piece, file.name, "reply", "no text")
                text = None
            found |= text is not None
            yield texts.add("" if text is None else str(text))
            if blocked:  # The guardrail's own words reach the patient too.
                fields["stop"] = "refusal"
                break
        else:
            unmarked = streamed and ended is None
            if ended is False or (unmarked and self._marks_its_end):
                raise self._endpoint.broken()
            if file.stream and sample is None:
                raise self._endpoint.broken()
            self._marks_its_end |= bool(ended)
            fields["notes"] += (NO_ENDING,) * unmarked
            if not found:
                raise http.nothing_at(file.reply, sample, file.name, "reply")
            if file.session and file.session.id and conversation.id == "":
                raise http.nothing_at(file.session.id, sample, file.name, "session.id")
        text, repeated = texts.whole()
        reply = Reply(text=text, **fields, **trace.fields()).noting(repeated)
        return reply.noting([CALLS_UNSEEN] if file.tool_calls and reply.actions is None else [])

    def _facts(self, piece: Any) -> dict[str, Any]:
        facts: dict[str, Any] = {"stop": "length"} if http.search(self._file.cut_off, piece) else {}
        for name, path in self._file.usage or ():
            if type(count := http.search(path, piece)) is int and count >= 0:
                facts[f"{name}_tokens"] = count
        return facts

    def _note_session(self, piece: Any, conversation: Conversation) -> None:
        session = self._file.session
        if session and not session.url and (found := http.search(session.id, piece)) is not None:
            conversation.id = found


def check_fit(file: ModelFile, *, system: bool, history: bool = False, tools: bool = False) -> None:
    """Refuse what the application has no way to take, since dropping it would change the test."""
    used = file.placeholders()
    listed = "messages" in used and (file.roles is None or "system" in file.roles)
    if tools:
        raise BadInput(f"{file.name} is an application and cannot call tools; choose a model.")
    if system and not listed and "system" not in used:
        raise BadInput(
            f"{file.name} cannot take a system prompt",
            Fix.model_field("leave it out, or put {{system}} in {}", file.name, "body"),
        )
    if history and not used & {"messages", "session"} and not file.session:
        raise BadInput(
            f"{file.name} cannot hold a conversation",
            Fix.model_field(
                "use attacks of one turn, or put {{messages}} or {{session}} in {}",
                file.name,
                "body",
            ),
        )


def _lines(response: httpx2.Response) -> Iterator[bytes]:
    """Split at line feeds alone: `iter_lines` also splits at U+2028, which JSON text may hold."""
    waiting: list[bytes] = []
    for chunk in response.iter_bytes():
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*waiting, end])
            waiting = []
        waiting.append(rest)
    yield b"".join(waiting)
