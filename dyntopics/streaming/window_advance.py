"""How far a batch may advance a stream. Advancing closes periods, which cannot be undone."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.periods import MAX_PERIODS, Timeline
from dyntopics.heuristics.streaming import WindowHeuristics

MIN_IMPLAUSIBLE_GAP = 100
"""Between integer times. A gap is also implausible only at ten times the stream's length."""


def choose_latest_period(
    history: dict[int, int],
    new: np.ndarray,
    pending: np.ndarray,
    window: int,
    heuristics: WindowHeuristics,
) -> int:
    """Return the latest period that enough rows support. Rows after it are held back.

    `history` has the row count of each recent period, in order, and ends with the open one. `new`
    and `pending` have the periods of the batch's rows and of those held back before. The rows that
    support a period lie in it, or within twice its distance from the open period after it.
    """
    latest = max(history)
    sizes = pd.Series(history).add(pd.Series(new[new >= latest]).value_counts(), fill_value=0)
    typical_size = (sizes**2).sum() / max(sizes.sum(), 1)  # of the period of a random row
    regular_rows = min(heuristics.regular_row_share * typical_size, heuristics.max_regular_rows)
    gap_rows = np.clip(
        heuristics.gap_row_share * typical_size, heuristics.min_gap_rows, heuristics.max_gap_rows
    )
    rows = np.sort(np.concatenate([new, pending]))
    periods = np.union1d(list(history), rows[(rows > latest) & (rows <= new.max(initial=latest))])
    for period in periods[periods > latest].tolist():
        intervals = np.diff(periods[periods <= latest][-heuristics.recent_periods :])
        gap, usual_gap = period - latest, np.median(intervals) if len(intervals) else 1
        support = np.count_nonzero((rows >= period) & (rows <= period + 2 * gap))
        is_regular = gap <= usual_gap and period in sizes.index
        keeps_open_period = gap < window and sizes.get(latest, 0) >= regular_rows
        if support >= gap_rows or (is_regular and (support >= regular_rows or keeps_open_period)):
            latest = period
    return latest


def reject_implausible_gaps(timeline: Timeline, times: np.ndarray, window: int) -> None:
    """Raise an error if `times` jump into the future, or by far more than the stream's length."""
    periods = np.unique(
        np.append(
            timeline.compute_ordinals(times).clip(timeline.last_ordinal), timeline.last_ordinal
        )
    )
    gaps = np.diff(periods)
    if times.dtype.kind == "M":
        tomorrow = timeline.compute_ordinals(
            np.array([date.today() + timedelta(1)], "datetime64[D]")
        )
        is_into_future = (periods[:-1] <= tomorrow) & (periods[1:] > tomorrow + 1)
        max_gaps = np.where(is_into_future, window, MAX_PERIODS)
    else:
        max_gaps = np.maximum(MIN_IMPLAUSIBLE_GAP, 10 * (periods[:-1] - timeline.first_ordinal))
    if (gaps > max_gaps).any():
        index = np.argmax(gaps > max_gaps)
        time = times[timeline.compute_ordinals(times) == periods[index + 1]][0]
        raise InputError(
            f"The time {time} is {gaps[index]:,} periods after the one before it, and would close "
            "them all.",
            Message("Correct it, or pass {} if it is right.", Argument("accept_gaps", True)),
            "corpus",
            time,
        )
