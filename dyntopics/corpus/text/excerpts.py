"""Excerpts: the start of each text, which results store in place of the full text."""

from __future__ import annotations

import pandas as pd

from dyntopics.corpus.metadata import EMAIL_ADDRESS
from dyntopics.corpus.text_libraries import pl

EXCERPT_CHARACTERS = 300


def join_tokens(texts: pl.Series) -> pl.Series:
    """Join each token list with spaces; return a series of strings unchanged."""
    return texts.list.join(" ") if texts.dtype == pl.List else texts


def extract_excerpts(texts: pl.Series) -> pd.Index:
    """Return the start of each text on one line, with e-mail addresses masked."""
    prefix = pl.first().str.strip_chars().str.slice(0, 2 * EXCERPT_CHARACTERS)
    prefix = prefix.str.replace_all(EMAIL_ADDRESS, "[e-mail]")
    line = prefix.str.replace_all(r"[\s\p{Cc}]{2,}|[\s\p{Cc}--\x20]", " ")
    truncated = line.str.slice(0, EXCERPT_CHARACTERS - 2).str.replace(r" \S{0,30}$", "") + " …"
    excerpt = pl.when(line.str.len_chars() > EXCERPT_CHARACTERS).then(truncated).otherwise(line)
    return pd.Index(join_tokens(texts).to_frame().select(excerpt).to_series().to_list(), dtype=str)
