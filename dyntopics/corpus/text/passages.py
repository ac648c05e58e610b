"""Splitting of long documents into passages."""

from __future__ import annotations

import re
from itertools import pairwise

import numpy as np

from dyntopics.corpus.text.scripts import BIGRAM_SCRIPTS
from dyntopics.corpus.text_libraries import pl

COUNTED_WORD = rf"[{BIGRAM_SCRIPTS}]{{1,2}}|[^\s{BIGRAM_SCRIPTS}]+"
BOUNDARY_PATTERNS = re.compile(r"[.!?।؟][\"')”’]*\s+|[。！？]|\n\s*\n"), re.compile(r"\s+")  # noqa: RUF001
"""In order of preference: the end of a sentence or paragraph, then any whitespace."""
MAX_SHIFT_FRACTION = 0.3
"""The maximum distance that a split point moves to a boundary, as a fraction of passage length."""


def _find_nearest_boundary(text: str, position: int, max_shift: int) -> int:
    """Return the preferred boundary within `max_shift` of `position`, or else `position`."""
    for pattern in BOUNDARY_PATTERNS:
        if ends := [
            match.end()
            for match in pattern.finditer(text, position - max_shift, position + max_shift)
        ]:
            return min(ends, key=lambda end: abs(end - position))
    return position


def _split_document(document: str | list[str], passage_count: int) -> list[str | list[str]]:
    offsets = [len(document) * index // passage_count for index in range(passage_count + 1)]
    if isinstance(document, str):
        max_shift = int(MAX_SHIFT_FRACTION * len(document) / passage_count)
        offsets[1:-1] = [
            _find_nearest_boundary(document, offset, max_shift) for offset in offsets[1:-1]
        ]
    return [document[start:end] for start, end in pairwise(offsets)]


def split_passages(texts: pl.Series, word_count: int) -> tuple[pl.Series, np.ndarray]:
    """Return passages of about `word_count` words or tokens, and each one's row in `texts`."""
    lengths = texts.list.len() if texts.dtype == pl.List else texts.str.count_matches(COUNTED_WORD)
    passage_counts = np.maximum(np.round(lengths.to_numpy() / word_count), 1).astype(int)
    passages = [
        passage
        for document, count in zip(texts.to_list(), passage_counts.tolist(), strict=True)
        for passage in _split_document(document, count)
    ]
    return pl.Series(passages, dtype=texts.dtype), np.repeat(np.arange(len(texts)), passage_counts)
