"""Parsing a column of times, with one format inferred for all rows."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics._utils.formatting import format_truncated_list
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.dates.formats import parse_days
from dyntopics.corpus.dates.integers import parse_integers
from dyntopics.corpus.dates.time_of_day import split_time_of_day
from dyntopics.corpus.metadata import as_time_column

INTEGER_PATTERN = re.compile(r"(-?\d{1,19})(?:\.0*)?|(\d{5}|\d{9,10})[.,](\d{1,20})", re.ASCII)
"""A spreadsheet's day and a Unix second may have a fraction."""
MAX_INTEGER = 2**63 - 1
MAX_TIME_STRING_LENGTH = 100


class ParsedTimes(NamedTuple):
    times: np.ndarray
    """`int64`, `datetime64[D]`, or `datetime64[s]` if any row has a time of day."""
    is_invalid: np.ndarray
    """By row: whether the value is missing or is not a time. Its entry in `times` is arbitrary."""
    day_first: bool | None = None
    """The order of day and month, if it was given or the column shows it."""


def format_rows(cells: pd.Series) -> str:
    """Format the first few `cells`, which are indexed by row name, as `row 3: 'value', ...`."""
    return format_truncated_list(
        f"row {row}: {'' if is_missing else str(value)[:40]!r}"
        for (row, value), is_missing in zip(cells.items(), cells.isna(), strict=True)
    )


def create_invalid_times_error(
    column: pd.Series, is_invalid: np.ndarray, can_drop: bool
) -> InputError:
    """Return the error for the `is_invalid` rows. If `can_drop`, it suggests dropping them."""
    invalid_times = column[is_invalid]
    remedy = "Use dates such as 2024-03-31, or integers throughout."
    if can_drop:
        remedy = Message("{} To exclude those rows, pass {}.", remedy, Argument("undated", "drop"))
    problem = (
        f"{len(invalid_times):,} of {len(column):,} times are missing or cannot be parsed "
        f"({format_rows(invalid_times)})."
    )
    return InputError(problem, remedy, "time", invalid_times.iloc[0])


def _wrap_datetimes(times: np.ndarray, day_first: bool | None = None) -> ParsedTimes:
    is_invalid = np.isnat(times)
    days = times.astype("datetime64[D]")
    has_time_of_day = (times != days)[~is_invalid].any()
    resolved = times.astype("datetime64[s]") if has_time_of_day else days
    return ParsedTimes(resolved, is_invalid, day_first)


def _parse_integer_column(
    time_strings: list[str], codes: np.ndarray, day_first: bool | None, period: str | None
) -> ParsedTimes:
    matches = [INTEGER_PATTERN.fullmatch(time_string) for time_string in time_strings]
    values = [int(match[1] or match[2]) if match else MAX_INTEGER for match in matches]
    numbers = np.array([x if abs(x) < MAX_INTEGER else MAX_INTEGER for x in values], np.int64)
    numbers = numbers[codes]
    is_valid = numbers != MAX_INTEGER
    has_non_integers = any(
        text and not match for text, match in zip(time_strings, matches, strict=True)
    )
    if is_valid.mean() < 0.5 and has_non_integers:
        return ParsedTimes(numbers, np.ones(len(codes), bool))
    if not is_valid.any():
        return ParsedTimes(numbers, ~is_valid)
    fractions = np.array([float(f"0.{match[3] or 0}") if match else 0 for match in matches])[codes]
    is_padded = any(match and re.match(r"0\d", match[0]) for match in matches)
    parsed = parse_integers(numbers[is_valid], fractions[is_valid], is_padded, day_first, period)
    if parsed.dtype.kind != "M":
        numbers[is_valid] = parsed
        return ParsedTimes(numbers, ~is_valid | (fractions > 0))
    times = np.full(len(codes), np.datetime64("NaT", "s"))
    times[is_valid] = parsed
    return _wrap_datetimes(times)


def _parse_text_column(
    time_strings: list[str], codes: np.ndarray, day_first: bool | None, period: str | None
) -> ParsedTimes:
    if "year" in str(period).lower():  # a year alone is precise enough
        time_strings = [
            f"{text}-01" if re.fullmatch(r"\d{4}", text) else text for text in time_strings
        ]
    dates, seconds, offsets = zip(*map(split_time_of_day, time_strings), strict=True)
    date_codes, unique_strings = pd.factorize(np.array(dates, object))
    row_counts = np.bincount(date_codes[codes], minlength=len(unique_strings))
    days, day_first = parse_days(unique_strings.tolist(), row_counts, day_first)
    times = (days[date_codes] + np.array(seconds, "timedelta64[s]"))[codes]
    row_offsets = pd.Series(np.array(offsets, float)[codes])
    if "hour" in str(period).lower() and row_offsets.nunique() > 1:
        shifts = (row_offsets.mode()[0] - row_offsets).fillna(0)
        times += shifts.to_numpy(np.int64).astype("timedelta64[s]")
    return _wrap_datetimes(times, day_first)


def parse_times(
    column: pd.Series, day_first: bool | None = None, period: str | None = None
) -> ParsedTimes:
    """Parse `column` in the format that matches the most rows; a tie is an `InputError`.

    Time zones are ignored, with one exception: if `period` is hourly and the rows have
    different UTC offsets, all are converted to the most frequent one. If it is yearly, years
    may be mixed with dates.
    """
    if column.empty:
        return ParsedTimes(np.zeros(0, np.int64), np.zeros(0, bool), day_first)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_localize(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "M":
        return _wrap_datetimes(column.to_numpy().astype("datetime64[s]"), day_first)
    texts = column.astype(object).where(column.notna(), "").to_numpy()
    codes, unique_strings = pd.factorize(
        np.array([str(text).strip().lower() for text in texts], object)
    )
    time_strings = [text if len(text) <= MAX_TIME_STRING_LENGTH else "?" for text in unique_strings]
    integer_result = _parse_integer_column(time_strings, codes, day_first, period)
    if not integer_result.is_invalid.any():
        return integer_result._replace(day_first=day_first)
    text_result = _parse_text_column(time_strings, codes, day_first, period)
    return min(text_result, integer_result, key=lambda parsed: parsed.is_invalid.sum())


def read_times(values: Any, day_first: bool | None = None, period: str | None = None) -> np.ndarray:
    """Return the times of `parse_times`, and raise an error if any of `values` is invalid."""
    column = as_time_column(values)
    times, is_invalid, _ = parse_times(column, day_first, period)
    if is_invalid.any():
        raise create_invalid_times_error(column, is_invalid, can_drop=False)
    return times
