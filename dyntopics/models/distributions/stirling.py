"""Generalized Stirling numbers, `S(n + 1, t) = S(n, t - 1) + (n - a t) S(n, t)`.

`S(n, t)` is the total weight of the seatings of `n` tokens at `t` tables, for discount `a`. Its
logarithm is too imprecise in float32, so this module uses rows of ratios: column `t` of row `n`
holds `S(n, t + 1) / S(n, t)`. Column 0 (unused) and the columns `t >= n` hold 0.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int


def compute_growth_ratios(
    ratios: Float[Array, "*rows width"], n: Array, discount: Array
) -> tuple[Float[Array, "*rows width"], Float[Array, "*rows width"]]:
    """Return `S(n + 1, t) / S(n, t)` and `S(n + 1, t + 1) / S(n, t)` from `ratios`, row `n`."""
    tables = jnp.arange(ratios.shape[-1])
    shifted_ratios = jnp.roll(ratios, 1, axis=-1)
    same_table_ratio = (
        jnp.where((tables > 1) & (tables <= n), 1 / shifted_ratios, 0) + n - discount * tables
    )
    return same_table_ratio, 1 + (n - discount * (tables + 1)) * ratios


def compute_next_ratios(
    ratios: Float[Array, " width"], n: Array, discount: Array
) -> Float[Array, " width"]:
    """Return row `n + 1` of the ratio table from `ratios`, row `n`."""
    tables = jnp.arange(len(ratios))
    same_table_ratio, new_table_ratio = compute_growth_ratios(ratios, n, discount)
    return jnp.where((tables > 0) & (tables <= n), new_table_ratio / same_table_ratio, 0)


def build_ratio_table(discount: Array, rows: int, width: int) -> Float[Array, "rows width"]:
    """Return `S(n, t + 1) / S(n, t)` for `0 <= n < rows` and `0 <= t < width`."""

    def step(ratios: Array, n: Array) -> tuple[Array, Array]:
        return compute_next_ratios(ratios, n, discount), ratios

    return jax.lax.scan(step, jnp.zeros(width), jnp.arange(rows))[1]


def log_stirling(
    counts: Int[Array, "*cells"], tables: Int[Array, "*cells"], discount: Array, max_count: int
) -> Float[Array, "*cells"]:
    """Return `log S(counts, tables)` elementwise, for `counts <= max_count`."""

    def step(n: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        ratios, log_one_table, result = carry
        log_stirling_row = log_one_table + jnp.cumsum(jnp.log(ratios.at[0].set(1)))
        result = jnp.where((counts == n) & (tables > 0), log_stirling_row[tables - 1], result)
        return (
            compute_next_ratios(ratios, n, discount),
            log_one_table + jnp.log(n - discount),
            result,
        )

    result = jnp.where((counts == 0) & (tables == 0), 0.0, -jnp.inf)
    return jax.lax.fori_loop(
        1, max_count + 1, step, (jnp.zeros(max_count + 1), jnp.zeros(()), result)
    )[2]
