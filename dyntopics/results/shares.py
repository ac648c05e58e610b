"""Each topic's share of each period, and its variance. docs/mathematics.md has the method."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from dyntopics._utils.validation import validate_level
from dyntopics.heuristics.results import ShareHeuristics
from dyntopics.results.period_statistics import PeriodStatistics

EPSILON = 1e-12


class ShareMoments(NamedTuple):
    """Both arrays are period x topic."""

    mean: np.ndarray
    variance: np.ndarray

    def compute_bands(self, level: float) -> np.ndarray:
        """Return the share and the ends of its Wilson interval, as band x period x topic."""
        quantile = ndtri((1 + validate_level(level)) / 2)
        inverse_size = quantile**2 * self.variance / compute_bernoulli_variance(self.mean)
        center = (self.mean + inverse_size / 2) / (1 + inverse_size)
        radius = np.sqrt(quantile**2 * self.variance + inverse_size**2 / 4) / (1 + inverse_size)
        lower = (center - radius).clip(0, self.mean)
        upper = (center + radius).clip(self.mean, 1)
        return np.stack([self.mean, lower, upper])


def compute_bernoulli_variance(shares: np.ndarray) -> np.ndarray:
    return np.maximum(shares * (1 - shares), EPSILON)


def _compute_sampling_variances(statistics: PeriodStatistics) -> np.ndarray:
    """Period x topic: the cluster-robust variance of the mean, and 0 for under two clusters."""
    means, clusters = statistics.means, statistics.cluster_counts[:, None]
    squares = (
        statistics.cluster_squares
        - 2 * means * statistics.cluster_products
        + means**2 * statistics.squared_sizes[:, None]
    )
    scale = (clusters > 1) * clusters / (clusters - 1).clip(1)
    return squares.clip(0) * scale / statistics.row_counts[:, None].clip(1) ** 2


def estimate_dispersions(statistics: PeriodStatistics, config: ShareHeuristics) -> np.ndarray:
    """Return each topic's `phi`, for which a share `m` has the variance `phi m (1 - m) / n`.

    `n` is the effective size. A period with one cluster has no sample variance, so it
    contributes its difference from the next period.
    """
    observed = statistics.row_counts > 0
    means, sizes = statistics.means[observed], statistics.effective_sizes[observed, None]
    degrees = statistics.cluster_counts[observed] - 1
    numerator = degrees @ (_compute_sampling_variances(statistics)[observed] * sizes)
    denominator = degrees @ compute_bernoulli_variance(means)
    is_paired = np.minimum(degrees[1:], degrees[:-1]) == 0
    numerator += is_paired @ (np.diff(means, axis=0) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1]))
    denominator += is_paired @ compute_bernoulli_variance((means[1:] + means[:-1]) / 2)
    numerator += EPSILON * config.default_dispersion
    return (numerator / (denominator + EPSILON)).clip(EPSILON, 1)


def _pool_earlier_periods(
    row_counts: np.ndarray, unsmoothed: ShareMoments, min_row_count: int
) -> tuple[ShareMoments, np.ndarray]:
    """For each period, pool the nearest earlier periods that have `min_row_count` rows together.

    Also returns the mean distance to those rows in periods, which is infinite if there are none.
    """
    ends = np.arange(len(row_counts))
    totals = np.append(0, row_counts.cumsum())
    starts = (totals.searchsorted(totals[:-1] - min_row_count, "right") - 1).clip(0)
    counts = totals[ends] - totals[starts]
    divisors = counts.clip(1)[:, None]

    def sum_rows(values: np.ndarray) -> np.ndarray:
        cumulative = np.pad((row_counts[:, None] * values).cumsum(0), [(1, 0), (0, 0)])
        return (cumulative[ends] - cumulative[starts]).clip(0) / divisors

    pooled = ShareMoments(
        sum_rows(unsmoothed.mean), sum_rows(row_counts[:, None] * unsmoothed.variance) / divisors
    )
    mean_ends = sum_rows(ends[:, None])[:, 0]
    distances = ends - mean_ends
    return pooled, np.where(counts > 0, distances, np.inf)


def _interpolate_neighbors(
    row_counts: np.ndarray, unsmoothed: ShareMoments, min_row_count: int
) -> tuple[ShareMoments, np.ndarray]:
    """Predict each period from the pooled periods on both sides, under a random walk.

    Also returns the walk's variance there in steps, which is 0 if there is no other period.
    """
    earlier, earlier_distance = _pool_earlier_periods(row_counts, unsmoothed, min_row_count)
    reversed_moments = ShareMoments(unsmoothed.mean[::-1], unsmoothed.variance[::-1])
    later, later_distance = _pool_earlier_periods(row_counts[::-1], reversed_moments, min_row_count)
    precision = 1 / earlier_distance + 1 / later_distance[::-1]
    steps = np.divide(1, precision, out=np.zeros_like(precision), where=precision > 0)
    weight = (steps / earlier_distance)[:, None]
    mean = weight * earlier.mean + (1 - weight) * later.mean[::-1]
    variance = weight * earlier.variance + (1 - weight) * later.variance[::-1]
    return ShareMoments(mean, variance), steps


def _smooth_sparse_periods(
    row_counts: np.ndarray, unsmoothed: ShareMoments, min_row_count: int
) -> ShareMoments:
    """Blend each period of under `min_row_count` rows with the prediction from its neighbors."""
    neighbors, steps = _interpolate_neighbors(row_counts, unsmoothed, min_row_count)
    has_rows, has_neighbors = row_counts > 0, steps > 0
    # A step's variance is a multiple of `m (1 - m)`. The multiple is estimated by moments, and is
    # at least that of a typical period's sampling variance.
    weights = row_counts * has_neighbors
    excess = (unsmoothed.mean - neighbors.mean) ** 2 - unsmoothed.variance - neighbors.variance
    scale = steps[:, None] * compute_bernoulli_variance((unsmoothed.mean + neighbors.mean) / 2)
    multiple = np.maximum(
        weights @ (excess / scale.clip(EPSILON)) / max(weights.sum(), 1),
        row_counts
        @ unsmoothed.variance
        / (row_counts @ compute_bernoulli_variance(unsmoothed.mean)),
    )
    walk_variance = multiple * steps[:, None] * compute_bernoulli_variance(neighbors.mean)
    predicted_variance = neighbors.variance + walk_variance
    # All topics have one weight, so that a period's shares add up to 1.
    unsmoothed_total = unsmoothed.variance.sum(1)
    weight = unsmoothed_total / (unsmoothed_total + predicted_variance.sum(1))
    weight *= (1 - row_counts / min_row_count).clip(0) * has_neighbors
    weight = np.where(has_rows, weight, 1)[:, None]
    return ShareMoments(
        (1 - weight) * unsmoothed.mean + weight * neighbors.mean,
        (1 - weight) ** 2 * unsmoothed.variance + weight * predicted_variance,
    )


def _estimate_unsmoothed_shares(
    statistics: PeriodStatistics, posterior: ShareMoments, config: ShareHeuristics
) -> ShareMoments:
    """Return each period's mean mixture, with the `posterior` variance plus that of sampling."""
    row_counts, means = statistics.row_counts, statistics.means
    sizes = statistics.effective_sizes[:, None].clip(1)
    degrees = (statistics.cluster_counts[:, None] - 1).clip(0)
    # A few rows can all miss a topic, so its pooled variance uses the neighbors' share too.
    neighbors, _ = _interpolate_neighbors(
        row_counts, ShareMoments(means, posterior.variance), config.min_row_count
    )
    is_sparse = (row_counts < config.min_row_count)[:, None]
    scale = np.maximum(
        compute_bernoulli_variance(means), compute_bernoulli_variance(neighbors.mean * is_sparse)
    )
    pooled = estimate_dispersions(statistics, config) * scale / sizes
    sampling = (
        degrees * _compute_sampling_variances(statistics)
        + config.pooled_degrees_of_freedom * pooled
    )
    sampling /= degrees + config.pooled_degrees_of_freedom
    return ShareMoments(means, sampling + posterior.variance)


def estimate_shares(
    statistics: PeriodStatistics, posterior: ShareMoments, config: ShareHeuristics
) -> ShareMoments:
    """Return every period's shares. `posterior` holds the moments of the sampler's draws.

    If no document has a token, the posterior mean is treated as one document's mixture.
    """
    if not statistics.row_counts.any():
        sampling = config.default_dispersion * compute_bernoulli_variance(posterior.mean)
        return ShareMoments(posterior.mean, posterior.variance + sampling)
    unsmoothed = _estimate_unsmoothed_shares(statistics, posterior, config)
    return _smooth_sparse_periods(statistics.row_counts, unsmoothed, config.min_row_count)


def estimate_range_share(
    statistics: PeriodStatistics, posterior: ShareMoments, periods: range, config: ShareHeuristics
) -> ShareMoments:
    """Return each topic's share of all the documents in the `periods` (indices)."""
    weights = statistics.row_counts[periods]
    if weights.sum() >= config.min_row_count:
        unsmoothed = _estimate_unsmoothed_shares(statistics, posterior, config)
        weights = weights / weights.sum()
        return ShareMoments(
            weights @ unsmoothed.mean[periods], weights**2 @ unsmoothed.variance[periods]
        )
    # These periods are shrunk toward the same neighbors, so their errors do not average out.
    smoothed = estimate_shares(statistics, posterior, config)
    return ShareMoments(
        mean=np.average(smoothed.mean[periods], 0, weights + EPSILON),
        variance=np.average(smoothed.variance[periods], 0, weights + EPSILON),
    )
