"""Test the export to ArviZ `InferenceData`."""

import numpy as np
import pandas as pd
import pytest

import dyntopics as dt
from dyntopics.results.diagnosis import compute_rhat_and_ess


@pytest.fixture(scope="module")
def arviz():
    import matplotlib

    matplotlib.use("Agg")
    import arviz  # deferred: concurrent imports at collection race on a timestamp file

    return arviz


@pytest.fixture(scope="module")
def inference_data(corpus_and_mixtures):
    dates = pd.to_datetime(corpus_and_mixtures[0].times.astype(str))
    corpus = dt.Corpus.from_counts(
        corpus_and_mixtures[0].counts, dates, corpus_and_mixtures[0].vocabulary, period="year"
    )
    model = dt.HDP(5, weights=dt.GammaDrift(), documents=dt.DP(mass_by_period=True))
    return dt.fit(model, corpus, dt.MCMC(chains=2, warmup=50, draws=100)).to_arviz()


def test_posterior_has_named_dimensions_and_period_and_topic_coordinates(inference_data):
    share = inference_data.posterior["share"]
    assert share.dims == ("chain", "draw", "period", "topic")
    assert share["period"].dt.year.values.tolist() == list(range(2000, 2011))
    assert share["topic"].values[[0, -1]].tolist() == [0, -1]
    assert inference_data.posterior["document_mass"].dims == ("chain", "draw", "period")
    assert "truncation_loss" in inference_data.sample_stats
    np.testing.assert_allclose(share.sum("topic"), 1, rtol=1e-5)


def test_arviz_summary_includes_shares_and_hyperparameters(arviz, inference_data):
    summary = arviz.summary(inference_data)
    assert np.isfinite(float(summary.loc["word_concentration", "r_hat"]))
    assert (
        sum(name.startswith("share[") for name in summary.index)
        == inference_data.posterior["share"][0, 0].size
    )


def test_rhat_and_ess_agree_with_the_diagnosis(arviz, inference_data):
    rhat, ess = compute_rhat_and_ess(inference_data.posterior["share"].values[..., 0])
    np.testing.assert_allclose(arviz.rhat(inference_data)["share"][:, 0], rhat, rtol=1e-4)
    assert np.median(arviz.ess(inference_data)["share"][:, 0] / ess) == pytest.approx(1, abs=0.1)


def test_arviz_plot_trace_draws_selected_variables(arviz, inference_data):
    from matplotlib import pyplot

    arviz.plot_trace(
        inference_data, var_names=["share", "word_concentration"], coords={"topic": [0]}
    )
    assert sum(len(axes.lines) for axes in pyplot.gcf().axes) >= 2 * 12
    pyplot.close("all")


def test_netcdf_round_trip_preserves_shares(arviz, inference_data, tmp_path):
    inference_data.to_netcdf(str(tmp_path / "draws.nc"))
    assert (
        arviz.from_netcdf(str(tmp_path / "draws.nc"))
        .posterior["share"]
        .equals(inference_data.posterior["share"])
    )
