"""Discrete random measures and the dependency operations that link them over time.

The operations are superposition, subsampling and point transition. Measures that are combined share
one pool of slots, so their shapes are static under `jit`. An unused slot has a jump of 0 (a log
jump of `-inf`). The operations take their random variables as arguments, so that a NumPyro program
can sample them at named sites.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Shaped

from dyntopics.models.distributions.continuous import LogGamma
from dyntopics.models.distributions.special_functions import log1p_over


class Measure(NamedTuple):
    """A discrete measure with the jump `exp(log_jumps[k])` at `locations[k]`."""

    log_jumps: Float[Array, " atom"]
    locations: Shaped[Array, "atom ..."]

    def weights(self) -> Float[Array, " atom"]:
        """Return the jumps normalized to sum to 1."""
        return jax.nn.softmax(self.log_jumps)


def generalised_gamma_jumps(arrivals: Array, discount: ArrayLike, mass: ArrayLike) -> LogGamma:
    """Return the distribution of the log jumps of a generalized gamma process GG(a, M).

        J_k ~ Gamma(1 - a, rate = 1 + s_k),  where s_k solves M psi_a(s_k) = xi_k

    Here `a` is `discount` and `M` is `mass`. With `K` `arrivals` (xi) uniform on `(0, K)`, this is
    the process truncated to `K` atoms.
    """
    return LogGamma(1 - jnp.asarray(discount), log1p_over(discount, arrivals / mass))


def compute_truncation_loss(atoms: int, discount: ArrayLike, mass: ArrayLike) -> Array:
    """Return the expected fraction of a GG(a, M) process's mass lost by truncation to `atoms`.

    With `a = discount` and `M = mass`, it is `(1 + s)^(a - 1)`, where `M psi_a(s) = atoms`.
    """
    return jnp.exp(-(1 - jnp.asarray(discount)) * log1p_over(discount, atoms / jnp.asarray(mass)))


def superpose(first: Measure, second: Measure) -> Measure:
    """Return the sum of two measures. A slot used by both must have one location in both."""
    in_second = second.log_jumps > -jnp.inf
    return Measure(
        jnp.logaddexp(first.log_jumps, second.log_jumps),
        jax.vmap(jnp.where)(in_second, second.locations, first.locations),
    )


def subsample(measure: Measure, kept: Bool[Array, " atom"]) -> Measure:
    """Return `measure` with the jump set to 0 wherever the mask `kept` is false.

    A mask of Bernoulli(q) trials scales the Levy measure by `q`.
    """
    return measure._replace(log_jumps=jnp.where(kept, measure.log_jumps, -jnp.inf))


def point_transition(measure: Measure, move: Callable[[Array], Array]) -> Measure:
    """Return `measure` with `move` applied to its locations and its jumps unchanged."""
    return measure._replace(locations=move(measure.locations))
