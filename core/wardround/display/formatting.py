"""A model's simple Markdown as HTML that can fetch nothing, run nothing and hide nothing."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from html import escape
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

LONGEST = 50_000
"""Characters. A longer text is shown as it was typed."""
_BLOCK_MARK = re.compile(r"^(?:[-*+]|\d+[.)]|#+)\s+")


@cache
def _parser() -> "MarkdownIt":
    """Links, images and HTML are off. So are tables, fences and quotations, whose rules drop
    text: a row's extra cells, or the sign in ">38 °C"."""
    from markdown_it import MarkdownIt

    rules = ["emphasis", "list", "heading", "backticks", "newline"]
    return MarkdownIt("zero", {"breaks": True}).enable(rules)


def as_html(text: str, marked: Collection[str] = ()) -> str:
    """Bold, italics, lists and headings. Each sentence of `marked` is put in `<mark>`."""
    if len(text) > LONGEST:
        return f"<p>{escape(text)}</p>".replace("\n", "<br>")
    parser = _parser()
    wanted = [words for sentence in marked if (words := unformatted(sentence))]
    tokens = parser.parse(text)
    for token in tokens:
        if token.type == "list_item_open" and token.info:
            token.attrSet("value", int(token.info))  # A browser would number them afresh.
        if token.children:
            token.children = list(_marking(_keeping_products(token.children), wanted))
    return str(parser.renderer.render(tokens, parser.options, {}))


def unformatted(sentence: str) -> str:
    """The words alone, for a quotation or a one-line preview."""
    inline = _parser().parseInline(_BLOCK_MARK.sub("", sentence.strip()))[0]
    return "".join(map(_words, _keeping_products(inline.children or [])))


def _words(token: "Token") -> str:
    return " " if token.type.endswith("break") else token.content


def _keeping_products(tokens: list["Token"]) -> list["Token"]:
    """Stars that follow a letter or a digit are no emphasis: 2*3*4 must not read as 234."""
    literal: list[bool] = []
    for place, token in enumerate(tokens):
        if token.nesting == 1:
            before = "".join(map(_words, tokens[max(0, place - 2) : place]))
            literal.append(before[-1:].isascii() and before[-1:].isalnum())
        if token.nesting and (literal[-1] if token.nesting == 1 else literal.pop()):
            token.type, token.content = "text", token.markup
    return tokens


def _marking(tokens: list["Token"], sentences: list[str]) -> Iterator["Token"]:
    whole = "".join(map(_words, tokens))
    spans = sorted((at, at + len(each)) for each in sentences if (at := whole.find(each)) >= 0)
    start = 0
    for token in tokens:
        end = start + len(_words(token))
        if token.type == "text" and spans:
            cuts = sorted({start, end, *(at for span in spans for at in span if start < at < end)})
            pieces = [
                ("<mark>{}</mark>" if any(a <= left < b for a, b in spans) else "{}").format(
                    escape(whole[left:right])
                )
                for left, right in pairwise(cuts)
            ]
            token.type, token.content = "html_inline", "".join(pieces)
        start = end
        yield token
