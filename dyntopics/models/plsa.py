"""The MAP-PLSA model (Gohr, Hinneburg, Schult and Spiliopoulou) and its NumPyro program."""

from typing import Literal

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import ArrayLike

from dyntopics._utils.validation import validate_integer
from dyntopics.models.design import Design
from dyntopics.models.dhngg import DHNGG, LDA
from dyntopics.models.distributions.continuous import ClosedDirichlet
from dyntopics.models.hyperparameters import MAX_TOPICS, NON_NEGATIVE
from dyntopics.models.parts import DP, Words
from dyntopics.models.word_likelihood import sample_words

type Smoothing = float | Literal["auto"]

DEFAULT_SMOOTHING = 0.1
SHORT_TEXT_TOKENS = 10, 25
SHORT_TEXT_PSEUDO_COUNTS = 3
"""Total per short document. A higher value predicts slightly better but attenuates the trends."""
SHORT_TEXT_WORD_FRACTION, SHORT_TEXT_WORD_RANGE = 0.3, (0.3, 1.0)


def _validate_smoothing(name: str, value: Smoothing) -> Smoothing:
    return (
        "auto"
        if isinstance(value, str) and value == "auto"
        else NON_NEGATIVE.validate_number(name, value)
    )


class PLSA(eqx.Module):
    """Probabilistic latent semantic analysis with Dirichlet priors.

    With both smoothing values at 0 this is maximum-likelihood PLSA. "auto" is 0.1, or higher for
    short documents; see `resolve_smoothing`.

    Args:
        topics: Number of topics.
        document_smoothing: Pseudo-count (s) added to each topic of a document, or "auto".
        word_smoothing: Pseudo-count (r) added to each word of a topic, or "auto".
    """

    topics: int
    document_smoothing: Smoothing
    word_smoothing: Smoothing

    def __init__(
        self,
        topics: int = 10,
        document_smoothing: Smoothing = "auto",
        word_smoothing: Smoothing = "auto",
    ) -> None:
        self.topics = validate_integer("topics", topics, 1, MAX_TOPICS)
        self.document_smoothing = _validate_smoothing("document_smoothing", document_smoothing)
        self.word_smoothing = _validate_smoothing("word_smoothing", word_smoothing)

    def resolve_smoothing(self, design: Design) -> tuple[float, float]:
        """Return `(document_smoothing, word_smoothing)` with "auto" replaced by numbers.

        The posterior mode overfits documents of a few tokens. As the mean document length falls
        from 25 to 10 tokens, the automatic values rise linearly from 0.1 to:

        - `document_smoothing`: 3 pseudo-counts per document in total, and at least 0.1 per topic.
        - `word_smoothing`: 0.3 times the mean token count per topic and word, clipped to [0.3, 1].

        Args:
            design: Periods, document lengths and vocabulary size of the corpus.
        """
        mean_length = design.token_count / max(design.document_count, 1)
        tokens_per_entry = design.token_count / (self.topics * design.vocabulary_size)

        def resolve_value(value: Smoothing, short_text_value: float) -> float:
            if value != "auto":
                return value
            endpoints = short_text_value, DEFAULT_SMOOTHING
            return round(float(np.interp(mean_length, SHORT_TEXT_TOKENS, endpoints)), 3)

        short_document_value = max(SHORT_TEXT_PSEUDO_COUNTS / self.topics, DEFAULT_SMOOTHING)
        short_word_value = np.clip(
            SHORT_TEXT_WORD_FRACTION * tokens_per_entry, *SHORT_TEXT_WORD_RANGE
        )
        document_smoothing = resolve_value(self.document_smoothing, short_document_value)
        return document_smoothing, resolve_value(self.word_smoothing, short_word_value)

    def program(self, design: Design, words: ArrayLike | None = None) -> None:
        """Run the NumPyro program, with sites `mixtures` (theta), `topic_words` (omega), `words`.

        Args:
            design: Periods, document lengths and vocabulary size of the corpus.
            words: Vocabulary index of each token, in document order. If `None`, they are sampled.
        """
        document_smoothing, word_smoothing = self.resolve_smoothing(design)
        word_prior = jnp.full((self.topics, design.vocabulary_size), word_smoothing + 1)
        topic_words = numpyro.sample("topic_words", ClosedDirichlet(word_prior).to_event(1))
        with design.documents() as batch:
            mixture_prior = jnp.full(self.topics, document_smoothing + 1)
            mixtures = numpyro.sample("mixtures", ClosedDirichlet(mixture_prior))
        sample_words(design, batch, mixtures, topic_words, words)

    def to_lda(self, design: Design) -> DHNGG:
        """Return the equivalent `LDA` model, which the Gibbs sampler can fit.

        Args:
            design: Corpus dimensions, which determine the Dirichlet concentrations.
        """
        document_smoothing, word_smoothing = self.resolve_smoothing(design)
        return LDA(
            self.topics,
            documents=DP(self.topics * (document_smoothing + 1)),
            words=Words(
                design.vocabulary_size * (word_smoothing + 1), learn_base=False, background=0
            ),
        )
