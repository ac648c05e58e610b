"""Conversion of a `CollapsedState` to the initial state of the exact Gibbs sampler."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array
from numpyro.distributions import Distribution, biject_to

from dyntopics.fitting.initialization.collapsed_gibbs import (
    CollapsedState,
    Prior,
    ShardAssignments,
    compute_expected_tables,
    smooth_word_counts,
)
from dyntopics.inference.gibbs.layout import Blocks
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.gibbs.state import Atoms, Chain, DocumentState, GlobalState
from dyntopics.inference.rng.slice_sampler import constrain_with_log_prior, get_typical_value
from dyntopics.inference.runtime.executor import Executor
from dyntopics.models.hyperparameters import HyperparameterValues


def initialize_hyperparameters(problem: Problem, prior: Prior) -> HyperparameterValues:
    """Return the initial hyperparameters: each one's fixed value, or a typical one of its prior.

    A slowly mixing one starts at its `initial_hyperparameters` value, if its prior allows that.
    A learned `document_mass` starts at `prior.mass` instead, if that is inside its prior's support.
    """
    model = problem.model
    hyperparameters = {
        name: get_typical_value(prior_or_value)
        if isinstance(prior_or_value, Distribution)
        else jnp.ones(()) * prior_or_value
        for name, prior_or_value in model.get_hyperparameters().items()
    }
    heuristics = problem.search_heuristics
    initial_values = dict(heuristics.initial_hyperparameters)
    for name, site_prior in problem.get_priors(*initial_values).items():
        values = jnp.array([initial_values[name], hyperparameters[name]])
        _, log_priors = constrain_with_log_prior(
            site_prior, biject_to(site_prior.support).inv(values)
        )
        is_plausible = log_priors[0] > log_priors[1] - heuristics.max_initial_log_prior_drop
        hyperparameters[name] = jnp.where(is_plausible, values[0], values[1])
    if mass_prior := problem.get_priors("document_mass").get("document_mass"):
        is_in_support = jnp.isfinite(biject_to(mass_prior.support).inv(prior.mass))
        mass = jnp.where(is_in_support, prior.mass, hyperparameters["document_mass"])
        shape = model.get_hyperparameter_shapes(problem.num_periods).get("document_mass", ())
        hyperparameters["document_mass"] = jnp.full(shape, mass)
    return hyperparameters


def _initialize_global_state(
    problem: Problem, prior: Prior, word_counts: Array, values: HyperparameterValues
) -> GlobalState:
    model = problem.model
    slot_count, alive_mask = model.slot_count, prior.weights > 0
    smoothed_counts, topic_totals = smooth_word_counts(problem, word_counts)
    base_measure = smoothed_counts.sum(1) if model.words.learn_base else problem.word_multiplicities
    jumps = (
        jnp.ones(slot_count) / slot_count
        if model.is_parametric
        else prior.weights.mean(0, where=alive_mask)
    )
    factors = prior.weights / jumps if model.weights else jnp.ones_like(prior.weights)
    log_jumps = jnp.log(jumps * values.get("innovation_mass", slot_count))
    atoms = Atoms(log_jumps, alive_mask, jnp.log(factors))
    foreground_words = jnp.broadcast_to(smoothed_counts / topic_totals, problem.word_shape)
    return GlobalState(values, atoms, base_measure / base_measure.sum(), foreground_words)


def _initialize_document_state(
    problem: Problem, prior: Prior, blocks: Blocks, shard_state: ShardAssignments
) -> DocumentState:
    tables = (
        compute_expected_tables(shard_state.counts, prior.get_concentrations(blocks.period_index))
        .round()
        .astype(jnp.int32)
    )
    laplace_exponent = prior.mass * jnp.log1p(jnp.maximum(blocks.length, 1) / prior.mass)
    return DocumentState(
        *shard_state, jnp.minimum(tables, problem.table_width // 2), laplace_exponent
    )


def initialize_chain(
    problem: Problem,
    shards: Sequence[Blocks],
    collapsed_state: CollapsedState,
    executor: Executor,
    values: Any = None,
) -> Chain:
    """Return a state of the exact sampler that is close to `collapsed_state`.

    An atom is alive in every period in which it has a positive weight. The hyperparameter `values`
    default to the result of `initialize_hyperparameters`.
    """
    values = values or executor.run(initialize_hyperparameters, problem, collapsed_state.prior)
    return Chain(
        executor.run(
            _initialize_global_state,
            problem,
            collapsed_state.prior,
            collapsed_state.word_counts,
            values,
        ),
        executor.map_shards(
            _initialize_document_state,
            (problem, collapsed_state.prior),
            shards,
            collapsed_state.shards,
        ),
    )
