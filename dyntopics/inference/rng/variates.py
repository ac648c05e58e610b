"""Vectorized random variates, each many times faster than its counterpart in `jax.random`."""

from collections.abc import Sequence
from itertools import accumulate

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from dyntopics.inference.rng.philox import RandomStream
from dyntopics.inference.runtime.indexing import add, take

NUM_GROUPS = 8
"""The number of category groups in the first level of `draw_category`."""
ELEMENTS_PER_MASK = 32
"""Elements per uint32 rejection mask. A gamma retry redraws one rejected element per mask."""
DENSE_RETRY_THRESHOLD = 4096
MAX_CONCENTRATION = 1e36
"""Above this concentration the gamma sampler would overflow and never terminate."""


def _invert_cdf(weights: Array, cumsum_matrix: np.ndarray, uniform: Array) -> tuple[Array, Array]:
    """Return each row's inverse CDF at `uniform`, and its total weight.

    `weights @ cumsum_matrix` is the unscaled CDF.
    """
    cumulative = jnp.matmul(weights, cumsum_matrix.astype(weights.dtype), precision="highest")
    is_below = cumulative[:, :-1] <= uniform[:, None] * cumulative[:, -1:]
    return is_below.sum(1, dtype=jnp.int32), cumulative[:, -1]


def draw_category(
    weights: Float[Array, "row category"], uniforms: Sequence[Float[Array, " row"]]
) -> tuple[Int[Array, " row"], Bool[Array, " row"], Float[Array, " row"]]:
    """Draw a category for each row of the unnormalized probabilities `weights`.

    The method is a two-level inverse CDF whose cumulative sums are matrix products. `uniforms`
    holds one array for each level.

    Returns:
        The categories, whether each has positive weight, and each row's total weight. A drawn
        weight is 0 only through rounding or for an all-zero row.
    """
    row_count, num_categories = weights.shape
    group_size = -(-num_categories // NUM_GROUPS)
    weights = jnp.pad(weights, ((0, 0), (0, NUM_GROUPS * group_size - num_categories)))
    group_cumsum_matrix = np.arange(NUM_GROUPS * group_size)[:, None] // group_size <= np.arange(
        NUM_GROUPS
    )
    group, total_weight = _invert_cdf(weights, group_cumsum_matrix, uniforms[0])
    member_weights = take(
        weights.reshape(-1, group_size), jnp.arange(row_count) * NUM_GROUPS + group
    )
    member, _ = _invert_cdf(member_weights, np.tri(group_size).T, uniforms[1])
    drawn_weight = take(member_weights.ravel(), jnp.arange(row_count) * group_size + member)
    return group * group_size + member, drawn_weight > 0, total_weight


def _propose_log_gamma(stream: RandomStream, concentration: Array) -> Array:
    """Run one round of Marsaglia and Tsang's method. Return log draws, with NaN where rejected."""
    normal_uniform, accept_uniform, boost_uniform, _ = stream.uniforms(concentration.shape)
    is_boosted = concentration < 1
    d = concentration + is_boosted - 1 / 3
    normal = 2**0.5 * jax.lax.erf_inv(2 * normal_uniform - 1)
    x = normal * jax.lax.rsqrt(9 * d)
    log_root = jnp.log1p(x)
    # The log acceptance probability, without the terms that cancel for large `d`.
    series = -(x**4) * (1 / 4 - x * (1 / 5 - x * (1 / 6 - x / 7)))
    remainder = jnp.where(jnp.abs(x) < 0.1, series, log_root - x * (1 - x * (1 / 2 - x / 3)))
    is_accepted = jnp.log(accept_uniform) < 3 * d * remainder
    log_boost = jnp.log(boost_uniform) / jnp.maximum(concentration, 1e-30)
    draw = jnp.log(d) + 3 * log_root + jnp.where(is_boosted, log_boost, 0)
    return jnp.where(is_accepted, draw, jnp.nan)


def draw_log_gamma(
    stream: RandomStream, concentration: Float[Array, "*cells"]
) -> Float[Array, "*cells"]:
    """Return the log of a Gamma(concentration, 1) draw, or NaN where `concentration` is invalid."""
    is_valid = (concentration >= 0) & (concentration < MAX_CONCENTRATION)
    safe_concentration = jnp.where(is_valid, concentration, 1).ravel()
    sample_fn = (
        _sample_with_dense_retries
        if safe_concentration.size < DENSE_RETRY_THRESHOLD
        else _sample_with_sparse_retries
    )
    return jnp.where(
        is_valid, sample_fn(stream, safe_concentration).reshape(concentration.shape), jnp.nan
    )


def _sample_with_dense_retries(stream: RandomStream, concentration: Array) -> Array:
    """Run rejection sampling, with proposals for the whole array in every round."""

    def retry(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        attempt, draws = carry
        proposal = _propose_log_gamma(stream.fold_in(attempt), concentration)
        return attempt + 1, jnp.where(jnp.isnan(draws), proposal, draws)

    initial_carry = (jnp.zeros((), jnp.int32), jnp.full_like(concentration, jnp.nan))
    return jax.lax.while_loop(lambda carry: jnp.isnan(carry[1]).any(), retry, initial_carry)[1]


def _sample_with_sparse_retries(stream: RandomStream, concentration: Array) -> Array:
    """Run rejection sampling, with one retry per rejection mask in each later round."""
    size = concentration.size
    num_masks = -(-size // ELEMENTS_PER_MASK)
    concentration = jnp.pad(
        concentration, (0, ELEMENTS_PER_MASK * num_masks - size), constant_values=1
    )
    draws = _propose_log_gamma(stream.fold_in(0), concentration)
    bits = jnp.uint32(1) << jnp.arange(ELEMENTS_PER_MASK, dtype=jnp.uint32)[:, None]
    pending = jnp.where(jnp.isnan(draws).reshape(ELEMENTS_PER_MASK, num_masks), bits, 0).sum(0)

    def retry(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        attempt, pending, draws = carry
        lowest_bit = pending & -pending
        # The index is out of range if no bit is set.
        bit_index = jax.lax.population_count(lowest_bit - 1).astype(jnp.int32)
        flat_index = bit_index * num_masks + jnp.arange(num_masks)
        retry_concentration = take(concentration, jnp.minimum(flat_index, size - 1))
        proposal = _propose_log_gamma(stream.fold_in(attempt), retry_concentration)
        pending = jnp.where(jnp.isnan(proposal), pending, pending - lowest_bit)
        return attempt + 1, pending, draws.at[flat_index].set(proposal, mode="drop")

    initial_carry = (jnp.ones((), jnp.int32), pending, draws)
    return jax.lax.while_loop(lambda carry: carry[1].any(), retry, initial_carry)[2][:size]


def draw_tables(
    stream: RandomStream,
    customers: Int[Array, "*cells"],
    components: Sequence[Array],
    chunk_size: int,
) -> Int[Array, "component ..."]:
    """Draw Chinese restaurant table counts for each cell, split by component of the concentration.

    The concentration is `c = sum(components)`. Customer `i = 0, 1, ...` of a cell opens a table
    with probability `c / (c + i)`, and that table belongs to component `p` with probability
    `components[p] / c`. The customers of all cells are flattened into one sequence and processed
    `chunk_size` at a time, so the cost is proportional to their total, not to the maximum per cell.

    Returns:
        The table counts, of shape `(len(components), *customers.shape)`.
    """
    shape, num_cells = customers.shape, customers.size
    bounds = [jnp.broadcast_to(bound, shape).ravel() for bound in accumulate(components)]
    customers = customers.ravel()
    cell_ends = jnp.cumsum(customers)

    def seat_chunk(chunk_index: Array, tables: Array) -> Array:
        customer_index = chunk_index * chunk_size + jnp.arange(chunk_size)
        cell_end_counts = add(
            jnp.zeros(chunk_size + 1, jnp.int32),
            jnp.clip(cell_ends - customer_index[0], 0, chunk_size),
            1,
        )
        cell = jnp.minimum(jnp.cumsum(cell_end_counts[:-1]), num_cells - 1)
        num_seated = customer_index - take(cell_ends, cell) + take(customers, cell)
        *inner_bounds, concentration = (take(bound, cell) for bound in bounds)
        target = stream.fold_in(chunk_index).uniform((chunk_size,)) * (concentration + num_seated)
        opens_table = (customer_index < cell_ends[-1]) & (
            (target < concentration) | (num_seated == 0)
        )
        component_index = sum(target >= bound for bound in inner_bounds)
        return add(tables, cell + num_cells * component_index, opens_table.astype(jnp.int32))

    initial_tables = jnp.zeros(len(components) * num_cells, jnp.int32)
    return jax.lax.fori_loop(
        0, -(-cell_ends[-1] // chunk_size), seat_chunk, initial_tables
    ).reshape(-1, *shape)
