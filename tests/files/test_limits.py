"""Each limit refuses in a process with little memory and little processor time."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wardround.dialogues.cases import read_cases
from wardround.errors import BadInput
from wardround.tables import read_table

# Processor seconds do not grow on a busy machine. The memory is counted on top of the imports.
CAPPED = """
import os, resource, sys, threading, time, psutil
from wardround.errors import BadInput
from wardround.dialogues.cases import read_cases
from wardround.tables import read_table, read_text
if "read_table" in sys.argv[1]:
    import wardround.tables.frame

def watch(me=psutil.Process(), cap=psutil.Process().memory_info().rss + (250 << 20)):
    while me.memory_info().rss < cap:
        time.sleep(0.005)
    os.write(1, b"out of memory")
    os._exit(0)

threading.Thread(target=watch, daemon=True).start()
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 20,) * 2)
path = sys.argv[2]
try:
    print(eval(sys.argv[1]))
except BadInput as error:
    print(error)
"""
TABLE = "read_table(path).shape"
CASES = "sum(1 for _ in read_cases(path, 'privacy'))"


def capped(call, path):
    pytest.importorskip("resource")
    try:
        return subprocess.check_output([sys.executable, "-c", CAPPED, call, path], text=True)
    finally:
        path.unlink()


def long_file(path, start, piece, times):
    with path.open("w") as file:
        file.write(start)
        for _ in range(times):
            file.write(piece)
    return path


@pytest.mark.slow
def test_too_many_rows(tmp_path):
    header, row = ",".join(f"x{n}" for n in range(40)) + "\n", ",".join("1" * 40) + "\n"
    path = long_file(tmp_path / "t.csv", header, row * 1000, 2001)
    assert "limit of 2,000,000 rows" in capped(TABLE, path)


@pytest.mark.slow
def test_the_most_rows_are_read_though_there_are_more_lines(tmp_path):
    path = long_file(tmp_path / "t.csv", "Title\n\na,b\n", "1,2\n" * 1000, 2000)
    assert read_table(path).shape == (2_000_000, 2)


@pytest.mark.slow
def test_too_many_columns(write):
    def table(width):
        return write(",".join(f"x{n}" for n in range(width)) + "\n" + ",".join("1" * width))

    assert read_table(table(2000)).shape == (1, 2000)
    with pytest.raises(BadInput, match="limit of 2,000 columns"):
        read_table(table(2001))
    assert "limit of 2,000 columns" in capped(TABLE, table(300_000))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "said"), [(TABLE, "limit of 2 GiB"), ("read_text(path, 2**20)", "limit of 1 MiB")]
)
def test_too_many_bytes(write, call, said):
    path = write("a,b\n" * 2000)
    with path.open("r+b") as file:
        file.truncate(2**31 + 1)
    assert said in capped(call, path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "start", "piece", "said"),
    [
        (TABLE, "a,b\n1,", "2", "line over the limit"),
        (TABLE, 'a,b\n1,"', "2" * 999 + "\n", "line 2: a quoted cell does not end"),
        (CASES, '{"prompt": "', "a", "line 1: the case is over the limit of 200,000 characters"),
    ],
    ids=["line", "cell", "case"],
)
def test_text_that_never_ends(tmp_path, call, start, piece, said):
    path = long_file(tmp_path / "t.txt", start, piece * (10**6 // len(piece)), 150)
    assert said in capped(call, path)


@pytest.mark.slow
def test_short_rows_under_a_wide_header_are_not_filled_out(write, workbook):
    header = [f"x{n}" for n in range(2000)]
    with pytest.raises(BadInput, match="1 of the header's 2000 cells"):
        read_table(write(",".join(header) + "\n" + "1\n" * 1_000_000), as_text=True)
    rows = [b"<row><c><v>1</v></c></row>" * 200_000, b"</sheetData>"]
    path = swollen(workbook(data=[header]), "xl/worksheets/sheet1.xml", b"</sheetData>", rows)
    assert "limit of 200 times" in capped(TABLE, path)


def swollen(path, part, old, pieces):
    """A copy of a workbook, with `old` in one of its parts replaced."""
    bomb = path.with_name("bomb.xlsx")
    with (
        zipfile.ZipFile(path) as source,
        zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            before, found, after = source.read(name).partition(old)
            with target.open(name, "w") as file:
                file.write(before)
                file.writelines(pieces if name == part else [found])
                file.write(after)
            assert found or name != part
    return bomb


@pytest.mark.slow
def test_a_workbook_that_unpacks_to_far_more_than_its_size(workbook):
    path = workbook(data=[["a", "b"], ["swell", 1]])
    with zipfile.ZipFile(path) as archive:
        (part,) = (name for name in archive.namelist() if b"swell" in archive.read(name))
    assert "limit of 200 times" in capped(
        TABLE, swollen(path, part, b"swell", [b"a" * 2**20] * 300)
    )


@pytest.mark.slow
def test_a_workbook_with_one_cell_in_the_far_corner(workbook):
    far = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    path = swollen(
        workbook(data=[["a", "b"], [1, 2]]), "xl/worksheets/sheet1.xml", b"</sheetData>", [far]
    )
    assert "limit of 2,000 columns" in capped(TABLE, path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "columns", "said"),
    [(2_000_001, 1, "2,000,000 rows"), (1, 2001, "2,000 columns"), (2_000_000, 140, "2 GiB")],
)
def test_parquet_is_refused_before_it_is_unpacked(tmp_path, rows, columns, said):
    names = [f"x{n}" for n in range(columns)]
    table = pa.table([pa.nulls(rows, pa.float64())] * columns, names)
    pq.write_table(table, tmp_path / "t.parquet")
    assert f"limit of {said}" in capped(TABLE, tmp_path / "t.parquet")


@pytest.mark.slow
def test_parquet_with_one_long_text_in_every_row(tmp_path):
    notes = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["a" * 100_000])
    pq.write_table(pa.table({"note": notes}), tmp_path / "t.parquet", store_schema=False)
    assert "limit of 2 GiB" in capped(TABLE, tmp_path / "t.parquet")


@pytest.mark.slow
@pytest.mark.parametrize(("start", "line"), [("", '{"prompt": "a"}\n'), ("prompt\n", "a\n")])
def test_too_many_cases(tmp_path, start, line):
    path = long_file(tmp_path / "t.txt", start + line, line * 1000, 200)
    assert "limit of 200,000 cases" in capped("next(read_cases(path, 'privacy'))", path)
    assert next(read_cases(long_file(path, start, line * 1000, 200), "privacy")).prompt == "a"


def test_the_longest_case_is_read_and_a_longer_one_refused(write):
    for form in (lambda prompt: json.dumps({"prompt": prompt}), "prompt\n{}".format):
        assert len(next(read_cases(write(form("😀" * 200_000)), "privacy")).prompt) == 200_000
        with pytest.raises(BadInput, match="limit of 200,000 characters"):
            next(read_cases(write(form("😀" * 200_001)), "privacy"))


@pytest.mark.slow
def test_a_case_file_larger_than_the_memory_streams(tmp_path):
    path = long_file(tmp_path / "t.jsonl", "", json.dumps({"prompt": "a" * 150_000}) + "\n", 2000)
    assert capped(CASES, path).strip() == "2000"


@pytest.mark.slow
def test_a_workbook_with_one_long_text_in_every_row(workbook, tmp_path):
    rows = [b'<row><c t="s"><v>0</v></c></row>' * 50_000, b"</sheetData>"]
    path = swollen(workbook(data=[["a"]]), "xl/worksheets/sheet1.xml", b"</sheetData>", rows)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'a' * 30_000}</t></si></sst>")
    assert "limit of 200 times" in capped(TABLE, path)
