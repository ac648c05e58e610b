"""Update of the topics' word distributions (phi) over the knots.

A backward pass draws table counts, and a forward pass draws from the Dirichlet conditionals.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from dyntopics.inference.gibbs.hyperparameter_groups import UpdateGroup
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.gibbs.state import GlobalState
from dyntopics.inference.rng.philox import RandomStream
from dyntopics.inference.rng.slice_sampler import update_hyperparameters
from dyntopics.inference.rng.variates import draw_log_gamma, draw_tables
from dyntopics.inference.runtime.executor import Executor, Kernel
from dyntopics.models.distributions.special_functions import log_rising_factorial_change
from dyntopics.models.hyperparameters import HyperparameterValues
from dyntopics.models.priors import (
    compute_base_measure_terms,
    compute_word_concentrations,
    mix_with_background,
)

CELLS_PER_CHUNK_ELEMENT = 4


class WordTables(NamedTuple):
    """The sufficient statistics from the backward pass."""

    customers: Int[Array, "knot topic"]
    inherited_tables: Int[Array, " knot"]
    """Tables that belong to the previous knot's distribution."""
    base_tables: Int[Array, " word"]
    """Tables that belong to the shared base measure, summed over knots and topics."""
    innovation_tables: Int[Array, "knot component topic"]
    """Innovation tables by component: the shared base measure, then the seed words if any."""
    num_tokens: Int[Array, ""]
    """The number of foreground tokens."""


def _slice_topic_chunk(problem: Problem, array: Any, chunk_index: Any) -> Any:
    """Return chunk `chunk_index` of `array` along the last (topic) axis, or `None` for `None`.

    The start index is clamped, so the final chunk may overlap the previous one.
    """
    num_topics = problem.model.slot_count
    chunk_width = -(-num_topics // problem.num_topic_chunks)
    return (
        None
        if array is None
        else jax.lax.dynamic_slice_in_dim(array, chunk_index * chunk_width, chunk_width, -1)
    )


def _concatenate_topic_chunks(problem: Problem, topic_chunks: Sequence[Array]) -> Array:
    """Invert `_slice_topic_chunk`: concatenate `topic_chunks` and drop their overlap."""
    num_topics, chunk_width = problem.model.slot_count, topic_chunks[0].shape[-1]
    overlaps = (
        max((index + 1) * chunk_width - num_topics, 0) for index in range(len(topic_chunks))
    )
    return jnp.concatenate(
        [chunk[..., overlap:] for chunk, overlap in zip(topic_chunks, overlaps, strict=True)],
        axis=-1,
    )


def draw_word_tables(
    key: PRNGKeyArray,
    problem: Problem,
    state: GlobalState,
    counts: Int[Array, " cell"],
    chunk_index: Any,
) -> tuple[Array, WordTables]:
    """Draw the table counts of one topic chunk, from the last knot to the first.

    A (knot, word, topic) cell's customers are its `counts`, the next knot's inherited tables and,
    at the first knot, any history counts. They are seated with concentration
    `inherited phi_previous + innovation H`, and each table belongs to one term.

    Returns:
        The customer counts, of shape (knot, word, topic), and the chunk's `WordTables`.
    """
    stream = RandomStream.from_key(key, "word tables", chunk_index)
    counts = counts.reshape(problem.word_shape)
    topics = _slice_topic_chunk(problem, jnp.arange(problem.model.slot_count), chunk_index)
    is_non_overlapping = topics >= chunk_index * len(topics)
    bases = compute_base_measure_terms(
        state.hyperparameters,
        state.base_measure,
        _slice_topic_chunk(problem, problem.seeds, chunk_index),
    )
    seating_chunk_size = (
        len(problem.word_multiplicities) * len(topics) // CELLS_PER_CHUNK_ELEMENT
        + problem.seating_chunk_size
    )

    def seat_customers(carry: tuple[Array, Array], inputs: tuple[Array, ...]) -> tuple[Any, Any]:
        inherited_tables, base_tables = carry
        knot_index, inherited, innovation = inputs
        token_counts = (
            _slice_topic_chunk(problem, counts[knot_index], chunk_index) * is_non_overlapping
        )
        customers = token_counts + inherited_tables
        if problem.history_counts is not None:
            customers += _slice_topic_chunk(problem, problem.history_counts, chunk_index) * (
                is_non_overlapping & (knot_index == 0)
            )
        previous_words = _slice_topic_chunk(
            problem, state.foreground_words[jnp.maximum(knot_index - 1, 0)], chunk_index
        )
        components = [inherited * previous_words, *(innovation * base for base in bases)]
        tables = draw_tables(stream.fold_in(knot_index), customers, components, seating_chunk_size)
        sums = customers.sum(0), tables[0].sum(), tables[1:].sum(1), token_counts.sum()
        return (tables[0], base_tables + tables[1].sum(1)), (customers, sums)

    scan_inputs = (
        jnp.arange(len(counts)),
        *compute_word_concentrations(state.hyperparameters, problem.knots.gaps),
    )
    zero_tables = jnp.zeros((len(problem.word_multiplicities), len(topics)), jnp.int32)
    (_, base_tables), (customers, sums) = jax.lax.scan(
        seat_customers, (zero_tables, zero_tables[:, 0]), scan_inputs, reverse=True
    )
    customer_sums, inherited_sums, innovation_sums, token_sums = sums
    return customers, WordTables(
        customers=customer_sums,
        inherited_tables=inherited_sums,
        base_tables=base_tables,
        innovation_tables=innovation_sums,
        num_tokens=token_sums.sum(),
    )


def _compute_bernoulli_log_ratio(
    prob: Array, old_prob: Array, failures: Array, successes: Array
) -> Array:
    """Return the log likelihood ratio of `prob` to `old_prob` for Bernoulli trials."""
    prob_change = prob - old_prob
    log_ratio = successes * jnp.log1p(prob_change / old_prob) + failures * jnp.log1p(
        -prob_change / (1 - old_prob)
    )
    return jnp.where(prob_change == 0, 0, log_ratio)


def _update_word_hyperparameters(
    stream: RandomStream,
    problem: Problem,
    old_hyperparameters: HyperparameterValues,
    tables: WordTables,
    num_background_tokens: Array,
) -> HyperparameterValues:
    """Take slice steps on the word hyperparameters, with the word distributions integrated out."""
    old_inherited, old_innovation = compute_word_concentrations(
        old_hyperparameters, problem.knots.gaps
    )
    old_concentration = (old_inherited + old_innovation)[:, None]
    customers = tables.customers
    innovation_tables = tables.innovation_tables.sum((1, 2))

    def compute_log_ratio(hyperparameters: HyperparameterValues) -> Array:
        inherited, innovation = compute_word_concentrations(hyperparameters, problem.knots.gaps)
        concentration_change = (inherited + innovation)[:, None] - old_concentration
        knot_terms = (
            jnp.where(
                tables.inherited_tables > 0,
                tables.inherited_tables * jnp.log(inherited / old_inherited),
                0,
            )
            + innovation_tables * jnp.log(innovation / old_innovation)
            + log_rising_factorial_change(old_concentration, concentration_change, customers).sum(1)
        )
        total = knot_terms.sum() + _compute_bernoulli_log_ratio(
            hyperparameters["word_background"],
            old_hyperparameters["word_background"],
            tables.num_tokens,
            num_background_tokens,
        )
        if problem.seeds is None:
            return total
        base_tables, seed_tables = jnp.where(problem.seeds.any(0), tables.innovation_tables, 0).sum(
            (0, 2)
        )
        return total + _compute_bernoulli_log_ratio(
            hyperparameters["seed_weight"],
            old_hyperparameters["seed_weight"],
            base_tables,
            seed_tables,
        )

    return update_hyperparameters(
        stream,
        old_hyperparameters,
        problem.get_group_priors(UpdateGroup.WORDS),
        compute_log_ratio,
        (),
        innovation_tables.min(),
    )


def draw_dirichlet(stream: RandomStream, concentration: Float[Array, "word ..."]) -> Array:
    """Draw from a Dirichlet along axis 0, in log space so that it cannot underflow to all zeros."""
    return jax.nn.softmax(draw_log_gamma(stream, concentration), axis=0)


def _merge_word_tables(problem: Problem, chunks: list[WordTables]) -> WordTables:
    """Return the `WordTables` of all topics, given those of each topic chunk."""
    return WordTables(
        customers=_concatenate_topic_chunks(problem, [x.customers for x in chunks]),
        inherited_tables=reduce(jnp.add, [x.inherited_tables for x in chunks]),
        base_tables=reduce(jnp.add, [x.base_tables for x in chunks]),
        innovation_tables=_concatenate_topic_chunks(problem, [x.innovation_tables for x in chunks]),
        num_tokens=reduce(jnp.add, [x.num_tokens for x in chunks]),
    )


def update_base_and_hyperparameters(
    key: PRNGKeyArray,
    problem: Problem,
    state: GlobalState,
    topic_chunks: list[WordTables],
    background_counts: Array,
) -> tuple[HyperparameterValues, Array]:
    """Draw the word hyperparameters and the base measure `H`, with `phi` integrated out.

    If `H` is learned, `H ~ Dirichlet(word_multiplicities + background_counts + base tables)`.
    """
    hyperparameter_stream, base_stream = RandomStream.from_key(key, "word settings").split(2)
    tables, base = _merge_word_tables(problem, topic_chunks), state.base_measure
    hyperparameters = _update_word_hyperparameters(
        hyperparameter_stream, problem, state.hyperparameters, tables, background_counts.sum()
    )
    if problem.model.words.learn_base:
        base = draw_dirichlet(
            base_stream, problem.word_multiplicities + background_counts + tables.base_tables
        )
    return {
        name: hyperparameters[name] for name in UpdateGroup.WORDS.get_site_names(problem.model)
    }, base


def _run_forward_pass(
    problem: Problem,
    state: GlobalState,
    customers: Array,
    chunk_index: Any,
    words_fn: Callable[..., Array],
) -> Array:
    """Return `phi = words_fn(knot_index, concentration)` at each knot, from first to last.

    The concentration is `inherited phi_previous + customers + innovation H`, where `H` includes any
    seed words.
    """
    topic_base = sum(
        compute_base_measure_terms(
            state.hyperparameters,
            state.base_measure,
            _slice_topic_chunk(problem, problem.seeds, chunk_index),
        )
    )

    def step(previous_words: Array, inputs: tuple[Array, ...]) -> tuple[Array, Array]:
        knot_index, customers, inherited, innovation = inputs
        words = words_fn(
            knot_index, inherited * previous_words + customers + innovation * topic_base
        )
        return words, words

    concentrations = compute_word_concentrations(state.hyperparameters, problem.knots.gaps)
    scan_inputs = (jnp.arange(len(customers)), customers, *concentrations)
    return jax.lax.scan(step, jnp.zeros(customers.shape[1:]), scan_inputs)[1]


def draw_words(
    key: PRNGKeyArray, problem: Problem, state: GlobalState, customers: Array, chunk_index: Any
) -> Float[Array, "knot word topic"]:
    """Draw one topic chunk's foreground word distributions, knot by knot.

    phi ~ Dirichlet(inherited phi_previous + innovation H + customers)
    """
    stream = RandomStream.from_key(key, "words", chunk_index)
    return _run_forward_pass(
        problem,
        state,
        customers,
        chunk_index,
        lambda knot_index, concentration: draw_dirichlet(stream.fold_in(knot_index), concentration),
    )


def compute_mean_words(
    problem: Problem, state: GlobalState, customers: Array, chunk_index: Any
) -> Float[Array, "knot word topic"]:
    """Return the mean of one topic chunk's word distributions given the tables.

    The result includes the background. It is a lower-variance (Rao-Blackwellized) estimate than a
    draw.
    """
    foreground_words = _run_forward_pass(
        problem,
        state,
        customers,
        chunk_index,
        lambda _, concentration: concentration / concentration.sum(0),
    )
    words = mix_with_background(
        state.hyperparameters, foreground_words, state.base_measure[:, None]
    )
    if problem.history_counts is not None:  # drop the pooled entry and renormalize
        words = words.at[:, -1].set(0)
        words /= words.sum(1, keepdims=True)
    return words


def map_topic_chunks(
    kernel: Kernel,
    shared_args: tuple[Any, ...],
    problem: Problem,
    customers: Sequence[Array],
    executor: Executor,
) -> Array:
    """Run `kernel` (`draw_words` or `compute_mean_words`) on each topic chunk, and concatenate."""
    calls = (
        partial(executor.run, kernel, *shared_args, chunk_customers, np.int32(chunk_index))
        for chunk_index, chunk_customers in enumerate(customers)
    )
    topic_chunks = executor.run_concurrently(*calls)
    return (
        topic_chunks[0]
        if len(topic_chunks) == 1
        else executor.run(_concatenate_topic_chunks, problem, topic_chunks)
    )
