"""Parsing a table's time column, and filtering the rows whose time is invalid or an outlier."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.dates import create_invalid_times_error, format_rows, parse_times
from dyntopics.corpus.options import ReadOptions

MIN_ROWS_FOR_OUTLIERS = 10
MAX_OUTLIER_SHARE = 0.05
MIN_GAP_DAYS, MIN_GAP_NUMBERS = 60, 10
PLACEHOLDER_DAYS = np.array(
    ["1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1969-12-31", "1970-01-01",
     "2099-12-31", "9999-12-31"],
    "datetime64[D]",
)  # fmt: skip
PLACEHOLDER_NUMBERS = np.array([-9999, -999, -99, -1, 0, 9999])
"""Sentinel values that databases and spreadsheets write for a missing time."""


class RowTimes(NamedTuple):
    times: np.ndarray
    """The times of the rows for which `is_kept` is True."""
    is_kept: np.ndarray
    day_first: bool | None
    dropped_rows: pd.DataFrame
    """The `row`, `time` and `reason` of each row that is not kept."""


def find_outliers(times: np.ndarray) -> np.ndarray:
    """Return a mask of the `times` whose gap to the central range exceeds that range's width.

    Up to `MAX_OUTLIER_SHARE` of the rows at either end can be outliers, and so can placeholders
    in up to half of the rows.
    """
    if times.dtype.kind == "M":
        times = times.astype("datetime64[D]")
        placeholders, min_gap = PLACEHOLDER_DAYS, MIN_GAP_DAYS
    else:
        placeholders, min_gap = PLACEHOLDER_NUMBERS, MIN_GAP_NUMBERS
    values = times.astype(np.int64).astype(float)
    is_placeholder = np.isin(times, placeholders)
    sorted_values = np.sort(
        values[~is_placeholder] if 2 * is_placeholder.sum() < len(times) else values
    )
    is_small = len(sorted_values) < MIN_ROWS_FOR_OUTLIERS
    if not len(times) or (is_small and times.dtype.kind != "M"):
        return np.zeros(len(times), bool)
    trimmed_count = 0 if is_small else max(1, int(MAX_OUTLIER_SHARE * len(sorted_values)))
    low = sorted_values[trimmed_count]
    high = sorted_values[-1 - trimmed_count]
    unique_values = np.unique(values)
    first, last = unique_values.searchsorted([low, high])
    while True:  # extend the central range to every value within `max_gap` of it
        max_gap = max(unique_values[last] - unique_values[first], min_gap)
        new_first = unique_values.searchsorted(unique_values[first] - max_gap)
        new_last = unique_values.searchsorted(unique_values[last] + max_gap, "right") - 1
        if (new_first, new_last) == (first, last):
            return (values < unique_values[first]) | (values > unique_values[last])
        first, last = new_first, new_last


def parse_row_times(column: pd.Series, options: ReadOptions) -> RowTimes:
    """Parse `column`, indexed by row name, and apply `options.undated` and `options.outliers`."""
    times, is_invalid, day_first = parse_times(column, options.day_first, options.period)
    if is_invalid.any() and (options.undated == "error" or is_invalid.all()):
        raise create_invalid_times_error(column, is_invalid, can_drop=not is_invalid.all())
    is_outlier = np.zeros(len(column), bool)
    if options.outliers != "keep":
        is_outlier[~is_invalid] = find_outliers(times[~is_invalid])
    is_kept = ~is_invalid & ~is_outlier
    if is_outlier.any() and options.outliers == "error":
        raise InputError(
            f"{is_outlier.sum():,} of {len(column):,} times are outliers "
            f"({format_rows(column[is_outlier])}); the others range from {times[is_kept].min()} "
            f"to {times[is_kept].max()}.",
            Message(
                "Correct them, or pass {} to exclude those rows or {} to keep them.",
                Argument("outliers", "drop"),
                Argument("outliers", "keep"),
            ),
            "time",
        )
    values = column[~is_kept].astype(object)
    dropped_rows = pd.DataFrame(
        {
            "row": values.index,
            "time": [str(value) for value in values.where(values.notna(), "")],
            "reason": np.where(is_invalid[~is_kept], "undated", "outlier"),
        }
    )
    return RowTimes(times[is_kept], is_kept, day_first, dropped_rows)
