"""Times written as integers: period numbers, compact dates, spreadsheet serials or Unix times."""

import numpy as np

from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.dates.formats import compose_days, expand_short_years, parse_days

SERIAL_EPOCH = np.datetime64("1899-12-30", "s")
MIN_SERIAL, MAX_SERIAL = 25_569, 54_789
"""A spreadsheet's day numbers from 1970 to 2050."""
MAX_PERIOD_NUMBER_RANGE = 60
"""Integers that resemble dates are still period numbers if their range is at most this."""
MIN_UNIX_SECONDS = 10**8
MIN_RECENT_UNIX_SECONDS = 5 * 10**8
MAX_RECENT_UNIX_SECONDS = 4 * 10**9
MAX_UNIX_SECONDS = 10**11
MIN_COMPACT_YEARS = {6: 1000, 8: 1000, 10: 1900, 12: 1700, 14: 1000, 17: 1000}
"""The minimum year of `YYYYMM` to `YYYYMMDDhhmmssfff`, by digit count, to exclude Unix times."""
MAX_COMPACT_YEAR = 2200
NOT_A_TIME = np.datetime64("NaT", "s")


def _count_digits(numbers: np.ndarray) -> np.ndarray:
    return np.searchsorted(10 ** np.arange(19), np.abs(numbers), "right")


def _parse_compact(numbers: np.ndarray) -> np.ndarray:
    """Read each number as `YYYYMM[DD[hh[mm[ss]]]]`; NaT where it is not such a time."""
    digit_counts = _count_digits(numbers)
    min_years = np.array([MIN_COMPACT_YEARS.get(count, 9999) for count in range(20)])[digit_counts]
    padded = numbers // 10 ** (digit_counts - 14).clip(0) * 10 ** (14 - digit_counts).clip(0)
    month, day, hour, minute, second = (padded // 10**power % 100 for power in (8, 6, 4, 2, 0))
    year = padded // 10**10
    days = compose_days(year, month, np.where(digit_counts == 6, 1, day))
    is_valid = (year >= min_years) & (year <= MAX_COMPACT_YEAR) & (hour < 24)
    is_valid &= (minute < 60) & (second < 60)
    seconds = (3600 * hour + 60 * minute + second).astype("timedelta64[s]")
    return np.where(is_valid, days + seconds, NOT_A_TIME)


def _parse_unix(numbers: np.ndarray) -> np.ndarray:
    """Parse Unix times in the unit, from seconds to nanoseconds, of the median digit count.

    A number that is a time from 1985 to 2096 in some unit is parsed in that unit instead.
    """
    exponent = np.clip((np.median(_count_digits(numbers)).astype(int) - 9) // 3, 0, 3)
    seconds = numbers // 1000**exponent
    for candidate_exponent in range(4):
        rescaled = numbers // 1000**candidate_exponent
        is_recent = (rescaled >= MIN_RECENT_UNIX_SECONDS) & (rescaled < MAX_RECENT_UNIX_SECONDS)
        seconds = np.where(is_recent, rescaled, seconds)
    is_valid = (seconds > -MAX_UNIX_SECONDS // 2) & (seconds < MAX_UNIX_SECONDS)
    return np.where(is_valid, seconds.astype("datetime64[s]"), NOT_A_TIME)


def _parse_unseparated(numbers: np.ndarray, day_first: bool | None) -> np.ndarray:
    """Read `DDMMYY`, `MMDDYY`, `YYMMDD`, `DDMMYYYY` or `MMDDYYYY`; a leading zero is optional."""
    unique_numbers, inverse, row_counts = np.unique(
        numbers, return_inverse=True, return_counts=True
    )
    digits = [f"{number:0{6 if unique_numbers[-1] < 10**6 else 8}}" for number in unique_numbers]
    spellings = [f"{text[:2]}-{text[2:4]}-{text[4:]}" for text in digits]
    return parse_days(spellings, row_counts, day_first).days[inverse]


def _expand_if_short_years(numbers: np.ndarray, is_padded: bool) -> np.ndarray:
    """Add the century if `numbers` wrap around, as in 98, 99, 0, 1; otherwise return them."""
    unique_numbers = np.unique(numbers)
    if not (unique_numbers[0] >= 0 and unique_numbers[0] <= 1 and 98 <= unique_numbers[-1] <= 99):
        return numbers
    if np.diff(unique_numbers).max() < 20:
        return numbers
    if not is_padded:
        raise InputError(
            f"The times {unique_numbers[0]} and {unique_numbers[-1]} appear to be two-digit years.",
            "Write four-digit years, or number the periods consecutively.",
            "time",
        )
    return expand_short_years(numbers)


def parse_integers(
    numbers: np.ndarray,
    fractions: np.ndarray,
    is_padded: bool,
    day_first: bool | None,
    period: str | None,
) -> np.ndarray:
    """Return `numbers` as they are, or as `datetime64` if most are dates; NaT marks the others.

    `fractions` are the rows' decimal parts, and `is_padded` says whether any has a leading zero.
    Numbers in the range of spreadsheet serial dates are parsed as dates only if `period` is set.
    """
    compact = _parse_compact(numbers)
    median = np.sort(numbers)[len(numbers) // 2]
    has_wide_range = int(numbers.max()) - int(numbers.min()) > MAX_PERIOD_NUMBER_RANGE
    valid_share = 1 - np.isnat(compact).mean()
    if valid_share == 1 or (valid_share >= 0.5 and (has_wide_range or median >= 1500_00)):
        return compact
    if abs(int(median)) >= MIN_UNIX_SECONDS:
        return _parse_unix(numbers)
    is_serial = (numbers >= MIN_SERIAL) & (numbers <= MAX_SERIAL)
    if is_serial.mean() > 0.5 and not is_padded:
        if period is not None:
            seconds = (numbers.clip(0, 10**6) + fractions) * 86_400
            times = SERIAL_EPOCH + seconds.round().astype("timedelta64[s]")
            return np.where((numbers > 0) & (numbers < 2 * MAX_SERIAL), times, NOT_A_TIME)
        if has_wide_range:
            day = (SERIAL_EPOCH + np.timedelta64(int(median), "D")).astype("datetime64[D]")
            raise InputError(
                f"Times such as {median} appear to be spreadsheet serial dates.",
                Message(
                    "Pass {} to parse that value as {}, or number the periods from 1.",
                    Argument("period"),
                    day,
                ),
                "time",
                int(median),
            )
    if numbers.min() >= 1_01_00 and numbers.max() < MIN_UNIX_SECONDS and has_wide_range:
        days = _parse_unseparated(numbers, day_first)
        if np.isnat(days).mean() < 0.1:
            return days
    return _expand_if_short_years(numbers, is_padded)
