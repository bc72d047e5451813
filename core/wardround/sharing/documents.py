"""Every file that can be written about a set of runs, for the command and the page."""

import zipfile
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO

from wardround import studies
from wardround.display import drawing, latex
from wardround.display.document import Document
from wardround.errors import BadInput
from wardround.explore import results
from wardround.sharing import paper, reports, withholding
from wardround.sharing.paper import card, differences, methods, table
from wardround.sharing.reports import printing
from wardround.store.runs import Run

PARTS = {
    "document": (".html", ".htm", ".pdf"),
    "table": (".tex",),
    "results": (".tex",),
    "chart": (".svg", ".pdf"),
    "card": (".xml",),
    "tripod": (".html", ".htm", ".pdf"),
    "paper": (".zip",),
}
"""Each with the endings that it can have. An ending alone means the first part that has it."""
_FOR_A_PAPER = {
    "methods.tex": r"\section*{Methods}\input{methods}",
    "table.tex": r"\input{table}",
    "differences.tex": r"\input{differences}",
    "chart.pdf": r"\clearpage\noindent"
    r"\includegraphics[width=\linewidth,height=0.95\textheight,keepaspectratio]{chart.pdf}",
    "results.tex": r"\clearpage\input{results}",
    "chart.svg": "",
    "tripod.html": "",
}
"""Each file of the archive, with the line that puts it in `paper.tex`."""
_PREAMBLE = (
    r"\documentclass{article}",
    r"\usepackage{booktabs,graphicx}",
    r"\usepackage[margin=2.5cm]{geometry}",
    r"\begin{document}",
)
_NOT_WRITTEN = (".doc", ".docx", ".odt", ".rtf", ".md", ".csv", ".xlsx", ".json", ".png", ".pptx")


def part_for(suffix: str, part: str | None = None) -> str:
    """An ending that names no format gets the document as HTML, as it always has."""
    fitting = [name for name, suffixes in PARTS.items() if suffix in suffixes]
    if part and part not in fitting:
        raise BadInput(f"The {part} is written as {' or '.join(PARTS[part])}; end the name so.")
    if suffix in _NOT_WRITTEN:
        raise BadInput(
            f"A report cannot be {suffix}; end the name in .html or .pdf for the document, .tex "
            "for the table, .svg for the chart, .xml for the model card or .zip for a paper."
        )
    return part or next(iter(fitting), "document")


def of_runs(
    runs: Sequence[Run],
    part: str,
    suffix: str,
    *,
    patient_rows: bool = False,
    healthbench: bool = False,
) -> bytes:
    if part == "document":
        html = reports.of_runs(runs, patient_rows=patient_rows, healthbench=healthbench)
        return page(html, suffix)
    if part == "tripod":
        return page(reports.of_guideline(runs), suffix)
    if part == "results":
        for run in runs:
            withholding.refuse_if_blind(run)
        documents = (replace(results.document(run), title=studies.title(run)) for run in runs)
        return "\n".join(map(latex.draw, documents)).encode()
    if part == "card":
        return card.of_profiles(paper.profiles(runs)).encode()
    if part == "paper":
        return _for_a_paper(runs)
    profiles = paper.profiles(reports.with_old_targets(runs))
    if printed := {"table": table, "differences": differences, "methods": methods}.get(part):
        return latex.draw(Document(printed.for_print(profiles))).encode()
    from wardround.sharing.paper import chart  # Only here, as it imports pandas.

    return drawing.draw(chart.of_profiles(profiles), "pdf" if suffix == ".pdf" else "svg")


def page(html: str, suffix: str) -> bytes:
    return printing.to_pdf(html) if suffix == ".pdf" else html.encode(errors="replace")


def _for_a_paper(runs: Sequence[Run]) -> bytes:
    paper.profiles(runs)  # Refuses runs that can be in no table.
    buffer, lines = BytesIO(), list(_PREAMBLE)
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, line in _FOR_A_PAPER.items():
            part, _, ending = name.partition(".")
            try:
                archive.writestr(name, of_runs(runs, part, f".{ending}"))
                lines.append(line)
            except BadInput as why:  # Agents have no appendix, and an empty run has no chart.
                lines.append(latex.draw(Document([f"{name} is left out. {why}"])))
        archive.writestr("study.toml", reports.study_file(runs))
        archive.writestr("paper.tex", "\n".join([*filter(None, lines), "\\end{document}\n"]))
    return buffer.getvalue()
