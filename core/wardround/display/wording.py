"""Stored names, as people read them."""


def words(name: str) -> str:
    return name.replace("_", " ").replace("+", " + ").capitalize()
