"""A report as PDF, printed by a browser that is already on the machine."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from wardround.errors import BadInput, WardroundError

SECONDS = 180
_BROWSERS = (
    *("chromium", "chromium-browser", "google-chrome", "microsoft-edge"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_INSTEAD = "write the report as .html, open it in any browser and print it to PDF"


def browser() -> str | None:
    return next(filter(None, map(shutil.which, _BROWSERS)), None)


def to_pdf(html: str) -> bytes:
    if (program := browser()) is None:
        raise BadInput(f"A PDF needs Chrome, Chromium or Edge, and none was found; {_INSTEAD}.")
    with tempfile.TemporaryDirectory(prefix="wardround-", ignore_cleanup_errors=True) as scratch:
        page, printed = Path(scratch, "report.html"), Path(scratch, "report.pdf")
        page.write_text(html, encoding="utf-8", errors="replace")
        flags = ["--headless", "--disable-gpu", "--no-pdf-header-footer"]
        flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags += [f"--user-data-dir={scratch}/profile", f"--print-to-pdf={printed}"]
        if os.name == "posix" and os.geteuid() == 0:  # As in a container, where it would not start.
            flags.append("--no-sandbox")
        with suppress(subprocess.TimeoutExpired):
            subprocess.run([program, *flags, page.as_uri()], capture_output=True, timeout=SECONDS)
        if not printed.is_file():
            raise WardroundError(f"{Path(program).name} did not print the report; {_INSTEAD}.")
        return printed.read_bytes()
