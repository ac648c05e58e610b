import numpy as np
import pytest

from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, render_message
from tests.corpus.helpers import (
    read_corpus,
)


@pytest.mark.parametrize(
    ("outliers", "inliers"),
    [
        (["1970-01-01"], ["2024-01-10", "2024-06-24"]),
        (["1970-01-01"] * 30, ["2024-01-10", "2024-06-24"]),
        (["2042-03-01", "2004-03-01"], ["2024-01-10", "2024-06-24"]),
        ([20226], [2021, 2022]),
    ],
)
def test_outliers_are_reported_and_can_be_kept_or_dropped(outliers, inliers):
    times = inliers * 50 + outliers
    with pytest.raises(InputError, match=r"row 101: .*outliers='drop'.*outliers='keep'"):
        read_corpus(times)
    assert len(read_corpus(times, outliers="keep")) == len(times)
    corpus = read_corpus(times, outliers="drop")
    assert (len(corpus), corpus.dropped_rows["row"][0]) == (100, 101)


def test_sparse_early_periods_are_not_outliers():
    years = np.repeat([1950, 1975, 1990, 2005, 2015, 2020], [1, 1, 2, 20, 100, 400])
    assert len(read_corpus(years)) == len(years)


def test_placeholder_time_is_outlier_in_small_table():
    with pytest.raises(InputError, match="row 2: '0'"):
        read_corpus([1704844800, 0, 1704944800])


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (["01/02/2020"], [Argument("day_first", True), Argument("day_first", False)]),
        (["2020-01-01", "soon"], [Argument("undated", "drop")]),
        (["soon"], []),
        ([43831, 44000], [Argument("period")]),
        ([1704844800, 0, 1704944800], [Argument("outliers", "drop"), Argument("outliers", "keep")]),
    ],
)
def test_time_errors_refer_to_parameters_as_arguments(times, expected):
    with pytest.raises(InputError) as raised:
        read_corpus(times)
    arguments = []
    render_message(raised.value.remedy, arguments.append)
    assert arguments == expected
