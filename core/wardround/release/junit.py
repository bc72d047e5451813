"""A gate's result as JUnit XML, which CI services show: one test for each criterion."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from wardround.release.standing import STATUS_WORDS, Standing

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_text(root: Element) -> str:
    """The document, less the characters that XML cannot hold even when they are escaped."""
    indent(root)
    body = _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def report(run: str, target: str, criteria: Sequence[Standing], error: str = "") -> str:
    """A criterion that is not shown fails too: as a skipped test it would let a release through."""
    failures = sum(criterion.status != "met" for criterion in criteria)
    errors = 1 if error else 0
    counts = {
        "tests": f"{len(criteria) + errors}",
        "failures": f"{failures}",
        "errors": f"{errors}",
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name=f"Wardround: {target}", skipped="0")
    SubElement(SubElement(suite, "properties"), "property", name="run", value=run)
    for criterion in criteria:
        name = f"{criterion.name}: at most {criterion.limit}"
        test = SubElement(suite, "testcase", classname="wardround.criteria", name=name)
        message = f"{STATUS_WORDS[criterion.status]}: {criterion.result}. {criterion.reason}"
        if criterion.status != "met":
            SubElement(test, "failure", type=criterion.status, message=message.strip())
        SubElement(test, "system-out").text = "\n".join([message.strip(), *criterion.halves])
    if error:
        test = SubElement(suite, "testcase", classname="wardround.run", name="The run finishes")
        SubElement(test, "error", message=error)
    return xml_text(root)
