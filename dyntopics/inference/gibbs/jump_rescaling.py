"""Metropolis moves on the top level that leave every period's normalized weights unchanged.

The likelihood depends only on those weights. The other updates condition on each `u`, so they mix
slowly in the jumps' common scale, and in how an atom's mass divides between its jump and its
factors.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array

from dyntopics.inference.gibbs.gamma_chain import compute_factor_log_prior
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.gibbs.state import Atoms, GlobalState
from dyntopics.inference.rng.philox import RandomStream
from dyntopics.models.hyperparameters import HyperparameterValues
from dyntopics.models.priors import compute_log_max_tilt

NUM_METROPOLIS_STEPS = 4


def _compute_jump_log_prior(
    hyperparameters: HyperparameterValues, log_jumps: Array, num_periods: int
) -> Array:
    """Return the unnormalized log density of each `log J`, with the tilt `s` integrated out.

    The density is proportional to `(1 - exp(-J s_max)) J^(-a) exp(-J)`.
    """
    log_max_exponent = log_jumps + compute_log_max_tilt(
        hyperparameters, len(log_jumps), num_periods
    )
    log_truncation = jnp.where(
        log_max_exponent < -20, log_max_exponent, jax.nn.log1mexp(jnp.exp(log_max_exponent))
    )
    return log_truncation - hyperparameters["innovation_discount"] * log_jumps - jnp.exp(log_jumps)


def rescale_jumps(stream: RandomStream, problem: Problem, state: GlobalState) -> GlobalState:
    """Take `NUM_METROPOLIS_STEPS` steps of two moves that preserve the weights.

    The first multiplies all jumps by one constant. The second, if the model has factors, multiplies
    each atom's jump by a constant and divides its factors by the same constant.
    """
    hyperparameters = state.hyperparameters
    num_periods, num_topics = state.atoms.alive.shape

    def compute_jump_log_ratio(log_jumps: Array, shift: Array) -> Array:
        proposal_log_prior = _compute_jump_log_prior(
            hyperparameters, log_jumps + shift, num_periods
        )
        return proposal_log_prior - _compute_jump_log_prior(hyperparameters, log_jumps, num_periods)

    def run_metropolis_step(atoms: Atoms, uniforms: tuple[Array, ...]) -> tuple[Atoms, None]:
        log_jumps, alive, log_factors = atoms
        scale_uniforms, shift_uniforms, accept_uniforms = uniforms
        shifts = jnp.exp(1.5 - 3 * scale_uniforms) * (shift_uniforms - 0.5)
        log_thresholds = jnp.log(accept_uniforms)
        log_jumps += jnp.where(
            log_thresholds[-1] < compute_jump_log_ratio(log_jumps, shifts[-1]).sum(), shifts[-1], 0
        )
        if problem.model.weights:
            shift = shifts[:-1]
            factor_log_ratio = compute_factor_log_prior(
                hyperparameters, log_factors - shift
            ) - compute_factor_log_prior(hyperparameters, log_factors)
            shift = jnp.where(
                log_thresholds[:-1]
                < compute_jump_log_ratio(log_jumps, shift) + factor_log_ratio.sum(0),
                shift,
                0,
            )
            log_jumps, log_factors = log_jumps + shift, log_factors - shift
        return Atoms(log_jumps, alive, log_factors), None

    return state._replace(
        atoms=jax.lax.scan(
            run_metropolis_step,
            state.atoms,
            stream.uniforms((NUM_METROPOLIS_STEPS, num_topics + 1))[:3],
        )[0]
    )
