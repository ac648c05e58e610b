"""Gathers and scatters without bounds checks, for hot loops whose indices are always valid."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike


def take(array: ArrayLike, index: Any) -> Array:
    return jnp.asarray(array).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def put(array: Array, index: Any, values: ArrayLike) -> Array:
    return array.at[index].set(values, mode="promise_in_bounds", wrap_negative_indices=False)


def add(array: ArrayLike, index: Any, values: ArrayLike) -> Array:
    return (
        jnp.asarray(array)
        .at[index]
        .add(values, mode="promise_in_bounds", wrap_negative_indices=False)
    )
