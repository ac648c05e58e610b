"""The latent variable `U` of a document under an NGG (James, Lijoi and Prünster, 2009).

For a document of `N` tokens at `T` tables, with discount `a` and mass `M`, the factors of the joint
density that involve `log U` or `M` are

    M^T U^N (1 + U)^(a T - N) exp(-M psi_a(U))
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from dyntopics.models.distributions.special_functions import expm1_over, log1p_over


class DocumentLatent(NamedTuple):
    """The density of `U` for `discount` (a) and `mass` (M), and the transformations of `U`."""

    discount: Array
    mass: Array

    def compute_exponent(self, log1p_latent: Array) -> Array:
        """Return the Laplace exponent `M psi_a(U)`, given `log(1 + U)`."""
        return self.mass * expm1_over(self.discount, log1p_latent)

    def compute_log1p_latent(self, exponent: Array) -> Array:
        """Return `log(1 + U)`, given the Laplace exponent: the inverse of `compute_exponent`."""
        return log1p_over(self.discount, exponent / self.mass)

    def compute_strength(self, exponent: Array) -> Array:
        """Return `c = M (1 + U)^a`, given the Laplace exponent."""
        return self.mass + self.discount * exponent

    def compute_log_density(self, log_latent: Array, length: ArrayLike, tables: Array) -> Array:
        """Return the unnormalized log density of `log U`, without the factor `M^T`.

        `length` is `N`, and `tables` is `T`.
        """
        log1p_latent = jax.nn.softplus(log_latent)
        return (
            length * jax.nn.log_sigmoid(log_latent)
            + self.discount * tables * log1p_latent
            - self.compute_exponent(log1p_latent)
        )

    def compute_log_ratio(
        self, reference: "DocumentLatent", exponent: Array, length: Array, tables: Array
    ) -> Array:
        """Return the log density of a fixed Laplace `exponent`, relative to that under `reference`.

        After the change of variables from `log U`, the terms that depend on `a` or `M` are
        `(T - 1) log c + (N - 1) log(U / (1 + U))`.
        """
        strength_ratio = self.compute_strength(exponent) / reference.compute_strength(exponent)
        log_fraction = jax.nn.log1mexp(self.compute_log1p_latent(exponent))
        reference_log_fraction = jax.nn.log1mexp(reference.compute_log1p_latent(exponent))
        log_fraction_change = log_fraction - reference_log_fraction
        return (tables - 1) * jnp.log(strength_ratio) + (length - 1) * log_fraction_change
