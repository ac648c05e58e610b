import jax
import numpy as np

from dyntopics.inference import gibbs
from dyntopics.inference.gibbs.documents import compute_mixture_terms
from dyntopics.inference.runtime.executor import InlineExecutor
from tests.inference.geweke import GewekeHarness
from tests.inference.test_gibbs import STATIC
from tests.support import assert_mean


def test_conditional_mixture_terms_have_the_same_mean_and_a_lower_variance(
    disabled_xla_optimizations,
):
    harness = GewekeHarness(STATIC, False, InlineExecutor())

    def estimate_word_probs(key):
        """Sweep from a prior draw, and predict each document's first word by both estimates."""
        prior_key, sweep_key = jax.random.split(key)
        state, *rest = harness.sample_prior(prior_key)
        key, problem, shards, chain = harness.build_sweep_inputs(sweep_key, state, *rest)
        (_, [documents]), info = gibbs.run_sweep(key, problem, shards, chain, harness.executor)
        arguments = state.hyperparameters, state.atoms.weights, shards[0], documents
        word_probs = state.foreground_words[0][shards[0].words[shards[0].first_step].clip(0)]
        return [
            (compute_mixture_terms(*arguments, terms) * word_probs).sum(-1).ravel()
            for terms in (None, info.count_terms[0])
        ]

    keys = jax.random.split(jax.random.key(0), 20_000)
    drawn, conditional = map(np.asarray, jax.jit(jax.vmap(estimate_word_probs))(keys))
    assert_mean(conditional - drawn, 0)
    assert conditional.var(0).sum() < drawn.var(0).sum()
