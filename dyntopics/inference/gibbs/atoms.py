"""Top-level conditionals: lifetimes, jumps, and innovation and subsampling hyperparameters.

Given each period's latent variable `u`, the atoms are independent. An atom's exposure (E) is the
sum of `u g` over the periods in which it is alive. The hyperparameters are drawn with the jumps
integrated out.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from dyntopics.inference.gibbs.hyperparameter_groups import UpdateGroup
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.gibbs.state import Atoms, GlobalState
from dyntopics.inference.rng.philox import RandomStream
from dyntopics.inference.rng.slice_sampler import update_hyperparameters
from dyntopics.inference.rng.variates import draw_log_gamma
from dyntopics.models import priors
from dyntopics.models.distributions.special_functions import (
    expm1_over,
    log1p_over,
    log_rising_factorial,
)
from dyntopics.models.hyperparameters import HyperparameterValues


def draw_period_latents(
    stream: RandomStream, atoms: Atoms, tables: Int[Array, "period topic"]
) -> Float[Array, " period"]:
    """Draw each period's latent `u_m ~ Gamma(sum_k t_mk, rate = sum_k alive_mk J_k g_mk)`.

    `t` is `tables`. The result is `log u`, which is `-inf` for a period with no tables.
    """
    period_tables = tables.sum(1).astype(float)
    log_latents = draw_log_gamma(stream, period_tables) - jax.nn.logsumexp(atoms.log_masses, axis=1)
    return jnp.where(period_tables > 0, log_latents, -jnp.inf)


def update_lifetimes(
    stream: RandomStream, state: GlobalState, log_latents: Array, tables: Int[Array, "period topic"]
) -> GlobalState:
    """Draw each atom's `alive` mask by backward filtering and forward sampling.

    An atom must be alive in every period in which it has tables. In any other period, being alive
    has likelihood `exp(-u_m J_k g_mk)` relative to being absent. Atom 0 is always alive.
    """
    hyperparameters = state.hyperparameters
    atoms = state.atoms
    num_periods, num_topics = tables.shape
    period_index, has_tables = jnp.arange(num_periods), tables > 0
    exposure = jnp.exp(log_latents[:, None] + atoms.log_jumps + atoms.log_factors)
    # Axis 1 is the atom's state in the period: 0 for absent, 1 for alive.
    log_likelihoods = jnp.stack(
        [jnp.where(has_tables, -jnp.inf, 0), jnp.where(has_tables, 0, -exposure)], axis=1
    )
    alive_probs = priors.get_alive_probability(hyperparameters, jnp.array([False, True]))
    log_transition = jnp.stack([jnp.log1p(-alive_probs), jnp.log(alive_probs)], axis=1)[..., None]

    def filter_backward(future_message: Array, inputs: Array) -> tuple[Array, Array]:
        backward_message = inputs + future_message
        return jnp.logaddexp(
            log_transition[:, 0] + backward_message[0], log_transition[:, 1] + backward_message[1]
        ), backward_message

    backward_message = jax.lax.scan(
        filter_backward, jnp.zeros((2, num_topics)), log_likelihoods, reverse=True
    )[1]
    birth_uniforms, transition_uniforms, *_ = stream.uniforms(tables.shape)
    first_table_period = jnp.where(has_tables, period_index[:, None], num_periods).min(0)
    birth_logits = (
        priors.compute_birth_log_prob(hyperparameters, period_index, num_periods)[:, None]
        + backward_message[:, 1]
    )
    birth_logits = jnp.where(period_index[:, None] <= first_table_period, birth_logits, -jnp.inf)
    birth_period = jnp.argmax(birth_logits - jnp.log(-jnp.log(birth_uniforms)), axis=0)

    def sample_forward(was_alive: Array, inputs: tuple[Array, ...]) -> tuple[Array, Array]:
        period_index, backward_message, uniform = inputs
        log_absent, log_alive = (
            jnp.where(was_alive, log_transition[1], log_transition[0]) + backward_message
        )
        alive = jnp.where(
            period_index > birth_period,
            uniform < jax.nn.sigmoid(log_alive - log_absent),
            period_index == birth_period,
        )
        return alive, alive

    alive = jax.lax.scan(
        sample_forward,
        jnp.zeros(num_topics, bool),
        (period_index, backward_message, transition_uniforms),
    )[1]
    return state._replace(atoms=atoms._replace(alive=alive.at[:, 0].set(True)))


def update_jumps(
    stream: RandomStream,
    problem: Problem,
    state: GlobalState,
    log_latents: Array,
    tables: Int[Array, "period topic"],
) -> GlobalState:
    """Draw the sites of `UpdateGroup.JUMPS`, then each atom's tilt `s`, then its jump `J`.

    With innovation discount `a`, exposure `E` and the atom's total table count `t`:

        p(s) is proportional to (1 + E + s)^(a - 1 - t), up to the maximum tilt
        J ~ Gamma(1 - a + t, rate = 1 + E + s)

    A parametric model has no jumps to draw.
    """
    hyperparameter_stream, rate_stream, jump_stream = stream.split(3)
    atoms = state.atoms
    num_periods, num_topics = tables.shape
    atom_tables = tables.sum(0)
    log_exposures = jnp.where(atoms.alive, log_latents[:, None] + atoms.log_factors, -jnp.inf)
    log_min_rate = jax.nn.softplus(jax.nn.logsumexp(log_exposures, axis=0))
    has_jumps = not problem.model.is_parametric

    def compute_rate_integral(hyperparameters: HyperparameterValues) -> Array:
        """Return the integral of `(1 + E + s)^(a - 1 - t)` over `s`, over `(1 + E)^(a - t)`."""
        log_rate_range = jax.nn.softplus(
            priors.compute_log_max_tilt(hyperparameters, num_topics, num_periods) - log_min_rate
        )
        return expm1_over(hyperparameters["innovation_discount"] - atom_tables, log_rate_range)

    def compute_log_terms(hyperparameters: HyperparameterValues) -> Array:
        terms = priors.compute_lifetime_log_prob(hyperparameters, atoms.alive)
        if has_jumps:
            discount = state.hyperparameters["innovation_discount"]
            discount_change = discount - hyperparameters["innovation_discount"]
            terms += jnp.log(
                priors.compute_total_mass(hyperparameters, num_periods)
                * compute_rate_integral(hyperparameters)
            )
            terms += log_rising_factorial(
                1 - discount + atom_tables, discount_change
            ) - log_rising_factorial(1 - discount, discount_change)
            terms -= discount_change * log_min_rate
        return terms

    learned_priors = problem.get_group_priors(UpdateGroup.JUMPS)
    hyperparameters = update_hyperparameters(
        hyperparameter_stream,
        state.hyperparameters,
        learned_priors,
        compute_log_terms,
        (num_topics,),
        jnp.asarray(num_topics),
    )
    if has_jumps:
        power = hyperparameters["innovation_discount"] - atom_tables
        log_rate_ratio = log1p_over(
            power, rate_stream.uniform((num_topics,)) * compute_rate_integral(hyperparameters)
        )
        log_jumps = draw_log_gamma(jump_stream, 1 - power) - log_min_rate - log_rate_ratio
        atoms = atoms._replace(log_jumps=log_jumps)
    return state._replace(hyperparameters=hyperparameters, atoms=atoms)
