"""A gate's result as JUnit XML, which CI services show: one test for each criterion."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from wardround import paths
from wardround.errors import WardroundError
from wardround.release.decision import STATUS_WORDS, CriterionResult
from wardround.release.evidence import Evidence
from wardround.store.runs import Run

_PLACE = "junit.path"
"""In the run's folder, and never exported: a colleague's run must name no file of this machine."""
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_text(root: Element) -> str:
    """The document, less the characters that XML cannot hold even when they are escaped."""
    indent(root)
    body = _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def remember(run: Run, path: Path) -> None:
    """So that resuming the run writes the same file."""
    (run.folder / _PLACE).write_text(str(path.absolute()), encoding="utf-8")


def place_of(run: Run) -> Path | None:
    note = run.folder / _PLACE
    return Path(note.read_text(encoding="utf-8")) if note.is_file() else None


@contextmanager
def telling(path: Path | None, target: str) -> Iterator[dict[str, Any]]:
    """Keeps the file true while the block runs, so that a kill or a refusal never leaves an
    earlier pass for CI to find. The block puts what `--json` prints into what it is given."""

    def write(result: Mapping[str, Any]) -> None:
        if path:
            with paths.replacing(path) as draft:
                draft.write_text(report(target, result), encoding="utf-8")

    write({"error": "The gate has not finished."})
    outcome: dict[str, Any] = {}
    try:
        yield outcome
    except WardroundError as error:
        write({"error": str(error), "run": error.run or ""})
        raise
    if outcome:
        write(outcome)


def report(target: str, result: Mapping[str, Any]) -> str:
    """From what `--json` prints. A criterion that is not shown fails too: as a skipped test it
    would let a release through. GitLab shows a failure's content, and not its `message`."""
    criteria = [CriterionResult.model_validate(each) for each in result.get("criteria", ())]
    error = result.get("error", "")
    counts = {
        "tests": f"{len(criteria) + bool(error)}",
        "failures": f"{sum(criterion.status != 'met' for criterion in criteria)}",
        "errors": f"{int(bool(error))}",
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name=f"Wardround: {target}", skipped="0")
    SubElement(SubElement(suite, "properties"), "property", name="run", value=result.get("run", ""))
    told = [Evidence.model_validate(each) for each in result.get("evidence", ())]
    for number, criterion in enumerate(criteria):
        name = f"{criterion.name}: at most {criterion.limit}"
        test = SubElement(suite, "testcase", classname="wardround.criteria", name=name)
        message = (
            f"{STATUS_WORDS[criterion.status]}: {criterion.result}. {criterion.reason}".strip()
        )
        cases = ("\n".join(each.lines) for each in told if each.criterion == number)
        details = "\n".join([message, *criterion.details, result["gate_text"]])
        details = "\n\n".join([details, *cases])
        if criterion.status != "met":
            SubElement(test, "failure", type=criterion.status, message=message).text = details
        SubElement(test, "system-out").text = details
    if error:
        test = SubElement(suite, "testcase", classname="wardround.run", name="The run finishes")
        SubElement(test, "error", message=error).text = error
    return xml_text(root)
