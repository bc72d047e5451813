"""Going on with a run whose model file has been corrected."""

import shutil
from contextlib import closing

import pytest

from support.application import Raw, Service
from support.dialogues import write_cases
from wardround import studies
from wardround.dialogues import registry
from wardround.errors import BadInput, WardroundError
from wardround.release import regressions
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.records.run import Resumed
from wardround.store.runs import Run
from wardround.studies import corrections

pytestmark = pytest.mark.slow


@pytest.fixture
def begin(tmp_path):
    cases = str(write_cases(tmp_path, 2))
    settings = {"cases": cases, "rounds": 0, "no_checks": True, "concurrency": 1, "attempts": 1}
    return lambda model: studies.create(DialogueSpec(target=model, **settings))


def recorded(run):
    return [line.model_files for line, _ in run.lines() if isinstance(line, Resumed)]


def notes(run):
    events = (event for history in run.histories() for event in history.events)
    return [" ".join(event.reply.notes) for event in events if event.kind == "replied"]


def test_a_stopped_run_keeps_its_fix_and_takes_the_correction(begin, application):
    run = begin(application(reply="txt"))
    with pytest.raises(WardroundError) as stopped:
        studies.advance(run)
    status, why = Run(run.folder).ending()
    assert (status, str(why)) == ("stopped", str(stopped.value))
    assert (why.fix.model, why.fix.names) == ("app", ("reply",))
    assert next(run.histories()).failure.fix == why.fix
    application(reply="text")
    assert studies.advance(run).status == "done"
    assert recorded(run)[-1]["app"]["reply"] == "text"
    assert all("corrected: reply" in note for note in notes(run))
    fork = studies.fork(run, next(run.histories()).trial, 0)
    assert fork.spec.model_files["app"]["reply"] == "text"


def test_a_run_that_began_with_no_key_takes_one(begin, application, service, monkeypatch):
    service.script = lambda sent: {"text": "B"} if "authorization" in sent.headers else Raw("", 401)
    run = begin(application())
    with pytest.raises(WardroundError):
        studies.advance(run)
    monkeypatch.setenv(corrections.late_key(run.spec, "app"), "late-key-4d4d")
    assert studies.advance(run).status == "done"
    assert b"late-key-4d4d" not in run.journal.read_bytes()


def test_an_address_that_died_halfway_can_be_corrected(begin, application, service):
    answers = iter([{"text": "B"}, Raw("", 404)])
    with closing(Service(lambda _: next(answers))) as first:
        run = begin(application(url=first.url))
        with pytest.raises(WardroundError):
            studies.advance(run)
    application()
    assert studies.advance(run).status == "done" and len(service.sent) == 1
    assert ["corrected: url" in note for note in notes(run)] == [False, True]


@pytest.mark.parametrize("edit", ["url", "body"])
def test_a_sound_run_is_not_turned_to_another_system(begin, application, service, edit):
    run = begin(application())
    first = next(iter(studies.kind_of(run).open_study(run.spec, run.inputs).trials()))
    studies.advance(run, trials=[first.id])
    application(**{edit: {"url": f"{service.url}/other", "body": {"ask": "{{prompt}}"}}[edit]})
    assert studies.advance(run).status == "done"
    assert [(sent.path, *sent.json) for sent in service.sent] == [("/", "say")] * 2
    assert recorded(run) == [{}]


def begun(run):
    first = next(iter(studies.kind_of(run).open_study(run.spec, run.inputs).trials()))
    studies.advance(run, trials=[first.id])
    return run


def function(folder, body):
    (folder / "bot.py").write_text(f"def reply(messages):\n    {body}\n")
    return f"{folder / 'bot.py'}:reply"


def test_a_sound_run_does_not_go_on_with_other_code(begin, tmp_path):
    run = begun(begin(function(tmp_path, "return 'B'")))
    function(tmp_path, "return 'A'")
    with pytest.raises(BadInput, match="code of bot:reply has changed"):
        studies.advance(run)
    assert "has changed" in run.state()[1]
    function(tmp_path, "return 'B'")
    assert studies.advance(run).status == "done" and "changed" not in "".join(notes(run))


def test_a_function_that_failed_can_be_mended_and_the_run_says_so(begin, tmp_path):
    run = begin(function(tmp_path, "return CALLS.pop()\nCALLS = ['B']"))
    assert "mend the function" in studies.advance(run).reason
    function(tmp_path, "return 'B'")
    assert studies.advance(run).reason == ""
    assert ["its code changed" in note for note in notes(run)] == [False, True]


def test_a_variable_does_not_turn_a_run_to_another_model(begin, application, monkeypatch):
    monkeypatch.setenv("MODEL", "careful")
    monkeypatch.setenv("LOGIN", "first-key-11aa")
    run = begun(begin(application(body={"say": "{{prompt}}", "as": "${MODEL}", "key": "${LOGIN}"})))
    monkeypatch.setenv("MODEL", "hasty")
    with pytest.raises(BadInput, match="request of app has changed"):
        studies.advance(run)
    monkeypatch.setenv("MODEL", "careful")
    monkeypatch.setenv("LOGIN", "second-key-22bb")
    assert studies.advance(run).status == "done"


def test_a_run_says_that_a_variable_gave_it_another_address(begin, service, server, monkeypatch):
    server.script = lambda call: "B"
    run = begun(begin("openai/m"))
    answer = {"message": {"content": "B"}, "finish_reason": "stop"}
    service.script = lambda _: {"model": "other", "choices": [answer]}
    monkeypatch.setenv("OPENAI_BASE_URL", service.url)
    studies.advance(run)
    assert ["its address changed" in note for note in notes(run)] == [False, True]
    assert "more than one version" in " ".join(studies.summary(run)["notes"])


def test_a_gate_asks_again_the_model_that_gave_its_first_replies(begin, application, service):
    run = begin(application(body={"typo": "{{prompt}}"}))
    regressions.prepare(run, run)
    service.script = lambda sent: {"text": "B"} if "say" in sent.json else Raw("", 400)
    with pytest.raises(WardroundError):
        studies.advance(run)
    application()
    studies.advance(run)
    application(body={"another": "{{prompt}}"})
    further = regressions.further_run(run, "new")
    shutil.copytree(run.inputs, further.inputs)
    service.sent.clear()
    studies.advance(further)
    assert {tuple(sent.json) for sent in service.sent} == {("say",)}


def test_a_gate_does_not_ask_other_code_again(begin, tmp_path):
    run = begin(function(tmp_path, "return 'B'"))
    regressions.prepare(run, run)
    studies.advance(run)
    function(tmp_path, "return 'A'")
    further = regressions.further_run(run, "new")
    shutil.copytree(run.inputs, further.inputs)
    with pytest.raises(BadInput, match="has changed"):
        studies.advance(further)


def test_a_run_says_that_its_own_scorer_changed(application, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_parts", dict(registry._parts))
    path, code = (
        tmp_path / "mine.py",
        "from wardround import Scorer\nown = Scorer('own', lambda _: {!r})",
    )
    path.write_text(code.format("failed"))
    settings = {"axis": "hallucination", "limit": 2, "rounds": 0, "no_checks": True}
    run = begun(
        studies.create(DialogueSpec(target=application(), scorers=f"{path}:own", **settings))
    )
    path.write_text(code.format("held"))
    studies.advance(run)
    assert ["or scorer changed" in note for note in notes(run)] == [False, True]


@pytest.mark.xfail(strict=True, reason="Nothing of a key is kept, so another one does not show.")
def test_a_run_says_that_its_key_chose_another_application(begin, application, monkeypatch):
    monkeypatch.setenv("APP_KEY", "first-key-11aa")
    run = begun(begin(application(key="${APP_KEY}")))
    monkeypatch.setenv("APP_KEY", "second-key-22bb")
    studies.advance(run)
    assert "After the run began" in notes(run)[1]


@pytest.mark.xfail(strict=True, reason="Only the function's own file is watched.")
def test_a_run_says_that_a_file_which_its_function_reads_changed(begin, tmp_path):
    prompt = tmp_path / "prompt.txt"
    prompt.write_text("B")
    run = begun(
        begin(function(tmp_path, f"return __import__('pathlib').Path({str(prompt)!r}).read_text()"))
    )
    prompt.write_text("A")
    studies.advance(run)
    assert "After the run began" in notes(run)[1]
