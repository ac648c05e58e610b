"""The word likelihood for NumPyro programs, computed without a (token, vocabulary) array."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import Array, ArrayLike, Float, Int
from numpyro.distributions import Distribution, constraints

from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, Message
from dyntopics.models.design import Design


class WordMixture(Distribution):
    """A mixture of categorical distributions over the vocabulary, for each token.

    P(token i is word w) = sum_c weights[i, c] word_probs[rows[i, c], w]
    """

    support = constraints.nonnegative_integer
    pytree_data_fields = ("word_probs", "rows", "weights")

    def __init__(
        self,
        word_probs: Float[Array, "row word"],
        rows: Int[Array, "#token component"],
        weights: Float[Array, "token component"],
    ) -> None:
        self.word_probs, self.rows, self.weights = word_probs, rows, weights
        super().__init__(weights.shape[:1], validate_args=False)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        component_key, word_key = jax.random.split(key)
        shape, vocabulary_size = self.shape(sample_shape), self.word_probs.shape[1]
        component = jax.random.categorical(component_key, jnp.log(self.weights), shape=shape)
        row = jnp.broadcast_to(self.rows, self.weights.shape)[jnp.arange(shape[-1]), component]
        cdf = jnp.cumsum(self.word_probs, axis=1)
        target = jax.random.uniform(word_key, shape) * cdf[row, -1]
        word = jnp.zeros(shape, jnp.int32)
        # Binary search in each token's row of the CDF.
        for bit in reversed(range(vocabulary_size.bit_length())):
            candidate = jnp.minimum(word + 2**bit, vocabulary_size - 1)
            word = jnp.where(cdf[row, candidate - 1] <= target, candidate, word)
        return word

    def log_prob(self, value: Array) -> Array:
        return jnp.log((self.weights * self.word_probs[self.rows, value[..., None]]).sum(-1))


def sample_words(
    design: Design,
    batch: Int[Array, " document"],
    mixtures: Float[Array, "document topic"],
    topic_words: Float[Array, "*period topic word"],
    words: ArrayLike | None = None,
) -> None:
    """Declare the NumPyro site `words` for the tokens of the documents in `batch`.

    Call it outside the document plate. For a minibatch, the log likelihood is scaled by the number
    of documents divided by the batch size.

    Args:
        design: Periods, document lengths and vocabulary size of the corpus.
        batch: Document indices, as yielded by `design.documents()`.
        mixtures: Topic probabilities of the documents in `batch`, of shape (document, topic).
        topic_words: Word probabilities, of shape (topic, word) or (period, topic, word).
        words: Vocabulary index of each token of the whole corpus, in document order. If `None`,
            they are sampled, which requires `batch` to hold all documents.
    """
    lengths, num_topics = design.document_length, mixtures.shape[1]
    if len(batch) == len(lengths):
        batch_row = jnp.asarray(design.token_document)
        is_token = jnp.array(True)
        scale = 1.0
    elif words is None:
        raise InputError(
            Message(
                "{} cannot be sampled for a minibatch of {:,} out of {:,} documents.",
                Argument("words"),
                len(batch),
                len(lengths),
            ),
            "Pass the observed words to sample_words, or use a Design with batch_size=None.",
            "words",
        )
    else:
        max_tokens = int(np.sort(lengths)[-len(batch) :].sum())
        end_offsets = jnp.cumsum(jnp.asarray(lengths)[batch])
        batch_row = jnp.repeat(
            jnp.arange(len(batch)), jnp.diff(end_offsets, prepend=0), total_repeat_length=max_tokens
        )
        token_index = (
            jnp.arange(max_tokens)
            + (jnp.asarray(np.cumsum(lengths))[batch] - end_offsets)[batch_row]
        )
        is_token = jnp.arange(max_tokens) < end_offsets[-1]
        scale = len(lengths) / len(batch)
        words = jnp.asarray(words)[jnp.where(is_token, token_index, 0)]
    topic_rows = jnp.arange(num_topics)[None]
    if topic_words.ndim == 3:
        topic_rows += num_topics * jnp.asarray(design.document_frame)[batch][batch_row, None]
    word_distribution = WordMixture(
        topic_words.reshape(-1, design.vocabulary_size), topic_rows, mixtures[batch_row]
    )
    with numpyro.handlers.scale(scale=scale):
        numpyro.sample("words", word_distribution.mask(is_token).to_event(1), obs=words)
