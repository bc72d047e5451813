"""Errors that users see. Each message names the cause and the fix, in one or two sentences."""

from pydantic import ValidationError


class WardroundError(Exception):
    """Shown without a traceback. Raised during a run, it stops the run, which can be resumed."""

    exit_status = 1
    run: str | None = None
    """The run that it stopped, if it stopped one."""


class BadInput(WardroundError):
    """Something that the user gave is wrong."""

    exit_status = 2


class CallFailed(WardroundError):
    """One model call gave no reply. Its trial waits for `resume`; the others go on."""


def explain(error: ValidationError) -> str:
    """Pydantic's first complaint, as `field: what is wrong`."""
    first = error.errors()[0]
    place = ".".join(str(part) for part in first["loc"])
    problem = first["msg"].removeprefix("Value error, ").rstrip(".")
    if first["type"] == "extra_forbidden":
        problem = "there is no such setting"
    return f"{place}: {problem}" if place else problem
