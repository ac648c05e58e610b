"""Build fits from known mixtures and topic-word distributions, without inference."""

from dataclasses import replace

import numpy as np
import pandas as pd

import dyntopics as dt
from dyntopics.declarations import serialize_declaration
from dyntopics.results.estimates import Estimates, Method
from dyntopics.results.training_data import TrainingData


def build_fit(mixtures, times, labels=None, topic_words=None, counts=None, seed=0):
    """Return a PLSA `Fit` whose document-topic proportions are `mixtures`.

    By default, each topic is uniform over three words that no other topic uses, and `counts`
    has 20 sampled tokens per document.
    """
    topic_count = mixtures.shape[1]
    if topic_words is None:
        topic_words = np.kron(np.eye(topic_count), np.full(3, 1 / 3))
    if counts is None:
        counts = np.random.default_rng(seed).multinomial(20, mixtures @ topic_words)
    corpus = dt.Corpus.from_counts(
        counts,
        times,
        metadata=pd.DataFrame(index=labels if labels is not None else range(len(counts))),
    )
    means = pd.DataFrame(mixtures).groupby(corpus.frames).mean()
    shares = means.reindex(range(len(corpus.periods))).interpolate().to_numpy()
    estimates = Estimates(
        method="EM",
        topic_ids=np.arange(topic_count),
        shares=shares[None, None],
        is_in_chain=np.ones((1, topic_count), bool),
        mixtures=np.float32(mixtures),
        topic_words=np.float32(topic_words.T[None]),
        knot_weights=np.ones((len(shares), 1)),
        traces={},
        held_out_log_likelihoods=None,
        snapshots=[],
        stop_reason="converged",
    )
    return dt.Fit(
        {"model": serialize_declaration(dt.PLSA(topic_count))},
        TrainingData.from_corpus(corpus, None),
        estimates,
    )


def build_chain_means(chain_count=2):
    """Return equal chains' shares (chain x period x topic); topic `k` of 6 peaks in 4 periods."""
    means = np.kron(np.eye(6), np.ones((4, 1))) * np.linspace(4, 6, 6) + 1
    return np.stack([means / means.sum(1, keepdims=True)] * chain_count)


def build_sampled_fit(chain_means, drift=0.0, draw_count=200, **fields):
    """Return a Gibbs `Fit` with independent draws around `chain_means` (chain x period x topic).

    A topic whose means are 0 is absent from that chain. Each share changes by the fraction `drift`
    from the first draw to the last. `fields` override those of `Estimates`.
    """
    rng = np.random.default_rng(0)
    chain_count, period_count, topic_count = chain_means.shape
    times = np.arange(period_count).repeat(100)
    fit = build_fit(draw_mixtures(rng, chain_means[0], times, 100), times)
    scale = rng.normal(1, 0.02, (chain_count, draw_count, period_count, topic_count))
    scale += drift * np.linspace(-0.5, 0.5, draw_count)[:, None, None]
    estimates = fit.estimates._replace(
        method=Method.GIBBS,
        shares=chain_means[:, None] * scale,
        is_in_chain=chain_means.any(1),
        stop_reason=None,
    )
    return replace(fit, estimates=estimates._replace(**fields))


def draw_mixtures(rng, shares, times, concentration=1.0):
    """Draw a mixture from Dirichlet(`concentration * shares[t]`) for each `t` in `times`."""
    gammas = rng.gamma(concentration * shares[times] + 1e-12) + 1e-30
    return gammas / gammas.sum(1, keepdims=True)
