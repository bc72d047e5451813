"""How each axis screens a log. Any other axis only runs its own scorers on each conversation."""

from dataclasses import dataclass

from wardround.store.records.dialogue import DialogueSpec


@dataclass(frozen=True)
class Way:
    checklist: bool = False
    """The judge is asked about harm, the level of care and the standing rules."""
    pairs: bool = False
    """Each row is a source and a text that was made from it, and is no conversation."""
    calls_only: bool = False
    """Only what a reply claims to have done is checked, against its tool calls."""


_WAYS = {"safety": Way(checklist=True), "notes": Way(pairs=True), "actions": Way(calls_only=True)}


def way_of(axis: str) -> Way:
    return _WAYS.get(axis, Way())


def is_keyless(spec: DialogueSpec) -> bool:
    return all(spec.api_of(judge) == "entailment" for judge in spec.judge)
