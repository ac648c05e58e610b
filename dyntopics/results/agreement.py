"""Agreement of topics' trends and events between chains, and between the halves of a chain."""

from collections.abc import Sequence

import numpy as np

from dyntopics.heuristics.results import (
    ReliabilityHeuristics,
    ResultHeuristics,
    TrendAgreementHeuristics,
)
from dyntopics.results.estimates import Estimates
from dyntopics.results.events import Event, Lifetime

MIN_CORRELATION_PERIODS = 3
"""The correlation of two periods is always 1 or -1."""
EPSILON = 1e-12


def compare_trends(
    shares: np.ndarray,
    reference_shares: np.ndarray,
    document_counts: np.ndarray,
    config: TrendAgreementHeuristics,
) -> np.ndarray:
    """Return whether each topic's series in `shares` agrees with that in `reference_shares`.

    Both are (chain x) period x topic, and the result has no period axis. Two series agree if their
    overall shares are similar, and they are correlated or nearly equal after division by their
    means. Periods whose `document_counts` are 0 are ignored.
    """
    is_observed = document_counts > 0
    if not is_observed.any():
        is_observed, document_counts = ~is_observed, np.ones_like(document_counts)
    series = np.stack(np.broadcast_arrays(shares, reference_shares), dtype=np.float64)
    series = series[..., is_observed, :] + EPSILON
    totals = document_counts[is_observed] @ series
    has_similar_share = totals.max(0) <= config.max_share_ratio * totals.min(0)

    first, second = series / series.mean(-2, keepdims=True) - 1
    is_nearly_equal = ((first - second) ** 2).mean(-2) <= config.max_relative_difference**2
    scale = np.sqrt((first**2).mean(-2) * (second**2).mean(-2))
    correlations = (first * second).mean(-2) / scale.clip(EPSILON)
    is_correlated = (correlations >= config.min_correlation) & (
        is_observed.sum() >= MIN_CORRELATION_PERIODS
    )
    return has_similar_share & (is_correlated | is_nearly_equal)


def find_reliable_topics(
    estimates: Estimates, document_counts: np.ndarray, config: ReliabilityHeuristics
) -> np.ndarray:
    """Return whether each reported topic's words and trend recur in enough of the other chains.

    The reference is the chain whose topics are reported, which contains all of them. In another
    chain, a merged topic's share is the sum over only the members that the chain contains. That sum
    must reach `min_member_coverage` of the reference's, and follow the trend of the whole topic.
    """
    topic_count = estimates.topic_count
    if not estimates.has_independent_chains:
        return np.zeros(topic_count, bool)
    reference_index = estimates.is_in_chain.sum(1).argmax()
    shares = estimates.shares.mean(1, np.float64)[..., :topic_count]
    has_topic = estimates.is_in_chain[:, :topic_count]
    if estimates.members is not None:
        totals = document_counts @ shares
        has_topic = has_topic | (totals > config.min_member_coverage * totals[reference_index])
    has_trend = compare_trends(shares, shares[reference_index], document_counts, config.trend)
    is_recurring = np.delete(has_topic & has_trend, reference_index, axis=0)
    return is_recurring.mean(0) >= config.min_chain_fraction


def is_event_confirmed(
    event: Event, chain_lifetimes: Sequence[Lifetime], heuristics: ResultHeuristics
) -> bool:
    """Return whether enough of `chain_lifetimes` have a probable event like `event`."""
    config = heuristics.reliability
    is_in_chain = [
        any(
            (other.after > other.before) == (event.after > event.before)
            and abs(other.period - event.period) <= config.max_event_offset
            and other.probability >= heuristics.events.min_probability
            for other in lifetime.events
        )
        for lifetime in chain_lifetimes
    ]
    return bool(is_in_chain and np.mean(is_in_chain) >= config.min_chain_fraction)


def subtract_halves(draws: np.ndarray, axis: int) -> np.ndarray:
    """Return the mean of the second half of `draws` along `axis`, minus that of the first half."""
    first, second = (half.mean(axis, np.float64) for half in np.array_split(draws, 2, axis))
    return second - first


def compute_half_differences(estimates: Estimates) -> np.ndarray:
    """Return the mean share in each chain's second half minus that in its first half.

    The result is chain x period x topic, and 0 where the chain does not contain the topic.
    """
    return subtract_halves(estimates.shares, 1) * estimates.is_in_chain[:, None]
