import jax.numpy as jnp
import numpy as np
import pytest

from dyntopics.models.distributions.latent import DocumentLatent

LENGTH, TABLES = 7, 3


def compute_exact_exponent(u, discount, mass):
    return mass * (((1 + u) ** discount - 1) / discount if discount else np.log1p(u))


def compute_exact_density(u, discount, mass):
    """Return the unnormalized density of `U`, in float64."""
    exponent = compute_exact_exponent(u, discount, mass)
    powers = mass**TABLES * u ** (LENGTH - 1) * (1 + u) ** (discount * TABLES - LENGTH)
    return powers * np.exp(-exponent)


@pytest.mark.parametrize("discount", [0.0, 0.4])
def test_density_and_transformations_match_closed_forms(discount):
    u, mass = np.array([0.05, 1.0, 30.0]), 1.7
    latent = DocumentLatent(jnp.array(discount), jnp.array(mass))
    actual = latent.compute_log_density(jnp.log(u), LENGTH, jnp.array(TABLES))
    expected = np.log(u * compute_exact_density(u, discount, mass) / mass**TABLES)
    np.testing.assert_allclose(actual, expected, rtol=1e-5)
    exponent = latent.compute_exponent(jnp.log1p(u))
    np.testing.assert_allclose(exponent, compute_exact_exponent(u, discount, mass), rtol=1e-5)
    np.testing.assert_allclose(latent.compute_log1p_latent(exponent), np.log1p(u), rtol=1e-5)
    strength = latent.compute_strength(exponent)
    np.testing.assert_allclose(strength, mass * (1 + u) ** discount, rtol=1e-5)


def test_log_ratio_matches_a_numerical_change_of_variables():
    exponent, step = np.array([0.3, 2.0, 9.0]), 1e-6

    def compute_exponent_density(discount, mass):
        def invert_exponent(x):
            return (1 + discount * x / mass) ** (1 / discount) - 1

        jacobian = (invert_exponent(exponent + step) - invert_exponent(exponent - step)) / (
            2 * step
        )
        return compute_exact_density(invert_exponent(exponent), discount, mass) * jacobian

    expected = np.log(compute_exponent_density(0.5, 2.5) / compute_exponent_density(0.2, 1.1))
    proposed = DocumentLatent(jnp.array(0.5), jnp.array(2.5))
    reference = DocumentLatent(jnp.array(0.2), jnp.array(1.1))
    actual = proposed.compute_log_ratio(reference, jnp.array(exponent), LENGTH, TABLES)
    np.testing.assert_allclose(actual, expected, atol=1e-4)
