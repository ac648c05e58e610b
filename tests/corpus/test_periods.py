import numpy as np
import pandas as pd
import pytest

from dyntopics._utils.errors import InputError
from dyntopics.corpus.dates import read_times
from dyntopics.corpus.periods import Timeline


@pytest.mark.parametrize(
    ("period", "first", "size"),
    [
        ("day", "1969-11-27", 462),
        ("week", "1969-11-24", 67),
        ("month", "1969-11-01", 17),
        ("6 months", "1969-07-01", 4),
        ("Quarter", "1969-10-01", 6),
        ("year", "1969-01-01", 3),
        ("10 years", "1960-01-01", 2),
    ],
)
def test_periods_align_with_calendar(period, first, size):
    times = read_times(["1971-03-03", "1969-11-27"])
    timeline = Timeline.from_times(times, period)
    assert (timeline.periods[0], timeline.num_periods) == (pd.Timestamp(first), size)
    assert timeline.compute_period_indices(times).tolist() == [size - 1, 0]
    assert timeline.get_period_index(timeline.periods[-1]) == size - 1


def test_years_group_into_decades():
    assert Timeline.from_times(np.array([1999, 2021]), "10 years").periods.tolist() == [
        1990,
        2000,
        2010,
        2020,
    ]


@pytest.mark.parametrize(
    ("step", "count", "unit"), [("D", 20, "day"), ("D", 900, "month"), ("YS", 3, "year")]
)
def test_default_period_is_inferred_from_times(step, count, unit):
    assert (
        Timeline.from_times(read_times(pd.date_range("2001", periods=count, freq=step)), None).unit
        == unit
    )


@pytest.mark.parametrize(
    ("times", "period", "message"),
    [
        (["2020-01-01"], "fortnight", 'Use "hour", "day"'),
        (["2020-01-01"], "0 days", 'Use "hour", "day"'),
        ([2020], "month", "times are integers"),
        ([43831], "year", "times are integers"),
        (["1020-01-01", "2020-01-01"], "day", "limit is 20,000.* longer period"),
    ],
)
def test_invalid_period_is_rejected(times, period, message):
    with pytest.raises(InputError, match=message):
        Timeline.from_times(read_times(times), period)
