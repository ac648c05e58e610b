"""The words of a count matrix's columns, from a sequence, a mapping or a file."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.readers.files import read_text

HEADER_PATTERN = re.compile(
    r"\W*(?:word|term|token|vocab|vocabulary|feature|x|0)s?\W*", re.IGNORECASE
)
INTEGER_PATTERN = re.compile(r"[0-9]{1,4300}")
"""A string that `int` accepts, within Python's default digit limit."""


def _order_by_id(words: list[Any], ids: list[Any]) -> list[str] | None:
    """Return `words` in the order of `ids`, if those count from 0 or 1 without a gap."""
    if not all(isinstance(number, Integral) for number in ids):
        return None
    first = min(ids, default=0)
    if first not in (0, 1) or sorted(ids) != list(range(first, first + len(ids))):
        return None
    return [str(word) for _, word in sorted(zip(ids, words, strict=True))]


def as_words(vocabulary: Any) -> list[str]:
    """Return the words in column order. A mapping is from words to ids, or from ids to words."""
    if isinstance(vocabulary, pd.Series):
        is_mapping = vocabulary.index.inferred_type == "string" and vocabulary.dtype.kind in "iu"
        vocabulary = vocabulary.to_dict() if is_mapping else vocabulary
    if isinstance(vocabulary, Path | set | frozenset) or not isinstance(vocabulary, Iterable):
        raise InputError(
            Message("{} has the type {}.", Argument("vocabulary"), type(vocabulary).__name__),
            "Use a list with one word for each column.",
            "vocabulary",
            vocabulary,
        )
    if not isinstance(vocabulary, Mapping):
        return [str(word) for word in vocabulary]
    keys = list(vocabulary.keys())
    values = [vocabulary[key] for key in keys]
    if (words := _order_by_id(keys, values) or _order_by_id(values, keys)) is None:
        raise create_argument_error(
            "vocabulary", vocabulary, "Map words to the column indices 0, 1, ..., or the reverse."
        )
    return words


def _read_word_table(lines: list[str]) -> list[str] | None:
    """Read lines of a word with its id or count, such as gensim's `save_as_text` writes."""
    for separator in ("\t", ",", ";", " "):
        rows = [[cell.strip('" ') for cell in line.split(separator)] for line in lines]
        widths = {len(cells) for cells in rows[1:]}
        if len(widths) != 1 or widths == {1}:
            continue
        if len(rows[0]) not in widths or not any(map(INTEGER_PATTERN.fullmatch, rows[0])):
            rows = rows[1:]  # a header, or gensim's number of documents
        columns = list(zip(*rows, strict=True))
        numeric_columns = [
            column for column in columns if all(map(INTEGER_PATTERN.fullmatch, column))
        ]
        text_columns = [list(column) for column in columns if column not in numeric_columns]
        if numeric_columns and len(text_columns) == 1:
            return (
                _order_by_id(text_columns[0], list(map(int, numeric_columns[0]))) or text_columns[0]
            )
    return None


def read_vocabulary(path: Path, column_count: int, encoding: str | None) -> list[str]:
    """Read a file with a line for each word. It may list words after the last that is used."""
    lines = [line.strip() for line in read_text(path, encoding).rstrip().split("\n")]
    if (words := _read_word_table(lines)) is not None:
        return words
    has_header_name = HEADER_PATTERN.fullmatch(lines[0])
    if len(lines) == column_count + 1 and has_header_name:
        return lines[1:]
    if len(lines) == column_count + 1 or (len(lines) > column_count and has_header_name):
        raise InputError(
            f"{path.name} has {len(lines):,} lines for {column_count:,} words.",
            f"If its first line, {lines[0][:40]!r}, is a header, remove it; otherwise remove the "
            "trailing unused words.",
            "vocabulary",
            path,
        )
    return lines
