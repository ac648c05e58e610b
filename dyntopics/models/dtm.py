"""Blei and Lafferty's dynamic topic model, written like a user-defined NumPyro program."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpyro
from jaxtyping import Array, ArrayLike
from numpyro.distributions import Normal

from dyntopics._utils.validation import validate_integer
from dyntopics.models.design import Design
from dyntopics.models.hyperparameters import MAX_TOPICS, POSITIVE
from dyntopics.models.word_likelihood import sample_words


def _sample_random_walk(
    name: str, num_periods: int, shape: tuple[int, ...], initial_scale: float, step_scale: float
) -> Array:
    """Sample a non-centered Gaussian random walk of shape `(num_periods, *shape)`.

    The scales are the standard deviations of the initial value and of each increment.
    """
    start = numpyro.sample(f"{name}_start", Normal(jnp.zeros(shape), initial_scale).to_event())
    increments = numpyro.sample(
        f"{name}_steps", Normal(jnp.zeros((num_periods, *shape))).to_event()
    )
    return start + step_scale * jnp.cumsum(increments, axis=0)


class DTM(eqx.Module):
    """The dynamic topic model of Blei and Lafferty.

    The topics' word logits and the mean of the documents' topic logits follow Gaussian random walks
    over the periods.

    Args:
        topics: Number of topics.
        word_spread: Standard deviation of a topic's initial word logits around the logits that all
            topics share.
        word_step: Standard deviation (sigma) of a word logit's step per period.
        share_step: Standard deviation (delta) of a mean topic logit's step per period.
        document_spread: Standard deviation (a) of a document's topic logits around the mean.
    """

    topics: int = 10
    word_spread: float = 0.9
    word_step: float = 0.07
    share_step: float = 0.2
    document_spread: float = 4.0

    def __post_init__(self) -> None:
        self.topics = validate_integer("topics", self.topics, 1, MAX_TOPICS)
        for name in ("word_spread", "word_step", "share_step", "document_spread"):
            setattr(self, name, POSITIVE.validate_number(name, getattr(self, name)))

    def program(self, design: Design, words: ArrayLike | None = None) -> None:
        """Run the NumPyro program of the model.

        Args:
            design: Periods, document lengths and vocabulary size of the corpus.
            words: Vocabulary index of each token, in document order. If `None`, they are sampled.
        """
        shape = (self.topics, design.vocabulary_size)
        shared_logits = numpyro.sample("common", Normal(jnp.zeros(shape[1]), 3.0).to_event())
        word_logits = shared_logits + _sample_random_walk(
            "word", design.frames, shape, self.word_spread, self.word_step
        )
        topic_words = numpyro.deterministic("topic_words", jax.nn.softmax(word_logits))
        period_means = _sample_random_walk("mean", design.frames, shape[:1], 1.0, self.share_step)
        with design.documents() as batch:
            document_means = period_means[jnp.asarray(design.document_frame)[batch]]
            topic_logits = numpyro.sample(
                "odds", Normal(document_means, self.document_spread).to_event(1)
            )
        mixtures = numpyro.deterministic("mixtures", jax.nn.softmax(topic_logits))
        sample_words(design, batch, mixtures, topic_words, words)
