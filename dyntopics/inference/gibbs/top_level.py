"""The top-level block of the Gibbs sweep: lifetimes, jumps, factors and their hyperparameters."""

import jax
from jaxtyping import Array, Int, PRNGKeyArray

from dyntopics.inference.gibbs.atoms import draw_period_latents, update_jumps, update_lifetimes
from dyntopics.inference.gibbs.gamma_chain import rescale_factors, update_factors
from dyntopics.inference.gibbs.hyperparameter_groups import UpdateGroup
from dyntopics.inference.gibbs.jump_rescaling import rescale_jumps
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.gibbs.state import Atoms, GlobalState
from dyntopics.inference.rng.philox import RandomStream
from dyntopics.models.hyperparameters import HyperparameterValues


def update_top_level(
    key: PRNGKeyArray, problem: Problem, state: GlobalState, tables: Int[Array, "period topic"]
) -> tuple[HyperparameterValues, Atoms]:
    """Run the top-level updates `num_top_level_iterations` times, given the table counts."""
    model = problem.model
    stream = RandomStream.from_key(key, "top level")

    def run_iteration(
        iteration: Array, carry: tuple[HyperparameterValues, Atoms]
    ) -> tuple[HyperparameterValues, Atoms]:
        (
            latent_stream,
            lifetime_stream,
            jump_stream,
            factor_stream,
            jump_scale_stream,
            factor_scale_stream,
        ) = stream.fold_in(iteration).split(6)
        hyperparameters, atoms = carry
        current = GlobalState(hyperparameters, atoms, state.base_measure, state.foreground_words)
        log_latents = draw_period_latents(latent_stream, atoms, tables)
        if model.superposition or model.subsampling:
            current = update_lifetimes(lifetime_stream, current, log_latents, tables)
        current = update_jumps(jump_stream, problem, current, log_latents, tables)
        if model.weights:
            current = update_factors(factor_stream, problem, current, log_latents, tables)
            power = iteration % 2 / 2  # alternate the centered and non-centered parameterizations
            current = rescale_factors(factor_scale_stream, problem, current, tables, power)
        if not model.is_parametric:
            current = rescale_jumps(jump_scale_stream, problem, current)
        return current.hyperparameters, current.atoms

    top_level_hyperparameters = {
        name: state.hyperparameters[name]
        for group in (UpdateGroup.JUMPS, UpdateGroup.FACTORS)
        for name in group.get_site_names(model)
    }
    initial_carry = top_level_hyperparameters, state.atoms
    return jax.lax.fori_loop(0, problem.num_top_level_iterations, run_iteration, initial_carry)
