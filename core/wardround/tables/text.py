"""From bytes to text: what a file really is, and how it is encoded."""

import codecs
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

from wardround.errors import BadInput
from wardround.tables import limits

CHUNK = 1 << 20

_MARKS = {  # UTF-32 comes first, because one of its marks begins with UTF-16's.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_FOREIGN = {
    rb"\xd0\xcf\x11\xe0": "is an old or password-protected Office file. Save it as .xlsx or CSV",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "is compressed. Unpack it first",
    rb"%PDF-": "is a PDF. Export the data as CSV or .xlsx",
    rb"\{\\rtf": "is rich text. Save it as plain text",
    rb"\$FL[23]@|<stata_dta>|HEADER RECORD\*": "is a statistics package's file. Export it as CSV",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)": (
        "is a web page or XML. If it holds a table, open it in a spreadsheet and save it as CSV"
    ),
    rb"version https://git-lfs": "is a Git LFS pointer. Fetch the data with `git lfs pull`",
}
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
# Western text has an accent here and there. Cyrillic, Greek or Chinese has runs of such bytes.
# The last two are Mac Roman's é inside a word and its degree sign.
_NOT_1252 = re.compile(
    rb"[\xc0-\xff][\xa1-\xff]{2}[\xc0-\xff]|[\x81\x8d\x8f\x90\x9d]|[a-z]\x8e|\d ?\xa1[CF]"
)
_UTF8_LETTER = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]")


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            what = "a folder" if path.is_dir() else "a pipe or a device"
            raise BadInput(f"{path} is {what}. Give the path of a file.")
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise BadInput(f"There is no file {path}. Check the path.") from None
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror or error}.") from None


def format_of(path: Path) -> Literal["excel", "parquet", "text"]:
    """Go by the first bytes, since extensions are often wrong."""
    with opened(path) as file:
        start = file.read(512)
    if start.startswith(b"PK\x03\x04"):
        return "excel"
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    for signature, problem in _FOREIGN.items():
        if re.match(signature, start):
            raise BadInput(f"{path.name} {problem}.")
    return "text"


def read_text(path: Path | str, limit: int) -> str:
    """A whole text file of at most `limit` bytes, with plain line ends."""
    path = Path(path)
    with opened(path) as file:
        if file.seek(0, 2) > limit:
            size = f"{limit / (1 << 20):g} MiB" if limit >= 1 << 20 else f"{limit:,} bytes"
            raise BadInput(f"{path.name} is over the limit of {size}. Make it smaller.")
    return "".join(chunks(path))


def chunks(path: Path) -> Iterator[str]:
    """The file's text, a piece at a time, with every line end as a line feed."""
    held, line = "", 1
    try:
        for piece in _decoded(path):
            text = held + piece
            held = "\r" if text.endswith("\r") else ""
            if "\r" in text:
                text = text.removesuffix("\r").replace("\r\n", "\n").replace("\r", "\n")
            line += text.count("\n")
            yield text
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        raise BadInput(
            f"{path.name}, line {line}: the text is not all UTF-8, UTF-16 or Windows-1252. "
            "Save the file as UTF-8."
        ) from None
    if held:
        yield "\n"


def occurs_over(path: Path, mark: bytes, most: int) -> bool:
    """A quick look, before a slow count of rows."""
    with opened(path) as file:
        while most >= 0 and (data := file.read(CHUNK)):
            most -= data.count(mark) or (data.count(b"\r") if mark == b"\n" else 0)
    return most < 0


def blocks(path: Path) -> Iterator[str]:
    """The file's text in pieces that each end with a whole line."""
    rest = ""
    for chunk in chunks(path):
        whole, end, rest = (rest + chunk).rpartition("\n")
        if len(rest) > limits.LINE:
            raise BadInput(
                f"{path.name} has a line over the limit of {limits.LINE:,} characters. "
                "Check that it is a table, with one row to a line."
            )
        if end:
            yield whole + end
    if rest := rest.rstrip("\x1a"):  # DOS and some laboratory systems end a file with Ctrl-Z.
        yield rest + "\n"


def _decoded(path: Path) -> Iterator[str]:
    with opened(path) as file:
        data = file.read(CHUNK)
        encoding = _wide_or_marked(data)
        if not encoding and _is_binary(data[:4096]):
            raise BadInput(f"{path.name} is not a text file. Save it as UTF-8 text.")
        while not encoding and data and data.isascii():
            yield data.decode("ascii")
            data = file.read(CHUNK)
        if not encoding:
            data += file.read(64)  # So that a first accent at the very end is seen whole.
            encoding = _narrow(data)
        decoder = codecs.getincrementaldecoder(encoding)()
        while data:
            yield decoder.decode(data)
            data = file.read(CHUNK)
        yield decoder.decode(b"", final=True)


def _wide_or_marked(start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[:512:2].count(0), start[1:512:2].count(0)
    if max(even, odd) > len(start[:512]) / 4 and min(even, odd) < max(even, odd) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _is_binary(start: bytes) -> bool:
    return len(_CONTROL.findall(start)) > len(start) / 25 or start.count(0) > len(start) / 2


def _narrow(data: bytes) -> str:
    """Text that is not UTF-8 is taken for Windows-1252, unless it shows signs of neither."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, final=len(data) < CHUNK)
    except UnicodeDecodeError:
        if _NOT_1252.search(data) or _UTF8_LETTER.search(data):
            raise
        return "cp1252"
    return "utf-8"
