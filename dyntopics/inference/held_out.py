"""Probabilities and log likelihoods of held-out words."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.special import xlogy

from dyntopics.inference.em.layout import Segments
from dyntopics.inference.runtime.indexing import take
from dyntopics.models.knots import Knots


def compute_word_probabilities(
    segments: Segments,
    mixtures: Float[Array, "document topic"],
    topic_words: Float[Array, "knot word topic"],
    knots: Knots,
    period_indices: Int[Array | np.ndarray, " document"],
) -> Float[Array, "step lane entry"]:
    """Return `sum_k mixtures[d, k] * phi[w, k]` for each entry `(d, w)` of `segments`.

    `phi` is `topic_words`, interpolated linearly between the two knots around the period of
    document `d`. The entries of unused steps are 1.
    """
    num_knots, vocabulary_size, num_topics = topic_words.shape
    flat_topic_words = topic_words.reshape(-1, num_topics)

    def score_step(index: Array, probabilities: Array) -> Array:
        row, column = segments.row[index], segments.column[index]
        mixture = take(mixtures, row)
        knot_pair = knots.get_pair(take(period_indices, row)[:, None], take)
        flat_rows = knot_pair.lower_knot * vocabulary_size + column
        lower, *upper = (
            jnp.einsum(
                "sek,sk->se",
                take(flat_topic_words, flat_rows + knot_offset * vocabulary_size),
                mixture,
                precision="highest",
            )
            for knot_offset in range(min(num_knots, 2))
        )
        interpolated = knot_pair.interpolate(lower, upper[0]) if upper else lower
        return probabilities.at[index].set(interpolated)

    return jax.lax.fori_loop(
        0, segments.block_offsets[-1], score_step, jnp.ones_like(segments.counts)
    )


def compute_document_log_likelihoods(
    shards: list[Segments], probabilities: list[Any], totals: np.ndarray
) -> np.ndarray | None:
    """Return each document's held-out log likelihood, or None if `shards` is empty.

    `probabilities` has an unnormalized array for each shard, and `totals` has each document's
    normalizing constant.
    """
    log_likelihoods = np.zeros(len(totals))
    for segments, unnormalized_probs in zip(shards, probabilities, strict=True):
        row, count = np.asarray(segments.row), np.asarray(segments.counts)
        normalized_probs = np.asarray(unnormalized_probs, np.float64) / totals[row][..., None]
        log_likelihoods += np.bincount(
            row.ravel(), xlogy(count, normalized_probs).sum(-1).ravel(), len(totals)
        )
    return log_likelihoods if shards else None
