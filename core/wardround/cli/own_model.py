"""The flags that give a user's own clinical model its patients, for audits and agents alike."""

import argparse


def add_table_flags(group: argparse._ActionsContainer) -> None:
    add = group.add_argument
    add("--data", metavar="FILE", help="one table; by default its leading 80%% of rows trained it")
    add("--train", metavar="FILE", help="or the rows that trained it...")
    add("--test", metavar="FILE", help="...and rows that it never saw")
    add("--encoding", metavar="NAME", help="of the tables, such as cp1250 (default: detected)")
    add("--label", metavar="COLUMN", help="the outcome (default: the last column)")
    add("--positive", metavar="LABEL", help="the label that means that it happened")
    add("--positive-class", metavar="CLASS", help="the model's name for that label")
    add("--ignore", nargs="+", action="extend", metavar="COLUMN", help="columns to leave out")
    add("--trust-pickle", action="store_true", default=None, help="load a file that can run code")
