from dataclasses import replace

import pytest
from numpyro.distributions import Beta, Gamma

import dyntopics as dt
from dyntopics.inference import gibbs
from dyntopics.inference.gibbs import documents
from tests.inference.geweke import compute_z_scores, select_significant_scores

# Every hyperparameter is sampled, under priors whose statistics have light tails.
FULL = dt.DHNGG(
    4,
    innovation=dt.NGG(Beta(2.0, 4.0), Gamma(3.0, 2.0)),
    superposition=dt.Births(Gamma(3.0, 6.0)),
    subsampling=dt.Bernoulli(Beta(6.0, 2.0)),
    weights=dt.GammaDrift(Gamma(4.0, 1.0), Beta(3.0, 2.0)),
    words=dt.Words(Gamma(4.0, 2.0), background=Beta(2.0, 4.0)),
    transition=dt.DirichletDrift(3, Gamma(4.0, 0.8), Beta(2.0, 3.0)),
    documents=dt.NGG(Beta(2.0, 3.0), Gamma(3.0, 2.0)),
)
DIRICHLET = replace(
    FULL,
    innovation=dt.DP(Gamma(3.0, 2.0)),
    subsampling=dt.Dormancy(Beta(4.0, 3.0), Beta(2.0, 3.0)),
    words=dt.Words(Gamma(4.0, 2.0), True, Beta(2.0, 4.0), {"first": ["a", "b"]}, Beta(3.0, 3.0)),
    documents=dt.DP(Gamma(3.0, 2.0), mass_by_period=True),
)
FIXED_WORD_PRIOR = dt.Words(2.0, learn_base=False, background=0)
STATIC = dt.HDP(3, innovation=dt.DP(1.5), words=FIXED_WORD_PRIOR, documents=dt.NGG(0.35, 1.0))
EQUAL = replace(
    STATIC,
    innovation=dt.Equal(),
    subsampling=dt.Bernoulli(Beta(6.0, 2.0)),
    weights=dt.GammaDrift(2.0, 0),
    documents=dt.NGG(Beta(2.0, 3.0), Gamma(3.0, 2.0), mass_by_period=True),
)
MODELS = {"a>0": FULL, "a=0, dormancy, seeds": DIRICHLET, "static": STATIC, "equal jumps": EQUAL}


@pytest.mark.parametrize("name", MODELS)
def test_sweep_preserves_joint_distribution(name):
    assert not select_significant_scores(compute_z_scores(MODELS[name]))


def test_sweep_preserves_joint_distribution_with_sharding_padding_and_history():
    model = replace(STATIC, words=DIRICHLET.words, transition=FULL.transition)
    assert not select_significant_scores(compute_z_scores(model, is_sharded=True))


def test_geweke_test_detects_incorrect_conditional(monkeypatch):
    def compute_strength_without_latent(hyperparameters, blocks, exponent):
        return hyperparameters["document_mass"] + 0 * exponent

    monkeypatch.setattr(documents, "compute_strength", compute_strength_without_latent)
    assert "tables" in select_significant_scores(compute_z_scores(STATIC))


def test_geweke_test_detects_skipped_update(monkeypatch):
    def sweep_without_word_update(key, problem, shards, chain, executor, sweep=gibbs.run_sweep):
        updated, info = sweep(key, problem, shards, chain, executor)
        state = updated.state._replace(foreground_words=chain.state.foreground_words)
        return updated._replace(state=state), info

    monkeypatch.setattr(gibbs, "run_sweep", sweep_without_word_update)
    assert select_significant_scores(compute_z_scores(STATIC, chains=100))[
        "first words squared"
    ] == float("inf")
