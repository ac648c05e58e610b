"""Coherence, diversity and temporal scores of topics, as defined in docs/results.md."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dyntopics._utils.errors import InputError
from dyntopics._utils.validation import validate_integer
from dyntopics.results import ranking
from dyntopics.results.summary import Summary

SCORE_NAMES = ["coherence", "diversity", "temporal_coherence", "smoothness"]
CHUNK_ELEMENT_COUNT = 2**18
CHUNK_PAIR_COUNT = 2**22


def compute_npmi(counts: csr_array, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the normalized pointwise mutual information of the word pairs `(first, second)`.

    `NPMI = log(p(a) p(b)) / log p(a, b) - 1`, where `p` is the fraction of the documents in
    `counts` that contain the words. It is -1 if the words never co-occur, and 1 if they only occur
    together.
    """
    first, second = np.broadcast_arrays(first, second)
    words, word_indices = np.unique([first, second], return_inverse=True)
    lower, higher = np.sort(word_indices.reshape(2, -1), axis=0)
    pair_indices, pairs = pd.factorize(lower * len(words) + higher)
    document_count, cells = counts.shape[0], counts[:, words].tocoo()
    document_bitsets = np.zeros((len(words), document_count // 64 + 1), np.uint64)
    np.add.at(
        document_bitsets,
        (cells.col, cells.row // 64),
        np.uint64(1) << (cells.row % 64).astype(np.uint64),
    )
    left, right = np.divmod(pairs, len(words))
    chunks = np.array_split(
        np.arange(len(pairs)), 1 + len(pairs) * document_bitsets.shape[1] // CHUNK_ELEMENT_COUNT
    )
    joint_counts = np.concatenate(
        [
            np.bitwise_count(document_bitsets[left[chunk]] & document_bitsets[right[chunk]]).sum(1)
            for chunk in chunks
        ]
    )
    marginals = np.bincount(cells.col, minlength=len(words)) / document_count
    with np.errstate(all="ignore"):
        scores = (
            np.log(marginals[left] * marginals[right]) / np.log(joint_counts / document_count) - 1
        )
    return np.select([joint_counts == 0, joint_counts == document_count], [-1, 1], scores)[
        pair_indices
    ].reshape(first.shape)


def _score_transitions(counts: csr_array, transitions: np.ndarray) -> np.ndarray:
    """Return the smoothness and the temporal coherence of each transition between periods.

    Each row of `transitions` is a topic's top word indices in one period, then those in the next.
    """
    is_new = np.append(True, (transitions[1:] != transitions[:-1]).any(1))  # most rows are repeats
    distinct, parts = transitions[is_new], []
    for chunk in np.array_split(
        distinct, 1 + distinct.size * transitions.shape[1] // CHUNK_PAIR_COUNT
    ):
        before, after = np.hsplit(chunk, 2)
        is_same = before[:, :, None] == after[:, None]
        coherence = np.full(len(chunk), np.nan)
        if before.shape[1] > 1:
            coherence = compute_npmi(counts, before[:, :, None], after[:, None]).mean(
                (1, 2), where=~is_same
            )
        parts.append([is_same.any(2).mean(1), coherence])
    return np.hstack(parts)[:, is_new.cumsum() - 1]


def _tabulate_ranked_word_scores(
    summary: Summary, period_indices: np.ndarray, ranked_words: np.ndarray, count: int
) -> pd.DataFrame:
    """Return the scores of word indices (topic x period x rank), in each topic's lifetime only."""
    training_data, top_words = summary.training_data, ranked_words[..., :count]
    is_nonempty = training_data.lengths > 0
    rows_by_period = (
        pd.Series(training_data.period_indices)
        .where(is_nonempty)
        .to_frame("period")
        .groupby("period")
        .indices
    )
    is_alive = np.array([lifetime.is_alive[period_indices] for lifetime in summary.lifetimes])
    scores = {name: np.full(ranked_words.shape[:2], np.nan) for name in SCORE_NAMES}
    diversity_word_count = summary.heuristics.ranking.diversity_word_count
    first, second = np.triu_indices(top_words.shape[2], 1)
    for index, period_index in enumerate(period_indices):
        alive = is_alive[:, index]
        coherence_words = top_words[alive, index]
        diversity_words = ranked_words[alive, index, :diversity_word_count]
        if coherence_words.size > len(coherence_words):
            pair_scores = compute_npmi(
                training_data.require_counts()[rows_by_period[period_index]],
                coherence_words[:, first],
                coherence_words[:, second],
            )
            scores["coherence"][alive, index] = pair_scores.mean(1)
        scores["diversity"][alive, index] = (
            np.bincount(diversity_words.ravel())[diversity_words] ** -1.0
        ).mean(1)
    survives = is_alive[:, :-1] & is_alive[:, 1:]
    if survives.any():
        transitions = np.hstack([top_words[:, :-1][survives], top_words[:, 1:][survives]])
        counts = training_data.require_counts()[is_nonempty]
        smoothness, temporal_coherence = _score_transitions(counts, transitions)
        scores["smoothness"][:, 1:][survives] = smoothness
        scores["temporal_coherence"][:, 1:][survives] = temporal_coherence
    topic, column = np.nonzero(is_alive)
    keys = {
        "topic": summary.topic_ids[topic],
        "period": training_data.timeline.periods[period_indices[column]],
    }
    return pd.DataFrame(keys | {name: values[is_alive] for name, values in scores.items()})


def tabulate_topic_scores(summary: Summary, count: int, is_static: bool = False) -> pd.DataFrame:
    """Return the table of `Fit.topic_scores`; `is_static` gives each period the lifetime words."""
    count = validate_integer("count", count, 2, 100)
    period_indices = np.unique(
        summary.training_data.period_indices[summary.training_data.lengths > 0]
    )
    if not len(period_indices):
        raise InputError(
            "The training documents have no tokens to score the topics against.",
            "Use a fit whose documents have in-vocabulary tokens.",
        )
    word_count = max(count, summary.heuristics.ranking.diversity_word_count)
    if is_static:
        lifetime_top_words = ranking.find_top_indices(
            summary.lifetime_words[: len(summary.topic_ids)], word_count
        ).astype(np.int32)
        return _tabulate_ranked_word_scores(
            summary,
            period_indices,
            lifetime_top_words[:, None].repeat(len(period_indices), 1),
            count,
        )
    # Periods with identical knot weights are ranked once.
    _, distinct, inverse = np.unique(
        summary.estimates.knot_weights[period_indices],
        return_index=True,
        return_inverse=True,
        axis=0,
    )
    words = (
        summary.interpolate_model_words(index)[: len(summary.topic_ids)]
        for index in period_indices[distinct]
    )
    ranked_words = np.stack(
        [ranking.find_top_indices(period_words, word_count) for period_words in words],
        1,
        dtype=np.int32,
    )
    return _tabulate_ranked_word_scores(summary, period_indices, ranked_words[:, inverse], count)


def tabulate_mean_scores(summary: Summary, count: int) -> pd.DataFrame:
    """Return the table of `Fit.scores`."""
    means = {
        name: tabulate_topic_scores(summary, count, is_static)[SCORE_NAMES].mean()
        for name, is_static in (("value", False), ("frozen", True))
    }
    return pd.DataFrame(means).rename_axis("score").reset_index()
