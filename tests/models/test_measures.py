import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro.infer import Predictive

from dyntopics.models import (
    DHNGG,
    NGG,
    Bernoulli,
    Births,
    Design,
    Measure,
    generalised_gamma_jumps,
    point_transition,
    subsample,
    superpose,
)
from dyntopics.models.measures import compute_truncation_loss
from tests.support import assert_mean, assert_same_distribution

NUM_DRAWS, NUM_ATOMS, NUM_PERIODS = 4000, 150, 3
DISCOUNT, MASS, SURVIVAL = 0.2, 1.5, 0.6


def sample_log_jumps(key, discount, mass, atoms=NUM_ATOMS):
    arrival_key, jump_key = jax.random.split(key)
    arrivals = jax.random.uniform(arrival_key, (atoms,), maxval=atoms)
    return generalised_gamma_jumps(arrivals, discount, mass).sample(jump_key)


def sample_repeatedly(draw, seed):
    return jax.jit(jax.vmap(draw))(jax.random.split(jax.random.key(seed), NUM_DRAWS))


def compute_laplace_transform(u, discount, mass):
    return np.exp(-mass * (((1 + u) ** discount - 1) / discount if discount else np.log1p(u)))


def test_superposition_mixes_normalised_measures_by_their_masses():
    first = Measure(jnp.log(jnp.array([1.0, 3.0, 0.0])), jnp.array([10, 11, -1]))
    second = Measure(jnp.log(jnp.array([0.0, 0.0, 12.0])), jnp.array([-1, -1, 12]))
    superposed = superpose(first, second)
    np.testing.assert_allclose(
        superposed.weights(), 0.25 * first.weights() + 0.75 * second.weights()
    )
    assert superposed.locations.tolist() == [10, 11, 12]


def test_subsampling_renormalises_and_transition_keeps_the_weights():
    measure = Measure(jnp.log(jnp.array([1.0, 3.0, 4.0])), jnp.zeros((3, 2)))
    subsampled = subsample(measure, jnp.array([True, True, False]))
    transitioned = point_transition(subsampled, lambda locations: locations + 1)
    np.testing.assert_allclose(transitioned.weights(), [0.25, 0.75, 0], rtol=1e-6)
    assert (transitioned.locations == 1).all()


@pytest.mark.parametrize("discount", [0.0, 0.3])
def test_total_mass_has_the_laplace_transform_of_the_process(discount):
    totals = jnp.exp(
        sample_repeatedly(lambda key: sample_log_jumps(key, discount, MASS, 600), 0)
    ).sum(1)
    u = np.array([0.3, 1.0, 4.0])
    assert_mean(np.exp(-totals[:, None] * u), compute_laplace_transform(u, discount, MASS))


@pytest.mark.parametrize("discount", [0.0, 0.6])
def test_truncation_loss_matches_simulated_mass_fraction(discount):
    totals = jnp.exp(sample_repeatedly(lambda key: sample_log_jumps(key, discount, 8.0, 6), 1)).sum(
        1
    )
    assert_mean(totals / 8.0, 1 - compute_truncation_loss(6, discount, 8.0))


def sample_recursive_measure(key):
    """Sample the poster's equation 2. A location is (birth period, number of transitions)."""
    birth_period = jnp.repeat(jnp.arange(NUM_PERIODS), NUM_ATOMS)
    locations = jnp.stack([birth_period, 0 * birth_period], axis=1)
    measure = Measure(jnp.full(birth_period.shape, -jnp.inf), locations)
    for period_index, (jump_key, trial_key) in enumerate(jax.random.split(key, (NUM_PERIODS, 2))):
        jumps = jnp.tile(sample_log_jumps(jump_key, DISCOUNT, MASS), NUM_PERIODS)
        innovation = Measure(jnp.where(birth_period == period_index, jumps, -jnp.inf), locations)
        survivors = subsample(
            measure, jax.random.bernoulli(trial_key, SURVIVAL, birth_period.shape)
        )
        transitioned = point_transition(
            survivors, lambda atom_locations: atom_locations.at[:, 1].add(1)
        )
        measure = superpose(transitioned, innovation)
    return measure


@pytest.fixture(scope="module")
def theorem_draws():
    """Sample Theorem 1's right-hand side: each period's share, and the maximum weight."""

    def draw(key):
        masses = MASS * SURVIVAL ** np.arange(NUM_PERIODS)[::-1]
        keys = jax.random.split(key, NUM_PERIODS)
        return jax.vmap(lambda key, mass: sample_log_jumps(key, DISCOUNT, mass))(keys, masses)

    weights = jax.nn.softmax(sample_repeatedly(draw, 2), axis=(1, 2))
    return weights.sum(2), weights.max((1, 2))


def test_theorem_1_holds_for_the_three_operations(theorem_draws):
    measures = sample_repeatedly(sample_recursive_measure, 3)
    weights = jax.vmap(Measure.weights)(measures)
    shares = weights.reshape(NUM_DRAWS, NUM_PERIODS, NUM_ATOMS).sum(2)
    for period_index in range(NUM_PERIODS):
        assert_same_distribution(shares[:, period_index], theorem_draws[0][:, period_index])
    assert_same_distribution(weights.max(1), theorem_draws[1])
    assert (measures.locations.sum(2) == NUM_PERIODS - 1)[weights > 0].all()
    mass = MASS * (SURVIVAL ** np.arange(NUM_PERIODS)).sum()
    assert_mean(
        np.exp(-jnp.exp(measures.log_jumps).sum(1)), compute_laplace_transform(1.0, DISCOUNT, mass)
    )


def test_theorem_1_holds_for_the_programs_single_pool(theorem_draws):
    model = DHNGG(
        NUM_PERIODS * NUM_ATOMS,
        innovation=NGG(DISCOUNT, MASS),
        superposition=Births(1.0),
        subsampling=Bernoulli(SURVIVAL),
        weights=None,
        transition=None,
    )
    design = Design(NUM_PERIODS, 1, np.array([0]), np.array([1]))
    simulate = Predictive(model.program, num_samples=NUM_DRAWS, return_sites=["weights", "alive"])
    draws = simulate(jax.random.key(4), design)
    weights, birth = draws["weights"][:, -1], draws["alive"].argmax(1)
    for period_index in range(NUM_PERIODS):
        assert_same_distribution(
            (weights * (birth == period_index)).sum(1), theorem_draws[0][:, period_index]
        )
    assert_same_distribution(weights.max(1), theorem_draws[1])


def test_clusters_grow_as_a_power_law_under_the_ngg_and_a_logarithm_under_the_dp():
    sizes = np.array([100, 1000, 10_000])

    def compute_cluster_counts(discount):
        def compute_expected_count(key):
            weights = jax.nn.softmax(sample_log_jumps(key, discount, 3.0, 20_000))
            return -jnp.expm1(sizes[:, None] * jnp.log1p(-weights)).sum(1)

        return np.asarray(
            jax.lax.map(compute_expected_count, jax.random.split(jax.random.key(5), 60))
        )

    # Per tenfold size, increments are constant for a logarithm and grow by 10^a for a power law.
    increments = np.diff(compute_cluster_counts(0.0))
    assert_mean(increments, 3.0 * np.diff(np.log(sizes + 2.5)))
    increments = np.diff(compute_cluster_counts(0.5)).mean(0)
    assert np.log10(increments[1] / increments[0]) == pytest.approx(0.5, abs=0.03)
