"""Update of the gamma Markov chain of each atom's factors (g), by a backward and a forward pass.

In the backward pass, a period's tables become the customers of a Chinese restaurant process. The
resulting tables that belong to the previous period's factor are passed to that period, along with
an exposure.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from dyntopics.inference.gibbs.hyperparameter_groups import UpdateGroup
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.gibbs.state import GlobalState
from dyntopics.inference.rng.philox import RandomStream
from dyntopics.inference.rng.slice_sampler import update_hyperparameters
from dyntopics.inference.rng.variates import draw_log_gamma, draw_tables
from dyntopics.models.distributions.continuous import LogGamma
from dyntopics.models.hyperparameters import HyperparameterValues
from dyntopics.models.priors import compute_factor_concentrations


def _draw_factor_tables(
    stream: RandomStream, state: GlobalState, tables: Array, chunk_size: int
) -> tuple[Array, Array, Array]:
    """Return each period's customers, inherited tables and innovation tables.

    A period's customers are its `tables` plus the next period's inherited tables. They are seated
    with concentration `inherited g_previous + innovation`, and each table belongs to one term.
    """
    num_periods, num_topics = tables.shape
    previous_factors = jnp.exp(jnp.pad(state.atoms.log_factors[:-1], ((1, 0), (0, 0))))

    def seat_customers(
        inherited_tables: Array, inputs: tuple[Array, ...]
    ) -> tuple[Array, tuple[Array, Array, Array]]:
        period_index, period_tables, previous_factors, inherited, innovation = inputs
        customers = period_tables + inherited_tables
        inherited_tables, innovation_tables = draw_tables(
            stream.fold_in(period_index),
            customers,
            (inherited * previous_factors, innovation),
            chunk_size,
        )
        return inherited_tables, (customers, inherited_tables, innovation_tables)

    scan_inputs = (
        jnp.arange(num_periods),
        tables,
        previous_factors,
        *compute_factor_concentrations(state.hyperparameters, num_periods),
    )
    return jax.lax.scan(
        seat_customers, jnp.zeros(num_topics, jnp.int32), scan_inputs, reverse=True
    )[1]


def _compute_log_rates(
    hyperparameters: HyperparameterValues, log_exposure: Array, log_offset: Array
) -> Array:
    """Return `log r - log_offset` for each factor's rate `r`, with later factors integrated out.

        r_m = inherited_m + innovation_m + exposure_m + message_(m+1)
        message_m = inherited_m log(r_m / (inherited_m + innovation_m))

    Subtracting `log_offset` keeps the result small in magnitude.
    """

    def step(message: Array, inputs: tuple[Array, ...]) -> tuple[Array, Array]:
        log_exposure, log_offset, inherited, innovation = inputs
        log_rate = jnp.logaddexp(
            jnp.log(inherited + innovation + message) - log_offset, log_exposure - log_offset
        )
        return inherited * (log_rate + log_offset - jnp.log(inherited + innovation)), log_rate

    scan_inputs = (
        log_exposure,
        log_offset,
        *compute_factor_concentrations(hyperparameters, len(log_offset)),
    )
    return jax.lax.scan(step, jnp.zeros(log_offset.shape[1]), scan_inputs, reverse=True)[1]


def update_factors(
    stream: RandomStream,
    problem: Problem,
    state: GlobalState,
    log_latents: Array,
    tables: Int[Array, "period topic"],
) -> GlobalState:
    """Draw `kappa` and `rho` with the factors integrated out, and then the factors.

    With the rates `r` of `_compute_log_rates`, for the exposure `alive_mk u_m J_k`:

        g_m ~ Gamma(inherited_m g_(m-1) + innovation_m + customers_m, rate = r_m)
    """
    table_stream, hyperparameter_stream, factor_stream = stream.split(3)
    atoms = state.atoms
    num_periods, num_topics = tables.shape
    log_exposure = jnp.where(atoms.alive, log_latents[:, None] + atoms.log_jumps, -jnp.inf)
    log_offset = jnp.maximum(log_exposure, 0)
    customers, inherited_tables, innovation_tables = _draw_factor_tables(
        table_stream, state, tables, problem.seating_chunk_size
    )
    old_inherited, old_innovation = compute_factor_concentrations(
        state.hyperparameters, num_periods
    )

    def compute_log_terms(hyperparameters: HyperparameterValues) -> Array:
        inherited, innovation = compute_factor_concentrations(hyperparameters, num_periods)
        offset_log_rates = _compute_log_rates(hyperparameters, log_exposure, log_offset)
        log_rate_ratio = offset_log_rates + log_offset - jnp.log(inherited + innovation)[:, None]
        return (
            jnp.where(
                inherited_tables > 0,
                inherited_tables * jnp.log(inherited / old_inherited)[:, None],
                0,
            )
            + innovation_tables * jnp.log(innovation / old_innovation)[:, None]
            - customers * offset_log_rates
            - innovation[:, None] * log_rate_ratio
        )

    learned_priors = problem.get_group_priors(UpdateGroup.FACTORS)
    hyperparameters = update_hyperparameters(
        hyperparameter_stream,
        state.hyperparameters,
        learned_priors,
        compute_log_terms,
        tables.shape,
        innovation_tables.sum(),
    )

    def draw_factor(log_previous: Array, inputs: tuple[Array, ...]) -> tuple[Array, Array]:
        period_index, customers, log_rate, inherited, innovation = inputs
        concentration = inherited * jnp.exp(log_previous) + innovation + customers
        log_factor = draw_log_gamma(factor_stream.fold_in(period_index), concentration) - log_rate
        return log_factor, log_factor

    log_rates = _compute_log_rates(hyperparameters, log_exposure, log_offset) + log_offset
    scan_inputs = (
        jnp.arange(num_periods),
        customers,
        log_rates,
        *compute_factor_concentrations(hyperparameters, num_periods),
    )
    _, log_factors = jax.lax.scan(draw_factor, jnp.zeros(num_topics), scan_inputs)
    return state._replace(
        hyperparameters=hyperparameters, atoms=atoms._replace(log_factors=log_factors)
    )


def compute_factor_log_prior(hyperparameters: HyperparameterValues, log_factors: Array) -> Array:
    """Return the log prior density of each of `log_factors`, given the previous period's."""
    inherited, innovation = (
        concentration[:, None]
        for concentration in compute_factor_concentrations(hyperparameters, len(log_factors))
    )
    previous_factors = jnp.exp(jnp.roll(log_factors, 1, axis=0))
    return LogGamma(
        inherited * previous_factors + innovation, jnp.log(inherited + innovation)
    ).log_prob(log_factors)


def rescale_factors(
    stream: RandomStream,
    problem: Problem,
    state: GlobalState,
    tables: Int[Array, "period topic"],
    power: Array,
) -> GlobalState:
    """Draw `kappa` and `rho` again, given the factors and with each `u` integrated out.

    In `update_factors`, the many auxiliary tables constrain both tightly. Here the deviations of an
    atom's log factors from their mean scale as `kappa^(-power)`. A `power` of 0 (centered) suits
    factors that the data determine, and 1/2 (non-centered) suits those that they do not.
    """
    atoms, num_periods = state.atoms, len(tables)
    deviations = atoms.log_factors - atoms.log_factors.mean(0)
    log_weights = jax.nn.log_softmax(atoms.log_masses)

    def compute_log_scale(hyperparameters: HyperparameterValues) -> Array:
        return power * jnp.log(
            state.hyperparameters["weight_concentration"] / hyperparameters["weight_concentration"]
        )

    def compute_log_terms(hyperparameters: HyperparameterValues) -> Array:
        shift = jnp.expm1(compute_log_scale(hyperparameters)) * deviations
        log_weight_change = shift - jax.nn.logsumexp(log_weights + shift, axis=1, keepdims=True)
        log_prior = compute_factor_log_prior(hyperparameters, atoms.log_factors + shift)
        log_jacobian = (num_periods - 1) / num_periods * compute_log_scale(hyperparameters)
        return log_prior + jnp.where(tables > 0, tables * log_weight_change, 0) + log_jacobian

    learned_priors = problem.get_group_priors(UpdateGroup.FACTORS)
    num_observations = jnp.asarray(tables.size)
    hyperparameters = update_hyperparameters(
        stream,
        state.hyperparameters,
        learned_priors,
        compute_log_terms,
        tables.shape,
        num_observations,
    )
    log_factors = atoms.log_factors + jnp.expm1(compute_log_scale(hyperparameters)) * deviations
    return state._replace(
        hyperparameters=hyperparameters, atoms=atoms._replace(log_factors=log_factors)
    )
