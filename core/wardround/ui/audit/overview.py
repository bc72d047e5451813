"""The top of an audit: any contradiction first, then the two verdicts and the four gates."""

import streamlit as st

from wardround.audit.findings import GATES, Findings, figure, outcome_words, passing_rule
from wardround.store.records.audit import Gate
from wardround.ui import text

_BADGES = {
    "pass": ":blue-badge[:material/check_circle: Pass]",
    "fail": ":red-badge[:material/cancel: Fail]",
    "inconclusive": ":gray-badge[:material/help: Inconclusive]",
}


def draw(found: Findings) -> None:
    subject, posture = found.subject, found.posture
    if subject is None or posture is None:
        return
    if found.headline:
        notice = st.error if found.verdict == "fail" else st.warning
        notice(text.escape(found.headline), icon=":material/report:")

    strict = found.verdict or ("Not run" if subject.policy is None else "Unfinished")
    with st.container(horizontal=True, gap="large"):
        st.metric("Strict audit", strict.capitalize(), help="The worst of the four gates.")
        st.metric(
            "Security Posture Score",
            f"{posture.sps:.2f}",
            help=f"Out of 100, by the {posture.protocol} protocol.",
        )
        st.metric(
            "SPS verdict",
            posture.verdict.capitalize(),
            help="The paper's wording for that score: production from 80, conditional from 65.",
        )
    st.caption(
        text.escape(
            f"{subject.name} ({subject.model_type}), {subject.features:,} columns, "
            f"{subject.train_rows:,} training rows. Of {subject.test_rows:,} test rows, "
            f"{subject.test_positives:,} are positive "
            f"({outcome_words(subject.label, subject.classes[1])}). "
            "A research measurement, which certifies nothing."
        )
    )
    if subject.policy is not None:
        for row in (GATES[:2], GATES[2:]):
            for name, column in zip(row, st.columns(2, border=True), strict=True):
                with column:
                    _gate(name, found.gates.get(name))
    for note in (*subject.notes, *posture.notes):
        st.info(text.escape(note), icon=":material/info:")


def _gate(name: str, gate: Gate | None) -> None:
    if gate is None:
        st.markdown(f"**{name.capitalize()}** :gray-badge[Not measured yet]")
        return
    st.markdown(f"**{name.capitalize()}** &nbsp; {_BADGES[gate.status]}")
    text.plain(gate.meaning)
    measured = figure(name, gate.estimate, gate.low, gate.high)
    rule = passing_rule(name, gate.threshold)
    st.caption(
        text.escape(" ".join((f"{measured[0].upper()}{measured[1:]}; {rule}.", *gate.notes)))
    )
