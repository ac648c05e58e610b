"""Synthetic corpora with known topics, and assertions with Monte Carlo error tolerances."""

import numpy as np
from scipy import stats

import dyntopics as dt

SIGNIFICANCE_LEVEL = 1e-4
"""Probability, over random seeds, that one statistical assertion fails on correct code."""
WORDS_PER_TOPIC = 12
INJECTION_PAYLOAD = (
    '=CMD() </script><script>window.hit=1</script><img src=x onerror="window.hit=1"> $x^$'
)


def assert_mean(samples, expected):
    samples = np.asarray(samples, np.float64)
    standard_error = samples.std(0) / np.sqrt(len(samples)) + 1e-7
    max_z_score = stats.norm.isf(SIGNIFICANCE_LEVEL / 2 / np.size(standard_error))
    assert np.abs((samples.mean(0) - expected) / standard_error).max() < max_z_score


def assert_frequencies(counts, probabilities):
    counts, expected = np.ravel(counts), np.ravel(probabilities).astype(float)
    expected *= counts.sum() / expected.sum()
    assert not counts[expected == 0].any()
    is_frequent = expected >= 10
    pooled = [np.append(x[is_frequent], x[~is_frequent].sum()) for x in (counts, expected)]
    is_nonempty_bin = pooled[1] > 0
    assert (
        stats.chisquare(pooled[0][is_nonempty_bin], pooled[1][is_nonempty_bin]).pvalue
        > SIGNIFICANCE_LEVEL
    )


def assert_same_distribution(first, second):
    assert stats.ks_2samp(first, second).pvalue > SIGNIFICANCE_LEVEL


def simulate_planted_corpus(shares, seed=0, documents_per_period=60, document_length=30):
    """Return a shuffled corpus simulated from `shares` (period x topic), and its topic mixtures.

    Topic `k` is uniform over the words named `t{k}w...`. Each period has `documents_per_period`
    documents of `document_length` tokens, except that a period whose shares are all 0 is empty.
    """
    rng, num_topics = np.random.default_rng(seed), shares.shape[1]
    period_indices = rng.permutation(np.repeat(np.flatnonzero(shares.any(1)), documents_per_period))
    mixtures = np.array(
        [rng.dirichlet(shares[period_index] + 1e-9) for period_index in period_indices]
    )
    topic_words = np.kron(np.eye(num_topics), np.full(WORDS_PER_TOPIC, 1 / WORDS_PER_TOPIC))
    vocabulary = [f"t{k}w{w}" for k in range(num_topics) for w in range(WORDS_PER_TOPIC)]
    counts = rng.multinomial(document_length, mixtures @ topic_words)
    return dt.Corpus.from_counts(counts, 2000 + period_indices, vocabulary), mixtures


def match_planted_topics(fit):
    """Return, for each planted topic, the fitted topic with the most mass on its words.

    The mass is weighted by the fitted topic's share.
    """
    topic_words = fit.topic_words()
    planted_word_mass = topic_words.to_numpy().reshape(len(topic_words), -1, WORDS_PER_TOPIC).sum(2)
    return (planted_word_mass * fit.topics()["share"].to_numpy()[:, None]).argmax(0)
