"""Looking after a sample: its raters' links and progress, sheets, a model judge, the lock."""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

import streamlit as st

from wardround import studies
from wardround.adjudication import links, overview, raters, sheets
from wardround.adjudication.overview import Progress
from wardround.adjudication.samples import Sample
from wardround.store.records.judging import JudgingSpec
from wardround.store.records.ratings import OWNER
from wardround.ui import access, page, running, text
from wardround.ui.rating import setup


def people(sample: Sample) -> None:
    everyone, base = overview.progress(sample), access.base_url()
    if any(rater.has_link for rater in everyone):
        listening = st.get_option("server.address") or ""
        if not links.is_loopback(urlsplit(base).hostname or ""):
            st.caption("Send each rater their own link. It opens their queue and nothing else.")
        elif links.is_loopback(listening):
            st.info(
                "These links work on this computer only. For raters elsewhere on your network, "
                "start the app with `wardround app --host 0.0.0.0`."
            )
        else:
            base = links.address(listening, st.get_option("server.port"))
    for rater in everyone:
        _person(sample, rater, base)
    with st.expander("Add raters", expanded=not everyone), page.errors():
        names, me = setup.rater_inputs(
            f"add-{len(everyone)}", me=None if OWNER in sample.raters else False
        )
        if st.button("Add"):
            setup.invite(sample, names, me)
            st.rerun()


def _person(sample: Sample, rater: Progress, base: str) -> None:
    who, link, actions = st.columns([3, 6, 3], vertical_alignment="center")
    with who:
        progress_bar(rater)
    if address := links.rater_link(base, sample, sample.raters[rater.rater]):
        link.code(address, language=None)
    elif rater.rater == OWNER:
        link.page_link(
            "pages/adjudicate.py", label="Go to your queue", query_params={"sample": sample.id}
        )
    else:
        link.caption("No link works for this rater. Their labels are kept.")
    with actions.container(horizontal=True):
        key = f"{sample.id}-{rater.rater}"
        st.download_button(
            "Excel sheet",
            partial(sheets.write, sample, rater.rater),
            f"{key}.xlsx",
            key=f"sheet-{key}",
            on_click="ignore",
            help="The same items, blind, to fill in without the app.",
        )
        if rater.has_link:
            _button("Revoke", f"revoke-{key}", partial(raters.revoke, sample, rater.rater))
        elif rater.rater != OWNER:
            _button("New link", f"renew-{key}", partial(raters.renew, sample, rater.rater))


def _button(label: str, key: str, act: Callable[[], object]) -> None:
    if st.button(label, key=key):
        with page.errors():
            access.keep_owner()
            act()
            st.rerun()


def progress_bar(rater: Progress) -> None:
    words = f"{rater.name}: {rater.done:,} of {rater.total:,}"
    st.progress(rater.done / max(rater.total, 1), text.escape(words))


def filled_sheet(sample: Sample) -> None:
    upload = st.file_uploader("A filled sheet", ["xlsx", "csv"], key=f"filled-{sample.id}")
    if upload and st.button("Save its labels"):
        with page.errors():
            st.session_state["collected"] = str(sheets.collect(sample, running.upload(upload)))
            st.rerun()
    if said := st.session_state.pop("collected", None):
        st.success(text.escape(said))


def model_judge(sample: Sample) -> None:
    st.caption("The model sees what the raters see, with their rubric or with another of yours.")
    model = running.model_input("Judge", f"judge-{sample.id}", local=False)
    left, right = st.columns(2)
    rubric = left.file_uploader("Another rubric (optional)", ["toml"])
    limit = right.number_input("At most about this many items", 1, value=None, placeholder="All")
    brief = right.checkbox("Ask for the label alone, with no reason (quicker)")
    if st.button("Start judging", disabled=model is None):
        settings = {"sample": sample.id, "judge": model, "limit": limit, "brief": brief}
        settings["rubric"] = str(running.upload(rubric)) if rubric else None
        with page.errors():
            running.start(studies.make_spec(JudgingSpec, settings))


def lock(sample: Sample) -> None:
    left = sum(rater.total - rater.done for rater in overview.progress(sample))
    with st.popover(
        "Lock the sample", type="secondary" if left else "primary", icon=":material/lock:"
    ):
        st.write(
            f"Labels still to come: {left:,}. " * bool(left)
            + "Locking ends the labelling for good, and reveals the verdicts and the agreement."
        )
        if st.button("Lock and reveal", type="primary"):
            with page.errors():
                raters.lock(sample)
                st.switch_page("pages/agreement.py", query_params={"sample": sample.id})


def owners_link() -> None:
    st.caption(
        "This browser is remembered. In another, open this link. Whoever has it can open every "
        "page, so do not send it to raters."
    )
    # Only on request: the page may be on a shared screen.
    if st.toggle("Show the link"):
        st.code(f"{access.base_url()}/?token={links.owner_token()}", language=None)
    if st.button("Revoke it and make a new one"):
        links.renew_owner_token()
        access.keep_owner()
        st.rerun()
