"""Tables of topics over time: shares, top-level weights, events, and two periods compared."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.messages import Argument, Message
from dyntopics._utils.validation import validate_level
from dyntopics.corpus.periods import Timeline
from dyntopics.models.hyperparameters import Range
from dyntopics.results.agreement import is_event_confirmed
from dyntopics.results.estimates import BAND_NAMES
from dyntopics.results.shares import estimate_range_share
from dyntopics.results.summary import Summary

PERIOD_DTYPE = "period"
"""A sentinel for the dtype of a column of periods."""
EVENT_COLUMNS = {
    "topic": np.int64,
    "kind": str,
    "period": PERIOD_DTYPE,
    "probability": float,
    "before": float,
    "after": float,
    "earliest": PERIOD_DTYPE,
    "latest": PERIOD_DTYPE,
    "importance": float,
}
PROBABILITY_RANGE = Range(
    "from 0 to 1", upper_bound=1, includes_zero=True, includes_upper_bound=True
)


def build_table(
    timeline: Timeline, rows: Sequence[Any], dtypes: dict[str, Any], origin: int = 0
) -> pd.DataFrame:
    """Return `rows` with these `dtypes`. A `PERIOD_DTYPE` column holds ordinals minus `origin`."""
    table = pd.DataFrame(rows, columns=list(dtypes))
    for name, dtype in dtypes.items():
        column = table[name].astype(np.int64 if dtype is PERIOD_DTYPE else dtype)
        table[name] = (
            timeline.compute_period_starts(origin + column.to_numpy())
            if dtype is PERIOD_DTYPE
            else column
        )
    return table


def _build_period_table(summary: Summary, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    ids, periods = summary.estimates.topic_ids, summary.training_data.timeline.periods
    keys = {"topic": np.repeat(ids, len(periods)), "period": np.tile(periods, len(ids))}
    shape = len(periods), len(ids)
    return pd.DataFrame(keys | {n: np.broadcast_to(x, shape).T.ravel() for n, x in columns.items()})


def tabulate_prevalence(summary: Summary, level: float) -> pd.DataFrame:
    bands = dict(zip(BAND_NAMES, summary.share_moments.compute_bands(level), strict=True))
    documents = summary.training_data.period_document_counts[:, None]
    counts = {"documents": documents, "main_share": summary.statistics.main_shares}
    return _build_period_table(summary, bands | counts)


def tabulate_weights(summary: Summary, level: float) -> pd.DataFrame:
    estimates = summary.estimates
    tails = [(1 - validate_level(level)) / 2, (1 + level) / 2]
    if estimates.weights is None:
        raise InputError(
            "This fit has no top-level weights.",
            "Fit with dt.MCMC() or a program with the site 'shares', or call prevalence() for the "
            "topics' shares.",
        )
    draws = estimates.pool_draws(estimates.weights)
    lower, upper = np.stack([np.quantile(values, tails, axis=0) for values in draws], axis=2)
    mean = summary.prior_weights
    bands = np.stack([np.minimum(lower, mean), upper.clip(max=1).clip(mean)])
    lower, upper = bands if estimates.is_posterior else bands * np.nan
    return _build_period_table(summary, {"weight": mean, "lower": lower, "upper": upper})


def tabulate_events(summary: Summary, min_probability: float | None) -> pd.DataFrame:
    if min_probability is None:
        min_probability = summary.heuristics.events.min_probability
    threshold = PROBABILITY_RANGE.validate_number("min_probability", min_probability)
    events = [
        (column, event)
        for column, lifetime in enumerate(summary.lifetimes)
        for event in lifetime.events
        if event.probability >= threshold
    ]
    timeline = summary.training_data.timeline
    rows = [(summary.topic_ids[column], *event) for column, event in events]
    table = build_table(timeline, rows, EVENT_COLUMNS, timeline.first_ordinal)
    is_confirmed = [
        is_event_confirmed(event, summary.chain_lifetimes.get(column, ()), summary.heuristics)
        for column, event in events
    ]
    table["reliable"] = np.array(is_confirmed, bool)
    is_unreliable = table["topic"].isin(summary.topic_ids[summary.is_unreliable])
    return table.iloc[np.lexsort((-table["importance"], is_unreliable))].reset_index(drop=True)


def _parse_range(timeline: Timeline, name: str, value: Any) -> range:
    """Return the period indices of one period, of a pair of ends, or of consecutive periods."""
    if isinstance(value, slice) and value.step is None:
        ends = zip((value.start, value.stop), timeline.periods[[0, -1]], strict=True)
        value = [default if end is None else end for end, default in ends]
    periods = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    indices = np.array([timeline.get_period_index(period) for period in periods], int)
    gaps = np.diff(indices)
    if not len(indices) or (gaps < 0).any() or (len(indices) > 2 and (gaps > 1).any()):
        example = tuple(timeline.format_periods(timeline.periods[[0, -1]]))
        remedy = f"Use one period, or the first and last of a range, such as {example}."
        raise create_argument_error(name, value, remedy)
    return range(indices[0], indices[-1] + 1)


def compare_periods(summary: Summary, first: Any, second: Any, level: float) -> pd.DataFrame:
    timeline = summary.training_data.timeline
    first_range = _parse_range(timeline, "first", first)
    second_range = _parse_range(timeline, "second", second)
    if set(first_range).intersection(second_range):
        problem = Message(
            "{} and {} overlap.", Argument("first", first), Argument("second", second)
        )
        raise InputError(problem, "Use disjoint periods.", "second", second)
    statistics, posterior = summary.statistics, summary.posterior_moments
    first_shares = estimate_range_share(
        statistics, posterior, first_range, summary.heuristics.shares
    )
    second_shares = estimate_range_share(
        statistics, posterior, second_range, summary.heuristics.shares
    )
    difference = first_shares.mean - second_shares.mean
    radius = ndtri((1 + validate_level(level)) / 2) * np.sqrt(
        first_shares.variance + second_shares.variance
    )
    return pd.DataFrame(
        {
            "topic": summary.estimates.topic_ids,
            "first": first_shares.mean,
            "second": second_shares.mean,
            "difference": difference,
            "lower": (difference - radius).clip(-1),
            "upper": (difference + radius).clip(max=1),
        }
    )
