"""Extraction of the visible text from HTML."""

from __future__ import annotations

import html
import re

from dyntopics.corpus.text_libraries import pl

ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
HTML_TAG = (
    r"(?i)</[a-z][a-z0-9:]*>|<(?:br|hr|p|li)\s*/?>|<!--|<!doctype"
    r"|<[a-z][a-z0-9]*\s+[a-z-]+=[^<>]*>"
)
"""Identifies a text as HTML. An arbitrary opening tag does not: consider `<IBM>` or `a<b, c>d`."""
LITERAL_LESS_THAN = re.compile(r"<(?![!?]|/?[A-Za-z][\w:-]*(?:\s[^<>]*)?/?>)")
HIDDEN_ELEMENTS = ["script", "style", "template", "noscript", "svg"]
INLINE_ELEMENTS = ["b", "i", "em", "strong", "u", "span", "sub", "inf", "small", "mark", "wbr"]
MAX_ESCAPE_DEPTH = 3
"""Feeds and exports often escape markup that was already escaped."""


def _decode_entities(text: str) -> str:
    return re.sub(ENTITY, lambda entity: html.unescape(entity[0]), text)


def _extract_visible_text(text: str) -> str:
    from selectolax.lexbor import LexborHTMLParser  # accelerator images lack it

    for _ in range(MAX_ESCAPE_DEPTH):
        if re.search(HTML_TAG, text):
            tree = LexborHTMLParser(LITERAL_LESS_THAN.sub("&lt;", text))
            tree.strip_tags(HIDDEN_ELEMENTS)
            tree.unwrap_tags(INLINE_ELEMENTS)
            tree.merge_text_nodes()
            return _decode_entities(tree.text(separator=" "))
        text = _decode_entities(text)
    return text


def strip_markup(texts: pl.Series) -> pl.Series:
    """Return `texts` without HTML tags, scripts or styles, and with entities decoded."""
    candidates = texts.str.contains("[<&]").arg_true()
    has_markup = texts.gather(candidates).str.contains(f"{HTML_TAG}|{ENTITY}")
    rows = candidates.filter(has_markup)
    if rows.is_empty():
        return texts
    visible = [_extract_visible_text(text) for text in texts.gather(rows)]
    return texts.clone().scatter(rows, pl.Series(visible))
