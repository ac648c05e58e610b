"""Ranking events, so that a change of subject comes before a change of style."""

import numpy as np

from dyntopics.heuristics.results import ImportanceHeuristics
from dyntopics.results import ranking
from dyntopics.results.period_statistics import PeriodStatistics


def compute_specificities(
    topic_words: np.ndarray,
    shares: np.ndarray,
    dispersions: np.ndarray,
    statistics: PeriodStatistics,
    config: ImportanceHeuristics,
) -> np.ndarray:
    """Return each topic's specificity, from 0 for a style to 1 for a subject.

    It is the product of three scores, each divided by its corpus mean and clipped at 1. A subject
    dominates some documents and is absent from the others (`dispersions`), its top words are rare
    in other topics (exclusivity), and a document that has one of them repeats it (burstiness).
    """
    top_indices = ranking.find_top_indices(topic_words, config.top_word_count)
    probabilities = np.take_along_axis(topic_words, top_indices, 1)
    weights = probabilities / probabilities.sum(1, keepdims=True)
    exclusivity = shares[:, None] * probabilities / (shares @ topic_words)[top_indices].clip(1e-30)
    burstiness = np.log(
        (statistics.expected_document_frequencies + 1) / (statistics.document_frequencies + 1)
    ).clip(0)
    scores = np.stack(
        [
            dispersions,
            (weights * exclusivity).sum(1),
            np.median(burstiness[top_indices], axis=1) + config.burstiness_offset,
        ]
    )
    return (scores / (scores @ shares)[:, None]).clip(max=1).prod(0)


def compute_importance(
    before: float,
    after: float,
    specificity: float,
    config: ImportanceHeuristics,
) -> float:
    """Return a change's size on the variance-stabilizing square-root scale, times `specificity`."""
    weight = config.fall_weight if after < before else 1
    return float(abs(after**0.5 - before**0.5) * specificity * weight)
