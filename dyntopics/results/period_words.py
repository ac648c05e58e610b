"""Each topic's words in one period, counted in that period's documents.

A model's words are tied across time, so they can hold words that a period never used.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dyntopics.heuristics.results import PeriodWordHeuristics
from dyntopics.results.estimates import Estimates
from dyntopics.results.fold_in import compute_cell_probabilities
from dyntopics.results.interpolation import interpolate_words
from dyntopics.results.training_data import TrainingData

EPSILON = 1e-30


class _PeriodCounts(NamedTuple):
    rows: np.ndarray
    word_indices: np.ndarray
    """The words that the period uses."""
    cell_ratios: csr_array
    """Word x row: each count over its probability in that document."""
    frequency_ratios: np.ndarray
    """By word: its count over its probability in the period's mean mixture."""
    is_used: np.ndarray
    """By topic: whether it reaches its share threshold in one of the documents."""


class PeriodWordEstimator:
    """Divides each token among the topics, by its document's mixture and the model's words."""

    def __init__(
        self, training_data: TrainingData, estimates: Estimates, config: PeriodWordHeuristics
    ) -> None:
        self.training_data, self.estimates, self.config = training_data, estimates, config
        relative_thresholds = config.max_share_fraction * estimates.mixtures.max(0)
        self.thresholds = np.minimum(config.min_document_share, relative_thresholds)
        self.cache: dict[int, _PeriodCounts] = {}

    def _interpolate_words(
        self, period_index: int, words: np.ndarray, columns: slice
    ) -> np.ndarray:
        knot_weights = self.estimates.knot_weights[period_index]
        return interpolate_words(self.estimates.topic_words, knot_weights, (words, columns))

    def _count_period_words(self, period_index: int) -> _PeriodCounts:
        training_data = self.training_data
        rows = np.flatnonzero(
            (training_data.period_indices == period_index) & (training_data.lengths > 0)
        )
        counts, mixtures = training_data.require_counts()[rows], self.estimates.mixtures[rows]
        word_indices, columns = np.unique(counts.indices, return_inverse=True)
        counts = csr_array((counts.data, columns, counts.indptr), (len(rows), len(word_indices)))
        words = self._interpolate_words(period_index, word_indices, slice(None))
        cell_ratios = counts.astype(np.float32)
        cell_ratios.data /= compute_cell_probabilities(counts, mixtures, words) + EPSILON
        tokens = training_data.lengths[rows] @ mixtures
        frequency_ratios = counts.sum(axis=0) / (words @ tokens + EPSILON)
        is_used = (mixtures.max(0, initial=0) >= self.thresholds) & (tokens >= 1)
        return _PeriodCounts(
            rows, word_indices, csr_array(cell_ratios.T), frequency_ratios, is_used
        )

    def estimate_words(
        self, period_index: int, columns: slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the period's word indices, their probabilities by topic, and the topics in use.

        The last two are of the topics at `columns`.
        """
        if not self.training_data.has_counts:  # only the model's words are available
            word_indices = np.arange(len(self.training_data.vocabulary))
            words = self._interpolate_words(period_index, word_indices, columns)
            is_used = np.full(
                words.shape[1], self.training_data.period_token_counts[period_index] > 0
            )
            return word_indices, (words / words.sum(0)).T, is_used
        if period_index not in self.cache:
            self.cache[period_index] = self._count_period_words(period_index)
        period_counts = self.cache[period_index]
        words = self._interpolate_words(period_index, period_counts.word_indices, columns)
        counts = words * (
            period_counts.cell_ratios @ self.estimates.mixtures[period_counts.rows, columns]
        )
        smoothing = words * period_counts.frequency_ratios[:, None]
        weight = self.config.smoothing_token_count
        counts = counts + weight * smoothing / (smoothing.sum(0) + EPSILON)
        return (
            period_counts.word_indices,
            (counts / (counts.sum(0) + EPSILON)).T,
            period_counts.is_used[columns],
        )
