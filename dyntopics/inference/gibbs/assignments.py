"""Gibbs update of the tokens' topic assignments, vectorized over the documents of a block."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from dyntopics.inference.gibbs.layout import NO_TOKEN, Blocks
from dyntopics.inference.gibbs.restaurant_process import Restaurant
from dyntopics.inference.rng.philox import RandomStream
from dyntopics.inference.rng.variates import draw_category
from dyntopics.inference.runtime.indexing import put, take


class StepUniforms(NamedTuple):
    """The uniform variates of one loop step, with one value per lane in each field."""

    table_removal: Array
    topic_group: Array
    topic_member: Array
    table_opening: Array
    knot: Array
    background: Array


class StepInputs(NamedTuple):
    """The inputs of one loop step: one token from each document (lane) of a block."""

    uniforms: StepUniforms
    word: Int[Array, " lane"]
    topic: Int[Array, " lane"]
    is_token: Bool[Array, " lane"]


WordLikelihoodFn = Callable[[StepInputs], tuple[Array, Callable[[Any, Array], Any]]]
"""Maps a `StepInputs` to the likelihood of each lane's word under every topic, and to a function
`(statistics, new_topics) -> statistics` that adds the tokens to the sufficient statistics."""


class SweepCarry(NamedTuple):
    """The loop carry across blocks: the new assignments and their sufficient statistics."""

    topics: Int[Array, "step lane"]
    statistics: Any
    has_overflow: Bool[Array, ""]
    """Whether any (document, topic) cell overflowed its table capacity."""

    @classmethod
    def create_initial(cls, topics: Array, statistics: Any) -> "SweepCarry":
        """Return the initial carry, with a zeroed output buffer shaped like `topics`.

        The sweep reads assignments from one array and writes them to another, because XLA would
        otherwise copy the array at every step.
        """
        return cls(jnp.zeros_like(topics), statistics, jnp.zeros((), bool))


def loop_over_blocks(blocks: Blocks, body_fn: Callable[[Array, Any], Any], carry: Any) -> Any:
    """Apply `carry = body_fn(block, carry)` to each non-empty block. Empty blocks come last."""
    return jax.lax.fori_loop(0, (blocks.length[:, 0] > 0).sum(), body_fn, carry)


def sweep_block(
    stream: RandomStream,
    blocks: Blocks,
    block: Int[Array, ""],
    restaurant: Restaurant,
    word_likelihood_fn: WordLikelihoodFn,
    topics: Int[Array, "step lane"],
    sweep_carry: SweepCarry,
    cells: Int[Array, "lane topic"],
    bases: Float[Array, "lane topic"],
) -> tuple[SweepCarry, Int[Array, "lane topic"], Float[Array, "lane topic"]]:
    """Resample the topic of every token in `block`, with the mixtures integrated out.

    A token is removed from its cell, and then draws topic `k` by the generalized
    Blackwell-MacQueen rule:

        p(z = k) is proportional to (n_k - a t_k + c w_k) p(word | k)

    `cells` encodes the token counts `n` and table counts `t`, `bases` is `c w`, and `topics` holds
    the previous assignments. A token changes only two of its document's prior weights (the first
    factor), so the loop carries them and updates only those two.

    Returns:
        The updated `sweep_carry` and `cells`, and the expected counts: the sum of the conditional
        probabilities of each document's tokens. XLA omits those if the caller ignores them.
    """
    num_lanes, num_topics = cells.shape
    row_offset, flat_bases = jnp.arange(num_lanes) * num_topics, bases.ravel()

    # Each step draws the next step's uniforms; otherwise XLA would recompute them at every use.
    def draw_uniforms(step: Array) -> StepUniforms:
        first_stream, second_stream = stream.split(2)
        table_removal, topic_group, topic_member, _ = first_stream.fold_in(step).uniforms(
            (num_lanes,)
        )
        table_opening, knot, background, _ = second_stream.fold_in(step).uniforms((num_lanes,))
        return StepUniforms(
            table_removal, topic_group, topic_member, table_opening, knot, background
        )

    def resample_tokens(step: Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
        assignments, statistics, has_overflow, cells, expected_counts, prior_weights, uniforms = (
            carry
        )
        word = take(blocks.words, step)
        old_topic = take(topics, step).astype(jnp.int32)
        is_token = word != NO_TOKEN
        old_cell = take(cells, row_offset + old_topic)
        decremented_cell = jnp.where(
            is_token, restaurant.remove_token(old_cell, uniforms.table_removal), old_cell
        )
        cells = put(cells, row_offset + old_topic, decremented_cell)
        prior_weights = put(
            prior_weights,
            row_offset + old_topic,
            restaurant.compute_weight(decremented_cell, take(flat_bases, row_offset + old_topic)),
        )

        likelihood, accumulate_fn = word_likelihood_fn(
            StepInputs(uniforms, jnp.maximum(word, 0), old_topic, is_token)
        )
        weights = prior_weights.reshape(num_lanes, num_topics) * likelihood
        new_topic, is_valid, total_weight = draw_category(
            weights, (uniforms.topic_group, uniforms.topic_member)
        )
        expected_counts += weights * jnp.where(is_token & is_valid, 1 / total_weight, 0)[:, None]
        new_topic = jnp.where(is_token & is_valid, new_topic, old_topic)

        new_cell = take(cells, row_offset + new_topic)
        base = take(flat_bases, row_offset + new_topic)
        incremented_cell = jnp.where(
            is_token, restaurant.add_token(new_cell, base, uniforms.table_opening), new_cell
        )
        cells = put(cells, row_offset + new_topic, incremented_cell)
        prior_weights = put(
            prior_weights, row_offset + new_topic, restaurant.compute_weight(incremented_cell, base)
        )
        assignments = assignments.at[step].set(new_topic.astype(assignments.dtype))
        has_overflow |= restaurant.is_full(incremented_cell)
        return (
            assignments,
            accumulate_fn(statistics, new_topic),
            has_overflow,
            cells,
            expected_counts,
            prior_weights,
            draw_uniforms(step + 1),
        )

    first_step = blocks.first_step[block]
    prior_weights = restaurant.compute_weight(cells.ravel(), flat_bases)
    carry = (
        sweep_carry.topics,
        sweep_carry.statistics,
        jnp.zeros(num_lanes, bool),
        cells.ravel(),
        jnp.zeros_like(bases),
        prior_weights,
        draw_uniforms(first_step),
    )
    assignments, statistics, has_overflow, cells, expected_counts, *_ = jax.lax.fori_loop(
        first_step, first_step + blocks.length[block, 0], resample_tokens, carry
    )
    sweep_carry = SweepCarry(assignments, statistics, sweep_carry.has_overflow | has_overflow.any())
    return sweep_carry, cells.reshape(num_lanes, num_topics), expected_counts
