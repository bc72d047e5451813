"""What a store gives to scripts: each run's JSON, and a digest of each column of its SQL rows.

`python snapshots.py`, under an earlier release, prints them for the store in WARDROUND_SESSIONS.
"""

import hashlib
import json
from pathlib import Path


def snapshot():
    import wardround
    from wardround.store.runs import all_runs

    found = {run.id: {"json": wardround.open_run(run.id).summary} for run in all_runs()}
    for view in ("rounds", "trials", "audits", "episodes", "ratings"):
        for run, rows in wardround.sql(f"SELECT * FROM {view} ORDER BY ALL").groupby("run"):
            digests = {name: digest(rows[name]) for name in rows}
            found.setdefault(run, {})[view] = digests
    return json.loads(json.dumps(found))


def surface():
    """The names that a script can use: flags, pages, SQL columns and the store's JSON keys."""
    import wardround
    from wardround.cli import COMMANDS, build_parser
    from wardround.explore.views import VIEWS
    from wardround.store.runs import all_runs

    found = {"flags": {flag for name in COMMANDS for flag in flags(build_parser(name))}}
    found["pages"] = {page.stem for page in (Path(__file__).parents[2] / "pages").glob("*.py")}
    found |= {f"view {name}": {c.name for c in view.columns} for name, view in VIEWS.items()}
    for run in (run for run in all_runs() if not run.shipped):
        kind = "screen" if getattr(run.spec, "log", None) else run.spec.kind
        upper = (key for key in keys(wardround.open_run(run.id).summary) if key.count(".") < 3)
        found.setdefault(f"JSON of {kind}", set()).update(upper)
    return {place: " ".join(sorted(names)) for place, names in found.items()}


def flags(parser, above=""):
    found = set()
    for action in parser._actions:
        found |= {above + flag for flag in action.option_strings}
        for name, sub in action.choices.items() if isinstance(action.choices, dict) else ():
            found |= flags(sub, f"{above}{name}:")
    return found


def keys(value, above=""):
    if isinstance(value, list):
        return {key for part in value for key in keys(part, above)}
    inner = value.items() if isinstance(value, dict) else ()
    return {k for name, part in inner for k in (above + name, *keys(part, f"{above}{name}."))}


def digest(column):
    return hashlib.sha256(column.to_json(orient="values", date_format="iso").encode()).hexdigest()[
        :8
    ]


if __name__ == "__main__":
    print(json.dumps(snapshot(), separators=(",", ":"), sort_keys=True))
