"""The built-in tokenizer. Its rules run once per distinct surface form, not once per token."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dyntopics.corpus.bag import Bag
from dyntopics.corpus.metadata import EMAIL_ADDRESS
from dyntopics.corpus.text.markup import strip_markup
from dyntopics.corpus.text_libraries import pl

CURRENT_RULES_VERSION = 2
"""The version of the tokenization rules. A saved model keeps the version it was fitted with."""
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""Scripts in which an adjacent digit or Latin letter is not part of the word."""
LETTER = rf"[\p{{L}}--[{UNSPACED}]]"
ALPHANUMERIC = rf"(?:{LETTER}|\p{{M}}|\x{{200c}}{LETTER}|\d+(?:[.,]\d+)*)"
CONTRACTION = r"\b[a-z]+n['\u2019]t\b"
"""Negative contractions (won't, don't), whose first parts would otherwise be counted as words."""
ADDRESS_CHARACTER = rf"[^\s<>\x22。、{UNSPACED}]"
ADDRESS = (
    rf"(?:(?:https?|ftp)://|\b(?:www\.|10\.\d{{4,9}}/|(?:[a-z0-9-]+\.)+[a-z]{{2,}}/\w))"
    rf"{ADDRESS_CHARACTER}*|{EMAIL_ADDRESS}|\.(?:com|org|net|edu|gov)\b|\]\([^\s()]*[/.#][^\s()]*\)"
)
NUMBER_WITH_SUFFIX = r"\b\d+(?:[.,:]\d+)*(?:st|nd|rd|th|s|am|pm|er|e|o|a)\b"
"""Ordinals, decades and times of day, such as 21st, 1990s and 9am."""
WORD_PATTERNS = {
    1: r"\p{L}[\p{L}\p{M}]+",
    2: rf"[\p{{L}}&&[{UNSPACED}]][[\p{{L}}&&[{UNSPACED}]]\p{{M}}]+"
    rf"|\d+(?:[.,]\d+)*{LETTER}{ALPHANUMERIC}*|{LETTER}{ALPHANUMERIC}+",
}
NON_WORD_PATTERNS = {
    1: rf"https?://\S+|{CONTRACTION}",
    # Unicode word boundaries would make the search five times slower.
    2: f"{ADDRESS}|{CONTRACTION}|{NUMBER_WITH_SUFFIX}".replace(r"\b", r"(?-u:\b)"),
}
INVISIBLE = r"\x1b\[[0-9;]*m|[[\p{Cf}\p{Variation_Selector}\u0640\u064b-\u0652]--[\u200b\u200c]]"
"""ANSI color codes, soft hyphens, direction marks, and Arabic elongation and vowel signs."""
SYMBOL = r"[\p{So}\u00b2\u00b3\u00b9\u2070-\u2079]"
"""Trademark signs, footnote numbers and the like, which NFKC would join to the preceding word."""
PHRASE_BREAK = r"[^\s-]"
"""A phrase break: any character between two words other than whitespace or a hyphen."""
SLICE_BYTES = 2**21
"""Texts are tokenized in slices of about this size, so that temporaries fit in the CPU cache."""


class Tokens(NamedTuple):
    """The concatenated tokens of all documents, as indices (`ids`) into `words`."""

    ids: np.ndarray
    ends: np.ndarray
    """Each document's exclusive end offset in `ids`."""
    words: pl.Series

    @classmethod
    def from_expression(cls, column: pl.Series, expression: pl.Expr) -> Tokens:
        """Tokenize `column` with `expression`, which maps the column "text" to string lists."""
        categorical_lists = expression.cast(pl.List(pl.Categorical(pl.Categories.random())))
        table = column.to_frame("text")
        slice_count = 1 + int(column.estimated_size()) // SLICE_BYTES
        rows_per_slice = max(-(-len(table) // slice_count), 1)
        slices = [
            table[row : row + rows_per_slice]
            for row in range(0, max(len(table), 1), rows_per_slice)
        ]
        token_lists = pl.concat(
            [table_slice.lazy().select(categorical_lists) for table_slice in slices]
        ).collect(engine="streaming")
        flat_tokens = token_lists.to_series().explode(empty_as_null=False, keep_nulls=False)
        unique_words = flat_tokens.unique()
        codes = unique_words.to_physical().to_numpy()
        id_by_code = np.zeros(int(codes.max(initial=0)) + 1, np.int32)
        id_by_code[codes] = np.arange(len(codes))
        ends = token_lists.to_series().list.len().fill_null(0).to_numpy().cumsum(dtype=np.int64)
        return cls(
            id_by_code[flat_tokens.to_physical().to_numpy()], ends, unique_words.cast(pl.String)
        )

    def substitute_words(self, replacements: Tokens) -> Tokens:
        """Replace each token with id `i` by the tokens of document `i` of `replacements`."""
        csr_components = (
            np.zeros(len(replacements.ids), bool),
            replacements.ids,
            np.append(0, replacements.ends).astype(np.int32),
        )
        rows = csr_array(csr_components, shape=(len(replacements.ends), len(replacements.words)))[
            self.ids
        ]
        ends = rows.indptr[self.ends].astype(np.int64)  # indexing keeps each row's order
        return Tokens(rows.indices.astype(np.int32, copy=False), ends, replacements.words)

    def drop_tokens(self, is_dropped: np.ndarray) -> Tokens:
        """Return a copy without the tokens for which `is_dropped` is True."""
        retained_offsets = np.append(0, np.cumsum(~is_dropped))
        return Tokens(self.ids[~is_dropped], retained_offsets[self.ends], self.words)

    def to_bag(self) -> Bag:
        """Return the document-word counts, over the sorted words that occur."""
        used_ids = np.flatnonzero(np.bincount(self.ids, minlength=len(self.words)))
        used_ids = used_ids[self.words.gather(used_ids).arg_sort().to_numpy()]
        column_by_id = np.zeros(len(self.words), np.int32)
        column_by_id[used_ids] = np.arange(len(used_ids))
        csr_components = (
            np.ones(len(self.ids), np.int32),
            column_by_id[self.ids],
            np.append(0, self.ends),
        )
        # Transposing twice sorts each row in linear time.
        by_word = csr_array(csr_components, shape=(len(self.ends), len(used_ids))).tocsc()
        by_word.sum_duplicates()
        return Bag(by_word.tocsr(), pd.Index(self.words.gather(used_ids).to_list(), dtype=str))


def normalize_texts(texts: pl.Expr) -> pl.Expr:
    lower = texts.str.normalize("NFKC").str.to_lowercase()
    return lower.str.replace_all("i\u0307", "i", literal=True)  # from the Turkish dotted capital


def normalize_words(words: Iterable[str]) -> list[str]:
    column = pl.Series("word", list(words), pl.String).to_frame()
    return column.select(normalize_texts(pl.col("word"))).to_series().to_list()


def _remove_formatting(texts: pl.Expr) -> pl.Expr:
    """Remove invisible characters, and replace symbols with spaces.

    A zero-width non-joiner is kept after Arabic script, where it is part of Persian spelling.
    Elsewhere it only breaks a ligature.
    """
    visible = texts.str.replace_all(INVISIBLE, "").str.replace_all(SYMBOL, " ")
    return visible.str.replace_all(r"(\P{Arabic})\u200c", "$1")


def tokenize_texts(texts: pl.Series, with_breaks: bool, rules_version: int) -> Tokens:
    """Tokenize `texts` into lowercase words under the tokenization rules of `rules_version`.

    If `with_breaks` is True, each match of `PHRASE_BREAK` is also a token.
    """
    text = pl.col("text")
    split_on_spaces = text.str.replace_all("\n", " ", literal=True).str.split(" ")
    surface_forms = Tokens.from_expression(
        strip_markup(texts) if rules_version > 1 else texts, split_on_spaces
    )
    cleaned = normalize_texts(_remove_formatting(text) if rules_version > 1 else text)
    pattern = (
        f"{WORD_PATTERNS[rules_version]}|{PHRASE_BREAK}"
        if with_breaks
        else WORD_PATTERNS[rules_version]
    )
    words = cleaned.str.replace_all(NON_WORD_PATTERNS[rules_version], ".").str.extract_all(pattern)
    return surface_forms.substitute_words(Tokens.from_expression(surface_forms.words, words))


def convert_token_lists(token_lists: pl.Series) -> Tokens:
    """Convert lists of strings to `Tokens`, omitting null and blank strings."""
    return Tokens.from_expression(
        token_lists, pl.col("text").list.filter(pl.element().str.strip_chars() != "")
    )
