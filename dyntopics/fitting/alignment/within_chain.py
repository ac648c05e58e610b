"""Per-topic statistics of a chain's draws, which are additive when topics are merged."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from dyntopics._utils.vectors import compute_cosine_similarities
from dyntopics.heuristics.fitting import AlignmentHeuristics
from dyntopics.models import Design
from dyntopics.models.knots import Knots

REMAINDER = -1
"""The index of the last column, which pools all topics that have no separate column."""


class DrawTotals(NamedTuple):
    """Statistics of draws. Each array's last axis has the topics, followed by the remainder."""

    shares: np.ndarray
    """Draw x period x topic."""
    mixtures: np.ndarray
    """Document x topic, summed over draws."""
    word_mass: np.ndarray
    """Knot x word x topic: word probabilities, weighted by the topic's usage near the knot."""
    weights: np.ndarray
    """Draw x period x topic: the top-level weights, with zero draws if the model has none."""

    @classmethod
    def from_batch(
        cls,
        shares: np.ndarray,
        mixtures: np.ndarray,
        topic_words: np.ndarray,
        knots: Knots,
        design: Design,
        weights: np.ndarray | None = None,
    ) -> "DrawTotals":
        """Return the totals of a batch of draws, with an empty remainder.

        `shares` and `weights` have one entry per draw. `mixtures` and `topic_words` are sums over
        the draws, and their padding rows are dropped.
        """
        mixtures = mixtures[: len(design.document_frame)]
        topic_words = topic_words[:, : design.vocabulary_size]
        shares = _interpolate_empty_periods(shares / np.maximum(shares.sum(2, keepdims=True), 0.5))
        topic_usage = (
            knots.compute_interpolation_matrix().T
            @ ((design.period_document_counts[:, None] + 1e-3) * shares.mean(0))
            + 1e-12
        )
        word_mass = topic_words * topic_usage[:, None].astype(np.float32)
        arrays = shares, mixtures, word_mass, shares[:0] if weights is None else weights
        return cls(
            *(np.pad(x.astype(np.float32), [(0, 0)] * (x.ndim - 1) + [(0, 1)]) for x in arrays)
        )

    @property
    def topic_count(self) -> int:
        """The number of topics, excluding the remainder."""
        return self.shares.shape[-1] - 1

    def merge_columns(self, columns: np.ndarray, topics: int) -> "DrawTotals":
        """Return totals with `topics` topic columns, with topic `k` added to column `columns[k]`.

        An entry of `columns` may be `REMAINDER`.
        """
        targets = np.append(columns, REMAINDER) % (topics + 1)
        ones = np.ones(len(targets), np.float32)
        mapping = csr_array(
            (ones, targets, np.arange(len(targets) + 1)), shape=(len(targets), topics + 1)
        )
        return DrawTotals(
            *(
                (x.reshape(-1, len(targets)) @ mapping).reshape(*x.shape[:-1], topics + 1)
                for x in self
            )
        )

    def match_topics(self, reference: "DrawTotals", min_cosine: float) -> np.ndarray:
        """Return each topic's matching column in `reference`, or `REMAINDER` if it has none.

        The matching is one-to-one, and maximizes the total cosine similarity of the topics' words
        over pairs with a similarity of at least `min_cosine`.
        """
        words, reference_words = (
            totals.word_mass.sum(0, np.float64)[:, :-1] for totals in (self, reference)
        )
        cosine = compute_cosine_similarities(words.T, reference_words.T)
        rows, matches = linear_sum_assignment(cosine * (cosine >= min_cosine), maximize=True)
        columns = np.full(self.topic_count, REMAINDER)
        columns[rows] = np.where(cosine[rows, matches] >= min_cosine, matches, REMAINDER)
        return columns

    def concatenate(
        self, later_totals: "DrawTotals", heuristics: AlignmentHeuristics
    ) -> "DrawTotals":
        """Return these totals combined with `later_totals`, from later draws of the same chain.

        Topics may have changed slots, so they are matched first. An unmatched topic gets a new
        column if its peak share is at least `min_tracked_share`.
        """
        columns = later_totals.match_topics(self, heuristics.min_cosine_within_chain)
        peak_shares = later_totals.shares.mean(0).max(0)[:-1]
        is_new = (columns == REMAINDER) & (peak_shares >= heuristics.min_tracked_share)
        columns[is_new] = self.topic_count + np.arange(is_new.sum())
        topic_count = self.topic_count + int(is_new.sum())
        earlier = self.merge_columns(np.arange(self.topic_count), topic_count)
        later = later_totals.merge_columns(columns, topic_count)
        return DrawTotals(
            np.concatenate([earlier.shares, later.shares]),
            earlier.mixtures + later.mixtures,
            earlier.word_mass + later.word_mass,
            np.concatenate([earlier.weights, later.weights]),
        )


def _interpolate_empty_periods(shares: np.ndarray) -> np.ndarray:
    """Return `shares` with the periods that have no documents linearly interpolated."""
    observed_periods = np.flatnonzero(shares[0].any(1))
    fractional_index = np.interp(
        np.arange(shares.shape[1]), observed_periods, np.arange(len(observed_periods))
    )
    left, right = (
        observed_periods[np.floor(fractional_index).astype(int)],
        observed_periods[np.ceil(fractional_index).astype(int)],
    )
    return shares[:, left] + (fractional_index % 1)[:, None] * (shares[:, right] - shares[:, left])
