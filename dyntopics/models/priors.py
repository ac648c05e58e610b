"""Prior quantities derived from the DHNGG hyperparameters, for its program and Gibbs sampler."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from dyntopics.models.distributions.latent import DocumentLatent
from dyntopics.models.distributions.special_functions import log1p_over, log_expm1
from dyntopics.models.hyperparameters import HyperparameterValues


def compute_total_mass(hyperparameters: HyperparameterValues, num_periods: int) -> Array:
    """Return the mass of all innovations, `M0 = innovation_mass (1 + birth_rate (T - 1))`.

    `T` is `num_periods`.
    """
    return hyperparameters["innovation_mass"] * (
        1 + hyperparameters["birth_rate"] * (num_periods - 1)
    )


def compute_log_max_tilt(
    hyperparameters: HyperparameterValues, num_atoms: int, num_periods: int
) -> Array:
    """Return `log s` for the maximum exponential tilt, at which `M0 psi_a(s) = num_atoms`."""
    return log_expm1(
        log1p_over(
            hyperparameters["innovation_discount"],
            num_atoms / compute_total_mass(hyperparameters, num_periods),
        )
    )


def compute_birth_log_prob(
    hyperparameters: HyperparameterValues, birth_period: Array, num_periods: int
) -> Array:
    """Return the log prior probability (log pi) that an atom is born in `birth_period`.

    `pi` is proportional to 1 for period 0 and to `birth_rate` for each later period.
    """
    birth_rate = hyperparameters["birth_rate"]
    return jnp.where(birth_period > 0, jnp.log(birth_rate), 0) - jnp.log1p(
        birth_rate * (num_periods - 1)
    )


def get_alive_probability(hyperparameters: HyperparameterValues, was_alive: ArrayLike) -> Array:
    """Return the probability that an already born atom is alive in the next period."""
    return jnp.where(was_alive, hyperparameters["survival"], hyperparameters["revival"])


def compute_lifetime_log_prob(hyperparameters: HyperparameterValues, alive: Array) -> Array:
    """Return the log prior probability of each atom's lifetime.

    `alive` is a mask of shape (..., period, atom). The probability is that of the birth period
    times those of the later transitions. Atom 0 must be alive in every period and any other atom in
    at least one; otherwise the result is `-inf`.
    """
    birth_period, num_periods = jnp.argmax(alive, axis=-2), alive.shape[-2]
    alive_prob = get_alive_probability(hyperparameters, alive[..., :-1, :])
    log_transitions = jnp.where(alive[..., 1:, :], jnp.log(alive_prob), jnp.log1p(-alive_prob))
    is_born = jnp.arange(num_periods - 1)[:, None] >= birth_period[..., None, :]
    log_prob = compute_birth_log_prob(hyperparameters, birth_period, num_periods) + jnp.where(
        is_born, log_transitions, 0
    ).sum(-2)
    log_prob = jnp.where(alive.any(-2), log_prob, -jnp.inf)
    return log_prob.at[..., 0].set(jnp.where(alive[..., 0].all(-1), 0, -jnp.inf))


def get_document_mass(hyperparameters: HyperparameterValues, period_index: ArrayLike) -> Array:
    """Return the document mass (M) at `period_index`, or the scalar that all periods share."""
    mass = hyperparameters["document_mass"]
    return mass[period_index] if mass.ndim else mass


def get_document_latent(
    hyperparameters: HyperparameterValues, period_index: ArrayLike
) -> DocumentLatent:
    """Return the distribution of the latent `U` of documents in the periods `period_index`."""
    return DocumentLatent(
        hyperparameters["document_discount"], get_document_mass(hyperparameters, period_index)
    )


def compute_base_measure_terms(
    hyperparameters: HyperparameterValues, base: Array, seeds: ArrayLike | None
) -> tuple[Array, ...]:
    """Return the additive terms of each topic's base measure, broadcastable to (word, topic).

    A seeded topic's base is `(1 - seed_weight) H + seed_weight seeds`, and any other's is `H`
    (`base`). If `seeds` is `None`, `H` is the only term.
    """
    if seeds is None:
        return (base[:, None],)
    seed_weight = hyperparameters["seed_weight"] * jnp.any(seeds, axis=0)
    return (1 - seed_weight) * base[:, None], seed_weight * seeds


def compute_background_term(hyperparameters: HyperparameterValues, base: Array) -> Array:
    """Return `b base`, the probability of each word as a background token."""
    return hyperparameters["word_background"] * base


def add_background_term(
    hyperparameters: HyperparameterValues, foreground_words: Array, background_term: Array
) -> Array:
    """Return `(1 - b) foreground_words + background_term`; see `compute_background_term`."""
    return (1 - hyperparameters["word_background"]) * foreground_words + background_term


def mix_with_background(
    hyperparameters: HyperparameterValues, foreground_words: Array, base: Array
) -> Array:
    """Return the word probabilities `(1 - b) foreground_words + b base`, for background `b`."""
    return add_background_term(
        hyperparameters, foreground_words, compute_background_term(hyperparameters, base)
    )


def compute_factor_concentrations(
    hyperparameters: HyperparameterValues, num_periods: int
) -> tuple[Array, Array]:
    """Return the inherited and innovation concentrations of each period's weight factor.

        g ~ Gamma(inherited g_previous + innovation, rate = inherited + innovation)

    They are `kappa rho` and `kappa (1 - rho)`. In the first period they are 0 and `kappa (1 -
    rho^2)`, which gives the chain's stationary mean and variance.
    """
    concentration = hyperparameters["weight_concentration"]
    persistence = hyperparameters["weight_persistence"]
    is_first = jnp.arange(num_periods) == 0
    return (
        jnp.where(is_first, 0, concentration * persistence),
        concentration * (1 - persistence) * jnp.where(is_first, 1 + persistence, 1),
    )


def compute_word_concentrations(
    hyperparameters: HyperparameterValues, gaps: ArrayLike
) -> tuple[Array, Array]:
    """Return the inherited and innovation concentrations of each knot's word distribution.

        phi ~ Dirichlet(inherited phi_previous + innovation H)

    At the first knot they are 0 and `beta`. `gaps` holds the distances between knots relative to
    their mean. At a gap of 1 the concentrations are `eta (1 - epsilon)` and `eta epsilon`. Other
    gaps raise `1 - epsilon` to the power of the gap, and rescale `eta` so that the chain's
    stationary variance is unchanged.
    """
    inherited = jnp.zeros(1)
    innovation = hyperparameters["word_concentration"][None]
    if not jnp.size(gaps):
        return inherited, innovation
    reversion = hyperparameters["word_reversion"]
    log_retention = jnp.log1p(-reversion) * gaps
    stability = (
        hyperparameters["word_stability"]
        * reversion
        * (2 - reversion)
        / -jnp.expm1(2 * log_retention)
    )
    return (
        jnp.append(inherited, stability * jnp.exp(log_retention)),
        jnp.append(innovation, stability * -jnp.expm1(log_retention)),
    )
