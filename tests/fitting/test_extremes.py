import numpy as np
import pytest

import dyntopics as dt
from dyntopics.inference.gibbs import problem

RNG = np.random.default_rng(0)
EXTREME_LENGTH_COUNTS = np.vstack(
    [RNG.multinomial(100_000, RNG.dirichlet(np.ones(30))), np.eye(30, dtype=int)]
)
CASES = {
    "one-word and 100,000-word documents": (EXTREME_LENGTH_COUNTS, np.arange(31) % 3, 3, 2),
    "one topic, one period and one token": (np.ones((1, 1)), [2000], 1, 30),
    "229 periods": (RNG.poisson(0.1, (300, 40)), np.r_[0, 228, RNG.integers(229, size=298)], 8, 30),
}


@pytest.mark.parametrize("family", ["dhngg", "plsa"])
@pytest.mark.parametrize("case", CASES)
def test_float32_stays_finite(case, family):
    counts, time, topics, sweeps = CASES[case]
    corpus = dt.Corpus.from_counts(counts, time)
    if family == "plsa":
        fit = dt.fit(
            dt.PLSA(topics, document_smoothing=0, word_smoothing=0), corpus, held_out=counts
        )
    else:
        config = dt.MCMC(chains=1, warmup=sweeps, draws=sweeps, rough_sweeps=sweeps)
        fit = dt.fit(dt.DHNGG(topics), corpus, config, held_out=counts)
        assert all(np.isfinite(trace).all() for trace in fit.estimates.traces.values())
        assert np.isfinite(fit.prevalence()[["lower", "upper"]]).all(axis=None)
    assert 0.999 < fit.held_out_perplexity < 2 * counts.shape[1]
    np.testing.assert_allclose(fit.prevalence().groupby("period")["share"].sum(), 1)
    for table in (
        fit.document_topics(),
        fit.topic_words(),
        fit.transform(corpus)[corpus.lengths > 0],
    ):
        np.testing.assert_allclose(table.sum(axis=1, skipna=False), 1)
    assert len(fit.topics()) >= 1


def test_table_capacity_growth_does_not_change_draws(monkeypatch):
    corpus = dt.Corpus.from_counts(RNG.poisson(2, (6, 10)), np.zeros(6, int))
    model = dt.HDP(
        2,
        innovation=dt.DP(1.0),
        words=dt.Words(concentration=5.0, learn_base=False),
        documents=dt.NGG(discount=0.6, mass=2.0),
    )
    config = dt.MCMC(chains=1, warmup=0, draws=30, rough_sweeps=0)
    expected = dt.fit(model, corpus, config).document_topics()
    growth_calls, grow_table_capacity = [], problem.Problem.grow_table_capacity
    monkeypatch.setattr(problem, "INITIAL_TABLE_WIDTH", 8)
    monkeypatch.setattr(
        problem.Problem,
        "grow_table_capacity",
        lambda self: growth_calls.append(1) or grow_table_capacity(self),
    )
    np.testing.assert_array_equal(dt.fit(model, corpus, config).document_topics(), expected)
    assert growth_calls


def test_document_exceeding_ngg_length_limit_is_rejected():
    with pytest.raises(ValueError, match=r"over 1,048,576 tokens is too long.*documents=DP"):
        dt.fit(dt.DHNGG(), dt.Corpus.from_counts([[2_000_000]], [1]))
