"""`Bag`: bag-of-words counts together with their vocabulary."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack


class Bag(NamedTuple):
    """A count matrix of shape (documents, words), and the word of each column."""

    counts: csr_array
    words: pd.Index

    def reindex_counts(self, words: pd.Index) -> csr_array:
        """Return the counts reindexed to the vocabulary `words`, with zeros for absent words."""
        source_columns = self.words.get_indexer(words)
        target_columns = np.flatnonzero(source_columns >= 0)
        ones = np.ones(len(target_columns), np.int32)
        selection_matrix = csr_array(
            (ones, (source_columns[target_columns], target_columns)),
            shape=(len(self.words), len(words)),
        )
        return (self.counts @ selection_matrix).sorted_indices()

    def select_rows(self, rows: np.ndarray) -> "Bag":
        """Return the documents `rows`, with only the words that occur in them."""
        counts = self.counts[rows]
        used_columns = np.flatnonzero(np.bincount(counts.indices, minlength=len(self.words)))
        return Bag(counts[:, used_columns], self.words[used_columns])

    def align_counts(self, other: "Bag") -> tuple[csr_array, csr_array, pd.Index]:
        """Return both bags' counts over the union of their vocabularies, and that union."""
        words = self.words.union(other.words)
        return self.reindex_counts(words), other.reindex_counts(words), words

    def concatenate(self, other: "Bag") -> "Bag":
        """Concatenate the documents of both bags, over the union of their vocabularies."""
        *counts, words = self.align_counts(other)
        return Bag(vstack(counts, "csr"), words)

    def count_tokens_by_word(self) -> pd.Series:
        """Return each word's token count."""
        return pd.Series(self.counts.sum(axis=0), self.words)

    def rename_words(self, names: pd.Index) -> "Bag":
        """Rename the words to `names`, sum the columns that share a name, and sort by name."""
        target_columns, words = pd.factorize(names, sort=True)
        csr_components = (
            np.ones(len(target_columns), np.int32),
            target_columns,
            np.arange(len(target_columns) + 1),
        )
        merge_matrix = csr_array(csr_components, shape=(len(target_columns), len(words)))
        return Bag((self.counts @ merge_matrix).sorted_indices(), pd.Index(words, dtype=str))
