"""Interpolation of topic words between knots.

`topic_words` is knot x word x topic. `knot_weights` is period x knot, and a period's words are the
mean of the knots' words under its row.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array


def interpolate_words(
    topic_words: np.ndarray, period_knot_weights: np.ndarray, index: tuple[Any, ...] = ()
) -> np.ndarray:
    """Return one period's float32 probabilities, given its row of `knot_weights`.

    `index` selects along the axes after the knot axis, before any arithmetic.
    """
    weights = period_knot_weights.astype(np.float32)
    knots = np.flatnonzero(weights)
    return np.add.reduce([weights[knot] * topic_words[knot, *index] for knot in knots])


def sum_by_knot(knot_weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Distribute `values` (period x topic) over the knots, and return the sums (knot x topic)."""
    return knot_weights.T @ values


def average_words(
    topic_words: np.ndarray, knot_weights: np.ndarray, period_weights: np.ndarray
) -> np.ndarray:
    """Return probabilities (topic x word) averaged under `period_weights` (period x topic)."""
    totals = sum_by_knot(knot_weights, period_weights) + 1e-300
    words = np.einsum("lk,lwk->kw", totals / totals.sum(0), topic_words, dtype=float)
    return words / words.sum(1, keepdims=True)


def sample_knots(
    rng: np.random.Generator, knot_weights: np.ndarray, period_indices: np.ndarray
) -> np.ndarray:
    """Draw a knot for each of `period_indices`, from the two adjacent knots of that period."""
    knot_count = knot_weights.shape[1]
    positions = (knot_weights @ np.arange(knot_count))[period_indices]
    return np.minimum((positions + rng.random(len(positions))).astype(int), knot_count - 1)


def expand_word_columns(
    topic_words: np.ndarray, knot_weights: np.ndarray, counts: csr_array, period_indices: np.ndarray
) -> tuple[csr_array, np.ndarray]:
    """Return `counts` with one column per (knot weights, word) pair, and the pairs' probabilities.

    The probabilities are pair x topic. Treating each pair as a word reduces time-varying topics to
    static ones.
    """
    knot_count, word_count, topic_count = topic_words.shape
    distinct_weights, distinct_indices = np.unique(knot_weights, axis=0, return_inverse=True)
    cell_weight_indices = np.repeat(distinct_indices[period_indices], np.diff(counts.indptr))
    pairs, pair_indices = np.unique(
        cell_weight_indices * word_count + counts.indices, return_inverse=True
    )
    pair_weights = csr_array(distinct_weights.astype(np.float32))[pairs // word_count].tocoo()
    word_indices = pairs[pair_weights.row] % word_count
    flat_indices = pair_weights.col.astype(np.int64) * word_count + word_indices
    interpolation = csr_array(
        (pair_weights.data, (pair_weights.row, flat_indices)),
        shape=(len(pairs), knot_count * word_count),
    )
    pair_counts = csr_array(
        (counts.data, pair_indices, counts.indptr), shape=(len(period_indices), len(pairs))
    )
    return pair_counts, interpolation @ topic_words.reshape(-1, topic_count)
