"""Slice sampling of a model's learned hyperparameters, under any continuous NumPyro prior."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array
from numpyro.distributions import Distribution, biject_to

from dyntopics.inference.rng.philox import RandomStream
from dyntopics.models.hyperparameters import HyperparameterValues

MAX_BRACKET_WIDTH = 6.0
WIDTH_IN_STANDARD_ERRORS = 40.0
MAX_SHRINK_STEPS = 40


def constrain_with_log_prior(prior: Distribution, unconstrained: Array) -> tuple[Array, Array]:
    """Map `unconstrained` from the real line to the support of `prior`.

    Returns:
        The constrained value, and the log prior density of `unconstrained`, Jacobian included.
    """
    transform = biject_to(prior.support)
    value = transform(unconstrained)
    return value, prior.log_prob(value) + transform.log_abs_det_jacobian(unconstrained, value)


def get_typical_value(prior: Distribution) -> Array:
    """Return the constrained value at the mode of `prior` in unconstrained space.

    The mode is found by grid search. Unlike the mean, it exists for every prior.
    """
    grid, log_densities = constrain_with_log_prior(prior, jnp.linspace(-15, 15, 3001))
    return grid[jnp.nanargmax(log_densities)]


def draw_shrinkage_proposals(
    stream: RandomStream, num_observations: Array, count: int
) -> tuple[Array, Array]:
    """Precompute `count` proposals of a slice sampler's shrinkage procedure.

    Each proposal assumes that the previous ones were rejected. `num_observations`, the number of
    observations that inform each parameter, sets the width of its initial bracket.

    Returns:
        The proposals as offsets from the current point, and the log of the slice height relative
        to the current density.
    """
    width = jnp.minimum(
        MAX_BRACKET_WIDTH, WIDTH_IN_STANDARD_ERRORS / jnp.sqrt(num_observations + 1.0)
    )
    uniforms = stream.uniform((count + 2, *width.shape))

    def shrink(bracket: tuple[Array, Array], uniform: Array) -> tuple[tuple[Array, Array], Array]:
        offset = bracket[0] + (bracket[1] - bracket[0]) * uniform
        return (
            jnp.where(offset < 0, offset, bracket[0]),
            jnp.where(offset < 0, bracket[1], offset),
        ), offset

    low = -width * uniforms[-2]
    return jax.lax.scan(shrink, (low, low + width), uniforms[:-2])[1], jnp.log(uniforms[-1])


def update_hyperparameters(
    stream: RandomStream,
    hyperparameters: HyperparameterValues,
    priors: dict[str, Distribution],
    log_terms_fn: Callable[[HyperparameterValues], Array],
    shape: tuple[int, ...],
    num_observations: Array,
) -> HyperparameterValues:
    """Return `hyperparameters` after one slice-sampling step for each site in `priors`, in order.

    `log_terms_fn(hyperparameters)` returns the terms of the log likelihood, as an array of shape
    `shape`: in float32, a sum of termwise differences is accurate where a difference of sums is
    not. One loop makes every evaluation, the first at the starting point, so that the likelihood is
    compiled only once. A hyperparameter keeps its value after `MAX_SHRINK_STEPS` rejections.
    """
    if not priors:
        return hyperparameters
    num_parameters = len(priors)
    offsets, log_heights = draw_shrinkage_proposals(
        stream, jnp.full(num_parameters, num_observations), MAX_SHRINK_STEPS
    )

    def evaluate_proposal(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        index, attempt, current, current_log_density, initial_terms = carry
        proposal, log_prior = {}, jnp.zeros(())
        for prior_index, (name, prior) in enumerate(priors.items()):
            unconstrained = biject_to(prior.support).inv(current[prior_index])
            value, log_density = constrain_with_log_prior(
                prior, unconstrained + (index == prior_index) * offsets[attempt, prior_index]
            )
            proposal[name] = jnp.where(index == prior_index, value, current[prior_index])
            log_prior += log_density
        terms, is_first = log_terms_fn(hyperparameters | proposal), index < 0
        initial_terms = jnp.where(is_first, terms, initial_terms)
        proposal_log_density = log_prior + (terms - initial_terms).sum()
        is_accepted = is_first | (proposal_log_density > current_log_density + log_heights[index])
        is_done = is_accepted | (attempt + 1 == MAX_SHRINK_STEPS)
        current = jnp.where(is_accepted, jnp.stack(list(proposal.values())), current)
        attempt = jnp.where(is_done, 0, attempt + 1)
        current_log_density = jnp.where(is_accepted, proposal_log_density, current_log_density)
        return index + is_done, attempt, current, current_log_density, initial_terms

    current = jnp.stack([hyperparameters[name] for name in priors])
    initial_carry: Any = (jnp.int32(-1), jnp.int32(0), current, jnp.zeros(()), jnp.zeros(shape))
    current = jax.lax.while_loop(
        lambda carry: carry[0] < num_parameters, evaluate_proposal, initial_carry
    )[2]
    return hyperparameters | dict(zip(priors, current, strict=True))
