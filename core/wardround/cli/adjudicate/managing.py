"""Looking after a sample: its raters, their sheets and its lock."""

import argparse
from dataclasses import asdict

from wardround import paths
from wardround.adjudication import samples
from wardround.adjudication.rating import links, overview, raters
from wardround.adjudication.samples import Sample, find_sample
from wardround.cli import Output, warn
from wardround.errors import BadInput


def invite(args: argparse.Namespace) -> Output:
    raters.invite(sample := find_sample(args.sample), args.invite, owner=args.me)
    return state(sample, args.url)


def revoke(args: argparse.Namespace) -> Output:
    sample = find_sample(args.sample)
    raters.revoke(sample, raters.named(sample, args.rater).rater)
    return state(sample)


def renew(args: argparse.Namespace) -> Output:
    sample = find_sample(args.sample)
    raters.renew(sample, raters.named(sample, args.rater).rater)
    return state(sample, args.url)


def review(args: argparse.Namespace) -> Output:
    raters.invite_reviewer(sample := find_sample(args.sample), args.rater)
    return state(sample, args.url)


def rename(args: argparse.Namespace) -> Output:
    sample = find_sample(args.sample)
    raters.rename(sample, raters.named(sample, args.rater).rater, args.new)
    return state(sample)


def replace(args: argparse.Namespace) -> Output:
    sample = find_sample(args.sample)
    raters.replace(sample, raters.named(sample, args.rater).rater, args.new)
    return state(sample, args.url)


def remove(args: argparse.Namespace) -> Output:
    sample = find_sample(args.sample)
    raters.remove(sample, raters.named(sample, args.rater).rater)
    return state(sample)


def discard(args: argparse.Namespace) -> Output:
    raters.discard(sample := find_sample(args.sample, discarded_too=True))
    text = f"Discarded. To undo it: wardround adjudicate restore {sample.id}"
    return Output(state(sample).data, text)


def restore(args: argparse.Namespace) -> Output:
    raters.discard(sample := find_sample(args.sample, discarded_too=True), restore=True)
    return state(sample)


def lock(args: argparse.Namespace) -> Output:
    raters.lock(sample := find_sample(args.sample))
    if idle := [rater.name for rater in overview.progress(sample) if not rater.done]:
        warn(
            f"No label came from {', '.join(idle)}, and a locked sample takes none from them. "
            "Draw another sample for them; the labels of a run's samples add up."
        )
    return state(sample)


def resolve(args: argparse.Namespace) -> Output:
    raters.resolve(find_sample(args.sample), args.item, args.label, args.note)
    return Output({"item": args.item, "label": args.label}, f"{args.item}: {args.label}")


def list_samples(args: argparse.Namespace) -> Output:
    states = [state(sample) for sample in _readable()]
    text = "\n".join(state.text for state in states) or "There is no sample yet."
    return Output([state.data for state in states], text)


def print_links(args: argparse.Namespace) -> Output:
    if args.renew_owner:
        links.renew_owner_token()
    in_use = [sample for sample in _readable() if any(map(sample.takes_labels_from, sample.raters))]
    states = [state(sample, args.url, owner=False) for sample in in_use]
    owner = _owner_link(args.url)
    text = "\n".join([f"The owner's link: {owner}", *(state.text for state in states)])
    return Output({"owner": owner, "samples": [state.data for state in states]}, text)


def sheet(args: argparse.Namespace) -> Output:
    from wardround.adjudication.rating import sheets

    if args.output.suffix.lower() != ".xlsx":
        raise BadInput("The sheet is an Excel file; end --output with .xlsx.")
    if args.output.exists():
        raise BadInput(f"{args.output} exists and may hold labels; choose another name.")
    sample = find_sample(args.sample)
    content = sheets.write(sample, raters.named(sample, args.rater).rater)
    with paths.replacing(args.output) as draft:
        draft.write_bytes(content)
    return Output({"output": str(args.output)}, f"Wrote {args.output}.")


def collect(args: argparse.Namespace) -> Output:
    from wardround.adjudication.rating import sheets

    sample = find_sample(args.sample)
    try:
        collected = sheets.collect(sample, args.file, replace=args.replace, encoding=args.encoding)
    except sheets.WouldReplace as error:
        raise BadInput(f"{error} If that is meant, add --replace.") from None
    return Output(asdict(collected), str(collected))


def _readable() -> list[Sample]:
    found, problems = samples.all_samples()
    for problem in problems:
        warn(problem)
    return found


def _owner_link(url: str) -> str:
    return f"{url.rstrip('/')}/?token={links.owner_token()}"


def state(sample: Sample, url: str | None = None, *, owner: bool = True) -> Output:
    """With `url`, it holds the links too."""
    status = "discarded" if sample.discarded else "locked" if sample.locked else "open"
    title = overview.title(sample)
    people, lines = [], [f"{sample.id}  {status}  {title}  {overview.origin(sample)}".rstrip()]
    for rater in overview.progress(sample):
        link = links.rater_link(url, sample, sample.raters[rater.rater]) if url else None
        counts = {"done": rater.done, "total": rater.total, "repeats": rater.repeats}
        people.append({"name": rater.name, **counts, "link": link})
        lines.append(f"  {rater}  {link or ''}".rstrip())
    data = {"sample": sample.id, "status": status, "title": title, "task": sample.drawn.task}
    if url and owner and any(person["link"] for person in people):
        data["owner"] = _owner_link(url)
        lines.append(f"The other pages now need the owner's link: {data['owner']}")
    runs = [{"run": run.run, "model": run.model} for run in sample.drawn.populations if run.run]
    return Output(
        data | {"items": overview.size(sample), "raters": people, "runs": runs}, "\n".join(lines)
    )
