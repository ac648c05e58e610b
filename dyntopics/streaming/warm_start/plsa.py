"""TopicMonitor (Gohr, Hinneburg, Schult and Spiliopoulou): PLSA adapted between windows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from dyntopics.fitting.alignment.across_chains import normalize_axis
from dyntopics.fitting.driver import InferenceResult
from dyntopics.fitting.fit_request import FitRequest
from dyntopics.inference import em
from dyntopics.inference.configs import MAP
from dyntopics.inference.em.sharded_matrix import ShardedMatrix
from dyntopics.models import PLSA


class PLSAWindowState(NamedTuple):
    """The state passed from one window's PLSA fit to the next."""

    document_ids: np.ndarray
    vocabulary: pd.Index
    mixtures: np.ndarray
    topic_words: np.ndarray
    token_count: int


def _apply_bayes_rule(
    mixtures: np.ndarray, columns: np.ndarray, row_totals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Invert `P(z | row)` and `P(column | z)` to `P(z | column)` and `P(row | z)`.

    With `P(row, z)` proportional to `row_totals[row] P(z | row)`, `P(row | z) = P(row, z) / P(z)`,
    and `P(z | column)` is proportional to `P(column | z) P(z)`.
    """
    joint = mixtures * row_totals[:, None].astype(float)
    return normalize_axis(columns * joint.sum(0), 1), normalize_axis(joint, 0)


def adapt_estimate(
    model: PLSA,
    previous: PLSAWindowState,
    request: FitRequest,
    document_ids: np.ndarray,
    steps: int,
    restart: int,
) -> em.Estimate:
    """Adapt the previous fit `previous` to the new window: the paper's steps before recalibration.

    The six steps drop the old documents, fold in the new ones, invert by Bayes' rule, drop the old
    words, fold in the new ones, and invert back. Each fold-in runs `steps` EM iterations.
    `document_ids` has the documents' ids in the stream, and `restart` selects the random stream.
    """
    corpus, rng = request.corpus, request.create_rng(restart)
    document_smoothing, word_smoothing = model.resolve_smoothing(request.design)

    def fold_in(
        name: str, counts: csr_array, is_new: np.ndarray, columns: np.ndarray, smoothing: float
    ) -> np.ndarray:
        # Random initialization breaks the symmetry of topics that a tiny window made alike.
        initial_mixtures = normalize_axis(1 + rng.random((len(is_new), model.topics)), 1)
        new_rows = csr_array(diags_array(is_new, dtype=np.int32) @ counts)
        matrix = ShardedMatrix(
            new_rows, model.topics, request.padding.create_namespace(name), request.executor
        )
        return matrix.fold_in(em.Estimate(initial_mixtures, columns), smoothing, steps)

    known_word_counts = corpus.unpruned_bag.reindex_counts(previous.vocabulary)
    is_new = ~np.isin(document_ids, previous.document_ids)
    mixtures = fold_in(
        "new documents", known_word_counts, is_new, previous.topic_words, document_smoothing
    )
    mixtures[~is_new] = previous.mixtures[np.isin(previous.document_ids, document_ids)]
    # A document with no known word gets a random mixture and the weight of one token.
    lengths = known_word_counts.sum(axis=1)
    has_no_known_word = (lengths == 0) & (corpus.lengths > 0)
    mixtures[has_no_known_word] = rng.dirichlet(np.ones(model.topics), has_no_known_word.sum())

    previous_word_mixtures, document_probs = _apply_bayes_rule(
        mixtures, previous.topic_words, lengths + has_no_known_word
    )
    previous_indices = previous.vocabulary.get_indexer(corpus.vocabulary)
    word_mixtures = fold_in(
        "new words", corpus.counts.T, previous_indices < 0, document_probs, word_smoothing
    )
    word_mixtures[previous_indices >= 0] = previous_word_mixtures[
        previous_indices[previous_indices >= 0]
    ]
    return em.Estimate(*_apply_bayes_rule(word_mixtures, document_probs, corpus.counts.sum(axis=0)))


@dataclass(frozen=True)
class PLSAWarmStart:
    """The `EMWarmStart` of a window whose documents have the ids `document_ids` in the stream.

    If `previous` is None, EM starts from random estimates.
    """

    previous: PLSAWindowState | None
    document_ids: np.ndarray
    is_first: bool
    min_topics: int = 0

    def choose_config(self, request: FitRequest) -> MAP:
        """Return the default inference configuration."""
        heuristics = request.heuristics.streaming.warm_start
        if self.previous is None:
            return MAP(restarts=heuristics.cold_restarts)
        is_warm = self.previous.token_count >= heuristics.min_warm_token_ratio * request.token_count
        return MAP(heuristics.em_steps if is_warm else None)

    def initialize_estimate(
        self, model: PLSA, config: MAP, request: FitRequest, restart_index: int
    ) -> em.Estimate | None:
        if self.previous is None:
            return None
        steps = config.iterations or request.heuristics.streaming.warm_start.em_steps
        return adapt_estimate(
            model, self.previous, request, self.document_ids, steps, restart_index
        )

    def get_next_state(self, request: FitRequest, result: InferenceResult) -> PLSAWindowState:
        return PLSAWindowState(
            self.document_ids,
            request.corpus.vocabulary,
            result.estimates.mixtures,
            result.estimates.topic_words[0],
            request.token_count,
        )
