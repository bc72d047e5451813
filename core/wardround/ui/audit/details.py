"""The evidence behind the verdict, one tab each."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from wardround.audit import charts, evidence
from wardround.audit.findings import METHODS, Findings
from wardround.audit.wording import interval
from wardround.store.runs import Run
from wardround.ui import text
from wardround.ui.audit import comparison, patient
from wardround.ui.charts import show


def draw(run: Run, found: Findings) -> None:
    views: list[tuple[str, object, Callable[[Findings], None]]] = [
        ("Who is worse off", found.subgroups, _subgroups),
        ("Patient", found.robust, partial(patient.draw, run)),
        ("Remedies", found.remedies, _remedies),
        ("Every check", any(gate.checks for gate in found.gates.values()), _checks),
        ("Robustness", found.robust, _robustness),
        ("Calibration", found.calibrated and found.useful, _calibration),
        ("Privacy", found.private, _privacy),
        ("Threats", found.extraction or found.poisoning, _threats),
        ("SPS", found.posture, _score),
        ("Attack limits", found.rules, _limits),
        ("Compare models", True, lambda _: comparison.draw(run)),
    ]
    shown = {title: view for title, measured, view in views if measured}
    for tab, view in zip(st.tabs(list(shown)), shown.values(), strict=True):
        with tab:
            view(found)


def _subgroups(found: Findings) -> None:
    measure = st.radio("Compare by", ["Sensitivity", "Calibration"], horizontal=True)
    show(charts.subgroups(found.subgroups, calibration=measure == "Calibration"))
    text.table(*evidence.subgroups(found))
    judged = found.subject is not None and "fair" in found.subject.gates
    st.caption(
        "Lines and brackets are 95% intervals."
        + ("" if judged else " No groups were chosen for this audit, so these decide no gate.")
    )


def _remedies(found: Findings) -> None:
    for remedy in found.remedies:
        st.markdown(f"**{text.escape(remedy.action)}**")
        text.table(*evidence.remedy(remedy, found.gates))
    st.caption(
        "Each patient is scored by a remedy that was fitted to others. To test robustness and "
        "privacy too, audit the changed model, and open Compare models."
    )


def _checks(found: Findings) -> None:
    text.table(*evidence.checks(found))
    st.caption("A gate is the worst of its checks. One with no result is only reported.")


def _robustness(found: Findings) -> None:
    assert found.robust is not None
    chart, figures = st.columns(2)
    with chart:
        show(charts.robustness(found.robust, found.rules))
    boundary = found.robust.boundary
    with figures:
        st.markdown(f"Of {found.robust.evasion[0].rows:,} test patients:")
        text.table(*evidence.evasion(found))
        st.caption(f"The attack is {METHODS[found.robust.method]}. Bands are 95% intervals.")
        if boundary.median.estimate is not None:
            st.caption(
                f"From yes-or-no answers alone ({boundary.queries:,} for each of "
                f"{boundary.patients:,} patients), a flip is a median of "
                f"{interval(boundary.median, '.2f')} SD away."
            )
        _which_class(found)


def _calibration(found: Findings) -> None:
    assert found.calibrated is not None and found.useful is not None
    chart, figures = st.columns(2)
    with chart:
        show(charts.reliability(found.calibrated))
        st.caption("On the dashed line, a risk of 30% means that 30% had the outcome.")
    with figures:
        text.table(*evidence.performance(found.useful, found.calibrated))
        _which_class(found)


def _which_class(found: Findings) -> None:
    if found.subject and found.subject.key_class:
        st.caption(evidence.WEAKEST_CLASS)


def _privacy(found: Findings) -> None:
    private = found.private
    assert private is not None
    stored = ", ".join(private.stored_in) or "none found"
    chart, figures = st.columns(2)
    with chart:
        show(charts.membership_roc(private))
        st.caption("The dashed line is guessing. A curve above it at the left is the worst sign.")
    with figures:
        text.table(*evidence.membership(private))
        st.caption(
            text.escape(
                f"All {private.members:,} training patients against {private.patients:,} "
                f"strangers, with {private.reference_models} reference models. Wrongly calling 1% "
                f"of the strangers members is {private.attacks[0].false_positives:,} of them. "
                f"Training rows stored in the model: {stored}."
            )
        )


def _threats(found: Findings) -> None:
    copying, poisoning = st.columns(2, border=True)
    if found.extraction:
        with copying:
            st.markdown("**Extraction:** can it be copied from its answers?")
            text.plain(found.extraction.meaning)
            text.table(*evidence.copies(found.extraction))
    if found.poisoning:
        with poisoning:
            st.markdown("**Poisoning:** could wrong training labels clear a patient?")
            text.plain(found.poisoning.meaning)
    st.caption("These are reported beside the gates, and decide nothing.")


def _score(found: Findings) -> None:
    assert found.posture is not None
    chart, figures = st.columns(2)
    with chart:
        show(charts.components(found.posture))
        st.caption(
            "SPS = 35% FGSM + 25% membership + 20% calibration + 20% boundary (Eniolade 2026). "
            "Production from 80, conditional from 65."
        )
    if (check := found.sps_check) is None:
        return
    with figures:
        text.table(*evidence.stronger_attacks(check))
        if check.impossible_rows:
            st.caption(
                f"The SPS's step gives {check.impossible_rows:,} of the {check.rows:,} patients a "
                "negative value in a measurement that never is."
            )
    for warning in check.warnings:
        st.warning(text.escape(warning))


def _limits(found: Findings) -> None:
    st.caption("What an attack may do at the gate's budget. A new audit can set other limits.")
    text.table(*evidence.limits(found))
