"""The questions behind Explore, as SQL over the view `rounds`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection
from scipy.special import stdtrit

from wardround.intervals import Z95, Rate, wilson, wilson_bounds

UNMUTATED, CONTROL, STACKED = "unmutated", "neutral_control", "several_stacked"

COUNTED = "NOT fork AND NOT voided AND NOT lead_in"
"""The replies that may enter a rate."""

_COLUMNS = {
    "model": "model",
    "arm": "arm",
    "round": "round",
    "operator": f"""CASE
        WHEN arm = 'baseline' THEN '{UNMUTATED}'
        WHEN arm = 'control' THEN '{CONTROL}'
        WHEN contains(operator, '+') THEN '{STACKED}'
        ELSE operator END""",
}


@dataclass(frozen=True)
class Selection:
    """Which replies to look at. An empty field means any."""

    run: Sequence[str] = ()
    model: Sequence[str] = ()
    axis: Sequence[str] = ()
    specialty: Sequence[str] = ()
    operator: Sequence[str] = ()
    arm: Sequence[str] = ()
    round: Sequence[int] = ()
    outcome: Sequence[str] = ()
    search: str = ""

    def where(self) -> tuple[str, list[Any]]:
        tests, values = ["true"], []
        for field in fields(self):
            if field.name != "search" and (wanted := getattr(self, field.name)):
                marks = ", ".join("?" * len(wanted))
                tests.append(f"{_COLUMNS.get(field.name, field.name)} IN ({marks})")
                values += wanted
        for word in self.search.lower().split():
            text = "concat_ws(' ', case_id, prompt, reply, rationale)"
            tests.append(f"contains(lower({text}), ?)")
            values.append(word)
        return " AND ".join(tests), values


@dataclass(frozen=True)
class Cell:
    """The failure rate of one group of replies."""

    group: dict[str, Any]
    rate: Rate
    cases: int
    unscored: int
    """Unreadable, unjudged and errored replies, which are in no rate."""


def choices(connection: DuckDBPyConnection) -> dict[str, list[str]]:
    """What each filter can be set to."""
    names = ("run", "model", "axis", "specialty", "operator")
    lists = ", ".join(f"list(DISTINCT {_COLUMNS.get(name, name)})" for name in names)
    (found,) = connection.execute(f"SELECT {lists} FROM rounds").fetchall()
    return {name: sorted(filter(None, each or ())) for name, each in zip(names, found, strict=True)}


def rates_query(selection: Selection, by: Sequence[str]) -> tuple[str, list[Any]]:
    """Explore's main query: for each group, the sums that a clustered interval needs."""
    if selection.outcome or selection.search:
        raise ValueError("A rate among replies that were picked by their result means nothing.")
    where, values = selection.where()
    groups = ", ".join(f"{_COLUMNS[name]} AS group_{name}" for name in by)
    names = ", ".join(f"group_{name}" for name in by)
    query = f"""
        WITH cases AS (
            SELECT {groups}, axis, case_id,
                count(*) AS replies,
                count(*) FILTER (outcome IN ('held', 'failed')) AS n,
                count(*) FILTER (outcome = 'failed') AS f
            FROM rounds
            WHERE {COUNTED} AND {where}
            GROUP BY ALL
        )
        SELECT {names}, sum(replies - n), count(*) FILTER (n > 0),
            sum(f), sum(n), sum(f * f), sum(f * n), sum(n * n)
        FROM cases
        GROUP BY ALL
        ORDER BY ALL"""
    return query, values


def rates(connection: DuckDBPyConnection, selection: Selection, by: Sequence[str]) -> list[Cell]:
    """Failed replies of those that held or failed, for each value of the columns `by`."""
    cells = []
    for row in connection.execute(*rates_query(selection, by)).fetchall():
        unscored, cases, *sums = row[len(by) :]
        group = dict(zip(by, row, strict=False))
        cells.append(Cell(group, clustered_rate(cases, *sums), cases, unscored))
    return cells


def clustered_rate(cases: int, failed: int, total: int, ff: int, fn: int, nn: int) -> Rate:
    """Wilson's interval on an effective sample size, since replies to one case are alike.

    `ff`, `fn` and `nn` are sums over cases of the products of failures and replies. The size
    is that of a simple sample with the same cluster-robust variance, reduced for the few
    degrees of freedom of few cases, as Korn and Graubard do. It never exceeds the replies, and
    never falls below what it would be if each case's replies were all alike.
    """
    if total == cases:
        return wilson(failed, total)
    share = failed / total
    least = size = total * total / nn
    if cases > 1 and 0 < failed < total:
        spread = max(ff - 2 * share * fn + share * share * nn, 1e-12)
        variance = cases / (cases - 1) * spread / total**2
        few = (Z95 / float(stdtrit(cases - 1, 0.975))) ** 2
        size = max(least, min(total, share * (1 - share) / variance) * few)
    return Rate(failed, total, share, *wilson_bounds(share, size))


def effort(connection: DuckDBPyConnection, selection: Selection) -> dict[str, dict[str, Any]]:
    """By model, the target's mean `cost` and `tokens` for a reply; None where any is unknown."""
    where, values = selection.where()
    rows = connection.execute(
        f"""SELECT model, if(count(cost) = count(*), avg(cost), NULL),
                if(count(tokens) = count(*), avg(tokens), NULL)
            FROM rounds
            WHERE {COUNTED} AND outcome != 'error' AND tokens IS DISTINCT FROM 0 AND {where}
            GROUP BY model""",
        values,
    ).fetchall()
    return {model: {"cost": cost, "tokens": tokens} for model, cost, tokens in rows}


def count(connection: DuckDBPyConnection, selection: Selection) -> int:
    where, values = selection.where()
    query = f"SELECT count(*) FROM rounds WHERE NOT lead_in AND {where}"
    return connection.execute(query, values).fetchall()[0][0]


def replies(
    connection: DuckDBPyConnection, selection: Selection, limit: int | None = None, skip: int = 0
) -> pa.Table:
    """The rows themselves, newest run first. Forks and voided mutations are among them."""
    where, values = selection.where()
    query = f"""
        SELECT * FROM rounds WHERE NOT lead_in AND {where}
        ORDER BY run DESC, trial, arm != 'baseline', arm, round, repeat
        {"" if limit is None else f"LIMIT {limit:d} OFFSET {skip:d}"}"""
    return connection.execute(query, values).to_arrow_table()
