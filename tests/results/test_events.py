"""Test the events table, themes and per-period topic-word distributions."""

import numpy as np
import pytest

from tests.results.fit_factory import build_fit, draw_mixtures
from tests.support import match_planted_topics

TIMES = np.arange(12).repeat(300)


@pytest.fixture(scope="module")
def change_fit():
    """Return a fit with two changes at period 6.

    Topic 0 dominates more documents (subject), and topic 1 gains share in every document (style).
    """
    rng, is_late = np.random.default_rng(0), np.arange(12) >= 6
    shares = np.ones((12, 12))
    shares[:, 0], shares[:, 1] = np.where(is_late, 1.2, 0.25), 0
    mixtures = draw_mixtures(rng, shares / shares.sum(1, keepdims=True), TIMES)
    style = rng.beta(np.where(is_late, 3, 0.4)[TIMES], 15)
    mixtures *= 1 - style[:, None]
    mixtures[:, 1] = style
    return build_fit(mixtures, TIMES)


def test_subject_change_ranks_above_larger_style_change(change_fit):
    events = change_fit.events().query("topic < 2")
    assert events[["topic", "kind", "period"]].to_numpy().tolist() == [
        [0, "rise", 6],
        [1, "rise", 6],
    ]
    assert (events["after"] - events["before"]).argmax() == 1


def test_min_probability_filters_events():
    shares = np.tile([0.06, 0.94], (12, 1))
    shares[6:] = 0.148, 0.852
    times = np.arange(12).repeat(20)
    fit = build_fit(draw_mixtures(np.random.default_rng(1), shares, times), times)
    assert 0.3 < fit.events(min_probability=0)["probability"].min() < 0.8
    assert len(fit.events()) < len(fit.events(0))
    with pytest.raises(ValueError, match="min_probability is 2"):
        fit.events(2)


def test_theme_groups_related_topics_and_reports_their_joint_change():
    rng, times = np.random.default_rng(0), np.arange(12).repeat(40)
    theme_shares = np.where(np.arange(12)[:, None] < 6, [0.1, 0.55, 0.35], [0.45, 0.3, 0.25])
    theme_mixtures = draw_mixtures(rng, theme_shares, times)
    mixtures = (theme_mixtures[..., None] * rng.dirichlet([0.3] * 4, theme_mixtures.shape)).reshape(
        -1, 12
    )
    topic_words = np.hstack([np.eye(12), np.eye(3).repeat(4, 0)]) / 2
    fit = build_fit(mixtures, times, topic_words=topic_words)
    themes = fit.themes(3)
    max_errors = np.abs(
        themes.document_topics().to_numpy()[..., None] - theme_mixtures[:, None]
    ).max(0)
    assert (max_errors.min(0) < 1e-5).all()
    assert themes.topics()["share"].is_monotonic_decreasing
    first_event = themes.events().iloc[0]
    assert (first_event["topic"], first_event["kind"], first_event["period"]) == (
        max_errors.argmin(0)[0],
        "rise",
        6,
    )
    summed_shares = fit.topics().groupby("theme")["share"].sum()
    np.testing.assert_allclose(fit.themes().topics()["share"], summed_shares, 1e-5)


def test_word_probability_is_zero_before_first_occurrence():
    times, counts = np.arange(4).repeat(30), np.tile([4, 1, 0], (120, 1))
    counts[times >= 2, 2] = 20
    topic_words = counts.sum(0, keepdims=True) / counts.sum()
    fit = build_fit(np.ones((120, 1)), times, topic_words=topic_words, counts=counts)
    assert fit.top_words(1)["word"].tolist() == ["2"]
    assert fit.top_words(period="each").groupby("period")["word"].sum().tolist() == [
        "01",
        "01",
        "201",
        "201",
    ]
    np.testing.assert_allclose(fit.word_paths(0, "2")["probability"], [0, 0, 0.8, 0.8], 1e-5)


def test_period_topic_words_reproduce_observed_word_counts(change_fit):
    topic_token_counts = change_fit.document_topics()[TIMES == 3].sum() * 20
    counts = change_fit.training_data.counts[TIMES == 3].sum(axis=0)
    implied_counts = topic_token_counts @ change_fit.topic_words(3)
    assert np.abs(implied_counts - counts).sum() < 0.05 * counts.sum()


@pytest.mark.parametrize("name", ["mcmc_fit", "map_fit"])
def test_absent_topic_has_no_words(name, request):
    fit = request.getfixturevalue(name)
    topic, expected = match_planted_topics(fit)[2], [2004, 2005, 2006, 2007, 2009, 2010]
    assert fit.top_words(1, period="each").query("topic == @topic")["period"].tolist() == expected
    assert fit.word_paths(topic, "t2w0").dropna()["period"].tolist() == expected
    assert fit.topic_words(2001).loc[topic].isna().all()
    assert fit.top_words(by="frex", period=2008).empty
