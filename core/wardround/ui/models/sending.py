"""Asking before patients' words go to a judge beyond this machine."""

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from wardround import providers
from wardround.errors import WardroundError
from wardround.runner.consent import leaves_the_machine
from wardround.store.runs import Run
from wardround.studies import corrections
from wardround.ui import text


def agreed(judges: Sequence[str], *about: object) -> bool:
    """Asks if there are such judges. A yes is for these, and is asked afresh if `about` changes."""
    if not judges:
        return False
    said = f"Patients' words would leave this machine, for the judge {', '.join(judges)}."
    st.warning(text.escape(said), icon=":material/lock:")
    key = f"consent-{hash(repr((judges, about)))}"
    return st.checkbox("Our data agreement allows that: send them", key=key)


def agreed_for(models: Sequence[str], *about: object) -> bool:
    """The same, for judges as a picker gives them."""
    files = [file for file in map(providers.file_of, models) if leaves_the_machine(file)]
    return agreed([file.name for file in files], files, *about)


def judges_elsewhere(run: Run) -> list[str]:
    """Those that a stored run cannot go on with until the user agrees."""
    if run.spec.keeps_patients_words_here:
        with suppress(WardroundError):  # The fields for the run's keys say what is wrong.
            spec = corrections.corrected(run)
            judges = [spec.judge] if spec.kind == "judging" else getattr(spec, "judge", ())
            files = (providers.file_of(judge, spec) for judge in judges)
            return [file.name for file in files if leaves_the_machine(file)]
    return []
