"""Document-level conditionals on one shard: topic assignments, table counts and the latent `U`."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from dyntopics.inference.gibbs import document_hyperparameters
from dyntopics.inference.gibbs.assignments import SweepCarry, loop_over_blocks, sweep_block
from dyntopics.inference.gibbs.document_hyperparameters import Candidates
from dyntopics.inference.gibbs.layout import Blocks
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.gibbs.restaurant_process import DPRestaurant, NGGRestaurant, Restaurant
from dyntopics.inference.gibbs.state import DocumentState, GlobalState
from dyntopics.inference.gibbs.word_likelihood import WordStatistics, build_word_likelihood
from dyntopics.inference.rng.philox import RandomStream
from dyntopics.inference.rng.variates import draw_tables
from dyntopics.inference.runtime.indexing import add, take
from dyntopics.models.distributions.special_functions import log_expm1
from dyntopics.models.hyperparameters import HyperparameterValues
from dyntopics.models.priors import get_document_latent

NUM_LATENT_STEPS = 4


class SweepConstants(NamedTuple):
    """Quantities that are computed once per sweep and shared by all shards."""

    restaurant: Restaurant
    weights: Float[Array, "period topic"]
    candidates: Candidates | None


class SufficientStatistics(NamedTuple):
    """The documents' sufficient statistics, which are summed over the shards."""

    foreground_counts: Int[Array, " cell"]
    """Foreground token counts, flattened from (knot, word, topic)."""
    background_counts: Int[Array, " word"]
    """Background token counts."""
    tables: Int[Array, "period topic"]
    cell_histogram: Int[Array, " kind"]
    """The histogram of (document, topic) cells, flattened from (token count, table count)."""
    overflow_count: Int[Array, ""]
    """The number of shards in which a cell overflowed its table capacity."""


class DocumentTotals(NamedTuple):
    """Floating-point sums over the documents."""

    log_likelihood: Float[Array, ""]
    """`log p(words | topics)` at the start of the sweep."""
    strength_sum_and_count: Float[Array, " 2"]
    """The sum of `compute_strength` over the non-empty documents, and their number."""
    candidate_log_ratios: Array | None
    """The log likelihood ratio of each hyperparameter candidate."""


def build_sweep_constants(
    key: PRNGKeyArray, problem: Problem, state: GlobalState
) -> SweepConstants:
    """Return the seating rule, period weights and hyperparameter proposals for one sweep."""
    restaurant: Restaurant = DPRestaurant()
    if problem.has_discount:
        discount = state.hyperparameters["document_discount"]
        restaurant = NGGRestaurant.build(discount, problem.max_document_length, problem.table_width)
    candidates = document_hyperparameters.propose_candidates(
        RandomStream.from_key(key, "settings"), problem, state.hyperparameters
    )
    return SweepConstants(restaurant, state.atoms.weights, candidates)


def create_zero_statistics(problem: Problem) -> SufficientStatistics:
    _, num_words, num_topics = problem.word_shape
    histogram_size = (
        (problem.max_document_length + 1) * problem.table_width if problem.has_discount else 1
    )
    return SufficientStatistics(
        foreground_counts=jnp.zeros(math.prod(problem.word_shape), jnp.int32),
        background_counts=jnp.zeros(num_words, jnp.int32),
        tables=jnp.zeros((problem.num_periods, num_topics), jnp.int32),
        cell_histogram=jnp.zeros(histogram_size, jnp.int32),
        overflow_count=jnp.zeros((), jnp.int32),
    )


def compute_strength(
    hyperparameters: HyperparameterValues, blocks: Blocks, exponent: Array
) -> Float[Array, "block lane"]:
    """Return each document's concentration around its period's weights, `c = M (1 + U)^a`."""
    return get_document_latent(hyperparameters, blocks.period_index).compute_strength(exponent)


def _compute_mixture_scale(
    hyperparameters: HyperparameterValues, blocks: Blocks, documents: DocumentState
) -> Float[Array, "block lane 1"]:
    """Return `U / (N (1 + U))` for each non-empty document, where `N` is its length."""
    latent = get_document_latent(hyperparameters, blocks.period_index)
    log1p_latent = latent.compute_log1p_latent(documents.laplace_exponent)
    return (-jnp.expm1(-log1p_latent) / jnp.maximum(blocks.length, 1))[..., None]


def _update_latent(
    stream: RandomStream,
    hyperparameters: HyperparameterValues,
    blocks: Blocks,
    documents: DocumentState,
) -> Array:
    """Take Metropolis steps on each document's `log U`, and return the new `M psi_a(U)`.

    The target is `DocumentLatent.compute_log_density`. The proposal scale does not depend on `U`.
    """
    length, tables = blocks.length, documents.tables.sum(-1)
    latent = get_document_latent(hyperparameters, blocks.period_index)

    def run_metropolis_step(current: Array, uniforms: tuple[Array, ...]) -> tuple[Array, None]:
        scale_uniform, shift_uniform, accept_uniform = uniforms
        scale = jnp.exp(1 + 2 * scale_uniform) * jax.lax.rsqrt(tables + 1.0)
        proposal = current + scale * (shift_uniform - 0.5)
        proposal_log_density = latent.compute_log_density(proposal, length, tables)
        log_ratio = proposal_log_density - latent.compute_log_density(current, length, tables)
        is_accepted = jnp.log(accept_uniform) < log_ratio
        return jnp.where(is_accepted & (length > 0), proposal, current), None

    initial_log_latent = log_expm1(latent.compute_log1p_latent(documents.laplace_exponent))
    log_latent, _ = jax.lax.scan(
        run_metropolis_step,
        initial_log_latent,
        stream.uniforms((NUM_LATENT_STEPS, *length.shape))[:3],
    )
    return latent.compute_exponent(jax.nn.softplus(log_latent))


def update_documents(
    statistics: SufficientStatistics,
    problem: Problem,
    key: PRNGKeyArray,
    state: GlobalState,
    constants: SweepConstants,
    blocks: Blocks,
    documents: DocumentState,
) -> tuple[SufficientStatistics, DocumentTotals, tuple[DocumentState, Array]]:
    """Resample one shard's topic assignments and table counts, and then its latents `U`.

    With a discount, the table counts are updated token by token. Without one, they are drawn from
    the Chinese restaurant process after each block's assignments.

    Returns:
        `statistics` plus this shard's counts, the shard's `DocumentTotals`, and its new state with
        the `count_terms` of `compute_mixture_terms`.
    """
    token_stream, table_stream, latent_stream = RandomStream.from_key(
        key, "documents", blocks.shard_id
    ).split(3)
    restaurant = constants.restaurant
    strengths = compute_strength(state.hyperparameters, blocks, documents.laplace_exponent)
    count_scales = (1 - state.hyperparameters["document_discount"]) * _compute_mixture_scale(
        state.hyperparameters, blocks, documents
    )
    chunk_size = (
        min(documents.topics.size // (4 * len(blocks.first_step)), problem.seating_chunk_size) + 1
    )

    def update_block(
        block: Array, carry: tuple[SweepCarry, Array, Array, Array, Array, Array]
    ) -> tuple[object, ...]:
        sweep_carry, period_tables, cell_histogram, all_counts, all_tables, count_terms = carry
        period_index = blocks.period_index[block]
        bases = strengths[block][:, None] * take(constants.weights, period_index)
        word_likelihood_fn = build_word_likelihood(problem, state, period_index)
        cells = documents.counts[block]
        if isinstance(restaurant, NGGRestaurant):
            cells = restaurant.pack(cells, documents.tables[block])
        sweep_carry, cells, expected_counts = sweep_block(
            token_stream,
            blocks,
            block,
            restaurant,
            word_likelihood_fn,
            documents.topics,
            sweep_carry,
            cells,
            bases,
        )
        if isinstance(restaurant, NGGRestaurant):
            counts, tables = restaurant.unpack(cells)
            cell_histogram = add(cell_histogram, cells.ravel(), 1)
        else:
            counts = cells
            tables = draw_tables(table_stream.fold_in(block), cells, [bases], chunk_size)[0]
        return (
            sweep_carry,
            add(period_tables, period_index, tables),
            cell_histogram,
            all_counts.at[block].set(counts),
            all_tables.at[block].set(tables),
            count_terms.at[block].set(expected_counts * count_scales[block]),
        )

    word_statistics = WordStatistics(
        statistics.foreground_counts,
        statistics.background_counts,
        jnp.zeros(blocks.period_index.shape[1]),
    )
    zero_counts = jnp.zeros_like(documents.counts)
    initial_carry = (
        SweepCarry.create_initial(documents.topics, word_statistics),
        statistics.tables,
        statistics.cell_histogram,
        zero_counts,
        zero_counts,
        jnp.zeros(zero_counts.shape),
    )
    sweep_carry, period_tables, cell_histogram, counts, tables, count_terms = loop_over_blocks(
        blocks, update_block, initial_carry
    )
    topics, word_statistics, has_overflow = sweep_carry
    new_documents = DocumentState(topics, counts, tables, documents.laplace_exponent)
    new_documents = new_documents._replace(
        laplace_exponent=_update_latent(latent_stream, state.hyperparameters, blocks, new_documents)
    )

    has_tokens = blocks.length > 0
    strengths = compute_strength(state.hyperparameters, blocks, new_documents.laplace_exponent)
    totals = DocumentTotals(
        word_statistics.log_likelihood.sum(),
        jnp.stack([strengths.sum(where=has_tokens), has_tokens.sum()]),
        constants.candidates
        and document_hyperparameters.compute_log_ratios(
            constants.candidates, state.hyperparameters, blocks, new_documents
        ),
    )
    return (
        SufficientStatistics(
            word_statistics.foreground_counts,
            word_statistics.background_counts,
            period_tables,
            cell_histogram,
            statistics.overflow_count + has_overflow,
        ),
        totals,
        (new_documents, count_terms),
    )


def compute_mixture_terms(
    hyperparameters: HyperparameterValues,
    weights: Float[Array, "period topic"],
    blocks: Blocks,
    documents: DocumentState,
    count_terms: Float[Array, "block lane topic"] | None = None,
) -> Float[Array, "block lane topic"]:
    """Return `(n_k - a t_k + c w_k) U / (N (1 + U))` for each document, or `w_k` if it is empty.

    The mean of these terms over draws, normalized once at the end, is the document's posterior mean
    mixture. `count_terms` replaces the part `(1 - a) n_k U / (N (1 + U))` with an estimate from
    the tokens' conditional probabilities, which has the same mean and a lower variance.
    """
    weights, discount = take(weights, blocks.period_index), hyperparameters["document_discount"]
    strengths = compute_strength(hyperparameters, blocks, documents.laplace_exponent)
    scale = _compute_mixture_scale(hyperparameters, blocks, documents)
    if count_terms is None:
        count_terms = (1 - discount) * documents.counts * scale
    masses = discount * (documents.counts - documents.tables) + strengths[..., None] * weights
    return jnp.where(blocks.length[..., None] > 0, count_terms + masses * scale, weights)
