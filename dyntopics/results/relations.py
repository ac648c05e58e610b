"""Grouping of similar topics, for pooling evidence of a change, and for themes."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from dyntopics._utils.vectors import compute_cosine_similarities, normalize_rows
from dyntopics.heuristics.results import RelationHeuristics
from dyntopics.results.period_statistics import PeriodStatistics, sum_by_index


def compute_word_similarities(topic_words: np.ndarray, corpus_words: np.ndarray) -> np.ndarray:
    """Topic x topic, with a zero diagonal: the cosine of the words used more than in the corpus."""
    excess = (np.sqrt(topic_words) - np.sqrt(corpus_words)).clip(0)
    similarities = compute_cosine_similarities(excess)
    np.fill_diagonal(similarities, 0)
    return similarities


def compute_affinities(similarities: np.ndarray, config: RelationHeuristics) -> np.ndarray:
    """Topic x topic: a weight of 1 for the topic and its nearest, and less for the next few."""
    largest = np.sort(similarities)[:, -config.max_related_topics :]
    threshold = largest[:, :1].clip(config.min_similarity)
    related = similarities * (similarities >= threshold)
    return np.eye(len(related)) + (related / related.max(1, keepdims=True).clip(1e-12)) ** 2


def _compute_share_correlations(statistics: PeriodStatistics) -> np.ndarray:
    """Topic x topic: the correlation of two topics' shares over documents."""
    totals = statistics.sums.sum(0)
    covariances = statistics.co_occurrence - np.outer(totals, totals) / max(totals.sum(), 1)
    deviations = np.sqrt(covariances.diagonal().clip(1e-12))
    return covariances / np.outer(deviations, deviations)


def _compute_profiles(similarities: np.ndarray, statistics: PeriodStatistics) -> np.ndarray:
    """Topic x topic: each topic's links to all topics, by words and by co-occurrence."""
    correlations = _compute_share_correlations(statistics)[: len(similarities), : len(similarities)]
    links = (similarities + correlations).clip(0)
    np.fill_diagonal(links, 0)
    links **= 2
    np.fill_diagonal(links, links.max(1).clip(1e-12))
    return normalize_rows(links)


def assign_themes(
    similarities: np.ndarray,
    statistics: PeriodStatistics,
    shares: np.ndarray,
    count: int | None,
    document_clusters: np.ndarray | None,
    config: RelationHeuristics,
) -> np.ndarray:
    """Return each topic's theme, numbered from the largest by the topics' overall `shares`.

    The default themes are the topics' `document_clusters`, or without those, a multiple of
    `sqrt(topic_count)` in number. Ward's method joins topics with similar profiles into `count`
    themes. It keeps each cluster whole, unless there are fewer clusters than `count`.
    """
    themes = np.arange(len(similarities))
    if document_clusters is not None:
        cluster_ids, clusters = np.unique(document_clusters, return_inverse=True)
        count = count or len(cluster_ids)
        themes = clusters if count <= len(cluster_ids) else themes
    count = count or round(config.theme_count_factor * len(themes) ** 0.5)
    if count < len(sizes := np.bincount(themes)):
        profiles = _compute_profiles(similarities, statistics)
        means = sum_by_index(themes, profiles, len(sizes)) / sizes[:, None]
        themes = cut_tree(linkage(means[themes], "ward"), count)[:, 0]
    return np.argsort(np.argsort(-np.bincount(themes, shares), kind="stable"))[themes]
