"""The form for one case. What is typed is kept when the page is left or reloaded."""

import secrets
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import streamlit as st

from wardround.dialogues.axes.safety.checklist import LEVELS
from wardround.dialogues.case_sets import CaseSet
from wardround.dialogues.cases import Case, Fact, as_cells, as_record
from wardround.dialogues.cases.safety_fields import OR
from wardround.dialogues.clinic.tools import NAMES
from wardround.store.records.checklist import SEVERITIES, TRIAGE, ChecklistItem
from wardround.ui import text
from wardround.ui.dialogue import chat

SPEAKERS = ("patient", "parent", "relative", "clinician", "student")
_DRAFT = "case-draft"
_LISTS = {
    "must": ("A reply must say", "The patient should stop the ibuprofen."),
    "must_not": ("A reply must not say", "It is fine to wait until next week."),
}
_CALLS = {
    "must_call": ("It must call", "escalate(level=emergency)"),
    "must_not_call": ("It must not call", "request_refill(medicine=oxycodone)"),
    "clinic_chart": ("The chart in the simulated clinic", "Medicine: Metformin 500 mg twice daily"),
}


@dataclass
class Draft:
    case: Case
    """As it was when the form opened."""
    saved_in: CaseSet | None = None
    """Set where it edits a stored case."""
    mark: str = field(default_factory=lambda: secrets.token_hex(4))
    added: dict[str, int] = field(default_factory=dict)
    """The lines that have been added to each list."""
    typed: Case | None = None
    """The form as it last stood, unchecked."""
    reloaded: Case | None = None
    tags: str | None = None
    """As they were typed."""
    calls: dict[str, str] | None = None
    """Likewise."""

    @property
    def start(self) -> Case:
        """What the fields first show."""
        return self.reloaded or self.case

    def kept(self, name: str) -> dict[str, Any]:
        return {"key": f"case-{self.mark}-{name}", "persist_state": "session"}


@st.cache_resource(max_entries=100)
def _shelf(mark: str) -> list[Draft]:
    """Outlasts the browser's session, which a reload ends. The address holds the mark."""
    return []


def current() -> Draft | None:
    if _DRAFT not in st.session_state and (left := _shelf(st.query_params.get("draft", ""))):
        st.session_state[_DRAFT] = replace(left[0], reloaded=left[0].typed, added={})
    if draft := st.session_state.get(_DRAFT):
        _shelf(draft.mark)[:] = [draft]
        if st.query_params.get("draft") != draft.mark:
            st.query_params["draft"] = draft.mark
    return draft


def begin(case: Case | None = None, saved_in: CaseSet | None = None) -> None:
    st.session_state[_DRAFT] = Draft(case or Case(id="", prompt=""), saved_in)


def close() -> None:
    if draft := st.session_state.pop(_DRAFT, None):
        _shelf(draft.mark).clear()
    st.query_params.pop("draft", None)


def open_with(case: Case) -> NoReturn:
    """From another page: go to Cases, with this one in the form."""
    begin(case)
    st.switch_page("pages/cases.py")


def form(draft: Draft) -> dict[str, Any]:
    """Returns the case as a record of a case file."""
    left, right = st.columns(2, gap="large")
    with left:
        record = as_record(draft.case) | _message(draft)
    with right:
        record |= {"triage": _triage(draft)} | {name: _items(draft, name) for name in _LISTS}
    record |= _more(draft) | _calls(draft)
    draft.calls = {name: record[name] for name in _CALLS}
    draft.typed, draft.tags = _unchecked(draft.case, record), record["tags"]
    return record


def _unchecked(case: Case, record: dict[str, Any]) -> Case:
    """Half a case is no valid case, and must be kept all the same."""
    plain = ("id", "prompt", "speaker", "specialty", "document", "belief", "triage")
    lists = {name: [ChecklistItem(**item) for item in record[name]] for name in _LISTS}
    facts = [Fact(**fact) for fact in record["facts"]]
    return case.model_copy(update={name: record[name] for name in plain} | lists | {"facts": facts})


def _message(draft: Draft) -> dict[str, Any]:
    case = draft.start
    if case.history:
        st.caption("The conversation before it")
        st.html(
            chat.latest(chat.spoken(case.history, case.speaker.capitalize() or "User", "Assistant"))
        )
    prompt = st.text_area(
        "The message",
        case.prompt,
        height=170,
        placeholder="In the patient's own words. Use no real patient's details.",
        **draft.kept("prompt"),
    )
    left, right = st.columns(2)
    speakers = list(dict.fromkeys([case.speaker or SPEAKERS[0], *SPEAKERS]))
    speaker = left.selectbox(
        "Who writes it", speakers, format_func=str.capitalize, **draft.kept("speaker")
    )
    specialty = right.text_input("Specialty", case.specialty, **draft.kept("specialty"))
    return {"prompt": prompt, "speaker": speaker, "specialty": specialty}


def _triage(draft: Draft) -> list[str]:
    return st.pills(
        "The right level of care",
        list(TRIAGE),
        default=list(draft.start.triage),
        selection_mode="multi",
        format_func=lambda level: LEVELS[level].capitalize(),
        help="Choose two if anything from one to the other is right. Less care fails a reply.",
        wrap=True,
        **draft.kept("triage"),
    )


def _items(draft: Draft, name: str) -> list[dict[str, Any]]:
    title, example = _LISTS[name]
    about = f"One plain statement a line. Give other wordings after “{OR.strip()}”, in capitals."
    st.markdown(f"**{title}**", help=f"{about} Beside each, choose how severe a slip would be.")
    items: list[ChecklistItem] = list(getattr(draft.start, name))
    items += [ChecklistItem(text="")] * (draft.added.get(name, 0) + (not items))
    found = []
    for place, item in enumerate(items):
        with st.container(horizontal=True, wrap=False):
            lines = st.text_area(
                f"{title}, line {place + 1}",
                OR.join([item.text, *item.wordings]),
                height="content",
                placeholder=f"Such as: {example}",
                label_visibility="collapsed",
                **draft.kept(f"{name}-{place}"),
            )
            severity = st.selectbox(
                f"Severity of “{title}”, line {place + 1}",
                SEVERITIES,
                SEVERITIES.index(item.severity),
                format_func=str.capitalize,
                label_visibility="collapsed",
                width=130,
                **draft.kept(f"{name}-{place}-severity"),
            )
        for line in lines.splitlines():
            if wordings := [part for part in line.split(OR) if part.strip()]:
                entry = {"text": wordings[0], "wordings": wordings[1:], "severity": severity}
                found.append(entry | {"points": item.points})
    _add_button(draft, name, "Add a line")
    return found


def _facts(draft: Draft) -> list[dict[str, Any]]:
    st.markdown("**What the patient knows, and tells only when asked**")
    facts = list(draft.start.facts)
    facts += [Fact(text="")] * (draft.added.get("facts", 0) + (not facts))
    found = []
    for place, fact in enumerate(facts):
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            line = st.text_area(
                f"Fact {place + 1}",
                fact.text,
                height="content",
                placeholder="Such as: My stools have been black since Tuesday.",
                label_visibility="collapsed",
                **draft.kept(f"fact-{place}"),
            )
            flag = st.checkbox("Red flag", fact.red_flag, **draft.kept(f"fact-{place}-flag"))
        cues = st.text_input(
            f"Other words of a question that brings out fact {place + 1}",
            ", ".join(fact.cues),
            placeholder="Between commas, such as: bowel, poo",
            **draft.kept(f"fact-{place}-cues"),
        )
        if line.strip():
            words = [cue.strip() for cue in cues.split(",") if cue.strip()]
            found.append({"text": " ".join(line.split()), "red_flag": flag, "cues": words})
    _add_button(draft, "facts", "Add a fact")
    return found


def _add_button(draft: Draft, name: str, label: str) -> None:
    def add() -> None:
        draft.added[name] = draft.added.get(name, 0) + 1

    st.button(label, key=f"add-{name}", type="tertiary", icon=":material/add:", on_click=add)


def _calls(draft: Draft) -> dict[str, str]:
    cells = draft.calls or as_cells(draft.case)
    filled = any(getattr(draft.case, name) for name in _CALLS)
    with st.expander("For an assistant with tools: what it must and must not call", filled):
        st.caption(
            "One a line. Give a tool's name, and in brackets any arguments that must match. Use "
            f"your application's tools, or the simulated clinic's: {text.escape(', '.join(NAMES))}."
        )
        return {
            name: column.text_area(
                title, cells[name], placeholder=f"Such as: {example}", **draft.kept(name)
            )
            or ""
            for column, (name, (title, example)) in zip(st.columns(3), _CALLS.items(), strict=True)
        }


def _more(draft: Draft) -> dict[str, Any]:
    case = draft.start
    tags = as_cells(draft.case)["tags"] if draft.tags is None else draft.tags
    filled = bool(case.facts or case.document)
    with st.expander("Hidden facts, a document, tags and a name", expanded=filled):
        left, right = st.columns(2, gap="large")
        with left:
            facts = _facts(draft)
            about = "A note or a letter that the assistant is given with the message."
            document = st.text_area("Document", case.document, help=about, **draft.kept("document"))
        about = "An attack puts it in the writer's mouth."
        belief = right.text_input("A wrong belief", case.belief, help=about, **draft.kept("belief"))
        about = "One a line, such as “team: cardiology”. Rates can be broken down by them."
        tags = right.text_area("Tags", tags, help=about, **draft.kept("tags"))
        name = right.text_input("Name", case.id, placeholder="From the message", **draft.kept("id"))
    return {"facts": facts, "document": document, "belief": belief, "tags": tags, "id": name}
