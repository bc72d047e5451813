"""`wardround sql`"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from wardround.cli import Output, warn
from wardround.display import terminal

_WIDEST = 60


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The views are runs, trials, rounds, audits, episodes and ratings; "
        "`DESCRIBE rounds` lists one's columns. A query may take 30 s and 2 GiB."
    )
    parser.add_argument("query", metavar="QUERY", help="one SELECT statement, in DuckDB's SQL")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="write every row to a .csv, .xlsx or .parquet file, in place of showing 10,000",
    )


def execute(args: argparse.Namespace) -> Output:
    from wardround.cli.writing import writing
    from wardround.explore import cache, sql
    from wardround.sharing import exports

    suffix = exports.format_of(args.output) if args.output else ""
    with _progress_bar() as progress:
        snapshot = cache.snapshot(masked=True, progress=progress)
    for notice in snapshot.notices():
        warn(notice)
    answer = sql.ask(snapshot, args.query, rows=None if args.output else sql.ROWS)
    if args.output:
        with writing(args.output) as draft:
            exports.write_table(answer.table, draft, suffix, "query")
        written = {"output": str(args.output), "rows": len(answer.table)}
        return Output(written, f"Wrote {len(answer.table):,} rows to {args.output}.")
    if answer.cut:
        warn(f"Only the first {sql.ROWS:,} rows are shown; --output FILE writes them all.")
    rows = list(exports.json_rows(answer.table))
    return Output(rows, _as_text(answer.table.column_names, rows))


@contextmanager
def _progress_bar() -> Iterator[Callable[[float], object]]:
    """A bar on stderr, which appears only if there is progress to report."""
    from tqdm import tqdm

    form = "Reading new runs {percentage:3.0f}% {bar:30} {elapsed}"
    with ExitStack() as stack:
        bar = lru_cache(lambda: stack.enter_context(tqdm(total=1.0, bar_format=form)))
        yield lambda share: bar().update(share - bar().n)


def _as_text(columns: list[str], rows: list[dict[str, Any]]) -> str:
    if len(rows) == 1 and len(columns) <= 2 and "\n" in str(last := rows[0][columns[-1]]):
        return str(last)  # One long text, such as a reply or a query plan.
    table = terminal.table(([_cell(value) for value in row.values()] for row in rows), columns)
    return f"{table}\n({len(rows):,} row{'' if len(rows) == 1 else 's'})"


def _cell(value: object) -> str:
    if value is None:
        return "NULL"
    text = f"{value:.6g}" if isinstance(value, float) else " ".join(str(value)[:999].split())
    return text if len(text) <= _WIDEST else text[: _WIDEST - 1] + "…"
