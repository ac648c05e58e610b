import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from numpyro import distributions as dist
from numpyro import handlers
from numpyro.infer.util import log_density

import dyntopics as dt
from dyntopics.fitting.algorithms.svi_nuts import SVISampler
from tests.support import assert_mean, match_planted_topics, simulate_planted_corpus

pytestmark = pytest.mark.usefixtures("disabled_xla_optimizations")


def custom_program(design, words=None):
    scale = numpyro.sample("scale", dist.LogNormal(0.5, 0.3))
    logits = numpyro.sample(
        "raw_logits", dist.Normal(0, 2).expand([2, design.vocabulary_size]).to_event()
    )
    topic_words = numpyro.deterministic("topic_words", jax.nn.softmax(logits))
    with design.documents() as batch:
        mixture_logit = numpyro.sample("mixture_logit", dist.Normal()) * scale
    mixtures = numpyro.deterministic(
        "mixtures", jax.nn.sigmoid(jnp.stack([mixture_logit, -mixture_logit], 1))
    )
    dt.sample_words(design, batch, mixtures, topic_words, words)


SHARES = np.array([[0.8, 0.2], [0.5, 0.5], [0.2, 0.8]])
CASES = {
    "custom program by NUTS": (custom_program, dt.NUTS(warmup=100, draws=50, max_tree_depth=5)),
    "custom program by MAP": (custom_program, dt.MAP()),
    "DTM by minibatch SVI": (dt.DTM(2), dt.SVI(batch_size=20)),
    "PLSA by SVI": (dt.PLSA(2), dt.SVI()),
    "PLSA by Gibbs": (dt.PLSA(2), dt.MCMC(warmup=20, draws=50)),
    "DHNGG by MAP": (dt.DHNGG(5), dt.MAP()),
}


@pytest.mark.parametrize("case", CASES)
def test_all_inference_methods_recover_planted_topics(case, tmp_path):
    corpus, mixtures = simulate_planted_corpus(SHARES, documents_per_period=50, document_length=50)
    training, held_out = corpus.split()
    model, config = CASES[case]
    dt.fit(model, training, config, held_out=held_out).save(tmp_path / "fit")
    fit = dt.load(tmp_path / "fit")
    ids = match_planted_topics(fit)
    assert len(fit.topics()) == 2
    assert np.abs(fit.document_topics()[ids].to_numpy() - mixtures).mean() < 0.08
    assert np.abs(fit.transform(corpus)[ids].to_numpy() - mixtures).mean() < 0.08
    table = fit.prevalence().query(f"topic == {ids[0]}")
    np.testing.assert_allclose(table["share"], SHARES[:, 0], atol=0.12)
    assert (table["lower"] < table["upper"]).all()
    assert 12 < fit.held_out_perplexity < 18
    assert fit.simulate().counts.sum() == training.counts.sum()
    assert (
        ("approximation" in str(fit.diagnose()))
        == ("approximation" in repr(fit))
        == (case == "DHNGG by MAP")
    )


def test_minibatch_log_likelihood_is_unbiased():
    rng = np.random.default_rng(0)
    lengths = rng.integers(9, size=12)
    words = rng.integers(5, size=lengths.sum())
    period_index = rng.integers(3, size=12)
    mixtures = jnp.array(rng.dirichlet([1, 1], 12))
    topic_words = jnp.array(rng.dirichlet([1] * 5, (3, 2)))

    def compute_log_likelihood(key, batch_size):
        def program(design):
            with design.documents() as batch:
                pass
            dt.sample_words(design, batch, mixtures[batch], topic_words, words)

        design = dt.Design(3, 5, period_index, lengths, batch_size=batch_size)
        return log_density(handlers.seed(program, key), (design,), {}, {})[0]

    document = np.repeat(np.arange(12), lengths)
    exact = np.log(
        (mixtures[document] * topic_words[period_index[document], :, words]).sum(1)
    ).sum()
    assert compute_log_likelihood(0, None) == pytest.approx(exact, rel=1e-5)
    assert_mean(
        jax.vmap(lambda key: compute_log_likelihood(key, 4))(
            jax.random.split(jax.random.key(0), 5000)
        ),
        exact,
    )


def test_program_without_result_sites_raises_with_site_names(corpus_and_mixtures):
    def incomplete_program(design, words):
        numpyro.sample("x", dist.Normal())

    with pytest.raises(ValueError, match=r"needs the sites 'mixtures'.*none of them"):
        dt.fit(incomplete_program, corpus_and_mixtures[0])


def test_svi_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    corpus = simulate_planted_corpus(SHARES, documents_per_period=50, document_length=50)[0]
    config = dt.SVI(steps=40, batch_size=20, draws=5)
    uninterrupted = dt.fit(custom_program, corpus, config)
    move, steps = SVISampler.update_state, iter(range(20))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(
            SVISampler, "update_state", lambda *args: (1 / (19 - next(steps)), move(*args))[1]
        )
        dt.fit(custom_program, corpus, config, checkpoint=tmp_path)
    resumed = dt.fit(custom_program, corpus, config, checkpoint=tmp_path)
    assert resumed.prevalence().equals(uninterrupted.prevalence())
