import jax
import numpy as np
import pytest
from numpyro.infer import MCMC

import dyntopics as dt
from dyntopics.fitting.fit_request import FitRequest
from dyntopics.fitting.initialization.initial_topics import initialize_topics
from dyntopics.fitting.workers import run_jobs
from dyntopics.heuristics import deserialize_heuristics
from tests.support import assert_mean, match_planted_topics, simulate_planted_corpus


def compute_initial_word_counts(model, request, start_topics=None):
    problem, layout = request.build_gibbs_inputs(model)
    [collapsed_state] = run_jobs(
        [initialize_topics(problem, layout.shards, request, 0, 300, start_topics)],
        total_work=0,
        progress=False,
    )
    return np.asarray(collapsed_state.word_counts)[: request.design.vocabulary_size]


@pytest.mark.parametrize(
    ("start_topics", "max_tokens"), [(1, 1e6), (2, 1e6), (None, 1e6), (None, 9000)]
)
@pytest.mark.parametrize("seed", range(2))
def test_initialization_recovers_each_topic_once(start_topics, max_tokens, seed):
    heuristics = deserialize_heuristics({"fitting": {"search": {"max_tokens": max_tokens}}})
    request = FitRequest(
        simulate_planted_corpus(np.full((3, 7), 1 / 7), documents_per_period=250)[0],
        seed=seed,
        heuristics=heuristics,
    )
    counts = (
        compute_initial_word_counts(dt.HDP(16), request, start_topics).reshape(7, -1, 16).sum(1)
    )
    assert counts.sum() == request.corpus.counts.sum()
    assert len(set(counts.argmax(1))) == 7
    assert counts.max(1).sum() > 0.97 * counts.sum()


def test_revival_is_reported_and_seeded_topic_is_labelled():
    shares = np.ones((12, 3))
    shares[4:8, 2] = 0
    corpus, _ = simulate_planted_corpus(shares / shares.sum(1, keepdims=True))
    words = dt.Words(seeds={"dormant": ["t2w0", "t2w1"]})
    model = dt.DHDP(5, subsampling=dt.Dormancy(), words=words, transition=None)
    fit = dt.fit(model, corpus, dt.MCMC(chains=1, warmup=200, draws=100))
    dormant_topic = match_planted_topics(fit)[2]
    events = fit.events().sort_values("period")[["topic", "kind", "period"]].to_numpy().tolist()
    assert events == [[dormant_topic, "death", 2003], [dormant_topic, "revival", 2008]]
    assert fit.topics()["seed"].dropna().to_dict() == {dormant_topic: "dormant"}


@pytest.mark.parametrize("seed", range(3))
def test_large_topics_of_one_fixed_weight_are_born_and_die(seed):
    shares = np.ones((6, 4))
    shares[:2, 1] = shares[4:, 2] = shares[:3, 3] = 0
    shares /= shares.sum(1, keepdims=True)
    corpus, _ = simulate_planted_corpus(shares, documents_per_period=150)
    noise = np.random.default_rng(0).poisson(0.04, corpus.counts.shape)
    corpus = dt.Corpus.from_counts(corpus.counts + noise, corpus.times, corpus.vocabulary)
    model = dt.DHDP(5, weights=None, transition=None, words=dt.Words(background=0))
    fit = dt.fit(model, corpus, dt.MCMC(chains=1, warmup=50, draws=50, thin=1), seed=seed)
    estimated_shares = fit.prevalence().pivot(index="period", columns="topic", values="share")
    assert estimated_shares[match_planted_topics(fit)].to_numpy() == pytest.approx(shares, abs=0.06)


@pytest.mark.parametrize("topic", range(4))
def test_seeded_topic_is_initialized_in_first_slot(topic):
    request = FitRequest(
        simulate_planted_corpus(np.full((1, 4), 1 / 4), documents_per_period=200)[0]
    )
    words = dt.Words(seeds={"seeded": [f"t{topic}w0", f"t{topic}w1"]})
    counts = compute_initial_word_counts(dt.HDP(6, words=words), request)[:, 0].reshape(4, -1)
    assert counts[topic].sum() > 0.9 * counts.sum()
    assert counts[topic].min() > 20


@pytest.mark.parametrize("chain_method", ["sequential", "vectorized"])
def test_the_kernel_runs_under_numpyros_mcmc(chain_method):
    corpus, mixtures = simulate_planted_corpus(np.array([[0.75, 0.25]]), documents_per_period=300)
    model = dt.HDP(
        2, innovation=dt.DP(2.0), words=dt.Words(concentration=5.0, learn_base=False, background=0)
    )
    kernel = dt.GibbsKernel(model, corpus, rough_sweeps=50, keep_words=True)
    mcmc = MCMC(
        kernel,
        num_warmup=50,
        num_samples=100,
        num_chains=2,
        chain_method=chain_method,
        progress_bar=False,
    )
    mcmc.run(jax.random.key(0))
    samples = mcmc.get_samples(group_by_chain=True)
    assert samples["topic_words"].shape == (2, 100, 1, 2, 24)
    assert samples["weights"].max(-1).mean() == pytest.approx(mixtures[:, 0].mean(), abs=0.04)
    assert samples["document_mass"].mean() == pytest.approx(1.0, abs=0.3)
    assert not np.array_equal(*samples["document_mass"])


@pytest.mark.parametrize(
    "model", [dt.DHNGG(4), dt.LDA(3), dt.PLSA(3), dt.DTM(3)], ids=["dhngg", "lda", "plsa", "dtm"]
)
def test_every_model_simulates_a_corpus_from_its_prior(model):
    corpus = dt.simulate(model, periods=3, documents=5, length=20, vocabulary=30, seed=2)
    assert corpus.counts.shape == (15, 30)
    assert corpus.lengths.tolist() == [20] * 15
    assert corpus.periods.tolist() == [0, 1, 2]
    assert corpus.counts.nnz > 15


def test_simulated_documents_have_the_priors_concentration():
    """Within one topic with Dirichlet(c / V) words, P(two tokens match) = (c/V + 1)/(c + 1)."""
    words = dt.Words(concentration=5.0, learn_base=False, background=0)
    model = dt.LDA(500, words=words, documents=dt.DP(1e-3))  # each document has its own topic
    counts = dt.simulate(model, periods=1, documents=30, length=200, vocabulary=30).counts.toarray()
    agreements = (counts * (counts - 1)).sum(1) / (200 * 199)
    assert_mean(agreements, (5 / 30 + 1) / (5 + 1))
