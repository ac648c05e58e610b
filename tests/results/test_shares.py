"""Test topic shares, their intervals and `compare_periods`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.results.fit_factory import build_fit, draw_mixtures
from tests.support import match_planted_topics

SHARES = np.array([0.5, 0.3, 0.15, 0.05])


def pivot_prevalence(fit, column):
    return fit.prevalence().pivot(index="period", columns="topic", values=column).to_numpy()


def compute_widths(fit):
    return pivot_prevalence(fit, "upper") - pivot_prevalence(fit, "lower")


def compute_coverage(fit):
    return (
        (pivot_prevalence(fit, "lower") <= SHARES) & (pivot_prevalence(fit, "upper") >= SHARES)
    ).mean()


def build_stationary_fit(row_counts, seed=0):
    times = np.repeat(np.arange(len(row_counts)), row_counts)
    shares = np.tile(SHARES, (len(row_counts), 1))
    return build_fit(draw_mixtures(np.random.default_rng(seed), shares, times), times)


@pytest.mark.parametrize("name", ["mcmc_fit", "map_fit"])
def test_share_is_mean_mixture_and_main_share_is_argmax_frequency(
    name, request, corpus_and_mixtures
):
    fit = request.getfixturevalue(name)
    table, mixtures = fit.prevalence().query("documents > 0"), fit.document_topics()
    is_main = mixtures.eq(mixtures.max(axis=1), axis=0)
    for column, values in {"share": mixtures, "main_share": is_main}.items():
        expected = values.groupby(corpus_and_mixtures[0].times).mean().to_numpy().T.ravel()
        np.testing.assert_allclose(table[column], expected, atol=1e-6)


def test_intervals_have_nominal_coverage():
    assert compute_coverage(build_stationary_fit([60] * 300)) == pytest.approx(0.9, abs=0.035)


@pytest.mark.parametrize("clusters_per_period", [1, 4, 30])
def test_rows_with_one_label_are_one_cluster(clusters_per_period):
    rng, times = np.random.default_rng(0), np.arange(200).repeat(clusters_per_period)
    documents = draw_mixtures(rng, np.tile(SHARES, (200, 1)), times, concentration=20)
    labels = np.arange(len(times)).repeat(20)
    mixtures = draw_mixtures(rng, documents, labels, concentration=20)
    assert compute_coverage(build_fit(mixtures, times[labels])) < 0.6
    clustered = build_fit(mixtures, times[labels], labels)
    assert compute_coverage(clustered) == pytest.approx(0.9, abs=0.05)


def test_posterior_variance_widens_intervals(mcmc_fit):
    draws = mcmc_fit.estimates.shares
    noise = np.random.default_rng(0).lognormal(0, 0.5, draws.shape)
    noisy = replace(mcmc_fit, estimates=mcmc_fit.estimates._replace(shares=draws * noise))
    np.testing.assert_allclose(
        pivot_prevalence(noisy, "share")[:8], pivot_prevalence(mcmc_fit, "share")[:8]
    )
    assert (compute_widths(noisy)[:, 1] > 1.5 * compute_widths(mcmc_fit)[:, 1]).all()


def test_sparse_and_empty_periods_are_smoothed_and_have_wider_intervals():
    row_counts = np.tile([100, 2, 100, 0, 100], 30)
    fit, is_sparse = build_stationary_fit(row_counts), row_counts == 2
    unsmoothed_means = fit.summary.statistics.means
    errors = [
        np.abs(means - SHARES)[is_sparse].mean()
        for means in (pivot_prevalence(fit, "share"), unsmoothed_means)
    ]
    assert errors[0] < errors[1] / 3
    widths = compute_widths(fit).reshape(30, 5, -1).mean(0)
    assert (widths[[1, 3]].min(0) > 1.2 * widths[[0, 2, 4]].max(0)).all()
    assert np.isnan(pivot_prevalence(fit, "main_share")[row_counts == 0]).all()


def test_distant_burst_does_not_inflate_an_empty_periods_interval():
    shares = np.tile([1e-5, 1 - 1e-5], (20, 1))
    shares[3] = 0.2, 0.8
    times = np.delete(np.arange(20), 15).repeat(100)
    mixtures = draw_mixtures(np.random.default_rng(0), shares, times) + 1e-5
    assert (
        pivot_prevalence(build_fit(mixtures / mixtures.sum(1, keepdims=True), times), "upper")[
            15, 0
        ]
        < 0.1
    )


@pytest.mark.parametrize("seed", range(20))
def test_tables_are_valid_for_random_period_sizes(seed):
    rng = np.random.default_rng(seed)
    fit = build_stationary_fit([1, *rng.choice([0, 1, 2, 25], rng.integers(6))], seed)
    share, lower, upper = (pivot_prevalence(fit, column) for column in ("share", "lower", "upper"))
    np.testing.assert_allclose(share.sum(1), 1, 1e-6)
    assert (
        (lower >= 0) & (lower <= share) & (share <= upper) & (upper <= 1) & (lower < upper)
    ).all()
    assert fit.events(0)["probability"].between(0, 1).all()
    np.testing.assert_allclose(pivot_prevalence(fit.themes(2), "share").sum(1), 1, 1e-6)


def test_empty_documents_do_not_affect_shares():
    mixtures, counts = np.array([[0.9, 0.1]] * 30 + [[0.5, 0.5]] * 30), np.zeros((60, 6))
    counts[:30] = 1
    np.testing.assert_allclose(
        pivot_prevalence(build_fit(mixtures, [0] * 60, counts=counts), "share"), [[0.9, 0.1]], 1e-6
    )


def test_weights_are_posterior_means_of_top_level_weights(mcmc_fit, map_fit):
    table, draws = mcmc_fit.weights().query("topic == 0"), mcmc_fit.to_arviz().posterior["weights"]
    np.testing.assert_allclose(table["weight"], draws.sel(topic=0).mean(["chain", "draw"]), 0.01)
    assert not np.allclose(table["weight"], pivot_prevalence(mcmc_fit, "share")[:, 1], 0.01)
    with pytest.raises(ValueError, match="no top-level weights"):
        map_fit.weights()


def test_compare_periods_accepts_periods_and_ranges(mcmc_fit, corpus_and_mixtures):
    table = mcmc_fit.compare_periods((2004, 2010), 2001).set_index("topic")
    mixtures, times = mcmc_fit.document_topics(), corpus_and_mixtures[0].times
    np.testing.assert_allclose(table["first"], mixtures[times >= 2004].mean(), atol=1e-6)
    np.testing.assert_allclose(table["second"], mixtures[times == 2001].mean(), atol=1e-6)
    np.testing.assert_allclose(table["difference"], table["first"] - table["second"])
    assert table["lower"][match_planted_topics(mcmc_fit)[2]] > 0.15
    for equivalent_range in (range(2004, 2011), slice(2004, None), ["2004", "2010"]):
        pd.testing.assert_frame_equal(
            mcmc_fit.compare_periods(equivalent_range, 2001).set_index("topic"), table
        )
    assert mcmc_fit.compare_periods(2008, 2007).notna().all(axis=None)


@pytest.mark.parametrize(
    ("first", "message"),
    [
        ((2000, 2005), "overlap"),
        ((2003, 2001), "first and last"),
        ([], "first is"),
        (1990, r"from \d+ to \d+"),
    ],
)
def test_compare_periods_rejects_bad_ranges(mcmc_fit, first, message):
    with pytest.raises(ValueError, match=message):
        mcmc_fit.compare_periods(first, 2005)


def test_period_difference_intervals_have_nominal_coverage_under_stationarity():
    fit = build_stationary_fit([10] * 1200)
    tables = [fit.compare_periods((x, x + 3), (x + 4, x + 7)) for x in range(0, 1200, 8)]
    covered = pd.concat(tables).eval("lower < 0 < upper")
    assert covered.mean() == pytest.approx(0.9, abs=0.05)
