"""Cached quantities that most tables derive from a fit: shares, lifetimes and topic words."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics.heuristics.results import DEFAULT_HEURISTICS, ResultHeuristics
from dyntopics.results.agreement import find_reliable_topics
from dyntopics.results.change_points import ShareSeries
from dyntopics.results.estimates import Estimates
from dyntopics.results.events import Lifetime, infer_lifetimes
from dyntopics.results.importance import compute_specificities
from dyntopics.results.interpolation import average_words, interpolate_words
from dyntopics.results.period_statistics import PeriodStatistics
from dyntopics.results.period_words import PeriodWordEstimator
from dyntopics.results.relations import assign_themes, compute_affinities, compute_word_similarities
from dyntopics.results.shares import ShareMoments, estimate_dispersions, estimate_shares
from dyntopics.results.training_data import TrainingData


def find_topic_indices(requested: Any, ids: np.ndarray, parameter: str = "topics") -> np.ndarray:
    """Return the indices in `ids` of one topic id or several; None selects all topics.

    `parameter` is the name of `requested` in an error.
    """
    if requested is None:
        return np.arange(len(ids))
    index_by_id = {topic: index for index, topic in enumerate(ids.tolist())}
    requested_ids = (
        list(requested)
        if isinstance(requested, Iterable) and not isinstance(requested, str)
        else [requested]
    )
    for topic in requested_ids:
        if not isinstance(topic, Hashable) or topic not in index_by_id:
            valid_ids = ", ".join(map(str, ids[:30])) + ", ..." * (len(ids) > 30)
            remedy = f"Use one of: {valid_ids}."
            raise InputError(f"There is no topic {topic!r}.", remedy, parameter, topic)
    return np.array([index_by_id[topic] for topic in requested_ids], int)


def validate_labels(names: Mapping[int, str], ids: np.ndarray) -> dict[int, str]:
    """Return `names` as a dict, after checking that it maps `ids` to non-blank strings."""
    has_string_values = isinstance(names, Mapping) and all(
        isinstance(label, str) for label in names.values()
    )
    if not has_string_values or not all(map(str.strip, names.values())):
        remedy = 'Map topic ids to non-blank labels, as in rename({3: "Health care"}).'
        raise create_argument_error("names", names, remedy)
    if any(label.encode(errors="replace").decode() != label for label in names.values()):
        raise create_argument_error("names", names, "Use labels without lone surrogates.")
    topic_ids = ids[find_topic_indices(names, ids, "names")].tolist()
    return dict(zip(topic_ids, names.values(), strict=True))


@dataclass(frozen=True, eq=False)
class Summary:
    """Lazily computed quantities of one fit.

    Topic axes end with any remainder, except in `topic_ids`, `is_reliable`, `lifetimes` and
    `similarities`.
    """

    training_data: TrainingData
    estimates: Estimates
    heuristics: ResultHeuristics = DEFAULT_HEURISTICS

    @property
    def topic_ids(self) -> np.ndarray:
        return self.estimates.topic_ids[: self.estimates.topic_count]

    @cached_property
    def statistics(self) -> PeriodStatistics:
        estimates = self.estimates
        return estimates.statistics or PeriodStatistics.compute(
            self.training_data, estimates.mixtures, self.heuristics.importance
        )

    @cached_property
    def posterior_moments(self) -> ShareMoments:
        """The mean and the variance of the shares over the sampler's draws."""
        draws = self.estimates.pool_draws(self.estimates.shares)
        mean, variance = np.stack([(values.mean(0), values.var(0)) for values in draws], axis=2)
        return ShareMoments(mean, variance)

    @cached_property
    def share_moments(self) -> ShareMoments:
        return estimate_shares(self.statistics, self.posterior_moments, self.heuristics.shares)

    @property
    def shares(self) -> np.ndarray:
        """Period x topic."""
        return self.share_moments.mean

    @cached_property
    def prior_weights(self) -> np.ndarray:
        """Period x topic: the mean top-level weights, or the shares in a model without any."""
        if self.estimates.weights is None:
            return self.shares
        draws = self.estimates.pool_draws(self.estimates.weights)
        return np.stack([values.mean(0) for values in draws], axis=1)

    @cached_property
    def usage(self) -> np.ndarray:
        """Period x topic: the usage, which is the share times the period's document count."""
        return self.training_data.period_document_counts[:, None] * self.shares

    @cached_property
    def overall_shares(self) -> np.ndarray:
        return self.usage.sum(0) / self.training_data.period_document_counts.sum()

    @cached_property
    def is_reliable(self) -> np.ndarray:
        """Whether each reported topic's words and trend recur across independent chains."""
        return find_reliable_topics(
            self.estimates, self.training_data.period_document_counts, self.heuristics.reliability
        )

    @property
    def is_unreliable(self) -> np.ndarray:
        """Whether each reported topic failed the check; all False if there was no check."""
        return ~self.is_reliable & self.estimates.has_independent_chains

    @cached_property
    def dispersions(self) -> np.ndarray:
        return estimate_dispersions(self.statistics, self.heuristics.shares)

    @cached_property
    def similarities(self) -> np.ndarray:
        words = self.lifetime_words
        return compute_word_similarities(words[: len(self.topic_ids)], self.overall_shares @ words)

    @cached_property
    def specificities(self) -> np.ndarray:
        words, shares = self.lifetime_words, self.overall_shares
        return compute_specificities(
            words, shares, self.dispersions, self.statistics, self.heuristics.importance
        )

    def build_series(self, shares: np.ndarray, sizes: np.ndarray) -> ShareSeries:
        """Return the change-point model's input from `shares` and their effective `sizes`."""
        dispersions = self.dispersions[: len(self.topic_ids)].clip(
            self.heuristics.change_points.min_dispersion
        )
        affinities = compute_affinities(self.similarities, self.heuristics.relations)
        return ShareSeries(shares, sizes / dispersions, affinities)

    def _infer_lifetimes(self, shares: np.ndarray, columns: np.ndarray) -> list[Lifetime]:
        """Return the lifetimes of the topics at `columns`, given `shares` (period x topic)."""
        statistics, period_count = self.statistics, self.training_data.timeline.num_periods
        observed_periods = np.flatnonzero(statistics.row_counts)
        if not len(observed_periods):  # a stream's window may contain no tokens
            return [Lifetime(np.ones(period_count, bool), [])] * len(columns)
        shares, sizes, affinities = self.build_series(
            shares[observed_periods, : len(self.topic_ids)],
            statistics.effective_sizes[observed_periods, None],
        )
        series = ShareSeries(shares[:, columns], sizes[:, columns], affinities[columns][:, columns])
        specificities = self.specificities[columns]
        return list(
            infer_lifetimes(series, observed_periods, period_count, specificities, self.heuristics)
        )

    @cached_property
    def lifetimes(self) -> list[Lifetime]:
        """Each reported topic's alive mask and events."""
        return self._infer_lifetimes(self.statistics.means, np.arange(len(self.topic_ids)))

    @cached_property
    def chain_lifetimes(self) -> dict[int, tuple[Lifetime, ...]]:
        """By the column of each reliable topic: its lifetime in each chain's own shares."""
        columns = np.flatnonzero(self.is_reliable)
        chain_shares = self.estimates.shares.mean(1, np.float64) if len(columns) else ()
        by_chain = [self._infer_lifetimes(shares, columns) for shares in chain_shares]
        return dict(zip(columns.tolist(), zip(*by_chain, strict=True), strict=True))

    def assign_themes(self, count: int | None = None) -> np.ndarray:
        shares = self.overall_shares[: len(self.topic_ids)]
        return assign_themes(
            self.similarities,
            self.statistics,
            shares,
            count,
            self.estimates.document_clusters,
            self.heuristics.relations,
        )

    def estimate_period_words(
        self, period_index: int, columns: slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Like `PeriodWordEstimator.estimate_words`, but a topic in use must also be alive."""
        word_indices, probabilities, is_used = self._period_word_estimator.estimate_words(
            period_index, columns
        )
        return word_indices, probabilities, is_used & self.is_alive[period_index, columns]

    @cached_property
    def _period_word_estimator(self) -> PeriodWordEstimator:
        return PeriodWordEstimator(self.training_data, self.estimates, self.heuristics.period_words)

    @cached_property
    def is_alive(self) -> np.ndarray:
        """Period x topic; False for the remainder."""
        is_alive = np.stack([lifetime.is_alive for lifetime in self.lifetimes], axis=1)
        return np.pad(is_alive, [(0, 0), (0, int(self.estimates.has_remainder))])

    @cached_property
    def lifetime_words(self) -> np.ndarray:
        """Topic x word: the model's word probabilities, averaged over periods by usage."""
        return self.average_topic_words(self.usage)

    def average_topic_words(self, weights: np.ndarray) -> np.ndarray:
        """Return word probabilities (topic x word) averaged under `weights` (period x topic)."""
        return average_words(self.estimates.topic_words, self.estimates.knot_weights, weights)

    def interpolate_model_words(self, period_index: int) -> np.ndarray:
        """Return the model's float32 word probabilities (topic x word) in one period."""
        return interpolate_words(
            self._transposed_topic_words, self.estimates.knot_weights[period_index]
        )

    @cached_property
    def _transposed_topic_words(self) -> np.ndarray:
        """Knot x topic x word, C-contiguous."""
        return np.ascontiguousarray(self.estimates.topic_words.swapaxes(1, 2))
