from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

from dyntopics._utils.errors import InputError
from dyntopics.corpus.dates import read_times
from tests.corpus.helpers import (
    read_corpus,
)

DATE_FORMATS_BY_UNIT = {
    "s": [
        "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S+05:30", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ",
        "%a %b %d %H:%M:%S +0000 %Y", "%a, %d %b %Y %H:%M:%S GMT", "%m/%d/%Y %I:%M:%S %p",
    ],
    "m": ["%Y%m%d%H%M", "%d.%m.%Y %H:%M", "%B %d, %Y at %I:%M %p", "%d %b %Y %Hh%M"],
    "h": ["%Y%m%d%H", "%Y-%m-%dT%H", "%d %B %Y %I %p"],
    "D": ["%Y-%m-%d", "%Y%m%d", "%d/%m/%y", "%m-%d-%Y", "%d%b%Y", "%G-W%V-%u", "%GW%V%u"],
    "M": ["%b-%y", "%Y%m", "%B %Y", "%m/%Y"],
}  # fmt: skip


@pytest.mark.parametrize(
    ("unit", "date_format"),
    [(unit, x) for unit, formats in DATE_FORMATS_BY_UNIT.items() for x in formats],
)
def test_formatted_times_round_trip(unit, date_format):
    rng, parsed_count = np.random.default_rng(list(date_format.encode())), 0
    for _ in range(12):
        seconds = rng.integers(0, 17 * 10**8) + rng.integers(10 ** rng.integers(3, 9), size=6)
        times = seconds.astype("datetime64[s]").astype(f"datetime64[{unit}]")
        try:
            parsed = read_times([time.strftime(date_format) for time in pd.DatetimeIndex(times)])
        except InputError as error:
            assert "ambiguous" in str(error)  # noqa: PT017
        else:
            np.testing.assert_array_equal(parsed, times)
            parsed_count += 1
    assert parsed_count >= 3


@pytest.mark.parametrize(
    "value",
    [
        "1996-03-31", "1996/3/31", "31.03.1996", "3/31/1996", "31-Mar-96", "31MAR1996", "19960331",
        "March 31st, 1996", " 31 march 1996 4:05 PM", "1996-03-31T23:30:00.5-05:00", "3/31/96 0:00",
        "Sun Mar 31 01:31:50 +0000 1996", 19960331, 828273600, 828273600000, date(1996, 3, 31),
        datetime(1996, 3, 31, 23), pd.Timestamp("1996-03-31 23:30", tz="America/New_York"),
    ],
)  # fmt: skip
def test_date_formats_parse_to_same_day(value):
    assert read_times([value]).astype("datetime64[D]").tolist() == [date(1996, 3, 31)]


@pytest.mark.parametrize(
    "value", ["1996Q2", "Q2 1996", "1996-04", "Apr 1996", 199604, pd.Period("1996Q2")]
)
def test_month_and_quarter_formats_parse_to_first_day(value):
    assert read_times([value]).tolist() == [date(1996, 4, 1)]


def test_integer_times_parse_as_integers():
    assert read_times(["1999", 2000.0, -44, " 7 "]).tolist() == [1999, 2000, -44, 7]


def test_day_month_order_is_inferred_per_column():
    assert read_times(["01/02/2020", "13/02/2020"])[0] == np.datetime64("2020-02-01")
    assert read_times(["01/02/2020", "02/13/2020"])[0] == np.datetime64("2020-01-02")
    assert read_times(["01/02/2020"], day_first=False)[0] == np.datetime64("2020-01-02")
    with pytest.raises(InputError, match=r"ambiguous .*'01/02/2020'.*day_first"):
        read_times(["01/02/2020", "03/04/2020"])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["2020-01-01", "2020-02-30"], "row 2: '2020-02-30'"),
        (["soon", "2020-01-01", "2020-01-02"], "1 of 3 times .*row 1: 'soon'"),
        ([1999, None, 2001], "1 of 3 times .*row 2"),
        ([2020.5, 2021.5], "row 1: '2020.5'"),
        (["13/02/2020", "02/13/2020"], "cannot be parsed"),
        (pd.to_datetime(["2020-01-01", None]), "cannot be parsed .row 2"),
    ],
)
def test_invalid_times_are_reported_by_row(values, message):
    with pytest.raises(InputError, match=message):
        read_times(values)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1704844800, 1715644800000, 1707609600], ["2024-01-10", "2024-05-14", "2024-02-11"]),
        (["98", "99", "00", "01"], ["1998", "1999", "2000", "2001"]),
        (["1 Jan 46", "1 Jan 28"], ["1946-01-01", "2028-01-01"]),
        ([31012024, 1062024], ["2024-01-31", "2024-06-01"]),
    ],
)
def test_time_format_is_inferred_from_entire_column(values, expected):
    assert read_times(values).astype(str).tolist() == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([20240110, 20240230, 20240312], "row 2: '20240230'"),
        ([20240110120000, 20240111250000, 20240112120000], "row 2"),
        ([98, 99, 0, 1], "two-digit years"),
        (["1 Jan 38", "1 Jan 41"], "century is ambiguous"),
        (["Jan-24", "Jan-25", "Jan-26"], "days without a year"),
        (["2021-W53-1"], "row 1"),
    ],
)
def test_ambiguous_or_invalid_time_column_is_rejected(values, message):
    with pytest.raises(InputError, match=message):
        read_times(values)


def test_hourly_periods_align_different_utc_offsets():
    times = ["2021-06-01 08:59+02:00", "2021-06-01 11:00+02:00", "2021-06-01 07:30Z"]
    corpus = read_corpus(times, period="hour")
    assert corpus.frames.tolist() == [0, 3, 1]
    assert corpus.timeline.format_periods(corpus.periods)[-1] == "2021-06-01 11:00"


def test_years_may_be_mixed_with_dates_in_yearly_periods():
    assert read_corpus(["2020", "2021-03-01", "2022"], period="year").frames.tolist() == [0, 1, 2]
