"""Seating rules that remove and add a document's tokens, with its mixture integrated out.

A `cell` is one integer that encodes the state of a (document, topic) pair. `base` is the topic's
base weight in that document, `c w`: the document's strength times the period's topic weight.
`compute_weight` returns the topic's unnormalized prior probability, `remove_token` and `add_token`
return the updated cell, and `is_full` tests for table overflow.
"""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from dyntopics.inference.runtime.indexing import take
from dyntopics.models.distributions.stirling import build_ratio_table, compute_growth_ratios


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class DPRestaurant:
    """The Dirichlet process rule, with weight `n + c w`.

    Without a discount the weight does not depend on the tables, so a cell is its token count `n`.
    """

    def compute_weight(self, cell: Array, base: Array) -> Array:
        return cell + base

    def remove_token(self, cell: Array, uniform: Array) -> Array:
        return cell - 1

    def add_token(self, cell: Array, base: Array, uniform: Array) -> Array:
        return cell + 1

    def is_full(self, cell: Array) -> Array:
        return jnp.zeros_like(cell, bool)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class NGGRestaurant:
    """The generalized Blackwell-MacQueen rule, with weight `n - a t + c w`.

    A cell with `n` tokens at `t` tables is encoded as `n * width + t`. An added token opens a table
    with probability `c w / (n - a t + c w)`. The rule is exact as long as no cell reaches
    `width - 1` tables, at which no more can open.
    """

    discount: Float[Array, ""]
    singleton_probs: Float[Array, " cell"]
    """The probability that a token is the only one at its table: `S(n - 1, t - 1) / S(n, t)`."""
    width: int = field(metadata={"static": True})

    @classmethod
    def build(cls, discount: Array, max_document_length: int, width: int) -> "NGGRestaurant":
        other_tokens = jnp.arange(max_document_length + 1)[:, None]
        other_tables = jnp.arange(width)
        _, new_table_ratio = compute_growth_ratios(
            build_ratio_table(discount, max_document_length + 1, width), other_tokens, discount
        )
        singleton_probs = jnp.where(other_tables == 0, other_tokens == 0, 1 / new_table_ratio)
        return cls(discount, jnp.pad(singleton_probs[:, :-1], ((1, 0), (1, 0))).ravel(), width)

    def pack(self, counts: Array, tables: Array) -> Array:
        return counts * self.width + tables

    def unpack(self, cell: Array) -> tuple[Array, Array]:
        return cell >> (self.width.bit_length() - 1), cell & (self.width - 1)

    def compute_weight(self, cell: Array, base: Array) -> Array:
        counts, tables = self.unpack(cell)
        return counts - self.discount * tables + base

    def remove_token(self, cell: Array, uniform: Array) -> Array:
        return cell - self.width - (uniform < take(self.singleton_probs, cell))

    def add_token(self, cell: Array, base: Array, uniform: Array) -> Array:
        opens_table = (uniform * self.compute_weight(cell, base) < base) & ~self.is_full(cell)
        return cell + self.width + (opens_table | (cell == 0))

    def is_full(self, cell: Array) -> Array:
        return self.unpack(cell)[1] == self.width - 1


Restaurant = DPRestaurant | NGGRestaurant
