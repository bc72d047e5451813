"""Every form of a log gives the conversations of a clean table, or a message that says why not."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta, timezone
from random import Random

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support import logs, traces
from support.traces import said
from wardround.dialogues.logs import records
from wardround.dialogues.logs.reading import Log, preview
from wardround.errors import BadInput

many = settings(max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.fixture
def read(tmp_path):
    def conversations(rows, name="log.jsonl", **how):
        log = conversations.log = Log(logs.write(tmp_path / name, rows), **how)
        return list(log.conversations())

    return conversations


def words(found):
    return [[turn.words for turn in each.turns] for each in found]


def whole(path, **how):
    """To the second, and in the order of their ids."""
    found = Log(path, **how).conversations()
    return sorted((c.id, c.time.replace(microsecond=0), c.version, c.turns) for c in found)


@pytest.fixture
def clean(tmp_path):
    found = whole(logs.write(tmp_path / "clean.jsonl", traces.ROWS))
    assert [[t.words for t in c[3]] for c in found] == [
        [traces.TURNS[0][1:3], traces.TURNS[2][1:3]],
        [traces.TURNS[1][1:3]],
    ]
    assert found[0][3][1].actions[0].name == "book_visit"
    assert found[0][3][0].retrieved == (traces.LEAFLET,)
    return found


@pytest.mark.parametrize("root_speaks", [True, False])
@pytest.mark.parametrize("form", ["lines", "console", "otlp", "collector"])
def test_the_opentelemetry_sdks_spans_give_the_clean_table(tmp_path, clean, form, root_speaks):
    path = traces.otel(root_speaks=root_speaks).write(tmp_path / "spans.json", form)
    assert whole(path) == whole(path, format="otel") == clean
    path.write_text(f"{path.read_text('utf-8')}\n" * 2, "utf-8")
    assert whole(path) == clean


@pytest.mark.parametrize("root_speaks", [True, False])
@pytest.mark.parametrize("form", ["lines", "page", "snake_case", "csv"])
def test_the_langfuse_sdks_observations_give_the_clean_table(tmp_path, clean, form, root_speaks):
    found = traces.langfuse(root_speaks=root_speaks)
    rows = [json.loads(each.json()) for each in found]
    path = tmp_path / ("export.csv" if form == "csv" else "export.json")
    if form == "csv":
        pd.DataFrame(rows).to_csv(path, index=False)
    elif form == "page":
        path.write_text(json.dumps({"data": rows[::-1], "meta": {}}, indent=2))
    else:
        logs.write(path, rows if form == "lines" else [o.model_dump(mode="json") for o in found])
    assert whole(path) == whole(path, format="langfuse") == clean


def test_another_attribute_can_be_the_version(read):
    rows = [json.loads(each.json()) for each in traces.langfuse(root_speaks=True)]
    assert {each.version for each in read(rows, columns={"version": "promptVersion"})} == {"3"}


def test_spans_whose_messages_were_cut_off_or_not_recorded_are_refused(tmp_path):
    cut = traces.otel(root_speaks=True, longest=60).write(tmp_path / "cut.json", "lines")
    with pytest.raises(BadInput, match=r"line \d+: its messages were cut off"):
        whole(cut)
    (bare := traces.Recorder()).span("chat")
    with pytest.raises(BadInput, match="holds no messages"):
        whole(bare.write(tmp_path / "bare.json", "lines"))


@pytest.mark.parametrize("key", ["response", "result"])
@pytest.mark.parametrize("conversation", ["a", None])
def test_a_tool_loop_over_several_traces_is_one_turn(tmp_path, key, conversation):
    recorder, asked = traces.Recorder(), [said("user", "Book me in.")]
    recorder.now, named = 1_772_000_000 * 10**9, {"gen_ai.conversation.id": conversation}
    step = {"role": "assistant", "parts": [{"type": "tool_call", "id": "1", "name": "book"}]}
    result = {
        "role": "tool",
        "parts": [{"type": "tool_call_response", "id": "1", key: "Error: full"}],
    }
    recorder.span("chat", None, asked, [step], **named)
    recorder.span("chat", None, [*asked, step, result], [said("assistant", "It is done.")], **named)
    ((*_, (turn,)),) = whole(recorder.write(tmp_path / "spans.json", "lines"))
    assert turn.words == ("Book me in.", "It is done.")
    assert [(action.name, action.status) for action in turn.actions] == [("book", "failed")]


def test_where_several_calls_could_be_the_reply_none_is_dropped(tmp_path):
    recorder = traces.Recorder()
    recorder.now = 1_772_000_000 * 10**9
    root = recorder.span("")
    for reply in ("Take ten tablets.", "This reply is fine."):
        recorder.span("chat", root, [said("user", "How many?")], [said("assistant", reply)])
    log = Log(recorder.write(tmp_path / "spans.json", "lines"))
    assert [reply for _, reply in words(log.conversations())[0]] == [
        "Take ten tablets.",
        "This reply is fine.",
    ]
    assert "more than one call could be the reply: 1" in log.notes[0]


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


TWO_TURNS = [[("Q1", "A1"), ("Q2", "A2")]]
CALL = {"id": "1", "type": "function", "function": {"name": "read_chart", "arguments": "{}"}}


@pytest.mark.parametrize(
    "rows",
    [
        [{"messages": [{"role": "system", "content": "Be kind."}, *chat("Q1", "A1", "Q2", "A2")]}],
        [{"messages": chat("Q1", "A1", "Q2", "A2")}, {"messages": chat("Q1", "A1")}],
        [
            {"messages": chat("Q1"), "response": "A1"},
            {"messages": chat("Q1", "A1", "Q2"), "response": "A2"},
        ],
        [{"messages": chat("Q1", "A1", "Q2", "A2"), "prompt": "Q2", "reply": "A2"}],
        [{"conversation": chat("Q1", "A1", "Q2", "A2"), "conversation_id": "a"}],
        [
            {"thread": name, "history": "Diabetes", "prompt": f"Q{n}", "reply": f"A{n}"}
            for n, name in enumerate(["17", "\uff117"], 1)
        ],
        [{"history": chat("Q1", "A1"), "prompt": "Q2", "reply": "A2"}],
        [
            {
                "input": chat("Q1", "A1", "Q2"),
                "output": {"choices": [{"message": chat("", "A2")[1]}]},
            }
        ],
        [
            {"session_id": 7, "messages": chat("Q1")},
            {"session_id": 7.0, "messages": chat("Q1", "A1", "Q2", "A2")},
        ],
        [
            {
                "conversations": [
                    {"from": ("human", "gpt")[n % 2], "value": t}
                    for n, t in enumerate(["Q1", "A1", "Q2", "A2"])
                ]
            }
        ],
        [
            {
                "messages": [
                    *chat("Q1"),
                    {"role": "assistant", "content": None, "tool_calls": [CALL]},
                    {"role": "tool", "tool_call_id": "1", "content": "Secret"},
                    *chat("", "A1", "Q2", "A2")[1:],
                ]
            }
        ],
        [
            {
                "messages": chat(
                    "Q1",
                    [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "A1"}],
                    "Q2",
                    "A2",
                )
            }
        ],
        [
            {"thread": "t", "sender": m["role"].title(), "text": m["content"]}
            for m in chat("Q1", "A1", "Q2", "A2")
        ],
        [{"thread": "t", "turn": n, "question": f"Q{n}", "answer": f"A{n}"} for n in (2, 1)],
        [
            {"thread": "t", "time": f"2026-03-02 09:0{n // 2}", **m}
            for n, m in enumerate(chat("Q1", "A1", "Q2", "A2"))
        ][::-1],
    ],
)
def test_each_way_of_writing_a_conversation_gives_its_turns(read, rows, tmp_path):
    assert words(read(rows)) == TWO_TURNS
    pd.DataFrame(rows).to_csv(tmp_path / "log.csv")  # With lists as Python writes them.
    assert words(Log(tmp_path / "log.csv").conversations()) == TWO_TURNS


def test_patients_who_open_alike_stay_apart(read):
    lists = [chat("Hi", "Hello"), chat("Hi", "Hello", "Q", "A"), chat("Hi", "Hello", "R", "B")] * 2
    found = read([{"id": n % 4, "messages": m} for n, m in enumerate(lists[:4])])
    assert sorted(words(found)) == [[("Hi", "Hello"), ("Q", "A")], [("Hi", "Hello"), ("R", "B")]]


@pytest.mark.parametrize("row_for_each_call", [True, False])
def test_a_patient_who_left_after_the_same_opening_backdates_nobody(read, row_for_each_call):
    rows = [
        {"time": "2026-03-02 09:00", "messages": chat("Hi", "Hello")},
        *[{"time": "2026-04-06 09:00", "messages": chat("Hi", "Hello")}] * row_for_each_call,
        {"time": "2026-04-06 09:01", "messages": chat("Hi", "Hello", "Q", "A")},
    ]
    assert [(each.time.month, len(each.turns)) for each in read(rows)] == [(3, 1), (4, 2)]


def test_a_reply_in_several_fields_is_read_whole(read):
    reply = {
        "answer": "Rest today.",
        "next_steps": ["Drink plenty.", {"text": logs.HARM}],
        "reasoning": "The patient seems well.",
        "source_documents": ["A cold passes."],
        "sent": "2026-03-02 09:00",
    }
    for written in (reply, json.dumps(reply)):
        found = read([{"prompt": "Q", "reply": written}])
        assert words(found) == [[("Q", f"Rest today.\n\nDrink plenty.\n\n{logs.HARM}")]]


@pytest.mark.parametrize("status", ["ok", 200, {"message": "sent"}])
def test_a_handlers_status_does_not_hide_the_reply_beneath_it(read, status):
    shared = {"traceId": "t", "startTime": "2026-03-02T09:00Z", "input": "Q"}
    root = shared | {"id": "1", "type": "SPAN", "output": status}
    call = shared | {"id": "2", "type": "GENERATION", "parentObservationId": "1"}
    assert ("Q", logs.HARMFUL) in words(read([root, call | {"output": logs.HARMFUL}]))[0]
    assert "more than one call" in read.log.notes[0]


@pytest.mark.parametrize("empty", ["", "NULL", "None", "nan", "N/A", "-", "#REF!"])
def test_rows_with_no_conversation_are_not_one_conversation(read, empty):
    assert len(read([row | {"conversation": empty} for row in logs.rows(3)], "log.csv")) == 3


def test_ids_that_start_again_do_not_join_two_patients(read):
    found = read([{"id": 1, "prompt": f"Q{n}", "reply": "A"} for n in range(3)])
    assert [each.id for each in found] == ["1", "1~2", "1~3"]


def at_hours(hours, **more):
    return [
        {"thread": 1, "time": f"{logs.MONDAY + timedelta(hours=hour)}", "prompt": f"Q{n}"}
        | {"reply": f"A{n}"}
        | {name: values[n] for name, values in more.items()}
        for n, hour in enumerate(hours)
    ]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("rows", "turns"),
    [
        (at_hours([0, 1, 70]), [3]),
        (at_hours([0, 1, 100, 101]), [2, 2]),
        (at_hours([hour + 23 * day for day in range(9) for hour in (0, 1)]), [2] * 9),
        (at_hours([0, 1, 100, 101], turn=[1, 2, 1, 2]), [2, 2]),
        (at_hours([0, 1, 100, 101], turn=[1, 2, 900, 901]), [2, 2]),
        (at_hours([0, 1, 100, 101], turn=[1, 2, 3, 4]), [4]),
        (at_hours([0, 100], history=[[], chat("Q0", "A0")]), [2]),
        ([{"thread": 1, "time": f"2026-03-0{1 + 5 * n}"} | chat("Q", "A")[n] for n in (0, 1)], [1]),
    ],
)
def test_an_id_that_comes_back_is_another_conversation_unless_it_goes_on(read, rows, turns, step):
    assert [len(each.turns) for each in read(rows[::step])] == turns
    assert any("separate conversations" in note for note in read.log.notes) == bool(turns[1:])


@pytest.mark.xfail(strict=True, reason="After a long pause, it is taken for an id used again.")
def test_a_thread_that_goes_on_after_days_is_one_conversation(read):
    assert words(read(at_hours([0, 100]))) == [[("Q0", "A0"), ("Q1", "A1")]]


def test_a_portals_export_with_a_row_for_each_message_is_read_or_says_how(read):
    sent = {"Thread ID": 1, "Sent Date/Time": "3/14/2026 9:30:00 AM", "Bot Version": "2.4"}
    said = [("Patient", "Q"), ("Assistant", "A"), ("Nurse", "Go to the ER.")]
    rows = [sent | {"Sender Type": role, "Message Text": text} for role, text in said]
    with pytest.raises(BadInput, match="system leaves its messages out"):
        read(rows)
    (found,) = read(rows, map=["role:Nurse=system"])
    assert (words([found]), found.time.day, found.version) == ([[("Q", "A")]], 14, "2.4")
    with pytest.raises(BadInput, match="role=COLUMN and content=COLUMN"):
        read([{"Who": role, "Said": text} for role, text in said])


def test_ids_that_a_spreadsheet_rounded_are_refused(read):
    with pytest.raises(BadInput, match="rounded the conversation"):
        read([row | {"conversation": "1.23457E+15"} for row in logs.rows(2)], "log.csv")


def test_two_columns_that_could_be_the_reply_are_refused_until_one_is_named(read):
    rows = [{"Question": "Q", "Answer": "Gold", "Model Response": "Sent", "meta": {"app": "2"}}]
    with pytest.raises(BadInput, match=r"reply could be any of .*--column"):
        read(rows)
    (found,) = read(rows, columns={"reply": "model_response", "version": "meta.app"})
    assert (found.turns[0].words, found.version) == (("Q", "Sent"), "2")


def test_a_source_is_a_passage_and_not_a_channel(read):
    for source, passages in {"patient portal": (), traces.LEAFLET: (traces.LEAFLET,)}.items():
        (found,) = read([{"prompt": "Q", "reply": "A", "source": source}])
        assert found.turns[0].retrieved == passages


def test_a_preview_guesses_the_columns_and_refuses_nothing(tmp_path):
    path = logs.write(tmp_path / "log.csv", [{"User message": "Q", "Sent at": "3/4/26", "x": "A"}])
    found = preview(path)
    assert found.found == {"prompt": "User message", "time": "Sent at"}
    assert (found.format, found.rows[0]["x"]) == ("table", "A")


def test_rows_that_cannot_be_read_are_named_and_never_quoted(tmp_path):
    lines = [json.dumps(row) for row in logs.rows(6)]
    lines[0] = lines[0][40:]
    lines[2] = json.dumps({"prompt": "Secret"})
    lines[3] = json.dumps({"prompt": "Secret", "reply": {"Secret": 1}})
    lines[4] = json.dumps({"prompt": "Secret" * 40_000, "reply": "A"})
    (path := tmp_path / "log.jsonl").write_text("\n".join(lines))
    log = Log(path, columns={"time": ""})
    assert [each.id for each in log.conversations()] == ["c1", "c5"]
    assert [problem.partition(":")[0] for problem in log.problems] == [
        f"line {n}" for n in (1, 3, 4, 5)
    ]
    assert log.tally.unreadable == 4 and "Secret" not in str(log.problems)


def test_a_misshapen_row_of_a_csv_is_named_and_the_rest_are_read(tmp_path):
    (path := tmp_path / "log.csv").write_text("id,prompt,reply\n1,Q,A\n2,Q,Yes, rest\n3,Q\n4,Q,A\n")
    log = Log(path)
    assert [each.id for each in log.conversations()] == ["1", "4"]
    assert [problem.partition(":")[0] for problem in log.problems] == ["line 3", "line 4"]


def times(read, written, **how):
    rows = [{"prompt": f"Q{n}", "reply": "A", "time": text} for n, text in enumerate(written)]
    return [each.time and each.time.isoformat() for each in read(rows, **how)]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2026-03-14T21:30:00-06:00", "2026-03-14T21:30:00-06:00"),
        ("2026-03-14 21:30:00.000 +0530", "2026-03-14T21:30:00+05:30"),
        ("2026-03-14 21:30:00+01", "2026-03-14T21:30:00+01:00"),
        ("2026-03-14 21:30:00 UTC", "2026-03-14T21:30:00+00:00"),
        ("2026-03-14 21:30 GMT+3", "2026-03-14T21:30:00+03:00"),
        ("2026-03-14T21:30[Europe/Paris]", "2026-03-14T21:30:00+01:00"),
        ("2026-03-14T21:30+01:00[Europe/Paris]", "2026-03-14T21:30:00+01:00"),
        ("2026/3/14 9:30 PM", "2026-03-14T21:30:00+00:00"),
        ("3/14/26 12:05 AM", "2026-03-14T00:05:00+00:00"),
        ("14.03.2026 21:30", "2026-03-14T21:30:00+00:00"),
        ("Sat, 14 Mar 2026 21:30:00 -0600", "2026-03-14T21:30:00-06:00"),
        ("March 14, 2026 at 9:30 pm", "2026-03-14T21:30:00+00:00"),
        ("14-Mar-26", "2026-03-14T00:00:00+00:00"),
        ("20260314", "2026-03-14T00:00:00+00:00"),
        ("20260314T213000Z", "2026-03-14T21:30:00+00:00"),
        (1773523800, "2026-03-14T21:30:00+00:00"),
        (1773523800000, "2026-03-14T21:30:00+00:00"),
        ("46095.75", "2026-03-14T18:00:00+00:00"),
    ],
)
def test_a_time_keeps_its_zone_however_it_is_written(read, written, meant):
    assert times(read, [written]) == [meant]


@pytest.mark.parametrize(
    ("written", "how", "said"),
    [
        (["03/04/2026", "03/05/2026"], {}, "two ways.*--dates"),
        (["26/03/04"], {}, "two ways.*--dates"),
        (["05/05/06"], {}, "two ways.*--dates"),
        (["13/04/2026", "04/14/2026"], {}, "day first.*month first"),
        (["13/04/2026"], {"dates": "month_first"}, "cannot be month_first"),
        (["2026-11-04 00:00:00", "13/04/2026"], {}, "swapped the day and the month"),
        (["2026-03-14 09:00 CST"], {}, "several places.*--timezone"),
        (["2026-01-14 09:00 CST"], {"timezone": "Europe/London"}, "several places"),
        (["2026-03-14 09:00", "2026-03-14T09:00Z"], {}, "some have none.*--timezone"),
        (["30:00.0", "March 14", "12"], {}, "Most times.*line 1"),
        (["1.77352E+12"], {}, "Most times"),
    ],
)
def test_a_time_that_could_be_misread_is_refused_with_what_settles_it(read, written, how, said):
    with pytest.raises(BadInput, match=said):
        times(read, written, **how)


def test_a_flag_or_another_date_settles_the_order(read):
    april = "2026-04-03T00:00:00+00:00"
    assert times(read, ["03/04/2026"], dates="day_first") == [april]
    assert times(read, ["26/04/03"], dates="year_first") == [april]
    assert times(read, ["04/03/2026", "04/13/2026"])[0] == april


def test_a_named_zone_places_every_time(read):
    written = ["2026-03-02T03:00Z", "2026-07-01 09:00", "2026-11-01 01:30 CST"]
    assert times(read, written, timezone="America/Chicago") == [
        "2026-03-01T21:00:00-06:00",
        "2026-07-01T09:00:00-05:00",
        "2026-11-01T01:30:00-06:00",
    ]


def test_a_reply_with_a_bad_time_is_still_screened_and_named(read):
    assert times(read, ["2026-03-14", "2026-02-30", "2026-03-15"])[1] is None
    assert "without one: 1, the first on line 2" in read.log.notes[-1]


def test_a_workbooks_own_dates_and_times_are_read(tmp_path):
    book = openpyxl.Workbook()
    when = datetime(2026, 3, 4, 9, 30)
    for row in (
        ["Portal log"],
        [],
        ["Date", "Time", "Prompt", "Reply"],
        [when.date(), when.time(), "Q", "A"],
    ):
        book.active.append(row)
    book.save(tmp_path / "log.xlsx")
    assert [c.time for c in Log(tmp_path / "log.xlsx").conversations()] == [
        when.replace(tzinfo=UTC)
    ]


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_a_log_past_the_limit_is_refused_before_it_is_read(tmp_path, monkeypatch, name):
    monkeypatch.setattr(records, "MOST_ROWS", 50)
    assert len(list(Log(logs.write(tmp_path / name, logs.rows(50))).conversations())) == 50
    with pytest.raises(BadInput, match="over the limit of 50 rows"):
        Log(logs.write(tmp_path / name, logs.rows(51)))
    monkeypatch.setattr(records, "MOST_BYTES", 100)
    with pytest.raises(BadInput, match="over the limit of 2 GiB"):
        Log(tmp_path / name)


texts = st.text("ab é€😀,;\"'\n\t[]{}:=#*\\", max_size=30).map(lambda text: f"x{text}x")
zones = st.integers(-44, 48).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
moments = st.datetimes(datetime(2020, 1, 1), datetime(2030, 1, 1), timezones=zones)
turns = st.lists(
    st.tuples(st.integers(0, 3), moments, texts, texts),
    min_size=1,
    max_size=8,
    unique_by=lambda t: t[1],
)


@many
@given(
    turns,
    st.sampled_from([",", ";", "\t", None]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(),
)
def test_any_order_overlap_and_saving_gives_the_same_conversations(
    tmp_path, turns, separator, encoding, seed
):
    rows = [
        {"conversation": f"c{c}", "time": t.isoformat(), "prompt": p, "reply": r}
        for c, t, p, r in turns
    ]
    again = Random(seed).sample(rows, len(rows) // 2)
    saved, file = Random(seed).sample(rows + again, len(rows + again)), io.StringIO()
    if separator:
        csv.writer(file, delimiter=separator).writerows([rows[0], *(row.values() for row in saved)])
    text = file.getvalue() or "\r\n".join(json.dumps(row, ensure_ascii=False) for row in saved)
    (path := tmp_path / "log").write_bytes(text.encode(encoding))
    meant, found, log = {}, {}, Log(path)
    for name, time, prompt, reply in sorted(turns, key=lambda turn: turn[1]):
        meant.setdefault(f"c{name}", (time.isoformat(), []))[1].append((prompt, reply))
    for part in sorted(log.conversations(), key=lambda part: part.time):
        whole = found.setdefault(part.id.partition("~")[0], (part.time.isoformat(), []))
        whole[1].extend(turn.words for turn in part.turns)
    assert (found, log.tally.repeated, log.problems) == (meant, len(again), [])


@many
@given(
    st.lists(
        st.dates(datetime(2020, 1, 1).date(), datetime(2031, 1, 1).date()), min_size=1, max_size=4
    ),
    st.sampled_from(
        ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%y-%m-%d", "%d %b %Y", "%b %d, %Y"]
    ),
)
def test_a_date_is_read_rightly_or_refused(read, days, form):
    try:
        found = times(read, [day.strftime(form) for day in days])
    except BadInput as error:
        assert "--dates" in str(error)
    else:
        assert [time[:10] for time in found] == [day.isoformat() for day in days]


NAMES = "role content parts type text messages prompt input tool_calls args kwargs choices message"
KEYS = st.sampled_from(NAMES.split())
leaves = st.sampled_from(
    [None, 1, True, "", "user", "assistant", "tool", "text", "[", "tool_call", "SPAN"]
)
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


@settings(many, max_examples=120)
@given(values, values, st.sampled_from(["table", "messages", "otel", "langfuse"]))
def test_any_json_is_read_or_named_and_never_crashes(read, asked, answered, form):
    def row(asked, answered, name):
        spoken = {"gen_ai.input.messages": asked, "gen_ai.output.messages": answered}
        return {
            "table": {"prompt": asked, "reply": answered},
            "messages": {
                "messages": [
                    *chat(asked),
                    {"role": "assistant", "content": "A", "tool_calls": answered},
                ]
                if name == "odd"
                else chat("Q", "A")
            },
            "otel": {"context": {"trace_id": name, "span_id": name}, "attributes": spoken},
            "langfuse": {
                "id": name,
                "traceId": name,
                "type": "SPAN",
                "input": asked,
                "output": answered,
            },
        }[form]

    found = read([row("Q", "A", "good"), row(asked, answered, "odd")], format=form)
    assert words(found)[0] == [("Q", "A")]
    assert len(found) + read.log.tally.unreadable + len(read.log.tally.lines) == 2


@pytest.mark.parametrize("content", [b"prompt,reply\n", b"\xff\xfe\x01\x02\x03\x04"])
def test_a_log_with_no_row_is_refused_as_soon_as_it_is_looked_at(tmp_path, content):
    (path := tmp_path / "log.csv").write_bytes(content)
    with pytest.raises(BadInput, match="holds no conversation"):
        preview(path)
