"""Stored names, as people read them."""


def words(name: str) -> str:
    return name.replace("_", " ").replace("+", " + ").capitalize()


def judge_words(judge: str) -> str:
    """For the middle of a sentence."""
    return {"rule": "a rule", "entailment": "the built-in judge"}.get(judge, judge)
