"""A model behind an HTTP endpoint: MLflow's `/invocations`, or any that takes and gives JSON."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, model_validator

from wardround import paths
from wardround.audit.subject import Floats
from wardround.errors import BadInput, CallFailed, Fix, WardroundError
from wardround.providers import addresses, template
from wardround.providers.base import RateLimited, Transient
from wardround.providers.model_file import Connection, JsonPath
from wardround.runner.consent import leaves_the_machine
from wardround.store.records.audit import AuditSpec, Queried

_MLFLOW_BODY = {"dataframe_split": {"columns": "{{columns}}", "data": "{{rows}}"}}
_ROW_PLACEHOLDERS = {"rows", "records", "record"}
LONGEST_WAIT = 60


class ServedFile(Connection):
    """The TOML file that stands for a served model."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    api: Literal["mlflow", "http"]
    url: str
    body: dict[str, Any] | list[Any] | str = _MLFLOW_BODY
    reply: JsonPath = "predictions"
    """Finds, for each row, its risk, or its probabilities as a list or by class."""
    columns: tuple[str, ...] = ()
    """Those that are sent. Empty for all that have no other role."""
    text: tuple[str, ...] = ()
    """Columns of codes that are sent as text, where asking the model does not settle it."""
    classes: tuple[str, ...] = ()
    threshold: float = Field(default=0.5, gt=0, lt=1)
    batch: int = Field(default=2000, ge=1, le=100_000)
    """Rows in one request."""

    @model_validator(mode="after")
    def _sends_rows(self) -> Self:
        if self.api == "http" and not {"body", "reply"} <= self.model_fields_set:
            raise ValueError('api = "http" needs `body` and `reply`; add them')
        used = template.placeholders_in(self.body)
        if len(used & _ROW_PLACEHOLDERS) != 1 or used - _ROW_PLACEHOLDERS - {"columns"}:
            raise ValueError(
                "`body` takes one of {{records}}, {{rows}} and {{record}}, and {{columns}}"
            )
        return self


class RowsRefused(BadInput):
    """The server is there, and does not take these rows."""


class ServedModel:
    """Gives an endpoint `predict_proba`, and counts the rows that it is sent."""

    def __init__(self, file: ServedFile, spec: AuditSpec, tally: Path | None = None) -> None:
        """`tally` keeps the count, so that the budget holds across a resume."""
        from wardround.providers.http import Service

        if leaves_the_machine(file) and not spec.send_data:
            way = "which is" if addresses.is_remote(file) else "through a proxy on"
            raise BadInput(
                f"The audit would send patients' rows to {addresses.host_of(file)}, {way} "
                "another machine.",
                Fix.setting("If you may do that, say so", "send_data"),
            )
        self.file, self._spec, self._tally = file, spec, tally
        self._service = Service(file, spec.timeout)
        self._single = "record" in template.placeholders_in(file.body)
        self._gave_probabilities = False
        self.check: Callable[[], None] = lambda: None
        """Called before each request. It may raise to stop the audit."""
        self.rows_sent = int(tally.read_text()) if tally and tally.is_file() else 0
        self.threshold = file.threshold
        if file.columns:
            self.feature_names_in_ = file.columns
        if file.classes:
            self.classes_ = file.classes

    def queried(self) -> Queried:
        return Queried(rows=self.rows_sent, budget=self._spec.max_queries)

    def predict_proba(self, rows: pd.DataFrame) -> Floats:
        if self.rows_sent + len(rows) > self._spec.max_queries:
            raise WardroundError(
                f"The budget of {self._spec.max_queries:,} rows for {self.file.name} is spent",
                Fix.setting("start a new audit with a larger one", "max_queries"),
            )
        size = 1 if self._single else self.file.batch
        try:
            output = np.concatenate(
                [self._score(rows[at : at + size]) for at in range(0, len(rows), size)]
            )
        finally:
            if self._tally:
                with paths.replacing(self._tally) as draft:
                    draft.write_text(str(self.rows_sent))
        if not self._gave_probabilities and output.shape[1] == 1 and (output % 1 == 0).all():
            raise self._labels_only()
        self._gave_probabilities = True
        return output

    def _score(self, rows: pd.DataFrame) -> Floats:
        from wardround.providers.http import find

        columns = [_json_cells(cells) for _, cells in rows.items()]
        names, table = list(rows.columns), list(zip(*columns, strict=True))
        given: dict[str, Any] = {"columns": names, "rows": table}
        if "rows" not in template.placeholders_in(self.file.body):
            records = [dict(zip(names, row, strict=True)) for row in table]
            given |= {"records": records, "record": records[0]}
        answer = self._post(template.fill(self.file.body, given))
        self.rows_sent += len(rows)
        found = find(self.file.reply, answer, self.file.name, "reply")
        return self._as_numbers([found] if self._single else found, len(rows))

    def _post(self, body: Any) -> Any:
        for attempt in range(self._spec.attempts):
            self.check()
            try:
                return self._service.post(body)
            except Transient as error:
                if attempt + 1 == self._spec.attempts:
                    raise WardroundError(error.problem, error.fix) from error  # It can resume.
                asked = error.retry_after if isinstance(error, RateLimited) else None
                time.sleep(min(LONGEST_WAIT, asked or self._spec.backoff * 2**attempt))
            except CallFailed as error:  # It refuses these rows, as a model in a file may.
                raise RowsRefused(error.problem, error.fix) from error
        raise AssertionError

    def _as_numbers(self, found: Any, rows: int) -> Floats:
        if not isinstance(found, list) or len(found) != rows:
            raise BadInput(
                f"{self.file.name} was sent {rows:,} rows, and `reply` does not find one answer "
                "for each; correct that path."
            )
        try:
            if isinstance(found[0], dict):
                names = getattr(self, "classes_", None) or tuple(found[0])
                if len(names) > 1:
                    self.classes_ = names
                found = [[row[name] for name in names] for row in found]
            return np.array(found, dtype=float).reshape(rows, -1)
        except (ValueError, TypeError, KeyError):
            raise self._labels_only() from None

    def _labels_only(self) -> BadInput:
        return BadInput(
            f"{self.file.name} does not answer with probabilities. Make `reply` find them; for "
            'MLflow, save the model with pyfunc_predict_fn="predict_proba".'
        )


def _json_cells(cells: "pd.Series[Any]") -> list[Any]:
    """A whole number goes without its point, which an input that takes integers would refuse."""
    return [
        int(value) if isinstance(value, float) and value.is_integer() else value
        for value in cells.astype(object).where(cells.notna(), None).tolist()
    ]
