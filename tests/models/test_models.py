import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import distributions as dist
from numpyro import handlers
from numpyro.infer.util import log_density

import dyntopics as dt
from dyntopics.models import Design
from dyntopics.models.parts.protocol import Subsampling
from dyntopics.models.priors import compute_word_concentrations, mix_with_background

pytestmark = pytest.mark.usefixtures("disabled_xla_optimizations")


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: dt.PLSA(topics=0), "topics is 0. Use an integer from 1"),
        (lambda: dt.PLSA(topics=2.5), "topics is 2.5. Use an integer"),
        (lambda: dt.PLSA(word_smoothing=-1), "word_smoothing is -1. Use a number of 0 or more"),
        (lambda: dt.PLSA(document_smoothing=float("nan")), "document_smoothing is nan. Use"),
        (lambda: dt.DHNGG(max_topics=10**6), "max_topics is 1000000. Use .* to 2,048"),
        (lambda: dt.DHNGG(documents=None), r"documents is None. Use NGG\(...\) or DP"),
        (lambda: dt.HDP(weights=dt.GammaDrift), r"weights is .*. Use GammaDrift\(...\) or None"),
        (lambda: dt.NGG(discount=1.0), "NGG: discount is 1.0. Use a number from 0 up to"),
        (lambda: dt.NGG(discount=dist.Gamma(1.0, 1.0)), "has an invalid Gamma prior. Use"),
        (lambda: dt.DP(dist.Normal()), "has an invalid Normal prior"),
        (lambda: dt.DP(dist.Poisson(3.0)), "Use a continuous prior"),
        (lambda: dt.Bernoulli(0), "survival is 0. Use a number above 0"),
        (lambda: dt.DirichletDrift(knots=1), "knots is 1. Use an integer of at least 2"),
        (lambda: dt.Words(seeds={"economy": "tax"}), "Use a mapping from names to lists of words"),
        (lambda: dt.DHNGG(innovation=dt.DP(mass_by_period=True)), "only for the documents part"),
        (
            lambda: dt.HDP(1, words=dt.Words(seeds={"a": ["x"], "b": ["y"]})),
            "max_topics is 1. Use at least 2",
        ),
        (lambda: dt.MCMC(chains=0), "chains is 0. Use"),
        (lambda: dt.MCMC(draws=True), "draws is True. Use"),
        (lambda: dt.MAP(iterations=-1), "iterations is -1. Use"),
    ],
)
def test_invalid_argument_error_names_cause_and_remedy(declare, message):
    with pytest.raises(dt.InputError, match=message):
        declare()


def test_presets_are_dhngg_with_replaced_components():
    assert dt.DHDP().get_hyperparameters()["document_discount"] == 0
    assert dt.DHDP().has_time_varying_weights
    static = dt.HDP(max_topics=5)
    assert isinstance(static, dt.DHNGG)
    assert (static.max_topics, static.has_time_varying_weights, static.transition) == (
        5,
        False,
        None,
    )


@pytest.mark.parametrize(
    "model", [dt.DHNGG(3), dt.HDP(3), dt.PLSA(2)], ids=["dhngg", "hdp", "plsa"]
)
def test_program_log_density_is_finite_at_prior_draws(model):
    design = Design(4, 5, np.array([0, 1, 3, 3]), np.array([3, 0, 4, 2]))

    @jax.jit
    def draw_and_score(key):
        trace = handlers.trace(handlers.seed(model.program, key)).get_trace(design)
        sites = {name: site["value"] for name, site in trace.items() if site["type"] == "sample"}
        return sites["words"], log_density(model.program, (design,), {}, sites)[0]

    words, density = draw_and_score(jax.random.key(0))
    assert words.shape == (9,)
    assert np.isfinite(density)


def test_word_transition_compounds_over_gaps_and_preserves_stationary_variance():
    hyperparameters = {"word_concentration": 5.0, "word_stability": 100.0, "word_reversion": 0.2}
    inherited, innovation = compute_word_concentrations(
        jax.tree.map(jnp.array, hyperparameters), np.array([1.0, 2.0])
    )
    np.testing.assert_allclose([inherited[:2], innovation[:2]], [[0, 80], [5, 20]], rtol=1e-5)
    total = (inherited + innovation)[1:]
    inherited_fraction = (inherited / (inherited + innovation))[1:]
    np.testing.assert_allclose(inherited_fraction, [0.8, 0.64], rtol=1e-5)
    np.testing.assert_allclose(total * (1 - inherited_fraction**2), 36, rtol=1e-5)


@pytest.mark.parametrize(
    ("document_count", "expected"),
    [(1, (32, 8)), (880, (64, 6)), (10_000, (192, 2)), (10**7, (256, 2))],
)
def test_automatic_sizes_follow_the_document_count(document_count, expected):
    model = dt.DHNGG().resolve_sizes(document_count)
    assert (model.max_topics, model.transition.knots) == expected
    declared = dt.DHNGG(100, transition=dt.DirichletDrift(5)).resolve_sizes(document_count)
    assert (declared.max_topics, declared.transition.knots) == (100, 5)


@pytest.mark.parametrize("base_class", [dt.Bernoulli, Subsampling])
def test_user_defined_part_is_rejected(base_class):
    class CustomPart(base_class):
        pass

    with pytest.raises(dt.InputError, match=r"Use Bernoulli\(...\) or Dormancy\(...\) or None"):
        dt.DHNGG(subsampling=CustomPart())


def test_site_order_that_determines_seeded_draws_is_stable():
    model = dt.DHNGG(words=dt.Words(seeds={"economy": ["tax"]}))
    assert " ".join(model.get_hyperparameters()) == (
        "birth_rate survival revival word_concentration word_background document_discount "
        "document_mass innovation_discount innovation_mass seed_weight weight_concentration "
        "weight_persistence word_stability word_reversion"
    )


def test_sampling_words_for_a_minibatch_raises_input_error():
    design = Design(1, 2, np.zeros(3, int), np.array([1, 2, 3]), batch_size=2)
    with pytest.raises(dt.InputError, match="minibatch of 2 out of 3"):
        dt.sample_words(design, jnp.arange(2), jnp.ones((2, 1)), jnp.full((1, 2), 0.5))


def test_background_mixture_matches_hand_computation():
    hyperparameters = {"word_background": jnp.array(0.25)}
    actual = mix_with_background(hyperparameters, jnp.array([1.0, 0]), jnp.array([0.2, 0.8]))
    np.testing.assert_allclose(actual, [0.8, 0.2], rtol=1e-6)
