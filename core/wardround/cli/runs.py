import argparse
from dataclasses import asdict

from wardround import studies
from wardround.cli import Output, warn
from wardround.store.runs import all_runs


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def execute(args: argparse.Namespace) -> Output:
    listings = [studies.listing(run, thorough=True) for run in all_runs()]
    for listing in listings:
        if listing.status == "damaged":
            warn(f"wardround: {listing.reason}")
    width = max((len(listing.run) for listing in listings), default=0)
    lines = [f"{each.run:{width}}  {each.status:11}  {each.title}" for each in listings]
    text = "\n".join(lines) or "No runs yet; start one with `wardround dialogue`."
    return Output([asdict(listing) for listing in listings], text)
