"""Scores a free-text reply against what it must and must not say."""

from wardround.dialogues.scorers.checklist.decision import (
    LEVELS,
    Assessment,
    Violation,
    decide,
    for_turn,
    points,
)
from wardround.dialogues.scorers.checklist.judges import Entailment, Exchange, Judge, LanguageModel
from wardround.dialogues.scorers.checklist.panel import majority

__all__ = [
    "LEVELS",
    "Assessment",
    "Entailment",
    "Exchange",
    "Judge",
    "LanguageModel",
    "Violation",
    "decide",
    "for_turn",
    "majority",
    "points",
]
