"""The stages of the NumPyro program of the truncated DHNGG, called by `DHNGG.program`."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import Array, ArrayLike, Float
from numpyro.contrib.control_flow import scan
from numpyro.distributions import Distribution, Uniform

from dyntopics.models import priors
from dyntopics.models.design import Design
from dyntopics.models.distributions.continuous import LogDirichlet, LogGamma
from dyntopics.models.distributions.lifetimes import Lifetimes
from dyntopics.models.distributions.seating import NGGSeating, Seating, Shuffle
from dyntopics.models.hyperparameters import HyperparameterValues
from dyntopics.models.knots import Knots
from dyntopics.models.measures import (
    Measure,
    generalised_gamma_jumps,
    point_transition,
    subsample,
    superpose,
)
from dyntopics.models.word_likelihood import WordMixture


def _sample_site(name: str, distribution: Distribution) -> Array:
    return jnp.asarray(numpyro.sample(name, distribution.to_event()))


def sample_base(is_learned: bool, design: Design) -> Float[Array, " word"]:
    """Return the base measure over words: `H ~ Dirichlet(1)` if `is_learned`, else uniform."""
    ones = jnp.ones(design.vocabulary_size)
    return jnp.exp(_sample_site("log_base", LogDirichlet(ones))) if is_learned else ones / len(ones)


def sample_innovations(
    hyperparameters: HyperparameterValues, num_atoms: int, base: Array, design: Design
) -> Measure:
    """Sample the innovations of all periods as one measure with `num_atoms` atoms.

    The jumps are generalized gamma, or all 1 if there is no `innovation_mass`. The locations
    are the word distributions at the first knot, `phi_k ~ Dirichlet(beta base_k)`. `base` has the
    shape (atom, word), or (1, word) if all atoms share it.
    """
    log_jumps = jnp.zeros(num_atoms)
    if "innovation_mass" in hyperparameters:
        arrivals = _sample_site("arrivals", Uniform(jnp.zeros(num_atoms), num_atoms))
        mass = priors.compute_total_mass(hyperparameters, design.frames)
        jumps = generalised_gamma_jumps(arrivals, hyperparameters["innovation_discount"], mass)
        log_jumps = _sample_site("log_jumps", jumps)
    concentration = (
        jnp.broadcast_to(base, (num_atoms, base.shape[1])) * hyperparameters["word_concentration"]
    )
    return Measure(log_jumps, jnp.exp(_sample_site("log_words_0", LogDirichlet(concentration))))


def sample_word_drift(
    hyperparameters: HyperparameterValues, innovations: Measure, base: Array, knots: Knots
) -> Float[Array, "knot atom word"]:
    """Sample each atom's word distribution at every later knot by point transition.

        phi ~ Dirichlet(inherited_concentration phi_previous + innovation_concentration base)

    Knot 0 of the result is `innovations.locations`.
    """
    inherited_concentration, innovation_concentration = priors.compute_word_concentrations(
        hyperparameters, knots.gaps
    )

    def sample_transition(knot_index: int, words: Array) -> Array:
        transition = LogDirichlet(
            inherited_concentration[knot_index] * words
            + innovation_concentration[knot_index] * base
        )
        return jnp.exp(_sample_site(f"log_words_{knot_index}", transition))

    knot_measures = [innovations]
    for knot_index in range(1, knots.num_knots):
        knot_measures.append(
            point_transition(knot_measures[-1], partial(sample_transition, knot_index))
        )
    return jnp.stack([measure.locations for measure in knot_measures])


def _sample_log_factors(
    hyperparameters: HyperparameterValues, num_atoms: int, num_periods: int
) -> Array:
    """Sample `log g`, of shape (period, atom), from the weight factors' gamma Markov chain."""

    def step(previous: Array, concentrations: tuple[Array, Array]) -> tuple[Array, Array]:
        inherited, innovation = concentrations
        transition = LogGamma(
            inherited * jnp.exp(previous) + innovation, jnp.log(inherited + innovation)
        )
        log_factor = _sample_site("log_factors", transition)
        return log_factor, log_factor

    concentrations = priors.compute_factor_concentrations(hyperparameters, num_periods)
    return scan(step, jnp.zeros(num_atoms), concentrations)[1]


def sample_weights(
    hyperparameters: HyperparameterValues,
    innovations: Measure,
    has_weight_drift: bool,
    design: Design,
) -> Float[Array, "period atom"]:
    """Sample the atoms' lifetimes, and return each period's normalized topic weights.

    A period's measure superposes the previous period's surviving atoms with the atoms born or
    revived in it, so `w_mk` is proportional to `alive_mk J_k g_mk`. The factors `g` are sampled
    only if `has_weight_drift`, and are 1 otherwise.
    """
    num_atoms = len(innovations.log_jumps)
    alive_mask = _sample_site("alive", Lifetimes(hyperparameters, design.frames, num_atoms))
    # Atom indices serve as locations: word distributions change per knot, not per period.
    innovations = innovations._replace(locations=jnp.arange(num_atoms))

    def step(previous: Measure, alive: Array) -> tuple[Measure, Array]:
        innovation = subsample(innovations, alive & jnp.isneginf(previous.log_jumps))
        current = superpose(subsample(previous, alive), innovation)
        return current, current.log_jumps

    empty_measure = subsample(innovations, jnp.zeros(num_atoms, bool))
    log_jumps = jax.lax.scan(step, empty_measure, alive_mask)[1]
    if has_weight_drift:
        log_jumps += _sample_log_factors(hyperparameters, num_atoms, design.frames)
    return jnp.asarray(numpyro.deterministic("weights", jax.nn.softmax(log_jumps)))


def sample_documents(
    hyperparameters: HyperparameterValues,
    weights: Float[Array, "period atom"],
    topic_words: Float[Array, "knot atom word"],
    knots: Knots,
    design: Design,
    words: ArrayLike | None,
) -> None:
    """Sample the documents' seatings and the tokens' topics, then observe or sample `words`."""
    seating_distribution = NGGSeating(
        weights[design.document_frame],
        hyperparameters["document_discount"],
        priors.get_document_mass(hyperparameters, design.document_frame),
        design.document_length,
    )
    seating = Seating.unpack(_sample_site("seating", seating_distribution))
    topics = _sample_site("topics", Shuffle(seating.counts, design.token_document))
    knot_pair = knots.get_pair(design.document_frame[design.token_document])
    knot_indices = np.minimum(knot_pair.lower_knot[:, None] + np.arange(2), knots.num_knots - 1)
    word_distribution = WordMixture(
        topic_words.reshape(-1, design.vocabulary_size),
        knot_indices * weights.shape[1] + topics[:, None],
        jnp.stack([knot_pair.lower_weight, knot_pair.upper_weight], axis=1),
    )
    numpyro.sample("words", word_distribution.to_event(1), obs=words)
