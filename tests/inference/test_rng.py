import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro.distributions import Gamma
from scipy import special, stats

from dyntopics.inference.rng.philox import RandomStream, apply_philox
from dyntopics.inference.rng.slice_sampler import update_hyperparameters
from dyntopics.inference.rng.variates import draw_category, draw_log_gamma, draw_tables
from dyntopics.models.distributions.special_functions import log_gamma
from tests.support import SIGNIFICANCE_LEVEL, assert_frequencies, assert_mean

STREAM = RandomStream.from_key(jax.random.key(0))


def test_philox_matches_jax():
    key = jax.random.wrap_key_data(np.array([0xA4093822, 0x299F31D0], np.uint32), impl="philox4x32")
    zeros = jnp.zeros(50, jnp.uint32)
    a, b, c, d = apply_philox(
        (0xA4093822, 0x299F31D0), (zeros, jnp.arange(50, dtype="uint32"), zeros, zeros)
    )
    np.testing.assert_array_equal(a ^ b ^ c ^ d, jax.random.bits(key, (50,)))


def test_derived_streams_are_uniform_and_uncorrelated():
    first, second = STREAM.split(2)
    others = [
        second,
        first.fold_in(0),
        first.fold_in(1),
        first.fold_in(0).fold_in(1),
        first.fold_in(1).fold_in(0),
    ]
    others.append(RandomStream.from_key(jax.random.key(1)).split(2)[0])
    columns = np.array([*first.uniforms((20_000,)), *(s.uniform((20_000,)) for s in others)]).T
    assert 0 < columns.min() <= columns.max() < 1
    left, right = np.triu_indices(columns.shape[1], 1)
    assert_mean((columns[:, left] - 0.5) * (columns[:, right] - 0.5), 0)
    assert stats.kstest(columns.ravel(), "uniform").pvalue > SIGNIFICANCE_LEVEL


@pytest.mark.parametrize("size", [3000, 100_003], ids=["dense", "worklist"])
@pytest.mark.parametrize("concentration", [1e-6, 0.05, 1.0, 7.0, 1e5])
def test_log_gamma_draws(size, concentration):
    draws = np.asarray(jax.jit(draw_log_gamma)(STREAM, jnp.full(size, concentration)), np.float64)
    assert stats.kstest(draws, stats.loggamma(concentration).cdf).pvalue > SIGNIFICANCE_LEVEL


def test_log_gamma_returns_nan_for_invalid_concentrations():
    draws = draw_log_gamma(STREAM, jnp.array([jnp.nan, -1, jnp.inf, 2]))
    assert np.isnan(draws).tolist() == [True, True, True, False]


@pytest.mark.parametrize("size", [3, 8, 37, 128])
def test_draw_category_matches_probabilities_and_flags_zero_probability_draws(size):
    unnormalized_probs = np.random.default_rng(size).random(size) * (np.arange(size) % 3 != 1)
    rows = jnp.tile(jnp.array(unnormalized_probs), (40_000, 1))
    drawn, is_valid, _ = draw_category(rows, STREAM.uniforms((len(rows),))[:2])
    assert is_valid.all()
    assert_frequencies(np.bincount(drawn, minlength=size + 1), np.r_[unnormalized_probs, 0])
    boundary_uniforms = jnp.array([0, 0, 1, 1.0]), jnp.array([0, 1, 0, 1.0])
    drawn, is_valid, _ = draw_category(rows[:4], boundary_uniforms)
    assert (np.r_[unnormalized_probs, np.zeros(8)][drawn] > 0).tolist() == is_valid.tolist()


@pytest.mark.parametrize("chunk", [500, 10**6])
def test_tables_follow_the_chinese_restaurant(chunk):
    customers = np.array([0, 1, 2, 0, 9, 300])
    cells = jnp.tile(customers, (3000, 1))
    inherited, innovation = draw_tables(STREAM, cells, [jnp.array(0.5), jnp.array(1.5)], chunk)
    expected = 2 * (special.digamma(2 + customers) - special.digamma(2))
    assert_mean(inherited, expected / 4)
    assert_mean(innovation, 3 * expected / 4)
    unsigned_stirling = np.abs(np.poly(np.arange(9)))[::-1]
    assert_frequencies(
        np.bincount((inherited + innovation)[:, 4], minlength=10),
        unsigned_stirling * 2.0 ** np.arange(10),
    )


def test_slice_sampling_reaches_a_conjugate_posterior():
    prior = {"rate": Gamma(2.0, 1.0)}

    def run_chain(index):
        def step(iteration, old):
            def log_ratio(new):
                return 30 * jnp.log(new["rate"] / old["rate"]) - 9 * (new["rate"] - old["rate"])

            return update_hyperparameters(
                STREAM.fold_in(index).fold_in(iteration), old, prior, log_ratio, (), jnp.array(30)
            )

        return jax.lax.fori_loop(0, 30, step, {"rate": jnp.ones(())})["rate"]

    draws = jax.lax.map(run_chain, jnp.arange(3000))
    assert stats.kstest(draws, stats.gamma(32, scale=0.1).cdf).pvalue > SIGNIFICANCE_LEVEL


def test_log_gamma_is_accurate_across_magnitudes():
    x = np.geomspace(1e-30, 1e30, 4001, dtype=np.float32)
    np.testing.assert_allclose(log_gamma(x), special.gammaln(x.astype(float)), 1e-6, 4e-6)
