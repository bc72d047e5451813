import argparse
from dataclasses import asdict

from wardround import studies
from wardround.cli import Output, warn
from wardround.display import terminal
from wardround.store.runs import all_runs


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def execute(args: argparse.Namespace) -> Output:
    listings = [studies.listing(run, thorough=not run.shipped) for run in all_runs()]
    for listing in listings:
        if listing.status == "damaged":
            warn(f"wardround: {listing.reason}")
    text = terminal.table((each.run, each.status, each.title) for each in listings)
    empty = "No runs yet; start one with `wardround dialogue`."
    return Output([asdict(listing) for listing in listings], text or empty)
