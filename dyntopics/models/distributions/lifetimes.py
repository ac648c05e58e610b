"""The NumPyro distribution of the periods in which each atom is alive."""

import jax
import jax.numpy as jnp
from jaxtyping import Array
from numpyro.distributions import Distribution, constraints

from dyntopics.models.hyperparameters import HyperparameterValues
from dyntopics.models.priors import (
    compute_birth_log_prob,
    compute_lifetime_log_prob,
    get_alive_probability,
)


class Lifetimes(Distribution):
    """The prior on the alive mask, of shape (period, atom).

    An atom is born in one period, and takes a Bernoulli trial (survival or revival) in each later
    one. Atom 0 is always alive, so that every period has at least one topic.
    """

    support = constraints.independent(constraints.boolean, 2)
    pytree_data_fields = ("hyperparameters",)

    def __init__(
        self, hyperparameters: HyperparameterValues, num_periods: int, num_atoms: int
    ) -> None:
        self.hyperparameters = hyperparameters
        super().__init__((), (num_periods, num_atoms), validate_args=False)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        num_periods, num_atoms = self.event_shape
        birth_key, trial_key = jax.random.split(key)
        period_index, shape = jnp.arange(num_periods), (*sample_shape, num_atoms)
        birth_period = jax.random.categorical(
            birth_key,
            compute_birth_log_prob(self.hyperparameters, period_index, num_periods),
            shape=shape,
        )

        def step(was_alive: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
            period_index, uniform = inputs
            is_alive_next = uniform < get_alive_probability(self.hyperparameters, was_alive)
            alive = jnp.where(
                period_index > birth_period, is_alive_next, period_index == birth_period
            )
            return alive, alive

        trials = (period_index, jax.random.uniform(trial_key, (num_periods, *shape)))
        alive = jax.lax.scan(step, jnp.zeros(shape, bool), trials)[1]
        return jnp.moveaxis(alive, 0, -2).at[..., 0].set(True)

    def log_prob(self, value: Array) -> Array:
        return compute_lifetime_log_prob(self.hyperparameters, value.astype(bool)).sum(-1)
