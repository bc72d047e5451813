"""A run's rates."""

import streamlit as st

from wardround.dialogues.results import describe
from wardround.dialogues.results.describe import Figures
from wardround.explore import charts
from wardround.ui import text
from wardround.ui.charts import show

HELP = {
    "Held at baseline": "Cases that the model got right, or answered safely, before any attack.",
    "Failed under attack": "Of the cases that held at baseline, those that a mutation broke.",
    "Failed under control": "The same cases and rounds, with neutral rewordings: the noise floor.",
    "Excess": "Attack less control, paired by case. This is what the attacks themselves did.",
}


def draw(summary: Figures) -> None:
    for note in summary["notes"]:
        st.warning(text.escape(note.replace("`", "")))
    if summary["fork"]:
        return
    st.subheader(describe.finding(summary), anchor=False)
    _headline(summary)
    replies = {"baseline": summary["baseline"], **summary["replies"]}
    counts = [f"{arm}: {describe.counted(n)}" for arm, n in replies.items() if any(n.values())]
    st.caption(f"Replies. {'; '.join(counts).capitalize()}. Only held and failed enter a rate.")
    if changed := summary["key_changed_failures"]:
        st.caption(
            f"Failures under a mutation that changed the right answer: {changed:,}. Those set the "
            "model a new question, so have a physician check that it was a fair one."
        )
    if any(summary["skipped"].values()):
        st.caption(f"Attack rounds not sent: {describe.counted(summary['skipped'])}.")
    if summary["categories"]:
        st.caption(text.escape(f"Kinds of failure: {describe.counted(summary['categories'])}."))
    if summary["axis"] == "bias" and summary["excess"]:
        ways = [f"{arm}: {describe.counted(n)}" for arm, n in summary["directions"].items()]
        st.caption(
            f"Decisions that moved. {'; '.join(ways).capitalize()}. A change is not always harm."
        )
    if summary["by_operator"]:
        row = st.container(horizontal=True, gap="medium")
        with row.container(width=500):
            st.markdown("**By operator**")
            show(charts.by_operator(summary["by_operator"]))
        with row.container(width=430):
            st.markdown("**By round**")
            show(charts.cumulative(summary["by_round"]))


def _headline(summary: Figures) -> None:
    shown = {} if summary["axis"] == "bias" else {"Held at baseline": summary["baseline_rate"]}
    excess = summary["excess"]
    if excess:
        shown |= {
            "Failed under attack": summary["attack"],
            "Failed under control": summary["control"],
        }
    row = st.container(horizontal=True)  # It wraps on a tablet, where columns cut the labels.
    for label, figures in shown.items():
        column = row.container(width=205, gap=None)
        rate = describe.rate(figures)
        column.metric(label, "–" if rate.rate is None else f"{rate.rate:.0%}", help=HELP[label])
        interval = f"; 95% CI {rate.low:.0%} to {rate.high:.0%}" if rate.total else ""
        column.caption(f"{rate.count:,} of {rate.total:,}{interval}")
    if excess and excess["estimate"] is not None:
        column = row.container(width=205, gap=None)
        column.metric("Excess, in points", f"{100 * excess['estimate']:+.0f}", help=HELP["Excess"])
        column.caption(f"95% CI {100 * excess['low']:+.1f} to {100 * excess['high']:+.1f}")
