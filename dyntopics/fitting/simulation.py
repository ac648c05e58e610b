"""Simulation of a corpus from a model's prior predictive distribution."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from numpyro import handlers
from scipy.sparse import csr_array

from dyntopics._utils.validation import validate_integer
from dyntopics.corpus import Corpus
from dyntopics.corpus.periods import MAX_PERIODS
from dyntopics.models import Design, get_program


def simulate(
    model: Any,
    periods: int = 10,
    documents: int = 50,
    length: int = 50,
    vocabulary: int | Sequence[str] = 500,
    *,
    seed: int = 0,
) -> Corpus:
    """Sample a corpus from the prior predictive distribution of `model`.

    Args:
        model: A model such as `DHNGG()`, or a NumPyro program `program(design, words=None)`.
        periods: The number of periods.
        documents: The number of documents in each period.
        length: The number of tokens in each document.
        vocabulary: The words, or the number of words, which are then named "word0", "word1", ...
        seed: The random seed, a non-negative integer.

    Returns:
        A corpus of `periods * documents` documents, with periods numbered from 0.
    """
    program = get_program(model)
    if isinstance(vocabulary, int):
        vocabulary = [
            f"word{index}" for index in range(validate_integer("vocabulary", vocabulary, 1))
        ]
    period_indices = np.arange(validate_integer("periods", periods, 1, MAX_PERIODS))
    document_periods = np.repeat(period_indices, validate_integer("documents", documents, 1))
    lengths = np.full(len(document_periods), validate_integer("length", length, 1))
    design = Design(len(period_indices), len(vocabulary), document_periods, lengths, vocabulary)

    def sample_tokens(key: jax.Array) -> jax.Array:
        return handlers.trace(handlers.seed(program, key)).get_trace(design, None)["words"]["value"]

    words = np.asarray(jax.jit(sample_tokens)(jax.random.key(validate_integer("seed", seed, 0))))
    counts = csr_array(
        (np.ones(len(words)), (design.token_document, words)),
        (len(document_periods), len(vocabulary)),
    )
    return Corpus.from_counts(counts, document_periods, vocabulary)
