"""Test the change-point posterior against enumeration and on series with known changes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from dyntopics.heuristics.results import DEFAULT_HEURISTICS
from dyntopics.results import change_points, events
from dyntopics.results.change_points import LevelModel, ShareSeries, infer_levels

MODEL = LevelModel.from_config(DEFAULT_HEURISTICS.change_points)
GRID = MODEL.grid
MIN_PROBABILITY = DEFAULT_HEURISTICS.events.min_probability
DOCUMENT_COUNT = 400
BACKGROUND_TOPIC_COUNT = 10


def build_series(shares, size=DOCUMENT_COUNT):
    return ShareSeries(shares, np.full(shares.shape, float(size)), np.eye(shares.shape[1]))


def infer_lifetime(
    expected_shares, seed=0, period_indices=None, size=DOCUMENT_COUNT, heuristics=DEFAULT_HEURISTICS
):
    """Return the lifetime and probable events of a topic with `expected_shares`.

    Shares are binomial samples, and `BACKGROUND_TOPIC_COUNT` other topics are stationary.
    """
    expected = np.column_stack(
        [expected_shares, np.full((len(expected_shares), BACKGROUND_TOPIC_COUNT), 0.03)]
    )
    series = build_series(np.random.default_rng(seed).binomial(size, expected) / size, size)
    indices = np.arange(len(expected)) if period_indices is None else np.array(period_indices)
    lifetime = next(
        events.infer_lifetimes(
            series, indices, indices[-1] + 1, np.ones(expected.shape[1]), heuristics
        )
    )
    probable_events = [event for event in lifetime.events if event.probability >= MIN_PROBABILITY]
    return lifetime._replace(events=probable_events)


def parse_pattern(pattern):
    return [{"#": 0.3, "-": 0.06, ".": 0}[symbol] for symbol in pattern]


def test_marginals_and_change_probability_match_enumeration():
    shares, size = np.array([[0.02], [0.05], [0.09]]), 100
    [posterior] = infer_levels(build_series(shares, size), MODEL.config)
    joint = np.zeros((len(GRID),) * 3)
    for regime, fluctuation in np.ndindex(posterior.component_weights.shape):
        shape = (MODEL.config.fluctuations[fluctuation] * (1 - shares.mean())) ** -2
        success_prob = shape / (shape + size * posterior.levels)
        first, second, third = stats.nbinom.pmf((shares * size).round(), shape, success_prob)
        jump_probs = posterior.jump_priors[:, regime, :, None]
        transitions = (1 - jump_probs) * MODEL.transitions[regime] + jump_probs / len(GRID)
        paths = np.einsum("a,ab,b,bc,c->abc", first, transitions[0], second, transitions[1], third)
        joint += posterior.component_weights[regime, fluctuation] * paths / paths.sum()
    marginals = [joint.sum(axes) for axes in ((1, 2), (0, 2), (0, 1))]
    np.testing.assert_allclose(posterior.compute_marginals(), marginals, atol=1e-5)
    for change in (0.3, -0.3):
        expected = joint.sum(1)[(GRID - GRID[:, None]) / change >= 1].sum()
        assert posterior.compute_change_probability(0, 2, change) == pytest.approx(
            expected, abs=1e-4
        )


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("########", []),
        ("#", []),
        ("----####", [("rise", 4)]),
        ("####----", [("fall", 4)]),
        ("...#####", [("birth", 3)]),
        ("####....", [("death", 3)]),
        ("##...###", [("death", 1), ("revival", 5)]),
        ("###.####", [("fall", 3), ("rise", 4)]),
        ("----#-----", [("rise", 4), ("fall", 5)]),
        ("....#.....", [("rise", 4), ("fall", 5)]),
        ("...----###", [("birth", 3), ("rise", 7)]),
        ("-------#", [("rise", 7)]),
    ],
)
def test_events_have_expected_kinds_and_periods(pattern, expected):
    assert [event[:2] for event in infer_lifetime(parse_pattern(pattern)).events] == expected


def test_change_below_share_threshold_is_not_a_birth():
    lifetime = infer_lifetime([0.0] * 5 + [0.008] * 5 + [0.1] * 5, size=40_000)
    assert [event[:2] for event in lifetime.events] == [("rise", 5), ("birth", 10)]


def test_step_change_has_expected_levels_and_narrow_date_interval():
    [event] = infer_lifetime(parse_pattern("------######")).events
    assert (event.before, event.after) == pytest.approx((0.06, 0.3), rel=0.2)
    assert (event.earliest, event.latest) == (6, 6)


@pytest.mark.parametrize("seed", range(3))
def test_gradual_increase_is_a_rise_with_wide_date_interval(seed):
    detected_events = infer_lifetime(np.geomspace(0.04, 0.2, 40), seed).events
    assert {event.kind for event in detected_events} == {"rise"}
    assert detected_events[-1].after > 3 * detected_events[0].before
    assert detected_events[-1].latest - detected_events[0].earliest > 15


def test_date_interval_covers_preceding_empty_periods():
    lifetime = infer_lifetime(parse_pattern("....####"), period_indices=[0, 1, 2, 3, 7, 8, 9, 10])
    [event] = lifetime.events
    assert (event.kind, event.period, event.earliest, event.latest) == ("birth", 7, 4, 7)
    assert (lifetime.first_index, lifetime.last_index) == (7, 10)


def test_series_longer_than_max_steps_is_pooled():
    config = replace(DEFAULT_HEURISTICS.events, max_step_count=20)
    heuristics = replace(DEFAULT_HEURISTICS, events=config)
    [event] = infer_lifetime(parse_pattern("-" * 41 + "#" * 37), heuristics=heuristics).events
    assert event.earliest <= 41 <= event.latest < event.earliest + 12
    assert event.period % 4 == 0


@pytest.mark.parametrize("fluctuation", [0.01, 0.3])
def test_noise_without_changes_gives_at_most_one_event(fluctuation):
    rng, shape = np.random.default_rng(0), fluctuation**-2
    expected = np.geomspace(0.002, 0.03, 100) * rng.gamma(shape, 1 / shape, (30, 100))
    series = build_series(rng.binomial(DOCUMENT_COUNT, expected) / DOCUMENT_COUNT)
    lifetimes = events.infer_lifetimes(series, np.arange(30), 30, np.ones(100), DEFAULT_HEURISTICS)
    probabilities = np.array(
        [event.probability for lifetime in lifetimes for event in lifetime.events]
    )
    assert (probabilities >= MIN_PROBABILITY).sum() <= 1


def test_related_topics_pool_their_evidence():
    shares = np.full((20, 30), 0.01)
    shares[10:, :4] = 0.019
    related = np.eye(30)
    related[:4, :4] = 1
    unpooled, pooled = (
        next(infer_levels(build_series(shares)._replace(affinities=affinities), MODEL.config))
        for affinities in (np.eye(30), related)
    )
    assert unpooled.compute_change_probability(9, 10, 0.3) < 0.6
    assert pooled.compute_change_probability(9, 10, 0.3) > 0.9


def test_chunk_size_does_not_change_the_posterior(monkeypatch):
    series = build_series(np.random.default_rng(0).beta(2, 50, (12, 5)))
    expected = [posterior.compute_marginals() for posterior in infer_levels(series, MODEL.config)]
    monkeypatch.setattr(change_points, "CHUNK_ELEMENT_COUNT", 12 * 9 * len(GRID) * 2)
    actual = [posterior.compute_marginals() for posterior in infer_levels(series, MODEL.config)]
    np.testing.assert_allclose(actual, expected, atol=1e-5)
