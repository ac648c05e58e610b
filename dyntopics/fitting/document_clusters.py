"""Default themes, from clusters of documents that depend on the corpus but not on the seed.

Clustering a fit's own topics gives other themes for each seed, because small differences between
the topics change the order in which they merge.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array

from dyntopics.heuristics.results import RelationHeuristics
from dyntopics.results.period_statistics import sum_by_index

MIN_LOADING = 1e-8


def _compute_tf_idf(counts: csr_array) -> csr_array:
    """Return the roots of `counts` times the inverse document frequencies, in rows of norm 1."""
    frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    weights = counts.sqrt() @ diags_array(np.log1p(counts.shape[0] / frequencies.clip(1)))
    norms = np.sqrt(weights.power(2).sum(axis=1))
    return csr_array(diags_array(1 / norms) @ weights, dtype=np.float32)


def cluster_documents(counts: csr_array, cluster_count: int, iteration_count: int) -> np.ndarray:
    """Return the cluster of each row of `counts`, none of which may be empty.

    It is the row's largest component in a non-negative factorization of the tf-idf matrix, fitted
    by hierarchical alternating least squares (Cichocki and Phan, 2009) from a constant seed.
    """
    matrix = _compute_tf_idf(counts)
    words = np.random.default_rng(0).random((cluster_count, matrix.shape[1]), np.float32) ** 4
    documents = np.zeros((cluster_count, matrix.shape[0]), np.float32)
    steps = (documents, words, matrix), (words, documents, matrix.T.tocsr())
    for factor, other_factor, data in steps * iteration_count:
        products, gram = (data @ other_factor.T).T.copy(), other_factor @ other_factor.T
        for index, row in enumerate(factor):
            row += (products[index] - gram[index] @ factor) / gram[index, index]
            row.clip(MIN_LOADING, out=row)
    return (documents.T * np.linalg.norm(words, axis=1)).argmax(1)


def assign_topics_to_clusters(
    counts: csr_array, mixtures: np.ndarray, max_topics: int, heuristics: RelationHeuristics
) -> np.ndarray:
    """Return, for each column of `mixtures`, the cluster whose indicator has the highest cosine.

    The cluster count follows `max_topics`, because the reported topic count depends on the seed.
    """
    cluster_count = round(heuristics.theme_count_factor * max_topics**0.5)
    cluster_count = min(cluster_count, heuristics.max_cluster_count)
    rows = np.flatnonzero(counts.sum(axis=1))
    rows = rows[:: -(-len(rows) // heuristics.max_clustered_documents)]
    clusters = cluster_documents(counts[rows], cluster_count, heuristics.clustering_iterations)
    sizes = np.bincount(clusters, minlength=cluster_count).clip(1)
    usage = sum_by_index(clusters, mixtures[rows], cluster_count)
    return (usage / np.sqrt(sizes)[:, None]).argmax(0)
