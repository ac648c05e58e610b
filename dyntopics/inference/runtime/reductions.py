"""Reductions in the form that XLA vectorizes on each platform."""

import jax
import jax.numpy as jnp
from jaxtyping import Array


def _multiply_by_ones(rows: Array) -> Array:
    # The CPU's default precision is full, and an explicit one selects the scalar loop again.
    return rows @ jnp.ones(rows.shape[1], rows.dtype)


def sum_last_axis(array: Array) -> Array:
    """Return `array.sum(-1)`. On the CPU, that and a batched dot product are scalar loops."""
    rows = array.reshape(-1, array.shape[-1])
    sums = jax.lax.platform_dependent(rows, cpu=_multiply_by_ones, default=lambda x: x.sum(1))
    return sums.reshape(array.shape[:-1])
