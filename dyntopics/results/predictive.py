"""Posterior predictive sampling of corpora, and posterior predictive checks."""

from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dyntopics._utils.vectors import compute_entropy
from dyntopics.results.estimates import Estimates
from dyntopics.results.interpolation import sample_knots
from dyntopics.results.training_data import TrainingData


def _sample_counts(
    rng: np.random.Generator,
    training_data: TrainingData,
    knot_weights: np.ndarray,
    snapshot: dict[str, np.ndarray],
) -> csr_array:
    """Sample a count matrix (document x word) from one `snapshot` of the parameters.

    Tokens keep the snapshot's topic `counts`, or draw their topics from its `mixtures`. Each token
    then draws a knot with its period's `knot_weights`, and a word by inverse-CDF sampling.
    """
    topic_words = snapshot["topic_words"]
    document_topic_counts = snapshot.get("counts")
    if document_topic_counts is None:
        mixtures = snapshot["mixtures"].astype(np.float64)
        document_topic_counts = rng.multinomial(
            training_data.lengths, mixtures / mixtures.sum(1, keepdims=True)
        )
    knot_count, word_count, topic_count = topic_words.shape
    document, topic = np.divmod(
        np.repeat(np.arange(document_topic_counts.size), document_topic_counts.ravel()), topic_count
    )
    knot = sample_knots(rng, knot_weights, training_data.period_indices[document])
    # Offset the CDF of (knot, topic) pair n to [n, n + 1], so that one sorted array holds them all.
    cumulative = topic_words.swapaxes(1, 2).reshape(-1, word_count).cumsum(1, np.float64)
    cumulative = cumulative / cumulative[:, -1:] + np.arange(knot_count * topic_count)[:, None]
    target = knot * topic_count + topic + rng.random(len(topic))
    word = np.searchsorted(cumulative.ravel(), target, side="right") % word_count
    shape = len(training_data.times), len(training_data.vocabulary)
    return csr_array((np.ones(len(word), np.int32), (document, word)), shape)


def sample_replicates(
    rng: np.random.Generator, training_data: TrainingData, estimates: Estimates
) -> Iterator[csr_array]:
    """Yield count matrices indefinitely, cycling over the chains' last draws in random order.

    Without `estimates.snapshots`, the pooled or point estimates are used.
    """
    point_estimate = {"mixtures": estimates.mixtures, "topic_words": estimates.topic_words}
    snapshots = estimates.snapshots or [point_estimate]
    for index in cycle(rng.permutation(len(snapshots))):
        yield _sample_counts(rng, training_data, estimates.knot_weights, snapshots[index])


def _compute_test_statistics(counts: csr_array, period_indices: np.ndarray) -> dict[str, float]:
    period_word_counts = (
        csr_array((np.ones(len(period_indices)), (period_indices, np.arange(len(period_indices)))))
        @ counts
    )
    word_counts, token_count = counts.sum(axis=0), counts.sum()
    marginal_entropy_sum = compute_entropy(word_counts) + compute_entropy(
        period_word_counts.sum(axis=1)
    )
    return {
        "share of tokens that repeat a word of their document": 1 - counts.nnz / token_count,
        "distinct words in a period": period_word_counts.nnz / len(np.unique(period_indices)),
        "entropy of the words": compute_entropy(word_counts),
        "mutual information of word and period": marginal_entropy_sum
        - compute_entropy(period_word_counts.data),
    }


def tabulate_predictive_check(
    rng: np.random.Generator,
    training_data: TrainingData,
    estimates: Estimates,
    replicate_count: int,
) -> pd.DataFrame:
    """Return the table of `Fit.predictive_check`."""
    observed = pd.Series(
        _compute_test_statistics(training_data.require_counts(), training_data.period_indices)
    )
    corpora = islice(sample_replicates(rng, training_data, estimates), replicate_count)
    replicated = pd.DataFrame(
        [_compute_test_statistics(counts, training_data.period_indices) for counts in corpora]
    )
    columns = {
        "observed": observed,
        "replicated": replicated.mean(),
        "lower": replicated.quantile(0.05),
        "upper": replicated.quantile(0.95),
        "p_value": (replicated >= observed).mean(),
    }
    return pd.DataFrame(columns).rename_axis("statistic").reset_index()
