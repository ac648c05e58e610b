"""The per-token word likelihood, with draws of the token's knot and background indicator."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from dyntopics.inference.gibbs.assignments import StepInputs, WordLikelihoodFn
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.gibbs.state import GlobalState
from dyntopics.inference.runtime.indexing import add, take
from dyntopics.models.priors import add_background_term, compute_background_term


class WordStatistics(NamedTuple):
    foreground_counts: Int[Array, " cell"]
    """Foreground token counts, flattened from (knot, word, topic)."""
    background_counts: Int[Array, " word"]
    """Background token counts."""
    log_likelihood: Float[Array, " lane"]


def build_word_likelihood(
    problem: Problem, state: GlobalState, period_index: Int[Array, " lane"]
) -> WordLikelihoodFn:
    """Return the word likelihood function for a block, given each lane's `period_index`.

    A period interpolates between two knots. The function draws one of them given the token's
    current topic, and returns `(1 - b) phi_k + b H` at that knot for every topic `k`. Its
    accumulator then draws the background indicator given the new topic.
    """
    num_knots, num_words, num_topics = problem.word_shape
    knot_pair = problem.knots.get_pair(period_index, take)

    def word_likelihood_fn(
        step: StepInputs,
    ) -> tuple[Array, Callable[[WordStatistics, Array], WordStatistics]]:
        row = knot_pair.lower_knot * num_words + step.word
        background_prob = compute_background_term(
            state.hyperparameters, take(state.base_measure, step.word)
        )

        def compute_word_prob(row: Array, topic: Array) -> Array:
            foreground_prob = take(state.foreground_words.ravel(), row * num_topics + topic)
            return add_background_term(state.hyperparameters, foreground_prob, background_prob)

        total_prob = knot_pair.lower_weight * compute_word_prob(row, step.topic)
        if num_knots > 1:
            upper_prob = knot_pair.upper_weight * compute_word_prob(row + num_words, step.topic)
            total_prob += upper_prob
            row += num_words * (step.uniforms.knot * total_prob < upper_prob)

        def accumulate_token(statistics: WordStatistics, topic: Array) -> WordStatistics:
            is_background = (
                step.uniforms.background * compute_word_prob(row, topic) < background_prob
            )
            foreground_increment = (step.is_token & ~is_background).astype(jnp.int32)
            background_increment = (step.is_token & is_background).astype(jnp.int32)
            return WordStatistics(
                add(statistics.foreground_counts, row * num_topics + topic, foreground_increment),
                add(statistics.background_counts, step.word, background_increment),
                statistics.log_likelihood + jnp.where(step.is_token, jnp.log(total_prob), 0),
            )

        foreground_probs = take(state.foreground_words.reshape(-1, num_topics), row)
        likelihood = add_background_term(
            state.hyperparameters, foreground_probs, background_prob[:, None]
        )
        return likelihood, accumulate_token

    return word_likelihood_fn
