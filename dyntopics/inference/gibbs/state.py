"""The state of the Gibbs sampler between sweeps."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from dyntopics.models.hyperparameters import HyperparameterValues
from dyntopics.models.priors import mix_with_background


class Atoms(NamedTuple):
    """The top-level measure: each atom's jump (J), `alive` mask by period, and factors (g)."""

    log_jumps: Float[Array, " topic"]
    alive: Bool[Array, "period topic"]
    log_factors: Float[Array, "period topic"]

    @property
    def log_masses(self) -> Float[Array, "period topic"]:
        return jnp.where(self.alive, self.log_jumps + self.log_factors, -jnp.inf)

    @property
    def weights(self) -> Float[Array, "period topic"]:
        return jax.nn.softmax(self.log_masses)


class GlobalState(NamedTuple):
    """The variables that all documents share.

    `base_measure` is H, and `foreground_words` holds the
    topics' foreground word distributions (phi), which exclude the background.
    """

    hyperparameters: HyperparameterValues
    atoms: Atoms
    base_measure: Float[Array, " word"]
    foreground_words: Float[Array, "knot word topic"]

    @property
    def topic_words(self) -> Float[Array, "knot word topic"]:
        return mix_with_background(
            self.hyperparameters, self.foreground_words, self.base_measure[:, None]
        )


class DocumentState(NamedTuple):
    """One shard's local variables, in the layout of its `Blocks`."""

    topics: Int[Array, "step lane"]
    counts: Int[Array, "block lane topic"]
    tables: Int[Array, "block lane topic"]
    laplace_exponent: Float[Array, "block lane"]
    """The Laplace exponent `M psi_a(U)`. It is stored in place of the latent `U`, so `U` changes
    implicitly when `a` or `M` does."""


class Chain(NamedTuple):
    """The full state of one Markov chain: the global state and each shard's local state."""

    state: GlobalState
    documents: list[DocumentState]
