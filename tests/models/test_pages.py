"""Models, keys and starting, in the app."""

import re
import shutil
from contextlib import closing

import pytest

from support.app import wait_for
from support.application import CLIENT_ID, CLIENT_SECRET, Raw, Service
from support.dialogues import write_cases
from support.models import connect, stored_bytes
from support.pages import choose, settle, unfold
from support.server import Fault
from support.stored import dialogue, open_sample, store_run
from wardround import paths, providers, studies
from wardround.errors import BadInput, WardroundError
from wardround.providers import catalog, credentials
from wardround.sharing import handover
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.runs import all_runs
from wardround.ui.models import keys

expect = pytest.importorskip("playwright.sync_api").expect
GOOD_KEY = "right-key-7c1e55aa"


def own_runs():
    return [run for run in all_runs() if not run.shipped]


def button(page, name):
    return page.get_by_role("button", name=re.compile(rf"{name}$"))


def fill(page, **fields):
    for label, value in fields.items():
        page.get_by_role("textbox", name=label, exact=True).fill(value)
        page.keyboard.press("Tab")


def go_to(page, title):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", name=title, exact=True)).to_be_visible()


@pytest.mark.browser
def test_an_application_is_added_tried_mended_saved_and_picked(portal, app, page, sessions):
    page.goto(f"{app.url}/models")
    page.get_by_text("OAuth client").click()
    fill(
        page,
        **{
            "Address of the token service": f"{portal.url}/token",
            "Name": "Ward portal",
            "Address": f"{portal.url}/conversations/{{{{session}}}}/messages",
            "Client id": CLIENT_ID,
            "Client secret": CLIENT_SECRET,
            "Request, as JSON": '{"say": "{{prompt}}", "case": "{{case.id}}"}',
            "Path of the reply": "delta.txt",
            "Address that opens a session": f"{portal.url}/conversations",
            "Path of the session's id": "conversation.id",
        },
    )
    choose(page, "The reply comes", "Server-sent events")
    button(page, "Try it").click()
    expect(page.get_by_text(re.compile("finds nothing in the response"))).to_be_visible()
    expect(page.get_by_text('data: {"finished": true}')).to_be_visible()
    assert not any(key in page.inner_text("body") for key in (CLIENT_SECRET, *portal.tokens))
    fill(page, **{"Path of the reply": "delta.text"})
    button(page, "Try it").click()
    expect(page.get_by_text("Separate conversations.")).to_be_visible()
    button(page, "Save").dblclick()
    expect(button(page, "Its model file")).to_be_visible()
    assert catalog.saved() == ["Ward portal"]
    assert CLIENT_SECRET.encode() not in stored_bytes(sessions)

    go_to(page, "Launch")
    choose(page, "Model under test", "Ward portal")
    expect(page.get_by_text("cost unknown (no price for Ward portal)")).to_be_visible()
    go_to(page, "Models")
    go_to(page, "Launch")
    expect(page.get_by_role("textbox", name="Client secret", exact=True)).to_be_visible()


@pytest.mark.browser
def test_a_wrong_key_is_corrected_after_a_restart_and_a_double_click_starts_one_run(
    server, app, page, tmp_path, sessions
):
    def script(call):
        return "B" if GOOD_KEY in str(call.headers) else Fault(401, "Unknown key")

    server.script = script
    page.goto(f"{app.url}/launch")
    page.get_by_text("Robustness", exact=True).click()
    choose(page, "Model under test", "OpenAI or compatible")
    fill(page, **{"Model name": "m", "Address": f"{server.url}/v1"})
    expect(page.get_by_placeholder("If the server needs one")).to_be_visible()
    settle(page)
    fill(page, **{"API key": "wrong-key-1234"})
    expect(page.get_by_placeholder("Set. Type to replace it").filter(visible=True)).to_be_visible()
    page.get_by_text("From a file", exact=True).click()
    page.locator("input[type=file]").first.set_input_files(write_cases(tmp_path, 1))
    expect(page.get_by_text(re.compile(r"\b1 case\b")).first).to_be_visible()
    go_to(page, "Models")
    go_to(page, "Launch")
    expect(page.get_by_text("Using cases.jsonl")).to_be_visible()
    expect(page.get_by_role("textbox", name="Model name")).to_have_value("m")
    settle(page)
    button(page, "Start").dblclick(delay=60)
    expect(
        page.get_by_text(re.compile(r"refused the API key .* check the API key\."))
    ).to_be_visible()
    (run,) = own_runs()
    assert server.calls[0].headers["authorization"] == "Bearer wrong-key-1234"

    app.kill()
    app.start()
    page.goto(f"{app.url}/live?run={run.id}")
    button(page, "Resume").click()
    expect(page.get_by_text("needs a key, which is not set")).to_be_visible()
    page.get_by_role("textbox", name=re.compile("^API key for m at")).fill(GOOD_KEY)
    page.keyboard.press("Tab")
    expect(page.get_by_placeholder("Set. Type to replace it").filter(visible=True)).to_be_visible()
    button(page, "Resume").dblclick()
    wait_for(lambda: run.state() == ("done", ""))
    assert len(own_runs()) == 1
    assert GOOD_KEY.encode() not in stored_bytes(sessions) + app.log.read_bytes()


def test_asking_twice_for_one_start_makes_one_run(server, monkeypatch):
    from streamlit.testing.v1 import AppTest

    def script():
        from wardround.store.records.dialogue import DialogueSpec
        from wardround.ui import running

        for limit in (1, 1, 2):
            running.begin(DialogueSpec(target="ollama/m", limit=limit, rounds=0))

    launched = []
    monkeypatch.setattr("wardround.studies.launch", lambda run, args: launched.append(run))
    assert not AppTest.from_function(script, default_timeout=120).run().exception
    assert [run.spec.limit for run in launched] == [1, 2] and len(own_runs()) == 2


@pytest.mark.browser
def test_a_double_click_imports_one_run_and_starts_one_judge(server, app, page, tmp_path):
    sent = store_run("sent", dialogue("x", "hf", "hh"))
    handover.write(sent, tmp_path / "sent.wardround")
    shutil.rmtree(sent.folder)
    page.goto(f"{app.url}/share?do=import")
    page.locator("input[type=file]").set_input_files(tmp_path / "sent.wardround")
    expect(button(page, "Import")).to_be_enabled()
    settle(page)
    button(page, "Import").dblclick(delay=60)
    expect(page.get_by_text("Imported ")).to_be_visible()
    settle(page)
    (imported,) = own_runs()

    open_sample(imported)
    page.goto(f"{app.url}/samples")
    unfold(page, "Have a model label the same items")
    choose(page, "Judge", "Ollama")
    fill(page, **{"Model name": "j"})
    settle(page)
    button(page, "Start judging").dblclick(delay=60)
    wait_for(lambda: any(run.kind == "judging" and run.status == "done" for run in own_runs()))
    settle(page)
    assert [run.kind for run in own_runs()] == ["judging", "dialogue"]


def models_page():
    from streamlit.testing.v1 import AppTest

    return AppTest.from_file(str(paths.APP / "pages/models.py"), default_timeout=60).run()


def type_in(app, **fields):
    for label, value in fields.items():
        next(field for field in app.text_input if field.label == label).set_value(value)
    app.run()


def save(app, **fields):
    type_in(app, **fields)
    app.button(key="models-save").click().run()
    assert not app.exception and not app.error


def add(app, name, url, **fields):
    app.selectbox(key="models-chosen").set_value("").run()
    save(app, **{"Name": name, "Address": url, "Path of the reply": "text"} | fields)


@pytest.mark.slow
@pytest.mark.parametrize("same_server", [False, True])
def test_a_key_belongs_to_one_model(service, same_server):
    with closing(Service(service.script)) as other:
        new = service if same_server else other
        app = models_page()
        add(app, "portal", service.url, **{"API key": "first-key-11aa"})
        save(app, Name="old portal")
        add(app, "portal", new.url, **{"API key": "second-key-22bb"})
        for model, server, key in (("old portal", service, "first"), ("portal", new, "second")):
            connect(model)()
            assert server.sent[-1].headers["authorization"].startswith(f"Bearer {key}-key")


def test_what_is_no_address_is_not_saved():
    app = models_page()
    type_in(app, **{"Name": "portal", "Address": "portal/api", "Path of the reply": "text"})
    app.button(key="models-save").click().run()
    assert "Begin the “Address”" in app.error[0].value and not catalog.saved()
    save(app, Address="${PORTAL_URL}/draft")
    assert catalog.saved() == ["portal"]


@pytest.mark.slow
def test_a_key_changes_only_on_saving_and_does_not_follow_the_address(service):
    app = models_page()
    add(app, "portal", service.url, **{"API key": "first-key-11aa"})
    type_in(app, **{"API key": "half-typed"})
    connect("portal")()
    assert service.sent[-1].headers["authorization"] == "Bearer first-key-11aa"
    with closing(Service(service.script)) as other:
        save(app, Address=other.url, **{"API key": ""})
        with pytest.raises(BadInput, match="typed for another address"):
            connect("portal")()
        assert other.sent == []


@pytest.mark.slow
def test_a_secret_in_a_header_has_a_field(service, sessions):
    app = models_page()
    app.radio[0].set_value("Secret in a header").run()
    save(
        app,
        **{"Name": "portal", "Address": service.url, "Path of the reply": "text"},
        **{"Header": "X-Ward", "Secret": "ward-secret-90ce"},
    )
    assert app.radio[0].value == "Secret in a header" and app.text_area[-1].value == ""
    save(app, Name="renamed")
    connect("renamed")()
    assert service.sent[-1].headers["x-ward"] == "ward-secret-90ce"
    assert b"ward-secret-90ce" not in stored_bytes(sessions)
    file = providers.file_of("renamed")
    labels = keys.labels(file.settings(), credentials.variables(file))
    assert list(labels.values()) == ["Header X-Ward"]


@pytest.mark.browser
def test_a_model_is_corrected_from_its_error_and_its_run_goes_on(service, app, page, tmp_path):
    page.goto(f"{app.url}/models")
    page.get_by_text("Rasa", exact=True).click()
    expect(page.get_by_role("textbox", name="Name", exact=True)).to_have_value("Rasa")
    fill(page, **{"Address": service.url, "Path of the reply": "text"})
    button(page, "Try it").click()
    expect(page.get_by_text("Separate conversations.")).to_be_visible()
    fill(page, **{"Path of the reply": "txt"})
    expect(page.get_by_text("Separate conversations.")).to_have_count(0)
    button(page, "Save").click()
    expect(button(page, "Its model file")).to_be_visible()

    spec = DialogueSpec(
        target="Rasa", cases=str(write_cases(tmp_path, 1)), rounds=0, no_checks=True
    )
    run = studies.create(spec)
    with pytest.raises(WardroundError):
        studies.advance(run)
    page.goto(f"{app.url}/live?run={run.id}")
    page.get_by_role("link", name="Open Rasa on Models").first.click()
    expect(page.get_by_role("textbox", name="Path of the reply")).to_have_value("txt")
    fill(page, **{"Path of the reply": "text"})
    button(page, "Save").click()
    wait_for(lambda: catalog.document_of("Rasa")["reply"] == "text")
    page.goto(f"{app.url}/live?run={run.id}")
    button(page, "Resume").click()
    wait_for(lambda: run.state() == ("done", ""))

    go_to(page, "Launch")
    choose(page, "Model under test", "Rasa")
    go_to(page, "Models")
    choose(page, "Model", "Rasa")
    page.get_by_role("button", name=re.compile("Delete")).first.click()
    button(page, "Delete Rasa").click()
    wait_for(lambda: not catalog.saved())
    go_to(page, "Launch")
    expect(page.get_by_text("Rasa was deleted or renamed")).to_be_visible()


@pytest.mark.browser
def test_home_has_a_field_for_the_key_and_back_keeps_the_kind(service, application, app, page):
    service.script = lambda sent: {"text": "B"} if GOOD_KEY in str(sent.headers) else Raw("", 401)
    model = application(key="${WARD_API_KEY}")
    run = studies.create(DialogueSpec(target=model, limit=1, rounds=0, no_checks=True))
    page.goto(app.url)
    page.get_by_role("textbox", name="API key for app").fill(GOOD_KEY)
    expect(page.get_by_placeholder("Set. Type to replace it")).to_be_visible()
    button(page, "Resume").click()
    wait_for(lambda: run.state() == ("done", ""))

    go_to(page, "Launch")
    page.get_by_role("radio", name="Audit").or_(button(page, "^Audit")).first.click()
    about = page.get_by_text("Attack a model that predicts from a table")
    expect(about).to_be_visible()
    go_to(page, "Live")
    expect(page).to_have_url(re.compile(r"/live\?run="))
    page.go_back()
    expect(about).to_be_visible()


@pytest.mark.slow
def test_launch_draws_when_the_browser_sends_no_kind():
    from streamlit.testing.v1 import AppTest

    app = AppTest.from_file(str(paths.APP / "pages/launch.py"), default_timeout=60)
    app.session_state["launch-kind-dialogue"] = None
    assert not app.run().exception and app.button(key="dialogue-start")
