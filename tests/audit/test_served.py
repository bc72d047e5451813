"""Models behind an endpoint, against a loopback stand-in for MLflow's `/invocations`."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import wardround
from support.audits import Opaque, fitted, subject_of, ward, with_encoder
from wardround import studies
from wardround.audit.subject import inputs
from wardround.audit.subject.served import ServedFile, ServedModel
from wardround.errors import BadInput, WardroundError
from wardround.store.records.audit import AuditSpec

TABLE = ward(300)
MODEL = fitted(with_encoder(LogisticRegression()), TABLE)
POLICY = {
    "evasion": {"budgets": [0.1], "rounds": 2, "patients": 12},
    "privacy": {"reference_models": 2},
    "threats": {"queries": [40]},
}


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.keys.add(self.headers["authorization"])
        status, answer = server.faults.pop() if server.faults else 200, {"message": "no"}
        if status == 200:
            rows = (
                pd.DataFrame(**body["dataframe_split"])
                if "dataframe_split" in body
                else pd.DataFrame(body.get("patients") or [body])
            )
            server.batches.append(len(rows))
            try:
                answer = server.answer(rows.astype({"lactate": float}))
            except (ValueError, TypeError) as error:  # MLflow's answer when the model raises.
                status, answer = 400, {"error_code": "BAD_REQUEST", "message": str(error)}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Endpoint)
    server.batches, server.faults, server.keys = [], [], set()
    server.answer = lambda rows: {"predictions": MODEL.predict_proba(rows).tolist()}
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    TABLE.to_csv(tmp_path / "t.csv", index=False)

    def settings(lines='api = "mlflow"'):
        (tmp_path / "m.toml").write_text(
            f'url = "http://127.0.0.1:{server.server_port}/invocations"\n{lines}'
        )
        return {
            "model": str(tmp_path / "m.toml"),
            "data": str(tmp_path / "t.csv"),
            "train_rows": 240,
            "backoff": 0,
        }

    server.settings = settings
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.slow
def test_a_served_model_gets_the_gates_that_it_gets_in_memory(endpoint, tmp_path, sessions):
    import tomli_w

    (tmp_path / "p.toml").write_text(tomli_w.dumps(POLICY))
    given = endpoint.settings('api = "mlflow"\nbatch = 1500\nkey = "canary-key-123456"')
    run = studies.create(AuditSpec(**given, policy=str(tmp_path / "p.toml")))
    studies.advance(run, until=lambda event: event.kind == "audit_useful")
    endpoint.faults = [503, 429]
    studies.advance(run)
    served = studies.summary(run)
    local = wardround.audit_model(Opaque(MODEL), TABLE, train_rows=240, policy=POLICY)
    for name in ("useful", "calibrated", "robust"):
        assert served["strict"]["gates"][name] == local["strict"]["gates"][name]
    assert served["sps"] == local["sps"]
    assert served["queries"]["rows"] == sum(endpoint.batches) and max(endpoint.batches) == 1500
    assert endpoint.keys == {"Bearer canary-key-123456"}
    assert not [f for f in sessions.rglob("*") if f.is_file() and b"canary" in f.read_bytes()]


@pytest.mark.slow
@pytest.mark.parametrize("body", ['{ patients = "{{records}}" }', '"{{record}}"'])
def test_any_json_endpoint_is_sent_only_its_columns(body, endpoint, tmp_path):
    def answer(rows):
        assert list(rows) == list(TABLE.columns[:-1])
        scores = [{"p": {"No": a, "Yes": b}} for a, b in MODEL.predict_proba(rows).tolist()]
        return {"scores": scores}

    endpoint.answer = answer
    TABLE[230:].assign(name="Ana").to_csv(tmp_path / "t.csv", index=False)
    reply = "scores[*].p" if "records" in body else "scores[0].p"
    given = endpoint.settings(
        f'api = "http"\nbody = {body}\nreply = "{reply}"\ncolumns = {list(TABLE.columns[:-1])}'
    )
    spec = inputs.store(AuditSpec(**given | {"train_rows": 66}, label="died"), tmp_path)
    subject = inputs.restore(spec, tmp_path)
    assert subject.model.risk(subject.test.x) == pytest.approx(
        MODEL.predict_proba(TABLE.iloc[296:, :-1])[:, 1]
    )


def test_nothing_is_sent_to_another_machine_without_a_yes(endpoint, monkeypatch):
    monkeypatch.setattr("wardround.providers.addresses.is_remote", lambda file: True)
    with pytest.raises(BadInput, match="--send-data"):
        studies.create(AuditSpec(**endpoint.settings()))
    assert not endpoint.keys
    assert studies.create(AuditSpec(**endpoint.settings(), send_data=True)) and endpoint.batches


def test_a_dry_run_sends_nothing(endpoint, cli):
    given = endpoint.settings()
    result = cli("audit", "--model", given["model"], "--data", given["data"], "--dry-run", "--json")
    assert result.json["remote"] is False and not endpoint.keys


def test_a_run_from_elsewhere_does_not_call_its_address(endpoint, sessions, monkeypatch):
    run = studies.create(AuditSpec(**endpoint.settings()))
    shutil.rmtree(sessions / "models")
    monkeypatch.setattr("wardround.providers.catalog._named", {})
    calls = len(endpoint.batches)
    with pytest.raises(BadInput, match="set up elsewhere"):
        studies.advance(run)
    assert len(endpoint.batches) == calls


@pytest.mark.slow
def test_the_budget_shrinks_the_sample_or_refuses_and_is_never_passed(endpoint):
    with pytest.raises(BadInput, match="budget is 5,000"):
        studies.create(AuditSpec(**endpoint.settings(), max_queries=5000))
    run = studies.create(AuditSpec(**endpoint.settings(), max_queries=150_000))
    assert 10 <= inputs.restore_policy(run.inputs).evasion.patients < 30
    (run.inputs / "rows_sent.txt").write_text("149990")
    calls = len(endpoint.batches)
    with pytest.raises(WardroundError, match="is spent"):
        studies.advance(run)
    assert len(endpoint.batches) == calls


def test_an_outage_stops_the_audit_and_is_no_result(endpoint):
    run = studies.create(AuditSpec(**endpoint.settings(), attempts=2, sps_only=True))
    endpoint.faults = [500] * 2
    with pytest.raises(WardroundError, match="HTTP 500") as stopped:
        studies.advance(run)
    assert stopped.value.exit_status == 1 and studies.summary(run)["sps"] is None


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda rows: {"predictions": MODEL.predict(rows).tolist()}, "pyfunc_predict_fn"),
        (lambda rows: {"predictions": ["died"] * len(rows)}, "pyfunc_predict_fn"),
        (lambda rows: {"predictions": [0.5]}, "one answer for each"),
        (lambda rows: {"predictions": [None] * len(rows)}, "missing or outside"),
        (lambda rows: {"outputs": [0.5] * len(rows)}, "outputs"),
    ],
)
def test_an_answer_that_is_no_probability_is_named(answer, message, endpoint):
    endpoint.answer = answer
    with pytest.raises(WardroundError, match=message):
        studies.create(AuditSpec(**endpoint.settings()))


def serve(endpoint, tmp_path, model, table, lines='api = "mlflow"', **settings):
    """The subject that a run would audit."""
    endpoint.answer = lambda rows: {"predictions": model.predict_proba(rows).tolist()}
    table.to_csv(tmp_path / "t.csv", index=False)
    spec = inputs.store(AuditSpec(**endpoint.settings(lines), **settings), tmp_path)
    return inputs.restore(spec, tmp_path)


def auroc(subject):
    return roc_auc_score(subject.test.y, subject.model.risk(subject.test.x))


@pytest.mark.parametrize(("no", "yes"), [("survived", "died"), (2, 1)])
def test_an_outcome_that_the_server_puts_first_is_asked_about(endpoint, tmp_path, no, yes):
    table = TABLE.assign(died=TABLE["died"].map({0: no, 1: yes}))
    model = fitted(with_encoder(LogisticRegression()), table)
    true = roc_auc_score(TABLE["died"][240:], model.predict_proba(table.iloc[240:, :-1])[:, 0])
    with pytest.raises(BadInput, match=r"wrong way round.*give 0 or 1 as --positive-class"):
        serve(endpoint, tmp_path, model, table, positive=yes)
    said = serve(endpoint, tmp_path, model, table, positive=yes, positive_class=0)
    lines = f'api = "mlflow"\nclasses = {[yes, no]}'
    named = serve(endpoint, tmp_path, model, table, lines, positive=yes)
    assert true > 0.7 and [auroc(said), auroc(named)] == pytest.approx([true, true])


def test_an_outcome_that_the_server_puts_second_needs_no_question(endpoint, tmp_path):
    table = TABLE.assign(died=TABLE["died"].map({0: "alive", 1: "died"}))
    subject = serve(endpoint, tmp_path, MODEL, table, positive="died")
    assert auroc(subject) > 0.7 and "The model's class 1 is read as 'died'." in subject.notes


@pytest.mark.parametrize("unknown", ["ignore", "error"])
@pytest.mark.parametrize(
    "wards", [["1", "2", "3"], ["01", "02", "03"], [1, 2, 3]], ids=["text", "zeros", "numbers"]
)
def test_codes_are_sent_as_the_model_knows_them(endpoint, tmp_path, wards, unknown):
    """The table's CSV is the same for text and numbers. `gcs` is a code that is a number."""
    codes = dict(zip(("cardiac", "medical", "surgical"), wards, strict=True))
    table = ward(300, gaps=False).replace({"unit": codes}).astype({"unit": type(wards[0])})
    table["male"] = table["male"].astype(str)
    table.loc[:12, "gcs"] = range(3, 16)
    encoder = (OneHotEncoder(handle_unknown=unknown), ["unit", "male", "gcs"])
    steps = make_column_transformer(encoder, remainder="passthrough")
    model = fitted(make_pipeline(steps, LogisticRegression(max_iter=2000)), table)
    subject = serve(endpoint, tmp_path, model, table)
    assert subject.model.risk(subject.test.x) == pytest.approx(
        model.predict_proba(table.iloc[240:, :-1])[:, 1]
    )
    assert not [note for note in subject.notes if "changed none" in note]


def test_a_model_file_can_say_which_codes_are_text(endpoint, tmp_path):
    subject = serve(endpoint, tmp_path, MODEL, TABLE, 'api = "mlflow"\ntext = ["Male", "unit"]')
    levels = {column.name: column.levels for column in subject.columns if column.levels}
    assert levels == {"male": ("0", "1"), "unit": ("cardiac", "medical", "surgical")}


def test_a_code_that_changes_no_answer_is_named(endpoint, tmp_path):
    steps = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["unit"]), ("passthrough", ["gcs", "male"])
    )
    model = fitted(make_pipeline(steps, LogisticRegression()), TABLE)
    notes = serve(endpoint, tmp_path, model, TABLE.assign(unit=TABLE.index % 3)).notes
    assert [note for note in notes if note.startswith("Other values of 'unit' changed none")]


def test_a_server_that_names_no_columns_gets_the_warning_that_a_file_gets(endpoint, tmp_path):
    plain = TABLE[["age", "gcs", "died"]]
    unnamed = LogisticRegression().fit(plain.iloc[:, :-1].to_numpy(), plain["died"])
    (warning,) = subject_of(unnamed, plain).notes
    assert "table's order" in warning and warning in serve(endpoint, tmp_path, MODEL, TABLE).notes
    listed = f'api = "mlflow"\ncolumns = {list(TABLE.columns[:-1])}'
    assert warning not in serve(endpoint, tmp_path, MODEL, TABLE, listed).notes


@pytest.mark.slow
def test_an_audit_does_not_go_on_with_another_model_at_the_address(endpoint):
    run = studies.create(AuditSpec(**endpoint.settings()))
    studies.advance(run, until=lambda event: True)
    first = endpoint.answer
    endpoint.answer = lambda rows: {"predictions": (MODEL.predict_proba(rows)[:, 1] ** 2).tolist()}
    with pytest.raises(WardroundError, match="other risks"):
        studies.advance(run, until=lambda event: True)
    endpoint.answer = first
    assert studies.advance(run, until=lambda event: True).status == "paused"


def test_a_proxy_is_another_machine(endpoint, monkeypatch):
    settings = endpoint.settings()
    file = ServedFile(api="mlflow", url=f"http://127.0.0.1:{endpoint.server_port}")
    monkeypatch.setattr("urllib.request.getproxies", lambda: {"http": "http://proxy.invalid"})
    with pytest.raises(BadInput, match="--send-data"):
        ServedModel(file, AuditSpec(**settings))  # Making it calls nothing.
