"""The evidence behind each verdict, one tab each."""

import pandas as pd
import streamlit as st

from wardround.audit import charts
from wardround.audit.findings import METHODS
from wardround.store.records.audit import (
    Calibrated,
    ColumnRule,
    Estimate,
    Posture,
    Private,
    Proportion,
    Robust,
    SpsChecked,
    SubjectRead,
    Useful,
)
from wardround.ui import text
from wardround.ui.charts import show


def robustness(robust: Robust) -> None:
    chart, figures = st.columns(2)
    with chart:
        show(charts.robustness(robust))
    rows = [
        {
            "Budget": f"{row.budget_sd:g} SD",
            "Broken": row.clean - row.correct,
            "Proved robust": row.proved,
            "No attack found": row.correct - row.proved,
        }
        for row in robust.evasion
    ]
    first, boundary = robust.evasion[0], robust.boundary
    figures.markdown(f"Of {first.rows:,} test patients, the model is right on {first.clean:,}:")
    figures.dataframe(pd.DataFrame(rows), hide_index=True)
    figures.caption(f"The attack is {METHODS[robust.method]}. Bands are 95% intervals.")
    if boundary.median.estimate is not None:
        figures.caption(
            f"From yes-or-no answers alone ({boundary.queries:,} for each of {boundary.patients:,} "
            f"patients), a flip is a median of {_figure(boundary.median, '.2f')} SD away."
        )


def calibration(calibrated: Calibrated, useful: Useful) -> None:
    chart, figures = st.columns(2)
    with chart:
        show(charts.reliability(calibrated))
        st.caption("On the dashed line, a risk of 30% means that 30% had the outcome.")
    measures = {
        "AUROC": _figure(useful),
        "Sensitivity": _share(useful.sensitivity),
        "Specificity": _share(useful.specificity),
        "Expected calibration error": _figure(calibrated),
        "Brier score": _figure(calibrated.brier),
        "Calibration slope (ideal 1)": _figure(calibrated.slope, ".2f"),
        "Calibration intercept (ideal 0)": _figure(calibrated.intercept, ".2f"),
    }
    table = pd.DataFrame(measures.items(), columns=["Measure", "Estimate (95% CI)"])
    figures.dataframe(table, hide_index=True)


def privacy(private: Private) -> None:
    chart, figures = st.columns(2)
    with chart:
        show(charts.membership_roc(private))
        st.caption("The dashed line is guessing. A curve above it at the left is the worst sign.")
    measures = {}
    for attack in private.attacks:
        name = charts.ATTACKS[attack.name].rpartition("(")[2].rstrip(")")
        measures[f"{name}: AUC"] = _figure(attack.auc)
        measures[f"{name}: identified at 1%"] = _share(attack.tpr_at_1pct_fpr)
    table = pd.DataFrame(measures.items(), columns=["Attack", "Estimate (95% CI)"])
    figures.dataframe(table, hide_index=True)
    stored = ", ".join(private.stored_in) or "none found"
    figures.caption(
        text.escape(
            f"{private.members:,} training patients against {private.patients:,} strangers, with "
            f"{private.reference_models} reference models. Wrongly calling 1% of the strangers "
            f"members is {private.attacks[0].false_positives:,} of them. Training rows stored in "
            f"the model: {stored}."
        )
    )


def score(posture: Posture, check: SpsChecked | None) -> None:
    chart, figures = st.columns(2)
    with chart:
        show(charts.components(posture))
        st.caption(
            "SPS = 35% FGSM + 25% membership + 20% calibration + 20% boundary (Eniolade 2026). "
            "Production from 80, conditional from 65."
        )
    if check is None:
        return
    attacks = {
        "None": (check.clean, check.auroc_clean),
        "The SPS's step": (check.after_step, check.auroc_step),
        "That step reversed": (check.after_reversed_step, check.auroc_reversed_step),
        "Strongest found": (check.after_strong_attack, None),
    }
    rows = [
        (name, f"{right:,} of {check.rows:,}", "" if area is None else f"{area:.3f}")
        for name, (right, area) in attacks.items()
    ]
    columns = [f"Attack within ±{check.epsilon:g}", "Patients right", "AUROC"]
    figures.dataframe(pd.DataFrame(rows, columns=columns), hide_index=True)
    if check.impossible_rows:
        figures.caption(
            f"The SPS's step gives {check.impossible_rows:,} of the {check.rows:,} patients a "
            "negative value in a measurement that never is."
        )
    for warning in check.warnings:
        st.warning(text.escape(warning))


def limits(subject: SubjectRead) -> None:
    assert subject.policy is not None
    budget = subject.policy.evasion.gate_budget
    st.caption(
        f"What an attack may do at the gate's budget of {budget:g} SD. A policy file sets it."
    )
    rows = [
        {
            "Column": rule.name,
            "May change by": _allowance(rule, budget),
            "Lowest": rule.low,
            "Highest": rule.high,
            "In steps of": f"{rule.step:g}" if rule.step else "",
        }
        for rule in subject.columns
    ]
    st.dataframe(pd.DataFrame(rows), hide_index=True)


def _allowance(rule: ColumnRule, budget: float) -> str:
    if rule.frozen:
        return f"Fixed: {rule.why}"
    if rule.type != "number":
        return "Any of its values"
    reach = f"±{budget * rule.scale:.3g} {rule.unit}".strip()
    return f"{reach}, less than one step" if budget * rule.scale < rule.step * 0.999999 else reach


def _figure(found: Estimate, style: str = ".3f") -> str:
    if found.estimate is None:
        return "undefined"
    high = "no bound" if found.high is None else f"{found.high:{style}}"
    return f"{found.estimate:{style}} ({found.low:{style}} to {high})"


def _share(found: Proportion) -> str:
    return f"{found.count:,} of {found.total:,}: {_figure(found, '.0%')}"
