from fractions import Fraction
from functools import cache
from itertools import product
from math import log

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

from dyntopics.models.distributions.continuous import LogDirichlet, LogGamma
from dyntopics.models.distributions.seating import NGGSeating, Seating, Shuffle
from dyntopics.models.distributions.special_functions import (
    log_rising_factorial,
    log_rising_factorial_change,
)
from dyntopics.models.distributions.stirling import build_ratio_table, log_stirling
from dyntopics.models.word_likelihood import WordMixture
from tests.support import assert_frequencies, assert_same_distribution

pytestmark = pytest.mark.usefixtures("disabled_xla_optimizations")
KEY = jax.random.key(0)


@cache
def compute_exact_stirling(n, t, discount):
    if n == 0 or t <= 0:
        return Fraction(n == t)
    return compute_exact_stirling(n - 1, t - 1, discount) + (
        n - 1 - discount * t
    ) * compute_exact_stirling(n - 1, t, discount)


@pytest.mark.parametrize("discount", [Fraction(0), Fraction(3, 10), Fraction(9, 10)])
def test_stirling_numbers_match_exact_arithmetic(discount):
    counts, tables = np.mgrid[:13, :13]
    exact = [[compute_exact_stirling(n, t, discount) for t in range(13)] for n in range(13)]
    expected = [[log(value) if value else -np.inf for value in row] for row in exact]
    actual = log_stirling(jnp.array(counts), jnp.array(tables), jnp.array(float(discount)), 12)
    np.testing.assert_allclose(actual, expected, atol=2e-5)


def test_stirling_ratios_stay_precise_for_long_documents():
    tables, log_stirling_row = np.arange(17), np.r_[0.0, np.full(16, -np.inf)]
    for n in range(20_000):
        with np.errstate(divide="ignore"):
            log_existing_table_term = log_stirling_row + np.log(np.maximum(n - 0.3 * tables, 0))
        log_stirling_row = np.logaddexp(
            np.r_[-np.inf, log_stirling_row[:-1]], log_existing_table_term
        )
    actual = build_ratio_table(jnp.array(0.3), 20_001, 16)[-1]
    np.testing.assert_allclose(actual[1:], np.exp(np.diff(log_stirling_row[1:])), rtol=2e-3)


def test_log_rising_is_precise_where_a_difference_of_log_gammas_is_not():
    x, step = np.meshgrid([0.7, 29.0, 31.0, 1e3, 1e7], [-0.5, 0.01, 40.0])
    expected = special.gammaln(x + step) - special.gammaln(x)
    np.testing.assert_allclose(
        log_rising_factorial(jnp.array(x), jnp.array(step)), expected, atol=1e-4, rtol=1e-6
    )


def test_log_scale_densities_match_scipy():
    actual = LogGamma(2.5, np.log(3.0)).log_prob(jnp.array([-2.0, 0.4]))
    np.testing.assert_allclose(actual, stats.loggamma(2.5, -np.log(3.0)).logpdf([-2.0, 0.4]), 1e-5)
    alpha, point = np.array([0.3, 1.0, 4.0]), np.array([0.2, 0.3, 0.5])
    expected = stats.dirichlet(alpha).logpdf(point) + np.log(point).sum()
    assert LogDirichlet(jnp.array(alpha)).log_prob(jnp.log(point)) == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("discount", [0.0, 0.4])
def test_seating_draws_follow_its_density_which_sums_to_one(discount):
    documents = NGGSeating(
        jnp.array([[0.7, 0.3]]), jnp.array(discount), jnp.array(1.3), np.array([4])
    )
    states = np.array([(n, 4 - n, a, b) for n, a, b in product(range(5), repeat=3)])
    grid = np.linspace(-12, 24, 721)
    values = np.c_[np.repeat(states, len(grid), 0), np.tile(grid, len(states))]
    density = np.exp(documents.log_prob(jnp.array(values)[:, None])).reshape(len(states), -1)
    probabilities = np.trapezoid(density, grid)
    assert probabilities.sum() == pytest.approx(1, abs=1e-3)

    draws = np.asarray(documents.sample(KEY, (30_000,)))[:, 0]
    assert_frequencies((draws[:, None, :4] == states).all(2).sum(0), probabilities)
    cumulative = np.cumsum(density.sum(0)) - density.sum(0) / 2
    quantiles = np.interp(draws[:, 4], grid, cumulative / density.sum())
    assert_frequencies(np.histogram(quantiles, 10, (0, 1))[0], np.ones(10))


def test_seating_agrees_with_explicit_tilted_stable_masses():
    """At a discount of a half, a GG(a, m) mass is inverse Gaussian, with mean m and shape 2 m^2."""
    rng = np.random.default_rng(0)
    weights = np.array([0.6, 0.3, 0.1])
    mass = 2.0
    length = 9
    masses = rng.wald(mass * weights, 2 * (mass * weights) ** 2, (20_000, 3))
    counts = rng.multinomial(length, masses / masses.sum(1, keepdims=True))
    latent = rng.gamma(length, 1 / masses.sum(1))
    documents = NGGSeating(
        jnp.array(weights)[None], jnp.array(0.5), jnp.array(mass), np.array([length])
    )
    drawn = Seating.unpack(documents.sample(KEY, (20_000,))[:, 0])
    assert_same_distribution(drawn.log_latent, np.log(latent))
    for topic in range(3):
        assert_same_distribution(drawn.counts[:, topic], counts[:, topic])


def test_shuffle_is_uniform_over_orderings():
    shuffle = Shuffle(jnp.array([[2, 1], [0, 0], [1, 1]]), np.array([0, 0, 0, 2, 2]))
    orderings = np.array(list(product(range(2), repeat=5)))
    probabilities = np.exp(shuffle.log_prob(jnp.array(orderings)))
    assert probabilities.sum() == pytest.approx(1)
    draws = np.asarray(shuffle.sample(KEY, (3000,)))
    assert_frequencies((draws[:, None] == orderings).all(2).sum(0), probabilities)


def test_word_mixture_draws_follow_its_density():
    words = jnp.array([[0.5, 0.5, 0, 0, 0], [0, 0.1, 0.2, 0, 0.7], [0, 0, 0, 1.0, 0]])
    mixture = WordMixture(words, jnp.array([[0, 1]]), jnp.array([[0.25, 0.75]]))
    probabilities = np.exp(mixture.log_prob(jnp.arange(5)[:, None]))[:, 0]
    np.testing.assert_allclose(probabilities, 0.25 * words[0] + 0.75 * words[1], rtol=1e-5)
    assert_frequencies(
        np.bincount(mixture.sample(KEY, (20_000,))[:, 0], minlength=5), probabilities
    )


@pytest.mark.parametrize("size", [1e3, 1e7, 1e20])
def test_log_rising_change_is_accurate_for_large_concentration(size):
    customer_indices = np.arange(50)
    expected = np.log((size + customer_indices) / (1.5 * size + customer_indices)).sum()
    actual = log_rising_factorial_change(*jnp.array([size, size / 2, len(customer_indices)]))
    assert actual == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("shape", [0.01, 29.0, 31.0, 1e6])
def test_the_log_gamma_density_is_precise_at_any_shape(shape):
    values = np.float32([-1.5, 0.3, 2]) / np.float32(shape**0.5)
    log_rate = np.float32(np.log(shape))
    expected = stats.loggamma(shape).logpdf(values.astype(float) + log_rate)
    np.testing.assert_allclose(LogGamma(shape, log_rate).log_prob(values), expected, rtol=1e-3)
