"""Approximate collapsed Gibbs sweeps of a static topic model, for initializing a chain.

The topic-word distributions are integrated out. These sweeps (`rough_sweeps` in `MCMC`) find good
topics several times sooner than exact sweeps do. None of their draws is retained.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from dyntopics.inference.gibbs.assignments import (
    StepInputs,
    SweepCarry,
    loop_over_blocks,
    sweep_block,
)
from dyntopics.inference.gibbs.layout import Blocks
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.gibbs.restaurant_process import DPRestaurant
from dyntopics.inference.rng.philox import RandomStream
from dyntopics.inference.runtime.executor import Executor
from dyntopics.inference.runtime.indexing import add, take


class Prior(NamedTuple):
    """The Dirichlet process prior of the documents: base weights per period, and a mass."""

    weights: Float[Array, "period topic"]
    mass: Float[Array, ""]

    def get_concentrations(self, period_index: Array) -> Array:
        """Return the Dirichlet concentrations `mass * weights[period_index]`."""
        return self.mass * take(self.weights, period_index)


class ShardAssignments(NamedTuple):
    """One shard's topic assignments and document-topic counts."""

    topics: Int[Array, "step lane"]
    counts: Int[Array, "block lane topic"]


class CollapsedState(NamedTuple):
    """The document prior, the word-topic counts of all shards, and each shard's assignments."""

    prior: Prior
    word_counts: Int[Array, "word topic"]
    shards: list[ShardAssignments]


def compute_word_prior(problem: Problem) -> Array:
    """Return the word pseudo-counts, of shape (word, 1), or (word, topic) with history counts."""
    smoothing = problem.search_heuristics.word_smoothing * problem.word_multiplicities[:, None]
    return smoothing if problem.history_counts is None else smoothing + problem.history_counts


def smooth_word_counts(problem: Problem, word_counts: Array) -> tuple[Array, Array]:
    """Return `word_counts` plus the word prior, and the total of that for each topic.

    A seed word's smoothed count over all topics is also added to each topic that it seeds.
    """
    counts = word_counts + compute_word_prior(problem)
    if problem.seeds is not None:
        counts += (problem.seeds > 0) * counts.sum(1, keepdims=True)
    return counts, counts.sum(0)


def _create_zero_word_counts(problem: Problem) -> Array:
    return jnp.zeros(problem.word_shape[1:], jnp.int32)


def compute_expected_tables(counts: Array, concentration: Array) -> Array:
    """Return the approximate expected table count of a Chinese restaurant process.

    For `n = counts` customers and `c = concentration`, this is 0 if `n = 0`, and otherwise

        1 + c log(1 + (n - 1) / (c + 1/2))
    """
    additional_tables = concentration * jnp.log1p((counts - 1) / (concentration + 0.5))
    return jnp.where(counts > 0, 1 + additional_tables, 0)


def _count_shard(
    word_counts: Array, problem: Problem, blocks: Blocks, topics: Array
) -> tuple[Array, tuple[Array, Array], ShardAssignments]:
    """Add the shard's tokens to `word_counts`, and return that, its tables and its assignments.

    The table counts, per period and in total, assume one table for each topic that a document uses.
    """
    lane_count, slot_count = blocks.length.shape[1], problem.model.slot_count
    rows = blocks.step_block[:, None] * lane_count + jnp.arange(lane_count)
    counts = blocks.add_token_counts(
        jnp.zeros((blocks.length.size, slot_count), jnp.int32), rows, topics
    )
    counts = counts.reshape(-1, lane_count, slot_count)
    tables = blocks.sum_by_period((counts > 0).astype(float), problem.num_periods)
    return (
        blocks.add_token_counts(word_counts, blocks.words, topics),
        (tables, tables.sum()),
        ShardAssignments(topics, counts),
    )


def _compute_shard_tables(
    problem: Problem, prior: Prior, blocks: Blocks, shard_state: ShardAssignments
) -> tuple[Array, Array]:
    """Return the shard's expected table counts per period and topic, and a reference total.

    The reference total is the table count expected from the document lengths and `prior.mass`
    alone.
    """
    tables = blocks.sum_by_period(
        compute_expected_tables(shard_state.counts, prior.get_concentrations(blocks.period_index)),
        problem.num_periods,
    )
    return tables, compute_expected_tables(shard_state.counts.sum(-1), prior.mass).sum()


def _estimate_prior(problem: Problem, mass: Array, tables: Array, expected_total: Array) -> Prior:
    """Return the prior after one fixed-point update from the table counts `tables`.

    The new mass is `mass * tables.sum() / expected_total`. Each period's weights are its table
    counts shrunk toward the overall weights, or the overall weights if the model has none per
    period. A parametric model's overall weights are uniform.
    """
    slot_count = problem.model.slot_count
    overall_weights = (tables.sum(0) + 1) / (tables.sum() + slot_count)
    if problem.model.is_parametric:
        overall_weights = jnp.ones(slot_count) / slot_count
    weights = (
        tables * problem.model.has_time_varying_weights
        + problem.search_heuristics.period_smoothing * slot_count * overall_weights
    )
    return Prior(weights / weights.sum(1, keepdims=True), mass * tables.sum() / expected_total)


def assign_topics(
    problem: Problem, shards: Sequence[Blocks], topics: Sequence[Any], mass: Any, executor: Executor
) -> CollapsedState:
    """Return the state with the assignments `topics`, and prior weights estimated from them."""
    word_counts, tables, shard_states = executor.map_reduce(
        _count_shard, _create_zero_word_counts, (problem,), shards, topics
    )
    return CollapsedState(
        executor.run(_estimate_prior, problem, np.asarray(mass, np.float32), *tables),
        word_counts,
        shard_states,
    )


def refit_prior(
    problem: Problem, shards: Sequence[Blocks], state: CollapsedState, executor: Executor
) -> CollapsedState:
    """Return `state` with its prior re-estimated from the expected table counts."""
    tables = executor.all_reduce(
        executor.map_shards(_compute_shard_tables, (problem, state.prior), shards, state.shards)
    )
    return state._replace(
        prior=executor.run(_estimate_prior, problem, np.float32(state.prior.mass), *tables)
    )


def _sweep_shard(
    word_counts: Array,
    problem: Problem,
    key: PRNGKeyArray,
    prior: Prior,
    words: tuple[Array, Array],
    exclude_self: Array,
    blocks: Blocks,
    before: ShardAssignments,
) -> tuple[Array, None, ShardAssignments]:
    """Resample the shard's assignments, and add the new ones to `word_counts`.

    `words` is the result of `smooth_word_counts`, and `before` holds the current assignments.
    """
    slot_count = word_counts.shape[1]
    inverse_totals = 1 / words[1]
    stream = RandomStream.from_key(key, "rough", blocks.shard_id)

    def word_likelihood_fn(step: StepInputs) -> tuple[Array, Callable[[Array, Array], Array]]:
        self_count = jnp.where(exclude_self, step.topic, -1)[:, None] == jnp.arange(slot_count)
        return (
            take(words[0], step.word) - self_count
        ) * inverse_totals, lambda statistics, topic: add(
            statistics, step.word * slot_count + topic, step.is_token.astype(jnp.int32)
        )

    def update_block(
        block_index: Array, carry: tuple[SweepCarry, Array]
    ) -> tuple[SweepCarry, Array]:
        block_args = (
            before.topics,
            carry[0],
            before.counts[block_index],
            prior.get_concentrations(blocks.period_index[block_index]),
        )
        sweep_carry, counts, _ = sweep_block(
            stream, blocks, block_index, DPRestaurant(), word_likelihood_fn, *block_args
        )
        return sweep_carry, carry[1].at[block_index].set(counts)

    initial_carry = (
        SweepCarry.create_initial(before.topics, word_counts.ravel()),
        jnp.zeros_like(before.counts),
    )
    sweep_carry, counts = loop_over_blocks(blocks, update_block, initial_carry)
    return (
        sweep_carry.statistics.reshape(word_counts.shape),
        None,
        ShardAssignments(sweep_carry.topics, counts),
    )


def run_sweep(
    key: PRNGKeyArray,
    problem: Problem,
    shards: Sequence[Blocks],
    state: CollapsedState,
    executor: Executor,
    exclude_self: bool = True,
) -> CollapsedState:
    """Return `state` after one approximate collapsed Gibbs sweep.

    A token of word `v` in document `j` of period `m` is assigned to topic `k` with

        p(k) proportional to (n_jk + M w_mk) n_vk / n_k

    where `n_jk` excludes the token, and `M` and `w` are the prior's mass and weights. The smoothed
    word counts `n_vk` and their totals `n_k` stay fixed at their values at the start of the sweep.

    If `exclude_self`, the token is subtracted from `n_vk`. Pass False if `state.word_counts` was
    counted on other tokens than those of `shards`.
    """
    smoothed_counts = executor.run(smooth_word_counts, problem, state.word_counts)
    shared_args = problem, key, state.prior, smoothed_counts, np.bool_(exclude_self)
    word_counts, _, shard_states = executor.map_reduce(
        _sweep_shard, _create_zero_word_counts, shared_args, shards, state.shards
    )
    return CollapsedState(state.prior, word_counts, shard_states)
