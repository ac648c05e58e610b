"""The statistics that are retained from each draw of the Gibbs sampler."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from dyntopics.inference.em.layout import Segments
from dyntopics.inference.gibbs.documents import compute_mixture_terms
from dyntopics.inference.gibbs.layout import Blocks
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.gibbs.state import Chain, DocumentState, GlobalState
from dyntopics.inference.gibbs.sweep import SweepInfo
from dyntopics.inference.gibbs.word_distributions import compute_mean_words, map_topic_chunks
from dyntopics.inference.held_out import compute_word_probabilities
from dyntopics.inference.runtime.executor import Executor
from dyntopics.models.hyperparameters import HyperparameterValues, select_priors
from dyntopics.models.measures import compute_truncation_loss
from dyntopics.models.priors import compute_total_mass


class DrawSums(NamedTuple):
    """Large arrays, of which only the sum over draws is stored. Lists have one item per shard."""

    mixtures: list[Any]
    topic_words: Any
    """The topic-word distributions, of shape `(knot, word, topic)`."""
    held_out: list[Any]
    """The probabilities of the held-out words, in the layout of their `Segments`."""


class DrawSummary(NamedTuple):
    shares: Float[Array, "period topic"]
    """The sum of each period's document mixtures; 0 for a period without documents."""
    weights: Float[Array, "period topic"] | None
    """The prior mean of each period's document mixtures, or None if the model has none."""
    scalars: dict[str, Array]


def sum_by_period(
    mixtures: Float[Array, "document topic"],
    period_index: Int[Array, " document"],
    num_periods: int,
) -> Float[Array, "period topic"]:
    """Return the sum of the normalized `mixtures` in each period.

    A document whose period index is out of range is ignored.
    """
    return jax.ops.segment_sum(mixtures / mixtures.sum(1, keepdims=True), period_index, num_periods)


def compute_label_free_scalars(
    problem: Problem, state: GlobalState, info: SweepInfo
) -> dict[str, Array]:
    """Return the learned hyperparameters and other scalars invariant to label switching."""
    model, hyperparameters, totals = problem.model, state.hyperparameters, info.totals
    strength_sum, num_documents = totals.strength_sum_and_count
    scalars = {
        name: hyperparameters[name] for name in select_priors(model.get_hyperparameters())
    } | {
        "topics_in_use": info.tables.any(0).sum(),
        "document_strength": strength_sum / num_documents,
        "word_log_likelihood": totals.log_likelihood,
    }
    if not model.is_parametric:
        scalars["truncation_loss"] = compute_truncation_loss(
            model.slot_count,
            hyperparameters["innovation_discount"],
            compute_total_mass(hyperparameters, problem.num_periods),
        )
    return scalars


def _summarize_global_state(
    problem: Problem, state: GlobalState, info: SweepInfo
) -> tuple[Array, dict[str, Array]]:
    return state.atoms.weights, compute_label_free_scalars(problem, state, info)


def _summarize_shard(
    problem: Problem,
    hyperparameters: HyperparameterValues,
    weights: Array,
    words: Array | None,
    blocks: Blocks,
    documents: DocumentState,
    count_terms: Array,
    held_out: Segments | None,
) -> tuple[Array, Array, Array | None]:
    """Return one shard's mixture sums by period, mixture terms and held-out probabilities.

    The sums use the drawn counts, because their variance over draws is part of a share's interval.
    """
    drawn_mixtures, mixtures = (
        compute_mixture_terms(hyperparameters, weights, blocks, documents, terms)
        for terms in (None, count_terms)
    )
    flat_mixtures = mixtures.reshape(blocks.period_index.size, -1)
    period_index = blocks.period_index.ravel()
    masked_period_index = jnp.where(
        blocks.document_index.ravel() < 0, problem.num_periods, period_index
    )
    shares = sum_by_period(
        drawn_mixtures.reshape(flat_mixtures.shape), masked_period_index, problem.num_periods
    )
    probabilities = None
    if held_out and words is not None:
        probabilities = compute_word_probabilities(
            held_out, flat_mixtures, words, problem.knots, period_index
        )
    return shares, mixtures, probabilities


def summarize_draw(
    problem: Problem,
    shards: Sequence[Blocks],
    chain: Chain,
    info: SweepInfo,
    held_out: Sequence[Segments],
    executor: Executor,
) -> tuple[DrawSummary, DrawSums]:
    """Return the statistics of the current draw of `chain`, and its terms of the running sums."""
    weights, scalars = executor.run(_summarize_global_state, problem, chain.state, info)
    topic_words = map_topic_chunks(
        compute_mean_words, (problem, chain.state), problem, info.customers, executor
    )
    shared_args = problem, chain.state.hyperparameters, weights, topic_words if held_out else None
    held_out_shards: Sequence[Any] = held_out or [None] * len(shards)
    shard_results = executor.map_shards(
        _summarize_shard, shared_args, shards, chain.documents, info.count_terms, held_out_shards
    )
    shares, mixtures, probabilities = map(list, zip(*shard_results, strict=True))
    draw = DrawSummary(executor.all_reduce(shares), weights, scalars)
    return draw, DrawSums(mixtures, topic_words, probabilities if held_out else [])
