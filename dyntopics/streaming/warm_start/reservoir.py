"""Bounded samples, one per topic slot, of the tokens that have left the window.

A reservoir is a `Bag` with one row of word counts per slot.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from dyntopics.corpus.bag import Bag
from dyntopics.inference.gibbs.problem import HistoryCounts


def create_empty_reservoir(topics: int) -> Bag:
    """Return a reservoir with `topics` rows and no words."""
    return Bag(csr_array((topics, 0), dtype=np.int32), pd.Index([], dtype=str))


def add_slots(reservoir: Bag, slot_count: int) -> Bag:
    """Return `reservoir` padded with empty rows to `slot_count`."""
    counts = reservoir.counts.copy()
    counts.resize((slot_count, counts.shape[1]))
    return Bag(counts, reservoir.words)


def _thin_counts(rng: np.random.Generator, counts: csr_array, max_totals: np.ndarray) -> csr_array:
    """Thin `counts` binomially, so that each row's expected total is at most `max_totals`."""
    keep_probability = np.clip(max_totals / np.maximum(counts.sum(axis=1), 1), 0, 1)
    thinned = counts.copy()
    thinned.data[:] = rng.binomial(counts.data, np.repeat(keep_probability, np.diff(counts.indptr)))
    return thinned


def add_tokens(rng: np.random.Generator, reservoir: Bag, evicted: Bag, capacity: int) -> Bag:
    """Add the `evicted` counts to `reservoir`, thinning rows to an expected `capacity` at most.

    Old tokens are removed only to fit new ones, so an inactive topic retains its sample.
    """
    old_counts, new_counts, words = reservoir.align_counts(evicted)
    max_totals = np.full(old_counts.shape[0], capacity)
    new_counts = _thin_counts(rng, new_counts, max_totals)
    combined = new_counts + _thin_counts(rng, old_counts, max_totals - new_counts.sum(axis=1))
    return Bag(combined, words).select_rows(np.arange(len(max_totals)))


def clear_slots(reservoir: Bag, slots: np.ndarray) -> Bag:
    """Return `reservoir` with zero counts in the rows where the mask `slots` is true."""
    return Bag(csr_array(diags_array(~slots, dtype=np.int32) @ reservoir.counts), reservoir.words)


def as_history_counts(reservoir: Bag, vocabulary: pd.Index) -> HistoryCounts:
    """Convert `reservoir` to word x slot counts over `vocabulary`.

    Out-of-vocabulary words are pooled in one extra, final row.
    """
    counts = reservoir.reindex_counts(vocabulary).toarray().T
    out_of_vocabulary_counts = reservoir.counts.sum(axis=1) - counts.sum(0)
    return HistoryCounts(
        np.vstack([counts, out_of_vocabulary_counts]).astype(np.int32),
        (~reservoir.words.isin(vocabulary)).sum(),
    )
