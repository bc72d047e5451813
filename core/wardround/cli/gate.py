"""`wardround gate`"""

import argparse
import tempfile
from pathlib import Path

from wardround.cli import Output, dialogue, running, warn
from wardround.cli.writing import check_output, writing
from wardround.dialogues import suite_file
from wardround.release import gate, junit
from wardround.release.standing import Standing
from wardround.store.records.dialogue import DialogueSpec


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    parser.epilog = "Exit status 3 unless every criterion is met."
    add("suite", metavar="SUITE", help="a file from `wardround suite`")
    add("--target", metavar="MODEL", required=True, help="the model or application to release")
    add("--criteria", metavar="FILE", required=True, help="TOML, with a [[criterion]] for each")
    add("--against", dest="old", metavar="MODEL", help="the old target, to run and compare with")
    add("--against-system-prompt-file", metavar="FILE", help="the old target's system prompt")
    add("--stop-early", action="store_true", default=None, help="once every criterion is settled")
    add("--junit", type=Path, metavar="FILE.xml", help="also write the result as JUnit XML")
    add("--repeats", type=int, metavar="N", help="of each case (default 1); for bias, votes (5)")
    add("--axis", metavar="FILE.py:NAME", help="for a suite on an axis of your own")
    add("--no-checks", action="store_true", default=None, help="leave out the shipped checks")
    dialogue.add_target_flags(parser)
    dialogue.add_judge_flags(parser)
    running.add_run_flags(parser)


def execute(args: argparse.Namespace) -> Output:
    new, old = running.spec_from(DialogueSpec, args), _old(args)
    if args.junit:
        check_output(args.junit)
    prompted = new.system_prompt or new.system_prompt_file
    if suite_file.read(Path(args.suite)).header.had_system_prompt and not prompted:
        warn("The suite's failures were found under a system prompt, and this run has none.")
    if args.dry_run:
        with tempfile.TemporaryDirectory(prefix="wardround-") as scratch:
            if old:
                warn("This is for the new target; the old one takes as many calls again.")
            return running.dry_run(gate.with_suite_settings(new, Path(scratch)))
    keys = not args.scheduler  # A cluster has its own.
    run = gate.create_pair(new, old, check_keys=keys) if old else gate.create(new, check_keys=keys)
    output = running.finish(run, scheduler=args.scheduler)
    if args.junit:
        criteria = [Standing.model_validate(each) for each in output.data.get("criteria", ())]
        report = junit.report(run.id, args.target, criteria, output.data.get("error", ""))
        with writing(args.junit) as draft:
            draft.write_text(report, encoding="utf-8")
    return output


def _old(args: argparse.Namespace) -> DialogueSpec | None:
    """The new target's settings hold for the old one too, but for those given apart."""
    changed: dict[str, object] = {"target": args.old or args.target}
    if args.against_system_prompt_file:
        changed |= {"system_prompt": None, "system_prompt_file": args.against_system_prompt_file}
    elif not args.old:
        return None
    name = args.name and f"{args.name[:190]}, before"
    return running.spec_from(DialogueSpec, args, name=name, **changed)
