from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.sparse import csr_array

import dyntopics as dt
from dyntopics.results.coherence import compute_npmi
from tests.support import INJECTION_PAYLOAD, assert_mean, match_planted_topics


@pytest.fixture(scope="module")
def drift_fit(mcmc_fit):
    """Return a fit whose topic 0 shifts probability linearly from word 1 to word 0."""
    words = mcmc_fit.estimates.topic_words.mean(0, keepdims=True).repeat(8, 0)
    words[..., 0] *= 0.5 / words[:, 2:, 0].sum(1, keepdims=True)
    words[:, 0, 0], words[:, 1, 0] = np.linspace(0.05, 0.45, 8), np.linspace(0.45, 0.05, 8)
    return replace(mcmc_fit, estimates=mcmc_fit.estimates._replace(topic_words=words))


def test_top_words_are_the_most_probable_in_each_period(drift_fit):
    table = drift_fit.top_words(3, period="each").set_index(["topic", "period"])
    for period in (2000, 2004, 2010):
        expected = drift_fit.topic_words(period).loc[0].nlargest(3)
        assert list(table.loc[(0, period), "word"]) == list(expected.index)
        np.testing.assert_allclose(table.loc[(0, period), "probability"], expected, 1e-5)


def test_frex_is_the_harmonic_mean_of_two_ranks(map_fit):
    words = map_fit.topic_words()
    ranks = [x.rank(axis=1, method="max", pct=True) for x in (words, words / words.sum())]
    expected = (2 / (1 / ranks[0] + 1 / ranks[1])).loc[1].nlargest(5)
    np.testing.assert_allclose(map_fit.top_words(5, "frex").query("topic == 1")["frex"], expected)


def test_word_trends_and_word_paths_match_drifting_probabilities(drift_fit, map_fit):
    topic_trends = drift_fit.word_trends(1).query("topic == 0")
    assert list(zip(topic_trends["direction"], topic_trends["word"], strict=True)) == [
        ("rising", "t0w0"),
        ("falling", "t0w1"),
    ]
    path = drift_fit.word_paths(0, "t0w0")["probability"]
    expected = [drift_fit.topic_words(period)["t0w0"][0] for period in drift_fit.periods]
    np.testing.assert_allclose(path, expected, 1e-5)
    assert map_fit.word_trends().empty
    with pytest.raises(ValueError, match="Did you mean"):
        drift_fit.word_paths(0, "t0w00")


def test_find_topics_and_top_documents_match_planted_topic(fit_with_metadata, corpus_and_mixtures):
    topic = match_planted_topics(fit_with_metadata)[2]
    assert fit_with_metadata.find_topics("t2w1 t2w5")["topic"][0] == topic
    examples = fit_with_metadata.top_documents(4, topics=topic, period=2007)
    assert corpus_and_mixtures[1][examples["document"], 2].min() > 0.6
    assert set(examples["period"]) == {2007}
    assert examples["text"][0].endswith(f"number {examples['document'][0]}")


def test_merged_topic_is_the_sum_within_each_draw(mcmc_fit):
    pair = sorted(match_planted_topics(mcmc_fit)[:2])
    merged = mcmc_fit.merge(pair, "both")
    for name in ("share", "weights"):
        draws, members = (fit.to_arviz().posterior[name] for fit in (merged, mcmc_fit))
        np.testing.assert_allclose(
            draws.sel(topic=pair[0]), members.sel(topic=pair).sum("topic"), 1e-4
        )
    mixtures = mcmc_fit.document_topics()[pair].sum(axis=1)[mcmc_fit.training_data.times == 2001]
    interval = stats.ttest_1samp(mixtures, 0).confidence_interval(0.9)
    row = merged.prevalence().query("topic == @pair[0] and period == 2001")
    np.testing.assert_allclose(row[["lower", "upper"]].iloc[0], interval, atol=0.01)
    np.testing.assert_allclose(merged.prevalence().groupby("period")["share"].sum(), 1)
    assert merged.topics().set_index("topic")["label"][pair[0]] == "both"
    assert pair[1] not in merged.document_topics()


def test_save_includes_labels_and_makes_document_data_optional(fit_with_metadata, tmp_path):
    renamed = fit_with_metadata.rename({1: "Health"})
    renamed.save(tmp_path / "all.npz")
    loaded = dt.load(tmp_path / "all.npz")
    assert loaded.topics()["label"][1] == "Health" != fit_with_metadata.topics()["label"][1]
    pd.testing.assert_frame_equal(loaded.documents(), renamed.documents())
    renamed.save(tmp_path / "bare.npz", documents=False)
    assert b"CMD" in (tmp_path / "all.npz").read_bytes()
    assert b"CMD" not in (tmp_path / "bare.npz").read_bytes()


def test_group_difference_matches_welch_interval(fit_with_metadata):
    topic, is_keen = (
        match_planted_topics(fit_with_metadata)[0],
        fit_with_metadata.training_data.metadata["side"] == "keen",
    )
    shares = fit_with_metadata.document_topics()[topic]
    expected = stats.ttest_ind(shares[is_keen], shares[~is_keen], equal_var=False)
    actual = (
        fit_with_metadata.compare_groups("Side", "keen", INJECTION_PAYLOAD)
        .set_index("topic")
        .loc[topic]
    )
    np.testing.assert_allclose(actual[["lower", "upper"]], expected.confidence_interval(0.9), 1e-4)
    assert actual["lower"] > 0.3


def test_intervals_of_random_groups_cover_the_overall_share(mcmc_fit):
    mixtures, rng = mcmc_fit.document_topics(), np.random.default_rng(0)
    covered = []
    for _ in range(30):
        table = mcmc_fit.group_shares(rng.integers(15, size=len(mixtures))).query("topic == 0")
        covered += list(
            (table["lower"] < mixtures[0].mean()) & (mixtures[0].mean() < table["upper"])
        )
    assert_mean(covered, 0.91)  # above 0.9 because each group is 1/15 of the corpus


def test_npmi_matches_its_definition():
    present = np.random.default_rng(0).random((150, 6)) < 0.3
    present[:, 5] = False
    first, second = np.triu_indices(5, 1)
    joint_probs, marginal_probs = (present[:, first] & present[:, second]).mean(0), present.mean(0)
    counts = csr_array(3 * present.astype(int))
    expected = np.log(joint_probs / marginal_probs[first] / marginal_probs[second]) / -np.log(
        joint_probs
    )
    np.testing.assert_allclose(compute_npmi(counts, first, second), expected)
    assert compute_npmi(counts, np.array([0]), np.array([5])) == -1


def test_scores_show_positive_coherence_and_unit_smoothness_for_static_words(drift_fit):
    scores = drift_fit.scores(5).set_index("score")
    assert scores.loc["coherence", "value"] > 0.1
    assert scores.loc["smoothness", "value"] < scores.loc["smoothness", "frozen"] == 1


def test_repr_html_escapes_labels(fit_with_metadata):
    html = fit_with_metadata.rename({0: INJECTION_PAYLOAD})._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
