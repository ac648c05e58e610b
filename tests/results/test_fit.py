"""Test end-to-end fits of one corpus with planted topics through the public tables."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import dyntopics as dt
from dyntopics.results.diagnosis import compute_rhat_and_ess
from tests.support import WORDS_PER_TOPIC, match_planted_topics, simulate_planted_corpus

TABLE_METHODS = ("topics", "prevalence", "events", "topic_words", "document_topics")


@pytest.fixture(params=["mcmc_fit", "map_fit"])
def fit(request):
    return request.getfixturevalue(request.param)


def test_planted_topics_trends_and_documents_are_recovered(fit, corpus_and_mixtures, true_shares):
    ids = match_planted_topics(fit)
    assert len(set(ids)) == 4
    shares = fit.prevalence().pivot(index="period", columns="topic", values="share")
    assert shares.index.tolist() == list(range(2000, 2011))
    assert np.abs(shares[ids].to_numpy() - true_shares)[true_shares.any(1)].mean() < 0.04
    assert np.abs(fit.document_topics()[ids].to_numpy() - corpus_and_mixtures[1]).mean() < 0.06
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_births_and_deaths_have_expected_periods(fit):
    ids = match_planted_topics(fit)
    events = fit.events().query("topic in @ids").sort_values("period")
    events = events[["topic", "kind", "period"]].to_numpy().tolist()
    assert events == [[ids[2], "birth", 2004], [ids[3], "death", 2005]]
    lifetimes = fit.topics().set_index("topic").loc[ids, ["first_period", "last_period"]]
    assert lifetimes.to_numpy().tolist() == [[2000, 2010], [2000, 2010], [2004, 2010], [2000, 2005]]


def test_held_out_perplexity_is_close_to_true_model_perplexity(
    fit, corpus_and_mixtures, held_out_split
):
    held_out = held_out_split[1].toarray()
    true_probs = np.repeat(corpus_and_mixtures[1], WORDS_PER_TOPIC, axis=1) / WORDS_PER_TOPIC
    true_perplexity = np.exp(-(held_out * np.log(true_probs + 1e-300)).sum() / held_out.sum())
    assert true_perplexity < fit.held_out_perplexity < 1.1 * true_perplexity


def test_plsa_perplexity_matches_value_computed_from_tables(map_fit, held_out_split):
    probabilities = map_fit.document_topics().to_numpy() @ map_fit.topic_words().to_numpy()
    expected = np.exp(
        -(held_out_split[1].toarray() * np.log(probabilities)).sum() / held_out_split[1].sum()
    )
    assert map_fit.held_out_perplexity == pytest.approx(expected, rel=1e-5)


def test_posterior_has_intervals_that_widen_across_an_empty_period(mcmc_fit):
    table = (
        mcmc_fit.prevalence()
        .query(f"topic == {match_planted_topics(mcmc_fit)[0]}")
        .set_index("period")
    )
    assert (table["lower"] < table["share"]).all()
    assert (table["share"] < table["upper"]).all()
    width = table["upper"] - table["lower"]
    assert width[2008] > max(width[2007], width[2009])
    assert table["documents"][2008] == 0
    assert (
        mcmc_fit.events()
        .query(f"topic in {match_planted_topics(mcmc_fit).tolist()}")["probability"]
        .min()
        > 0.9
    )
    assert -1 in mcmc_fit.document_topics()
    assert -1 not in mcmc_fit.topics()["topic"].tolist()


def test_point_estimate_has_sampling_intervals_but_no_draws(map_fit, mcmc_fit):
    widths = [
        fit.prevalence().query("topic == 0").eval("upper - lower") for fit in (map_fit, mcmc_fit)
    ]
    assert widths[0].mean() == pytest.approx(widths[1].mean(), rel=0.15)
    assert map_fit.document_topics().columns.tolist() == [0, 1, 2, 3]
    with pytest.raises(ValueError, match=r"no draws.*dt\.MCMC"):
        map_fit.to_arviz()


def test_fit_is_determined_by_seed_and_independent_of_held_out_tokens(fit, held_out_split):
    same_seed_fit = dt.fit(
        fit.model, held_out_split[0], fit.inference, seed=0, held_out=held_out_split[1][::-1]
    )
    for name in TABLE_METHODS:
        assert_frame_equal(getattr(same_seed_fit, name)(), getattr(fit, name)(), check_exact=True)
    other_seed_fit = dt.fit(fit.model, held_out_split[0], fit.inference, seed=1)
    assert not other_seed_fit.prevalence().equals(fit.prevalence())
    assert other_seed_fit.held_out_perplexity is None


def test_transform_scores_unseen_documents_with_different_vocabulary(fit, true_shares):
    unseen, mixtures = simulate_planted_corpus(true_shares, seed=1, documents_per_period=5)
    counts = np.c_[unseen.counts.toarray()[:, ::-1], np.ones(len(unseen))]
    counts[0, :-1] = 0
    words = [*unseen.vocabulary[::-1], "new"]
    table = fit.transform(dt.Corpus.from_counts(counts, unseen.times, words))
    assert table.columns.equals(fit.document_topics().columns)
    assert np.abs(table[match_planted_topics(fit)].to_numpy() - mixtures)[1:].mean() < 0.06
    np.testing.assert_allclose(table.sum(axis=1, skipna=False), [np.nan] + [1] * (len(table) - 1))
    unknown = fit.documents(dt.Corpus.from_counts([[3]], [2050], ["new"]))
    last_shares = fit.prevalence().query("period == 2010")["share"]
    np.testing.assert_allclose(unknown[table.columns].iloc[0], last_shares, atol=1e-6)


def test_dirichlet_drift_recovers_word_probability_path():
    time_fraction = np.linspace(0, 1, 11)
    counts = np.random.default_rng(0).multinomial(
        5000, np.c_[1 - time_fraction, time_fraction, [1] * 11] / 2
    )
    corpus = dt.Corpus.from_counts(counts, range(2000, 2011), ["old", "new", "steady"])
    model = dt.HDP(1, transition=dt.DirichletDrift(knots=3))
    fit = dt.fit(model, corpus, dt.MCMC(chains=1, warmup=200, draws=50))
    path = [fit.topic_words(period)["new"][0] for period in fit.periods]
    np.testing.assert_allclose(path, time_fraction / 2, atol=0.03)
    assert fit.topic_words()["new"][0] == pytest.approx(0.25, abs=0.02)
    with pytest.raises(ValueError, match=r"from 2000 to 2010"):
        fit.topic_words(1999)


def test_diagnosis_passes_converged_topics_and_flags_point_estimate(mcmc_fit, map_fit):
    diagnosis = mcmc_fit.diagnose()
    assert "4 of 4 topics are reliable" in str(diagnosis)
    assert "does not bind" in " ".join(str(diagnosis).split())
    r_hats, _ = compute_rhat_and_ess(mcmc_fit.estimates.shares[..., 0])
    assert np.median(r_hats) < 1.1
    assert diagnosis.table.loc["share of topic 0", "r_hat"] == pytest.approx(r_hats.max())
    assert not map_fit.diagnose().trustworthy
    assert "only the sampling of documents" in str(map_fit.diagnose())


def test_simulated_corpus_is_reproducible_and_correlates_with_training_corpus(fit, held_out_split):
    corpus, replicated = held_out_split[0], fit.simulate(seed=1)
    assert replicated.lengths.tolist() == corpus.lengths.tolist()
    assert (replicated.counts != corpus.counts).nnz
    assert not (replicated.counts != fit.simulate(seed=1).counts).nnz
    by_topic = [c.counts.toarray().reshape(len(c), 4, -1).sum(2) for c in (corpus, replicated)]
    assert np.corrcoef(by_topic[0].ravel(), by_topic[1].ravel())[0, 1] > 0.9


def test_predictive_check_accepts_true_model_and_rejects_misspecified_model(
    mcmc_fit, held_out_split
):
    repeat_statistic = "share of tokens that repeat a word of their document"
    assert (
        0.02
        < mcmc_fit.predictive_check(100).set_index("statistic")["p_value"][repeat_statistic]
        < 0.98
    )
    misspecified_check = (
        dt.fit(dt.PLSA(1), held_out_split[0]).predictive_check().set_index("statistic")
    )
    assert (
        misspecified_check["p_value"][repeat_statistic]
        == misspecified_check["p_value"]["mutual information of word and period"]
        == 0
    )


def test_compare_ranks_fits_with_paired_standard_errors(mcmc_fit, map_fit, held_out_split):
    underfit = dt.fit(dt.PLSA(2), held_out_split[0], held_out=held_out_split[1])
    table = dt.compare({"underfit": underfit, "plsa": map_fit, "dhngg": mcmc_fit})
    assert table.index[-1] == "underfit"
    assert table.loc["underfit", "difference"] < -10 * table.loc["underfit", "difference_error"]
    assert table["difference_error"].iloc[1] < table["standard_error"].iloc[1] / 2
    np.testing.assert_allclose(np.exp(-table["log_likelihood"]), table["perplexity"])

    scores, token_counts = (
        underfit.estimates.held_out_log_likelihoods[0],
        held_out_split[1].sum(axis=1),
    )
    resample_indices = np.random.default_rng(0).integers(
        len(token_counts), size=(2000, len(token_counts))
    )
    bootstrap_error = (
        scores[resample_indices].sum(1) / token_counts[resample_indices].sum(1)
    ).std()
    assert table.loc["underfit", "standard_error"] == pytest.approx(bootstrap_error, rel=0.1)
    with pytest.raises(ValueError, match="'b' was scored on other tokens"):
        dt.compare(
            {
                "a": underfit,
                "b": dt.fit(dt.PLSA(2), held_out_split[0], held_out=held_out_split[1][::-1]),
            }
        )


def test_save_and_load_preserve_fit_results(fit, corpus_and_mixtures, tmp_path):
    fit.save(tmp_path / "fit")
    loaded = dt.load(tmp_path / "fit")
    for name in TABLE_METHODS:
        assert_frame_equal(getattr(loaded, name)(), getattr(fit, name)(), check_exact=True)
    assert_frame_equal(
        loaded.transform(corpus_and_mixtures[0]),
        fit.transform(corpus_and_mixtures[0]),
        check_exact=True,
    )
    assert loaded.declaration == fit.declaration
    script = "import sys, dyntopics; print(dyntopics.load(sys.argv[1]).held_out_perplexity)"
    stdout = subprocess.check_output([sys.executable, "-c", script, tmp_path / "fit"])
    assert float(stdout) == fit.held_out_perplexity


def test_fit_and_save_preserve_dates_and_row_labels(tmp_path):
    columns = {
        "text": ["cats purr", "", "dogs bark"],
        "date": ["2020-03-05", "2020-01-31", "2020-01-02"],
    }
    table = pd.DataFrame(columns, pd.Index(["c", "a", "b"], name="id"))
    dt.fit(dt.PLSA(2), dt.Corpus.from_table(table, period="month")).save(tmp_path / "fit")
    loaded = dt.load(tmp_path / "fit")
    assert loaded.document_topics().index.equals(table.index)
    assert loaded.periods.strftime("%m-%d").tolist() == ["01-01", "02-01", "03-01"]
    assert loaded.topic_words("2020-02-14").shape == (2, 4)
