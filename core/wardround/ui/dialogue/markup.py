"""Small pieces of HTML that the dialogue pages share. `Markup` escapes whatever is put into it."""

from collections.abc import Iterable

from markupsafe import Markup

SIGNS = {
    "held": "✓",
    "failed": "✕",
    "lesser": "!",
    "error": "!",
    "unreadable": "?",
    "unjudged": "?",
}


def div(classes: str, *content: str) -> Markup:
    return Markup('<div class="{}">{}</div>').format(classes, joined(content))


def span(classes: str, content: str) -> Markup:
    return Markup('<span class="{}">{}</span>').format(classes, content)


def bold(content: str) -> Markup:
    return Markup("<b>{}</b>").format(content)


def joined(parts: Iterable[str], between: str = "") -> Markup:
    return Markup(between).join(filter(None, parts))


def tone(outcome: str | None) -> str:
    """The classes that give an element the colours of an outcome."""
    return f"wr-tone wr-{outcome or 'open'}"


def signed(outcome: str | None, words: str, look: str = "wr-sign") -> Markup:
    """Words after the sign of their outcome. None is an outcome that is still to come."""
    return span(f"{look} {tone(outcome)}", f"{SIGNS.get(outcome or '', '○')} {words}".strip())
