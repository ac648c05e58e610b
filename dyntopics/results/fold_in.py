"""Fold-in: the mixtures and predictive perplexity of unseen documents, with the topics fixed."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from dyntopics._utils.errors import InputError
from dyntopics.heuristics.results import FoldInHeuristics
from dyntopics.inference import em
from dyntopics.inference.em.sharded_matrix import ShardedMatrix
from dyntopics.inference.runtime.compilation import kernel_context
from dyntopics.inference.runtime.executor import Executor
from dyntopics.inference.runtime.padding import create_padding_policy
from dyntopics.results.interpolation import expand_word_columns

CHUNK_ELEMENT_COUNT = 2**17


class Prediction(NamedTuple):
    perplexity: float
    tokens: int
    """The number of tokens scored."""
    unknown_share: float
    """The fraction of tokens that are outside the vocabulary, excluding stop words."""


def compute_cell_probabilities(
    counts: csr_array, mixtures: np.ndarray, topic_words: np.ndarray
) -> np.ndarray:
    """Return `mixtures @ topic_words.T` at the stored cells of `counts`, in their order."""
    cells = counts.tocoo()
    chunk_count = 1 + cells.nnz * mixtures.shape[1] // CHUNK_ELEMENT_COUNT
    return np.concatenate(
        [
            np.einsum("nk,nk->n", mixtures[cells.row[chunk]], topic_words[cells.col[chunk]])
            for chunk in np.array_split(np.arange(cells.nnz), chunk_count)
        ]
    )


class FoldInModel(NamedTuple):
    """The parameters that are held fixed. The topics are those before any merge."""

    topic_words: np.ndarray
    """Knot x word x topic."""
    knot_weights: np.ndarray
    """Period x knot."""
    pseudo_counts: np.ndarray
    """Period x topic: the prior `s` of a document's mixture."""
    config: FoldInHeuristics

    def estimate_mixtures(self, counts: csr_array, period_indices: np.ndarray) -> np.ndarray:
        """Return each document's mixture, estimated by EM.

        With `omega` the topic words and `R = counts / (theta omega)`, each iteration is

            theta <- normalize(s + theta * (R omega^T))
        """
        prior = self.pseudo_counts[period_indices].astype(np.float32)
        if not counts.nnz:
            prior += ~prior.any(1, keepdims=True)
            return prior / prior.sum(1, keepdims=True)
        counts, topic_words = self._expand_word_columns(counts, period_indices)
        topic_count = prior.shape[1]
        uniform_mixtures = np.full(prior.shape, 1 / topic_count, np.float32)
        initial_estimate = em.Estimate(uniform_mixtures, topic_words)
        with kernel_context():
            matrix = ShardedMatrix(counts, topic_count, create_padding_policy(), Executor())
            return matrix.fold_in(initial_estimate, prior, self.config.iteration_count)

    def score_held_out(
        self,
        rng: np.random.Generator,
        counts: csr_array,
        period_indices: np.ndarray,
        unknown_token_count: int,
    ) -> Prediction:
        """Return the perplexity of a random subset of the tokens, after folding in the others.

        Each token is held out independently, with probability `config.held_out_fraction`.
        """
        held_out = counts.copy()
        held_out.data = rng.binomial(counts.data, self.config.held_out_fraction).astype(np.int32)
        held_out.eliminate_zeros()
        known_token_count = int(counts.sum())
        if not held_out.nnz:
            raise InputError(
                f"The corpus has too few in-vocabulary tokens to score ({known_token_count:,}).",
                "Use more documents, or documents that share the model's vocabulary.",
                "corpus",
            )
        mixtures = self.estimate_mixtures(counts - held_out, period_indices)
        held_out, topic_words = self._expand_word_columns(held_out, period_indices)
        probabilities = compute_cell_probabilities(held_out, mixtures, topic_words)
        log_likelihood = xlogy(held_out.data, probabilities.astype(float)).sum()
        token_count = int(held_out.sum())
        return Prediction(
            perplexity=float(np.exp(-log_likelihood / token_count)),
            tokens=token_count,
            unknown_share=unknown_token_count / (unknown_token_count + known_token_count),
        )

    def _expand_word_columns(
        self, counts: csr_array, period_indices: np.ndarray
    ) -> tuple[csr_array, np.ndarray]:
        return expand_word_columns(self.topic_words, self.knot_weights, counts, period_indices)
