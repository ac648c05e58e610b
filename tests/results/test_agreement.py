import numpy as np
import pytest

from dyntopics.cli.commands import _format_summary
from dyntopics.heuristics.results import DEFAULT_HEURISTICS
from dyntopics.results.agreement import compare_trends
from dyntopics.results.estimates import Method, StopReason
from tests.results.fit_factory import build_chain_means, build_sampled_fit


@pytest.mark.parametrize(
    ("first", "second", "document_counts", "expected"),
    [
        ([1, 2, 9], [2, 3, 9], [1, 1, 1], True),
        ([1, 2, 9], [9, 2, 1], [1, 1, 1], False),
        ([1, 2, 9], [3, 6, 27], [1, 1, 1], False),
        ([1, 2, 9, 0], [1, 2, 9, 50], [1, 1, 1, 0], True),
        ([50, 51, 50], [51, 50, 51], [1, 1, 1], True),
        ([5, 5, 5], [1, 5, 9], [1, 1, 1], False),
        ([5], [6], [1], True),
        ([5], [6], [0], True),
        ([5], [0], [1], False),
        ([5, 6], [5, 6], [1, 1], True),
        ([5, 6], [1, 10], [1, 1], False),
    ],
)
def test_compare_trends(first, second, document_counts, expected):
    series = np.array([first, second])[..., None] / 100
    config = DEFAULT_HEURISTICS.reliability.trend
    assert compare_trends(*series, np.array(document_counts), config).tolist() == [expected]


def test_unmatched_and_disagreeing_topics_are_unreliable_and_listed_last():
    means = build_chain_means()
    means[1, :, 0] = 0
    means[1, :, 4] = means[1, ::-1, 4]
    fit = build_sampled_fit(means)
    topics, events = fit.topics(), fit.events()
    assert (topics.columns[-1], topics["reliable"].dtype) == ("reliable", bool)
    assert topics["topic"][~topics["reliable"]].tolist() == [0, 4]
    is_unreliable = events["topic"].isin([0, 4])
    assert is_unreliable.is_monotonic_increasing
    assert (
        events.groupby(is_unreliable)["importance"].is_monotonic_decreasing.tolist() == [True] * 2
    )
    lines = _format_summary(fit, "plsa").splitlines()[1:7]
    assert ["not reliable; theme" in line for line in lines] == [False] * 4 + [True] * 2


@pytest.mark.parametrize(("chain_count", "expected"), [(4, False), (5, True)])
def test_reliability_requires_three_quarters_of_the_other_chains(chain_count, expected):
    means = build_chain_means(chain_count)
    means[1, :, 0] = 0
    assert build_sampled_fit(means).topics()["reliable"][0] == expected


@pytest.mark.parametrize(
    ("chain_count", "fields"),
    [(1, {}), (2, {"method": Method.SVI}), (1, {"stop_reason": StopReason.CONVERGED})],
)
def test_no_topic_is_reliable_or_demoted_without_independent_chains(chain_count, fields):
    fit = build_sampled_fit(build_chain_means(chain_count), **fields)
    assert not fit.topics()["reliable"].any()
    assert fit.events()["importance"].is_monotonic_decreasing
    assert "not reliable" not in _format_summary(fit, "plsa")


@pytest.mark.parametrize(("member_scale", "expected"), [(0.1, True), (0.8, False)])
def test_merged_topic_is_reliable_only_if_its_unmatched_members_are_small(member_scale, expected):
    means = build_chain_means()
    means[0, :, 1], means[1, :, 1] = member_scale * means[0, :, 0], 0
    assert build_sampled_fit(means).merge([0, 1]).topics()["reliable"][0] == expected


def test_merging_does_not_mix_the_chains_trends():
    means = build_chain_means()
    means[:, :, 1] *= [[0.01], [0]]
    means[1, :, 0] = np.roll(means[1, :, 0], 1)  # a correlation of 0.7
    assert not build_sampled_fit(means).merge([0, 1]).topics()["reliable"][0]


def test_event_is_reliable_only_if_each_chain_shows_it():
    means = build_chain_means()
    means[0, 20:, 0] *= 2.2
    means[1, :, 1] = 0
    fit = build_sampled_fit(means)
    events = fit.events().set_index(["topic", "period"])["reliable"]
    assert fit.topics()["reliable"][0]
    assert events[0].to_dict() == {4: True, 20: False}
    assert not events[1].any()
    assert events[3].all()
