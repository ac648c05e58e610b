"""The documents in a sliding window, and their vocabulary."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dyntopics.corpus import Corpus
from dyntopics.corpus.bag import Bag
from dyntopics.corpus.columns import normalize_name
from dyntopics.corpus.identity import hash_rows, hash_texts
from dyntopics.corpus.metadata import normalize_metadata
from dyntopics.corpus.periods import Timeline
from dyntopics.corpus.text.pruning import Pruning
from dyntopics.heuristics.streaming import WindowHeuristics

ARRAY_FIELDS = ("document_ids", "times", "text_hashes", "row_hashes", "id_hashes")


class WindowDocuments(NamedTuple):
    """Documents with unpruned word counts. Every field has one row per document."""

    document_ids: np.ndarray
    """Each document's sequential id in the stream."""
    metadata: pd.DataFrame
    """Indexed by the documents' row labels."""
    excerpts: pd.Index
    times: np.ndarray
    text_hashes: np.ndarray
    """Hashes of the texts."""
    row_hashes: np.ndarray
    """Hashes of text, full timestamp, id and metadata; 0 if saved in format versions 1 to 3."""
    id_hashes: np.ndarray
    """Hashes of the user's row ids; 0 for a row without one."""
    bag: Bag
    held_out: Bag

    @classmethod
    def from_corpus(cls, corpus: Corpus, bag: Bag, held_out: csr_array | None) -> "WindowDocuments":
        if held_out is None:
            held_out = csr_array(corpus.counts.shape, dtype=np.int32)
        digests, ids = corpus.hash_documents(), corpus.row_ids
        return cls(
            document_ids=np.arange(len(corpus)),
            metadata=corpus.metadata,
            excerpts=corpus.excerpts(),
            times=corpus.times,
            text_hashes=digests,
            row_hashes=hash_rows(digests, corpus.times, corpus.metadata, ids),
            id_hashes=0 * digests if ids is None else hash_texts(ids) * (ids != ""),
            bag=bag,
            held_out=Bag(held_out, corpus.vocabulary),
        )

    def select_rows(self, selection: np.ndarray) -> "WindowDocuments":
        """Return the documents at `selection`, a boolean mask or an array of indices."""
        return WindowDocuments(
            metadata=self.metadata.iloc[selection],
            excerpts=self.excerpts[selection],
            bag=self.bag.select_rows(selection),
            held_out=self.held_out.select_rows(selection),
            **{name: getattr(self, name)[selection] for name in ARRAY_FIELDS},
        )

    def assign_ids(self, first: int, relabel: bool) -> "WindowDocuments":
        """Return the documents with consecutive `document_ids` that start at `first`.

        With `relabel`, each row label is replaced by the new id of the first row with that label.
        """
        document_ids, metadata = first + np.arange(len(self.document_ids)), self.metadata
        if relabel:
            _, first_rows, inverse = np.unique(metadata.index, True, True)
            metadata = metadata.set_axis(pd.Index(document_ids[first_rows][inverse]))
        return self._replace(document_ids=document_ids, metadata=metadata)

    def concatenate(self, other: "WindowDocuments") -> "WindowDocuments":
        """Return these documents and those of `other`, sorted by `document_ids`."""
        labels = self.metadata.index.append(other.metadata.index)
        metadata = _concatenate_metadata(self.metadata, other.metadata)
        combined = WindowDocuments(
            metadata=metadata.set_axis(labels.astype(str) if labels.dtype == object else labels),
            excerpts=self.excerpts.append(other.excerpts),
            bag=self.bag.concatenate(other.bag),
            held_out=self.held_out.concatenate(other.held_out),
            **{
                name: np.concatenate([getattr(self, name), getattr(other, name)])
                for name in ARRAY_FIELDS
            },
        )
        return combined.select_rows(np.argsort(combined.document_ids))

    def build_corpus(
        self,
        timeline: Timeline,
        pruning: Pruning,
        required_words: list[str],
        heuristics: WindowHeuristics,
    ) -> Corpus:
        """Build a corpus over the window's pruned vocabulary plus `required_words`, sorted."""

        def select_vocabulary(min_documents: int) -> pd.Index:
            return pruning._replace(min_documents=min_documents).select_vocabulary(self.bag)

        words = select_vocabulary(pruning.min_documents or heuristics.min_documents)
        if pruning.min_documents is None:
            all_words, word_counts = select_vocabulary(1), self.bag.count_tokens_by_word()
            if (
                word_counts[words].sum()
                < heuristics.min_retained_token_fraction * word_counts[all_words].sum()
            ):
                words = all_words
        words = words.union(pd.Index(required_words, dtype=str).unique()).sort_values()
        return Corpus(
            self.bag.reindex_counts(words), words, self.times, timeline, self.metadata, self.bag
        )


def _concatenate_metadata(earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """Concatenate rows, matching columns case-insensitively. An absent column is missing values."""
    names = {normalize_name(name): name for name in earlier if name not in later}
    later = later.rename(
        columns=lambda column: (
            column if column in earlier else names.pop(normalize_name(column), column)
        )
    )
    tables = [  # NumPy would turn integers with missing values into floats
        table.astype({name: "Int64" for name, column in table.items() if column.dtype.kind == "i"})
        for table in (earlier, later)
    ]
    return normalize_metadata(pd.concat(tables, ignore_index=True))
