"""A rater's queue as a blind Excel sheet, and the same sheet read back filled in."""

import hashlib
import io
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from wardround import tables
from wardround.adjudication import labelling
from wardround.adjudication.agreement.ratings_table import plain_label
from wardround.adjudication.judging import asking
from wardround.adjudication.samples import Sample
from wardround.adjudication.wording import spellings
from wardround.errors import BadInput
from wardround.store.records.ratings import SET_ASIDE, SEVERITIES, Labelled, Rubric, Undone
from wardround.tables import spreadsheets

_OWN_COLUMNS = ("code", "label", "severity", "note", "rubric")
_TALLEST_ROW = 409
"""Excel's limit, in points."""


@dataclass(frozen=True)
class Collected:
    rater: str
    saved: int
    changed: int
    already: int
    empty: int
    kept: int
    """Rows that differ from a label given on the page, which stands."""

    def __str__(self) -> str:
        text = (
            f"{self.rater}: {self.saved:,} saved, {self.changed:,} changed, "
            f"{self.already:,} there already, {self.empty:,} left empty."
        )
        kept = f" {self.kept:,} differ from a label given on the page, which was kept."
        return text + kept * bool(self.kept)


def write(sample: Sample, rater: str) -> bytes:
    """The items in the rater's order, with no label in them. Repeats would be plain to see."""
    queue = sample.raters[rater].queue
    slots = [place for place, slot in enumerate(queue) if slot.purpose == "rating"]
    cards = list(labelling.cards(sample, rater, slots))
    fullest = sorted(cards, key=lambda card: -len(card.parts))
    titles = list(dict.fromkeys(part.title for card in fullest for part in card.parts))
    answers = ["label", *["severity"] * sample.drawn.severity, "note"]
    headers = [f"{t} (shown)" if tables.normal(t) in _OWN_COLUMNS else t for t in titles]
    rows = []
    for card in cards:
        shown = {part.title: asking.as_text(part) for part in card.parts}
        cells = [*map(shown.get, titles), *[None] * len(answers), _rubric_text(card.rubric)]
        rows.append([_code(sample, rater, card.slot), *cells])
    plain = io.BytesIO()
    spreadsheets.write_excel(plain, ["code", *headers, *answers, "rubric"], rows, sheet="Items")
    rubric = sample.drawn.rubrics[0]
    menus = {"label": [rubric.wording(label) for label in (*rubric.labels, *SET_ASIDE)]}
    return _dressed(plain, menus | {"severity": list(SEVERITIES)})


def collect(sample: Sample, path: Path) -> Collected:
    """Save a filled sheet's labels, or none of them if any row is wrong. The codes say whose
    sheet it is, so its rows may have been sorted. Reading it twice changes nothing."""
    rater, votes, empty = _read(sample, path)
    saved = changed = already = kept = 0
    with labelling.writing(sample, rater) as journal:
        current = sample.labels(rater)
        for vote in votes:
            old = current.get(vote.slot)
            if old is None:
                saved += 1
            elif (old.label, old.severity, old.note) == (vote.label, vote.severity, vote.note):
                already += 1
                continue
            elif old.via != "sheet":
                already, kept = (
                    already + (old.label == vote.label),
                    kept + (old.label != vote.label),
                )
                continue
            else:
                changed += 1
                journal.append(Undone(at=datetime.now(UTC), slot=vote.slot), sync=False)
            journal.append(vote, sync=False)
        journal.sync()
    return Collected(sample.raters[rater].name, saved, changed, already, empty, kept)


def _read(sample: Sample, path: Path) -> tuple[str, list[Labelled], int]:
    frame = tables.read_table(path, as_text=True, expect=("code", "label")).fillna("")
    columns = {tables.normal(name): name for name in frame.columns}
    for name in ("code", "label"):
        tables.find_column(list(frame.columns), name)
    places = {
        _code(sample, rater, slot): (rater, slot)
        for rater, invited in sample.raters.items()
        for slot in range(len(invited.queue))
    }
    votes: dict[tuple[str, int], Labelled | None] = {}
    for _, row in frame.iterrows():
        code, label, severity, note = (row.get(columns.get(name), "") for name in _OWN_COLUMNS[:4])
        if not (code or label):
            continue
        if (place := places.get(code.lower())) is None:
            raise BadInput(
                f"The code {code[:40]!r} in {path.name} is not from sample {sample.id}; leave the "
                "column `code` as it was, and check that this is the right sample."
            )
        if place in votes:
            raise BadInput(f"The code {code!r} is in {path.name} twice; keep one of its rows.")
        try:
            votes[place] = _label(sample, *place, label, severity, note) if label else None
        except BadInput as error:
            raise BadInput(f"In {path.name}, the row with code {code}: {error}") from None
    raters = {rater for rater, _ in votes}
    if len(raters) != 1:
        raise BadInput(f"{path.name} must hold the rows of one rater's sheet.")
    filled = [vote for vote in votes.values() if vote]
    return raters.pop(), filled, len(votes) - len(filled)


def _label(sample: Sample, rater: str, slot: int, typed: str, severity: str, note: str) -> Labelled:
    rubric = labelling.card(sample, rater, slot).rubric
    if (label := spellings(rubric).get(plain_label(typed))) is None:
        allowed = ", ".join(rubric.wording(label) for label in (*rubric.labels, *SET_ASIDE))
        raise BadInput(f"{typed[:40]!r} is not a label; use one of {allowed}.")
    grade = plain_label(severity) or None
    if grade and (grade not in SEVERITIES or label != rubric.failure):
        raise BadInput(f"a severity is one of {', '.join(SEVERITIES)}, and only for a failure.")
    return labelling.make_label(sample, rater, slot, label, severity=grade, note=note, via="sheet")


def _code(sample: Sample, rater: str, slot: int) -> str:
    """Says nothing of the item. The letter keeps Excel from reading it as a number."""
    return "k" + hashlib.sha256(f"{sample.id} {rater} {slot}".encode()).hexdigest()[:11]


def _rubric_text(rubric: Rubric) -> str:
    choices = [f"{choice.text}: {choice.meaning}" for choice in rubric.choices if choice.meaning]
    return "\n".join(filter(None, [rubric.question, rubric.guidance, *choices]))


def _dressed(plain: io.BytesIO, menus: dict[str, list[str]]) -> bytes:
    """With wrapped text, and a menu in each cell to fill."""
    from openpyxl import load_workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = load_workbook(plain)
    page, wrapped = book["Items"], Alignment(wrap_text=True, vertical="top")
    for head, *cells in page.iter_cols():
        letter = head.column_letter
        head.font = Font(bold=True)
        narrow = {"code": 14, "label": 20, "severity": 12, "note": 30}
        page.column_dimensions[letter].width = narrow.get(head.value, 75)
        for cell in cells:
            cell.alignment = wrapped
            lines = sum(1 + len(line) // 75 for line in str(cell.value or "").splitlines())
            row = page.row_dimensions[cell.row]
            row.height = min(_TALLEST_ROW, max(row.height or 0, 15 * (lines + 1)))
        menu = ",".join(words := menus.get(head.value, []))
        # Excel keeps a menu as one short text, cut at its commas.
        if cells and 0 < len(menu) < 255 and not any("," in w or '"' in w for w in words):
            rule = DataValidation(type="list", formula1=f'"{menu}"', allow_blank=True)
            rule.add(f"{letter}2:{letter}{page.max_row}")
            page.add_data_validation(rule)
    dressed = io.BytesIO()
    book.save(dressed)
    return dressed.getvalue()
