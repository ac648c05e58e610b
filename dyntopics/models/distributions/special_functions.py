"""Special functions in forms that are numerically stable in float32."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

STIRLING_SERIES_THRESHOLD = 30.0
HALF_LOG_TWO_PI = 0.9189385332046727


def expm1_over(rate: ArrayLike, x: ArrayLike) -> Array:
    """Return `(exp(rate x) - 1) / rate`, or its limit `x` where `rate` is 0.

    At `rate = a` and `x = log(1 + u)` this is `psi_a(u)`, the Laplace exponent of a generalized
    gamma process of unit mass.
    """
    nonzero_rate = jnp.where(rate == 0, 1.0, rate)
    return jnp.where(rate == 0, x, jnp.expm1(nonzero_rate * x) / nonzero_rate)


def log1p_over(rate: ArrayLike, y: ArrayLike) -> Array:
    """Return `log(1 + rate y) / rate`, the inverse of `expm1_over` in its second argument."""
    nonzero_rate = jnp.where(rate == 0, 1.0, rate)
    return jnp.where(rate == 0, y, jnp.log1p(nonzero_rate * y) / nonzero_rate)


def log_expm1(x: Array) -> Array:
    """Return `log(exp(x) - 1)`, the inverse of softplus."""
    return x + jax.nn.log1mexp(x)


def log_gamma(x: Array) -> Array:
    """Return `log Gamma(x)` for `x > 0`, by Stirling's series at `x`, or at `x + 6` if `x < 6`.

    JAX's `gammaln` also supports negative `x`, which costs a sine that is not vectorized.
    """
    is_small = x < 6
    small, large = jnp.where(is_small, x, 1), jnp.where(is_small, x + 6, x)
    rising_factorial = small * (small + 1) * (small + 2) * (small + 3) * (small + 4) * (small + 5)
    series = (1 / 12 - (1 / 360 - 1 / (1260 * large**2)) / large**2) / large
    stirling = (large - 0.5) * jnp.log(large) - large + HALF_LOG_TWO_PI + series
    return stirling - jnp.where(is_small, jnp.log(rising_factorial), 0)


def log_rising_factorial(x: Array, step: Array) -> Array:
    """Return `log Gamma(x + step) - log Gamma(x)`, avoiding cancellation for large `x`."""
    end = x + step
    series = (x - 0.5) * jnp.log1p(step / x) + step * (jnp.log(end) - 1) - step / (12 * x * end)
    is_large = jnp.minimum(x, end) > STIRLING_SERIES_THRESHOLD
    return jnp.where(is_large, series, log_gamma(end) - log_gamma(x))


def log_rising_factorial_change(x: Array, first: Array, second: Array) -> Array:
    """Return `log_rising_factorial(x, first) - log_rising_factorial(x + second, first)`.

    The result is symmetric in `first` and `second`. The rounding error of `log_rising_factorial`
    grows with its `step`, so the one of smaller magnitude is passed as `step`.
    """
    should_swap = jnp.abs(first) > jnp.abs(second)
    small_step = jnp.where(should_swap, second, first)
    large_step = jnp.where(should_swap, first, second)
    return log_rising_factorial(x, small_step) - log_rising_factorial(x + large_step, small_step)
