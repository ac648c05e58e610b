"""Gamma and Dirichlet distributions that are robust to float32 underflow and rounding."""

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln, xlogy
from jaxtyping import Array, ArrayLike
from numpyro.distributions import Dirichlet, Distribution, constraints

from dyntopics.models.distributions.special_functions import STIRLING_SERIES_THRESHOLD, log_gamma


class LogGamma(Distribution):
    """The distribution of `log X` for `X ~ Gamma(concentration, rate = exp(log_rate))`."""

    support = constraints.real
    pytree_data_fields = ("concentration", "log_rate")

    def __init__(self, concentration: ArrayLike, log_rate: ArrayLike) -> None:
        self.concentration, self.log_rate = jnp.broadcast_arrays(concentration, log_rate)
        super().__init__(self.concentration.shape, validate_args=False)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        draw = jax.random.loggamma(key, self.concentration, self.shape(sample_shape))
        return draw - self.log_rate

    def log_prob(self, value: Array) -> Array:
        shape, standardized = self.concentration, value + self.log_rate
        # For a large shape, Stirling's series avoids catastrophic cancellation.
        large_shape = jnp.maximum(shape, STIRLING_SERIES_THRESHOLD)
        offset = standardized - jnp.log(large_shape)
        log_prob_at_mode = 0.5 * jnp.log(large_shape / (2 * jnp.pi)) - 1 / (12 * large_shape)
        series = log_prob_at_mode + large_shape * (offset - jnp.expm1(offset))
        direct = shape * standardized - jnp.exp(standardized) - log_gamma(shape)
        return jnp.where(shape > STIRLING_SERIES_THRESHOLD, series, direct)


class ClosedDirichlet(Dirichlet):
    """A Dirichlet whose `log_prob` accepts zero entries and sums that are off 1 by rounding."""

    def log_prob(self, value: ArrayLike) -> Array:
        terms = xlogy(self.concentration - 1, value) - gammaln(self.concentration)
        return terms.sum(-1) + gammaln(self.concentration.sum(-1))


class LogDirichlet(Distribution):
    """The distribution of `log X` for `X ~ Dirichlet(concentration)`.

    `log_prob` is the density of the log ratios `log(X_i / X_last)`.
    """

    support = constraints.real_vector
    pytree_data_fields = ("concentration",)

    def __init__(self, concentration: Array) -> None:
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args=False)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        draw = jax.random.loggamma(key, self.concentration, self.shape(sample_shape))
        return jax.nn.log_softmax(draw)

    def log_prob(self, value: Array) -> Array:
        terms = self.concentration * value - gammaln(self.concentration)
        return terms.sum(-1) + gammaln(self.concentration.sum(-1))
