"""Sufficient statistics of the documents' mixtures in each period. They add up across hosts."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dyntopics.heuristics.results import ImportanceHeuristics
from dyntopics.results.training_data import TrainingData


def sum_by_index(indices: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """Add row `i` of `values` to row `indices[i]` of a result with `size` rows, in float64."""
    arrays = np.ones(len(indices)), indices, np.arange(len(indices) + 1)
    return csr_array(arrays, shape=(len(indices), size)).T @ values


def _compute_expected_document_frequencies(
    training_data: TrainingData, bin_count: int
) -> np.ndarray:
    """Return each word's Poisson document frequency, with `bin_count` bins of lengths."""
    frequencies = training_data.marginals.word_token_counts / max(training_data.lengths.sum(), 1)
    bins = np.array_split(
        np.sort(training_data.lengths), min(bin_count, len(training_data.lengths))
    )
    return np.sum([-len(part) * np.expm1(-part.mean() * frequencies) for part in bins], axis=0)


class PeriodStatistics(NamedTuple):
    """Sums over the rows that have a word. A cluster is a period's rows with one row label.

    `n_c` is a cluster's row count, and `S_c` the sum of its mixtures.
    """

    row_counts: np.ndarray
    """By period."""
    cluster_counts: np.ndarray
    """By period."""
    squared_sizes: np.ndarray
    """By period: the sum of `n_c^2`."""
    sums: np.ndarray
    """Period x topic: the sum of `S_c`."""
    cluster_squares: np.ndarray
    """Period x topic: the sum of `S_c^2`."""
    cluster_products: np.ndarray
    """Period x topic: the sum of `n_c S_c`."""
    main_counts: np.ndarray
    """Period x topic: the number of rows whose largest share is the topic's."""
    co_occurrence: np.ndarray
    """Topic x topic: the sum over rows of the product of two topics' shares."""
    document_frequencies: np.ndarray
    """By word: the number of rows that have it."""
    expected_document_frequencies: np.ndarray
    """By word: that number if its tokens were scattered over the rows at random."""

    @classmethod
    def compute(
        cls,
        training_data: TrainingData,
        mixtures: np.ndarray,
        config: ImportanceHeuristics,
    ) -> "PeriodStatistics":
        """Summarize `mixtures` (document x topic), whose rows are those of `training_data`."""
        rows, period_count = (
            np.flatnonzero(training_data.lengths),
            training_data.timeline.num_periods,
        )
        mixtures, period_indices = mixtures[rows], training_data.period_indices[rows]
        labels = training_data.encode_row_labels()[rows]
        clusters, keys = pd.factorize(labels * period_count + period_indices)
        sizes, cluster_periods = np.bincount(clusters), keys % period_count
        cluster_sums = sum_by_index(clusters, mixtures, len(keys))
        main_counts = np.zeros((period_count, mixtures.shape[1]))
        np.add.at(main_counts, (period_indices, mixtures.argmax(1)), 1)

        def sum_clusters(values: np.ndarray) -> np.ndarray:
            return sum_by_index(cluster_periods, values, period_count)

        return cls(
            row_counts=sum_clusters(sizes),
            cluster_counts=sum_clusters(np.ones(len(keys))),
            squared_sizes=sum_clusters(sizes**2),
            sums=sum_clusters(cluster_sums),
            cluster_squares=sum_clusters(cluster_sums**2),
            cluster_products=sum_clusters(sizes[:, None] * cluster_sums),
            main_counts=main_counts,
            co_occurrence=(mixtures.T @ mixtures).astype(float),
            document_frequencies=training_data.marginals.document_frequencies,
            expected_document_frequencies=_compute_expected_document_frequencies(
                training_data, config.length_bin_count
            ),
        )

    @property
    def means(self) -> np.ndarray:
        """Period x topic: the mean mixture, and 0 in a period without rows."""
        return self.sums / self.sums.sum(1, keepdims=True).clip(0.5)

    @property
    def effective_sizes(self) -> np.ndarray:
        """By period: the number of equal clusters that would be as precise (Kish)."""
        return self.row_counts**2 / self.squared_sizes.clip(1)

    @property
    def main_shares(self) -> np.ndarray:
        """Period x topic: the share of rows mainly about the topic, or NaN without rows."""
        return self.main_counts / np.where(self.row_counts > 0, self.row_counts, np.nan)[:, None]

    def merge_topics(self, membership: np.ndarray) -> "PeriodStatistics":
        """Add up topics by the 0/1 matrix `membership` (topic x merged topic).

        For statistics whose documents are on other hosts. `cluster_squares` and `main_counts`
        become lower bounds, because they omit the members' co-occurrence in a document.
        """
        return self._replace(
            sums=self.sums @ membership,
            cluster_squares=self.cluster_squares @ membership,
            cluster_products=self.cluster_products @ membership,
            main_counts=self.main_counts @ membership,
            co_occurrence=membership.T @ self.co_occurrence @ membership,
        )
