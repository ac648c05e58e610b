"""NumPyro distributions of documents under an NGG, with the topic mixtures integrated out."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln, xlogy
from jaxtyping import Array, Float, Int
from numpyro.distributions import Distribution, constraints

from dyntopics.models.distributions.latent import DocumentLatent
from dyntopics.models.distributions.special_functions import log1p_over, log_expm1
from dyntopics.models.distributions.stirling import log_stirling


class Seating(NamedTuple):
    """Each document's token counts (n) and table counts (t) per topic, and its latent `log U`."""

    counts: Int[Array, "*document topic"]
    tables: Int[Array, "*document topic"]
    log_latent: Float[Array, "*document"]

    def pack(self) -> Array:
        """Concatenate the fields along the last axis, because a NumPyro site holds one array."""
        return jnp.concatenate([self.counts, self.tables, self.log_latent[..., None]], axis=-1)

    @classmethod
    def unpack(cls, value: Array) -> "Seating":
        counts, tables = jnp.split(value[..., :-1].astype(jnp.int32), 2, axis=-1)
        return cls(counts, tables, value[..., -1])


def _compute_log_multinomial_coefficient(counts: Array) -> Array:
    return gammaln(counts.sum(-1) + 1.0) - gammaln(counts + 1.0).sum(-1)


class NGGSeating(Distribution):
    """The distribution of the packed `Seating` for mixtures from NGG(discount, mass, weights).

    For a document of `N` tokens, with `a = discount`, `M = mass`, `c = M (1 + U)^a` and the
    generalized Stirling numbers `S`:

        p(n, t, U) = U^(N-1) (1 + U)^(-N) exp(-M psi_a(U)) / Gamma(N)
                     * N! / prod_k n_k! * prod_k S(n_k, t_k) (c weights_k)^(t_k)

    `log_prob` is the density of `log U`, so it has one more factor `U`.

    `sample` simulates tokens as a Poisson process whose rate is the document's unnormalized
    measure; `U` is the last arrival time. On the time scale `x = log(1 + U)`, with the measure
    integrated out, new tables open at rate `M exp(a x)`, and a table of `n` tokens gains a token at
    rate `n - a`. This is exact for every discount, and needs no tilted stable draws.
    """

    support = constraints.real_vector
    pytree_data_fields = ("weights", "discount", "mass", "lengths")
    pytree_aux_fields = ("max_length",)

    def __init__(self, weights: Array, discount: Array, mass: Array, lengths: np.ndarray) -> None:
        self.weights, self.discount = weights, discount
        self.mass = jnp.broadcast_to(mass, lengths.shape)
        self.lengths, self.max_length = lengths, int(lengths.max())
        super().__init__(lengths.shape, (2 * weights.shape[-1] + 1,), validate_args=False)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        shape, num_topics = sample_shape + self.batch_shape, self.weights.shape[-1]

        def seat_token(token_index: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, ...]:
            counts, tables, log1p_latent = carry
            wait_key, topic_key = jax.random.split(jax.random.fold_in(key, token_index))
            exponentials = jax.random.exponential(wait_key, (2, *shape))
            join_rates = counts - self.discount * tables
            open_rate = self.mass * jnp.exp(self.discount * log1p_latent)
            time_to_open = log1p_over(self.discount, exponentials[0] / open_rate)
            time_to_join = jnp.where(token_index > 0, exponentials[1] / join_rates.sum(-1), jnp.inf)
            opens_table = (time_to_open <= time_to_join)[..., None]
            unnormalized_probs = jnp.where(opens_table, self.weights, join_rates)
            topic = jax.random.categorical(topic_key, jnp.log(unnormalized_probs))
            is_token = token_index < self.lengths
            increment = (topic[..., None] == jnp.arange(num_topics)) & is_token[..., None]
            waiting_time = jnp.where(is_token, jnp.minimum(time_to_open, time_to_join), 0)
            return (
                counts + increment,
                tables + (increment & opens_table),
                log1p_latent + waiting_time,
            )

        zero_counts = jnp.zeros((*shape, num_topics), jnp.int32)
        initial_carry = (zero_counts, zero_counts, jnp.zeros(shape))
        counts, tables, log1p_latent = jax.lax.fori_loop(
            0, self.max_length, seat_token, initial_carry
        )
        return Seating(
            counts, tables, jnp.where(self.lengths > 0, log_expm1(log1p_latent), 0)
        ).pack()

    def log_prob(self, value: Array) -> Array:
        counts, tables, log_latent = Seating.unpack(value)
        latent = DocumentLatent(self.discount, self.mass)
        total_tables = tables.sum(-1)
        log_density = (
            latent.compute_log_density(log_latent, self.lengths, total_tables)
            - gammaln(jnp.maximum(self.lengths, 1.0))
            + total_tables * jnp.log(self.mass)
            + xlogy(tables.astype(float), self.weights).sum(-1)
            + log_stirling(counts, tables, self.discount, self.max_length).sum(-1)
            + _compute_log_multinomial_coefficient(counts)
        )
        log_density = jnp.where(self.lengths > 0, log_density, 0)
        return jnp.where(counts.sum(-1) == self.lengths, log_density, -jnp.inf)


class Shuffle(Distribution):
    """The tokens' topics: a uniformly random ordering of each document's topic `counts`."""

    support = constraints.independent(constraints.nonnegative_integer, 1)
    pytree_data_fields = ("counts", "token_document")

    def __init__(self, counts: Array, token_document: np.ndarray) -> None:
        self.counts, self.token_document = counts, token_document
        super().__init__((), token_document.shape, validate_args=False)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        shape = self.shape(sample_shape)
        flat_index = jnp.searchsorted(jnp.cumsum(self.counts), jnp.arange(shape[-1]), side="right")
        documents = jnp.broadcast_to(self.token_document, shape)
        order = jnp.lexsort((jax.random.bits(key, shape), documents))
        return flat_index[order] % self.counts.shape[-1]

    def log_prob(self, value: Array) -> Array:
        def compute_log_prob(topics: Array) -> Array:
            observed_counts = jnp.zeros_like(self.counts).at[self.token_document, topics].add(1)
            return jnp.where(
                (observed_counts == self.counts).all(),
                -_compute_log_multinomial_coefficient(observed_counts).sum(),
                -jnp.inf,
            )

        return jnp.vectorize(compute_log_prob, signature="(n)->()")(value)
