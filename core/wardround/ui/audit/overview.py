"""The top of an audit: the strict verdict beside the SPS, who is worse off, and the gates."""

import streamlit as st

from wardround.audit import evidence
from wardround.audit.findings import Findings
from wardround.audit.wording import capitalised
from wardround.store.records.audit import Gate
from wardround.ui import text

_BADGES = {
    "pass": ":blue-badge[:material/check_circle: Pass]",
    "fail": ":red-badge[:material/cancel: Fail]",
    "inconclusive": ":gray-badge[:material/help: Inconclusive]",
}


def draw(found: Findings) -> None:
    subject, posture = found.subject, found.posture
    if subject is None or not found.has_result:
        return
    strict = found.verdict or ("Not run" if subject.policy is None else "Unfinished")
    with st.container(horizontal=True, gap="large", vertical_alignment="bottom"):
        st.metric(
            "Strict audit", strict.capitalize(), help="The worst of the gates.", width="content"
        )
        if posture:
            st.markdown(
                f"Security Posture Score **{posture.sps:.2f}**, which its paper calls "
                f"{posture.verdict.lower()}",
                help=f"Out of 100, by the {posture.protocol} protocol: production from 80, "
                "conditional from 65.",
                width="content",
            )
    for lead in found.leads:
        notice = st.error if found.verdict == "fail" else st.warning
        notice(text.escape(lead), icon=":material/report:")
    st.caption(
        text.escape(f"{evidence.about(subject)} A research measurement, which certifies nothing.")
    )
    if subject.policy is not None:
        for start in range(0, len(subject.gates), 2):
            row = subject.gates[start : start + 2]
            for name, column in zip(row, st.columns(len(row), border=True), strict=True):
                with column:
                    _gate(name, found.gates.get(name))
    for note in found.notes:
        st.info(text.escape(note), icon=":material/info:")


def _gate(name: str, gate: Gate | None) -> None:
    if gate is None:
        st.markdown(f"**{name.capitalize()}** :gray-badge[Not measured yet]")
        return
    st.markdown(f"**{name.capitalize()}** &nbsp; {_BADGES[gate.status]}")
    text.plain(gate.meaning)
    if gate.remedy:
        st.markdown(f"**What to do.** {text.escape(gate.remedy)}")
    st.caption(
        text.escape(" ".join((f"{capitalised(evidence.measured(name, gate))}.", *gate.notes)))
    )
