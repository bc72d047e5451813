"""Attacks on a tabular model. They propose; `evasion` enforces the budget and keeps score."""
