"""The EM step for MAP-PLSA, and fold-in of new documents.

With counts `n`, mixtures `theta`, topic-word distributions `omega`, pseudo-counts `s` and `r`, and
`R_dw = n_dw / (theta omega)_dw` on the non-zero counts, a step is

    theta <- normalize(s + theta * (R omega^T))
    omega <- normalize(r + omega * (theta^T R))
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.sparse import csr_array
from scipy.special import gammaln

from dyntopics.inference.em.layout import Segments
from dyntopics.inference.runtime.indexing import add, take
from dyntopics.inference.runtime.reductions import sum_last_axis

MIN_PROBABILITY = 1e-30
NUM_INITIAL_MIXTURES = 8191


class Estimate(NamedTuple):
    """The mixtures `theta`, as `(document, topic)`, and `omega` transposed, as `(word, topic)`."""

    mixtures: Any
    topic_words: Any


class Smoothing(NamedTuple):
    """The pseudo-counts `s` and `r`: scalars, or arrays with one row per document or word."""

    documents: Any
    words: Any


def _normalize_axis(counts: Array, axis: int) -> Array:
    """Normalize `counts` along `axis`, 0 or the last. An all-zero slice becomes uniform."""
    total = counts.sum(0) if axis == 0 else sum_last_axis(counts)[..., None]
    is_empty = total == 0
    return counts * jnp.where(is_empty, 0, 1 / total) + is_empty / counts.shape[axis]


def _compute_log_prior(smoothing: Array, probabilities: Array) -> Array:
    return sum_last_axis(smoothing * jnp.log(jnp.maximum(probabilities, MIN_PROBABILITY))).sum()


def draw_initial_estimate(rng: np.random.Generator, counts: csr_array, num_topics: int) -> Estimate:
    """Return a random initial estimate.

    A hash of a document's word counts selects its mixture, so the mixture does not depend on the
    document's host or shard.
    """
    topic_words, candidate_mixtures = (
        1 - rng.random((row_count, num_topics), np.float32)
        for row_count in (counts.shape[1], NUM_INITIAL_MIXTURES)
    )
    mixtures = candidate_mixtures[
        counts @ rng.integers(NUM_INITIAL_MIXTURES, size=counts.shape[1]) % NUM_INITIAL_MIXTURES
    ]
    return Estimate(mixtures / mixtures.sum(1, keepdims=True), topic_words / topic_words.sum(0))


def create_zero_sums(topic_words: Float[Array, "word topic"]) -> Float[Array, "word topic"]:
    return jnp.zeros_like(topic_words)


def update_rows(
    word_sums: Array | None,
    topic_words: Float[Array, "word topic"],
    mixtures: Float[Array, "block lane topic"],
    segments: Segments,
    smoothing: Array,
) -> tuple[Array | None, Float[Array, ""], Float[Array, "block lane topic"]]:
    """Run the E-step and the M-step for the mixtures on one shard.

    The update is `theta <- normalize(s + theta * (R omega^T))`, where `s` is `smoothing`. Each
    block of rows is completed while it is in the CPU cache, and is written back in place.

    Returns:
        `word_sums + R^T theta` (None if `word_sums` is None), the shard's term of the objective
        before the update, and the updated mixtures.
    """

    def update_block(block: Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
        word_sums, objectives, mixtures, mixture = carry
        pseudo_counts = smoothing[block]

        def accumulate_step(index: Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
            word_sums, topic_sums, log_likelihoods = carry
            column = take(segments.column, index)
            counts = take(segments.counts, index)
            word_probs = take(topic_words, column)
            probability = sum_last_axis(word_probs * mixture[:, None])
            probability = jnp.maximum(probability, MIN_PROBABILITY)
            ratio = counts / probability
            topic_sums += jnp.einsum("le,lek->lk", ratio, word_probs, precision="highest")
            if word_sums is not None:
                word_sums = add(word_sums, column, ratio[..., None] * mixture[:, None])
            return word_sums, topic_sums, log_likelihoods + counts * jnp.log(probability)

        initial_carry = word_sums, jnp.zeros_like(mixture), jnp.zeros(segments.counts.shape[1:])
        word_sums, topic_sums, log_likelihoods = jax.lax.fori_loop(
            segments.block_offsets[block],
            segments.block_offsets[block + 1],
            accumulate_step,
            initial_carry,
        )
        objective = log_likelihoods.sum() + _compute_log_prior(pseudo_counts, mixture)
        mixtures = mixtures.at[block].set(_normalize_axis(pseudo_counts + mixture * topic_sums, 1))
        # Read the next block after the write, or XLA copies all of `mixtures` in each iteration.
        return word_sums, objectives.at[block].set(objective), mixtures, mixtures[block + 1]

    initial_carry = word_sums, jnp.zeros(len(mixtures)), mixtures, mixtures[0]
    word_sums, objectives, mixtures, _ = jax.lax.fori_loop(
        0, segments.num_blocks, update_block, initial_carry
    )
    return word_sums, objectives.sum(), mixtures


def update_words(
    word_sums: Float[Array, "word topic"],
    topic_words: Float[Array, "word topic"],
    smoothing: Array,
) -> tuple[Float[Array, "word topic"], Float[Array, ""]]:
    """Run the M-step `omega <- normalize(r + omega * (theta^T R))`, where `r` is `smoothing`.

    `word_sums` is `R^T theta`, summed over all shards.

    Returns:
        The updated `topic_words`, and the unnormalized log prior of the input `topic_words`.
    """
    updated_words = _normalize_axis(smoothing + topic_words * word_sums, 0)
    return updated_words, _compute_log_prior(smoothing, topic_words)


def extrapolate(momentum: Array, current: Array, previous: Array) -> Array:
    """Return `current + momentum (current - previous)`, in which no entry falls by more than half.

    A matrix is normalized by column, like `topic_words`, and a shard's mixtures by row.
    """
    moved = jnp.maximum(current + momentum * (current - previous), current / 2)
    return _normalize_axis(moved, 0 if current.ndim == 2 else -1)


def fold_in(
    topic_words: Array, num_steps: Any, segments: Segments, mixtures: Array, smoothing: Array
) -> Array:
    """Return `mixtures` after `num_steps` EM steps with `topic_words` held fixed."""

    def update_mixtures(_: Array, mixtures: Array) -> Array:
        return update_rows(None, topic_words, mixtures, segments, smoothing)[2]

    return jax.lax.fori_loop(0, num_steps, update_mixtures, mixtures)


def compute_prior_constant(
    smoothing: Smoothing, num_topics: int, num_documents: int, num_words: int
) -> float:
    """Return the log normalizing constant of the Dirichlet priors.

    Adding it to the objective of `ShardedMatrix.run_step` gives the NumPyro program's log density.
    """

    def compute_log_normalizer(size: int, pseudo_count: Any) -> float:
        return float(gammaln(size * (pseudo_count + 1)) - size * gammaln(pseudo_count + 1))

    document_constant = compute_log_normalizer(num_topics, smoothing.documents)
    return num_documents * document_constant + num_topics * compute_log_normalizer(
        num_words, smoothing.words
    )
