"""`Timeline`: the consecutive calendar periods that a corpus spans."""

import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.dates import read_times

MAX_PERIODS = 20_000
MAX_AUTOMATIC_PERIODS = 60
MIN_YEAR, MAX_YEAR = 1000, 3000


class CalendarUnit(NamedTuple):
    """A period unit, in terms of a NumPy datetime unit."""

    base_unit: str
    length: int
    """The unit's length in base units."""
    epoch_offset: int
    """The number of base units from the start of ordinal 0 to 1970-01-01."""


CALENDAR_UNITS = {
    "hour": CalendarUnit("h", 1, 0),
    "day": CalendarUnit("D", 1, 0),
    "week": CalendarUnit("D", 7, 3),
    "month": CalendarUnit("M", 1, 1970 * 12),
    "quarter": CalendarUnit("M", 3, 1970 * 12),
    "year": CalendarUnit("Y", 1, 1970),
}
PERIOD_PATTERN = re.compile(rf"([1-9]\d{{0,5}})?\s*({'|'.join(CALENDAR_UNITS)})s?")
LABEL_FORMATS = {"year": "%Y", "quarter": "%Y Q%q", "month": "%Y-%m", "hour": "%Y-%m-%d %H:00"}


def _are_dates(times: np.ndarray) -> bool:
    return times.dtype.kind == "M"


@dataclass(frozen=True)
class Timeline:
    """`num_periods` consecutive periods of `units_per_period` units each, from `first_ordinal`.

    A period's ordinal counts periods from a fixed anchor, so weeks start on Monday and decades at
    1990 or 2000. The unit "number" is for integer times, whose periods are also integers.
    """

    unit: str
    units_per_period: int
    first_ordinal: int = 0
    num_periods: int = 0

    @classmethod
    def from_times(cls, times: np.ndarray, period: str | None) -> "Timeline":
        """Return the shortest timeline that covers `times`; choose the unit if `period` is None."""
        empty_timeline = _choose_period(times) if period is None else _parse_period(period, times)
        if not len(times):
            return empty_timeline
        ordinals = empty_timeline.compute_ordinals(times)
        first = int(ordinals.min())
        size = int(ordinals.max()) - int(ordinals.min()) + 1
        if size > MAX_PERIODS:
            raise InputError(
                f"The times range from {times.min()} to {times.max()}, which is {size:,} periods, "
                f"and the limit is {MAX_PERIODS:,}.",
                Message("Correct any outlier, or use a longer {}.", Argument("period")),
                "period",
                period,
            )
        return replace(empty_timeline, first_ordinal=first, num_periods=size)

    def compute_ordinals(self, times: np.ndarray) -> np.ndarray:
        """Return the ordinal of each time's period.

        Integer times on a date timeline are interpreted as years, and dates on an integer timeline
        are converted to years.
        """
        if self.unit == "number":
            numbers = (
                times.astype("datetime64[Y]").astype(int) + 1970 if _are_dates(times) else times
            )
            return numbers // self.units_per_period
        dates = times if _are_dates(times) else (times - 1970).astype("datetime64[Y]")
        base_unit, length, epoch_offset = CALENDAR_UNITS[self.unit]
        base_ordinals = dates.astype(f"datetime64[{base_unit}]").astype(int) + epoch_offset
        return base_ordinals // (length * self.units_per_period)

    def compute_period_indices(self, times: np.ndarray) -> np.ndarray:
        """Return each time's period index, which is out of range outside the timeline."""
        return self.compute_ordinals(times) - self.first_ordinal

    def validate_time_kind(self, times: np.ndarray) -> None:
        """Raise `InputError` if `times` cannot be mapped to this timeline.

        Both must be dates or both integers, unless the integers are between `MIN_YEAR` and
        `MAX_YEAR`.
        """
        if not len(times) or _are_dates(times) == (self.unit != "number"):
            return
        numbers = self.periods.to_numpy() if self.unit == "number" else times
        if not ((numbers >= MIN_YEAR) & (numbers <= MAX_YEAR)).all():
            raise InputError(
                f"The model has periods such as {self.format_periods(self.periods[:1])[0]}, but "
                "these "
                f"documents have times such as {times[0]}.",
                "Convert them to the model's kind of time.",
                "time",
                times[0],
            )

    def get_period_index(self, period: Any) -> int:
        """Return the index of the period that contains the time `period`, or raise `InputError`."""
        period_index = int(self.compute_period_indices(read_times([period]))[0])
        if not 0 <= period_index < self.num_periods:
            first, last = self.periods[[0, -1]].astype(str)
            raise create_argument_error("period", period, f"Use a time from {first} to {last}.")
        return period_index

    @property
    def periods(self) -> pd.Index:
        """Return the start of each period."""
        return self.compute_period_starts(self.first_ordinal + np.arange(self.num_periods))

    @property
    def last_ordinal(self) -> int:
        """Return the ordinal of the last period."""
        return self.first_ordinal + self.num_periods - 1

    def build_calendar(self, times: np.ndarray) -> pd.DataFrame:
        """Return a table of each period's start (`period`), `end` and `partial` flag.

        The first or last period is partial if the distance from `times` to its outer boundary is at
        least the largest gap between consecutive times.
        """
        starts, step = self.periods, 1
        if self.unit != "number":
            resolution = "s" if self.unit == "hour" else "D"
            times = times.astype(f"datetime64[{resolution}]")
            step = pd.Timedelta(1, resolution)
        ends = (
            self.compute_period_starts(self.first_ordinal + 1 + np.arange(self.num_periods)) - step
        )
        is_partial = np.zeros(self.num_periods, bool)
        if len(unique_times := np.unique(times)) > 1:
            max_gap = np.diff(unique_times).max()
            is_partial[0] |= unique_times[0] - starts[0] >= max_gap
            is_partial[-1] |= ends[-1] - unique_times[-1] >= max_gap
        return pd.DataFrame({"period": starts, "end": ends, "partial": is_partial})

    def format_periods(self, periods: Any) -> list[str]:
        """Format `periods` as labels, such as "2024 Q1" or "2024-03"."""
        if self.unit == "number":
            return [str(period) for period in periods]
        label_format = LABEL_FORMATS.get(self.unit, "%Y-%m-%d")
        return list(pd.DatetimeIndex(periods).to_period("h").strftime(label_format))

    def compute_ticks(self, max_ticks: int) -> tuple[np.ndarray, list[str]]:
        """Return the period indices and labels of at most `max_ticks` evenly spaced axis ticks.

        Ticks fall on round ordinals, such as the start of a year or a decade, where possible.
        """
        ordinals = self.first_ordinal + np.arange(self.num_periods)
        cycles = {"month": 12, "quarter": 4, "hour": 24}  # periods per year, or per day
        cycle = cycles.get(self.unit, 1) if self.units_per_period == 1 else 1
        steps = [step for step in (1, 2, 3, 6, 12) if cycle % step == 0]
        steps += [cycle * step * 10**power for power in range(5) for step in (1, 2, 5)]
        step = next(step for step in steps if (ordinals % step == 0).sum() <= max_ticks)
        period_indices = np.flatnonzero(ordinals % step == 0)
        labels = self.format_periods(self.periods[period_indices])
        if cycle > 1 and step % cycle == 0:
            labels = [name[: 10 if self.unit == "hour" else 4] for name in labels]
        return period_indices, labels

    def with_ordinal_range(self, first: int, last: int) -> "Timeline":
        """Return a timeline with this period length, from ordinal `first` to `last` inclusive."""
        return replace(self, first_ordinal=int(first), num_periods=int(last - first + 1))

    def compute_period_starts(self, ordinals: np.ndarray) -> pd.Index:
        """Return the start time of the period with each of `ordinals`."""
        starts = ordinals * self.units_per_period
        if self.unit == "number":
            return pd.Index(starts, name="period")
        base_unit, length, epoch_offset = CALENDAR_UNITS[self.unit]
        dates = (starts * length - epoch_offset).astype(f"datetime64[{base_unit}]")
        return pd.DatetimeIndex(dates.astype("datetime64[us]"), name="period")


def _parse_period(period: str, times: np.ndarray) -> Timeline:
    """Return an empty timeline with the period length that `period` names."""
    match = PERIOD_PATTERN.fullmatch(str(period).strip().lower())
    if not match:
        raise create_argument_error(
            "period",
            period,
            'Use "hour", "day", "week", "month", "quarter", "year", or a multiple such as '
            '"10 years".',
        )
    unit, multiple = match[2], int(match[1] or 1)
    if _are_dates(times) or not len(times):
        return Timeline(unit, multiple)
    if unit != "year" or np.abs(times).max() > MAX_YEAR:
        raise InputError(
            Message(
                "{} is {!r}, but the times are integers such as {}.",
                Argument("period"),
                period,
                times.max(),
            ),
            Message("Use dates, or omit {} to make each integer a period.", Argument("period")),
            "period",
            period,
        )
    return Timeline("number", multiple)


def _choose_period(times: np.ndarray) -> Timeline:
    """Return an empty timeline with the default period length for `times`.

    Each integer time is a period. Dates get the shortest unit that gives at most
    `MAX_AUTOMATIC_PERIODS` periods, at least half of them non-empty, or else years.
    """
    if not _are_dates(times):
        return Timeline("number", 1)
    for unit in ("day", "week", "month", "quarter", "year"):
        occupied = np.unique(Timeline(unit, 1).compute_ordinals(times))
        max_periods = min(MAX_AUTOMATIC_PERIODS, 2 * len(occupied))
        if not len(occupied) or occupied[-1] - occupied[0] < max_periods:
            break
    return Timeline(unit, 1)
