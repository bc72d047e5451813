"""Several audits side by side."""

import pandas as pd
import streamlit as st

from wardround import studies
from wardround.audit import charts, findings
from wardround.audit.findings import GATES
from wardround.audit.rows import TRIAL
from wardround.store.runs import Run, all_runs
from wardround.ui import blind, page
from wardround.ui.charts import show

SUGGESTED = 4


def draw(run: Run) -> None:
    finished = (other for other in all_runs() if other.status == "done" and other.kind == "audit")
    audits = {other.id: other for other in (run, *finished)}
    newest_of_each = {studies.title(other): other.id for other in reversed(audits.values())}
    chosen = st.multiselect(
        "Audits",
        list(audits),
        [name for name in audits if name in newest_of_each.values()][:SUGGESTED],
        format_func=lambda name: page.caption(audits[name]),
        key=f"compare-{run.id}",
    )
    titles = [studies.title(audits[name]).removeprefix("Audit of ") for name in chosen]
    models, rows = {}, []
    for name, title in zip(chosen, titles, strict=True):
        found = findings.read(audits[name])
        if found.subject and found.posture and blind.reveal(name, TRIAL):
            title += f" ({name[-6:]})" * (titles.count(title) > 1)
            models[title] = found
            rows.append(
                {"Model": title, "Test rows": found.subject.test_rows, "SPS": found.posture.sps}
                | {"SPS verdict": found.posture.verdict, "Strict audit": found.verdict}
                | {name.capitalize(): gate.status for name, gate in found.gates.items()}
            )
    if not rows:
        return
    st.dataframe(pd.DataFrame(rows).fillna(""), hide_index=True)
    if any(found.gates for found in models.values()):
        for pair in (GATES[:2], GATES[2:]):
            for name, column in zip(pair, st.columns(2), strict=True):
                with column:
                    show(charts.gate_across(models, name))
        st.caption(
            "Lines are 95% intervals and upright marks are thresholds. Models are comparable only "
            "when they were tested on the same patients."
        )
