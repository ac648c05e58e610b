"""Consensus clustering of the topics of several short, independent runs.

One run mixes subjects at random. A topic that several runs find is more likely to be real, and the
runs' vote on each token removes what only one of them mixed into it.
"""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array, diags_array
from scipy.spatial.distance import squareform

from dyntopics.fitting.initialization import warp_lda
from dyntopics.fitting.initialization.topic_search import TopicSearch
from dyntopics.fitting.workers import Job
from dyntopics.heuristics.fitting import ConsensusHeuristics

SWEEPS_PER_CALL = 8
"""The interval at which a run reports progress and can be cancelled."""


def _count_support(clusters: np.ndarray, run_indices: np.ndarray) -> np.ndarray:
    """Return the number of runs with a topic in each cluster. A run index of -1 is not counted."""
    is_in_run = np.zeros((clusters.max() + 1, run_indices.max() + 2), bool)
    is_in_run[clusters, run_indices] = True
    return is_in_run[:, :-1].sum(1)


def _cluster_topics(
    word_counts: csr_array, run_indices: np.ndarray, heuristics: ConsensusHeuristics
) -> np.ndarray:
    """Return the cluster of each row of `word_counts`, by average linkage on cosine distance.

    A core is a tighter cluster that several runs support. Similar subjects that the runs
    consistently separate have a core each, so a cluster is divided among its cores. This is
    repeated for each of `core_cosines`.
    """
    vectors = word_counts.power(heuristics.count_exponent)
    vectors = diags_array(1 / np.sqrt(vectors.power(2).sum(axis=1)).clip(1e-12)) @ vectors
    cosines = (vectors @ vectors.T).toarray()
    tree = linkage(squareform(1 - cosines, checks=False).clip(0), "average")
    clusters = fcluster(tree, 1 - heuristics.min_cosine, "distance") - 1
    for level, min_core_cosine in enumerate(heuristics.core_cosines, 1):
        groups = fcluster(tree, 1 - min_core_cosine, "distance") - 1
        is_in_core = (_count_support(groups, run_indices) >= heuristics.min_core_support)[groups]
        for cluster in np.unique(clusters[is_in_core]):
            rows = np.flatnonzero(clusters == cluster)
            cores = np.unique(groups[rows][is_in_core[rows]])
            similarities = [cosines[np.ix_(rows, groups == core)].mean(1) for core in cores]
            clusters[rows] = level * len(clusters) + cores[np.argmax(similarities, 0)]
    return np.unique(clusters, return_inverse=True)[1]


def combine_runs(
    rng: np.random.Generator,
    words: np.ndarray,
    run_topics: Sequence[np.ndarray],
    slot_count: int,
    heuristics: ConsensusHeuristics,
) -> np.ndarray:
    """Return a slot for each token of `words`, given its topic in each run.

    A cluster's support is the number of runs with a topic in it. The clusters with the most
    support get the slots. A token joins the cluster with the most votes relative to its support,
    so that a small topic that few runs found is not outvoted by the large topics of the others.
    """
    run_count = len(run_topics)
    rows = np.stack(run_topics) + slot_count * np.arange(run_count, dtype=np.int32)[:, None]
    word_counts = csr_array(
        (np.ones(rows.size, np.float32), (rows.ravel(), np.tile(words, run_count))),
        shape=(run_count * slot_count, words.max() + 1),
    )
    topic_sizes = word_counts.sum(axis=1)
    is_used = topic_sizes > heuristics.min_relative_size * topic_sizes.mean()
    run_indices = np.where(is_used, np.arange(len(is_used)) // slot_count, -1)
    clusters = _cluster_topics(word_counts, run_indices, heuristics)
    support = _count_support(clusters, run_indices)
    selected = np.lexsort((-np.bincount(clusters, topic_sizes), -support))[:slot_count]
    min_support = min(heuristics.min_support, int(support.max()))
    is_supported = support[selected] >= min_support
    selected = selected[is_supported]
    slot_by_cluster = np.full(len(support), -1, np.int16)
    slot_by_cluster[selected] = np.arange(len(selected))

    candidates = slot_by_cluster[clusters][rows]
    vote_weights = np.append(1 / (support[selected] + heuristics.support_offset), 0)
    slots, best_scores = np.full(len(words), -1, np.int16), np.zeros(len(words))
    for candidate in candidates:
        scores = (candidates == candidate).sum(0) * vote_weights[candidate]
        scores *= 1 + 0.01 * rng.random(len(words))  # breaks ties
        slots = np.where(scores > best_scores, candidate, slots)
        best_scores = np.maximum(scores, best_scores)
    slots[slots < 0] = rng.choice(slots[slots >= 0], (slots < 0).sum())
    return slots


def find_consensus(
    search: TopicSearch, heuristics: ConsensusHeuristics, total_work: float
) -> Job[tuple[np.ndarray, float]]:
    """Return the consensus topic of each of the search's tokens, and the runs' mean document mass.

    The progress that it yields totals `total_work`.
    """
    layout, positions = warp_lda.build_warp_layout(search.tokens)
    layout, slot_count = search.executor.device_put(layout), search.slot_count
    multiplier = np.clip(heuristics.reference_tokens / len(positions), 1, heuristics.max_multiplier)
    call_count = int(
        np.ceil(heuristics.sweep_fraction * search.sweeps * multiplier / SWEEPS_PER_CALL)
    )
    # From a mass far above the document length, topics would not have to agree within a document.
    mean_length = len(positions) / np.count_nonzero(np.bincount(search.tokens.document))
    mass = np.float32(min(search.heuristics.initial_mass_per_topic * slot_count, mean_length))
    run_count, run_topics, masses = heuristics.count_runs(slot_count), [], []
    for run_index in range(run_count):
        topics = search.rng.integers(slot_count, size=len(layout.by_document.row), dtype=np.int32)
        state = search.executor.device_put(
            warp_lda.WarpState(warp_lda.pack_topics(topics, slot_count), mass)  # type: ignore[arg-type]
        )
        for call_index in range(call_count):
            is_mass_fixed = call_index < heuristics.fixed_mass_fraction * call_count
            state = search.executor.run(
                warp_lda.run_warp_sweeps,
                search.derive_key(run_index, call_index),
                search.problem,
                layout,
                state,
                np.int32(SWEEPS_PER_CALL),
                np.float32(0 if is_mass_fixed else heuristics.mass_step),
            )
            yield total_work / run_count / call_count
        run_topics.append(
            warp_lda.unpack_topics(np.asarray(state.packed_topics), slot_count)[positions]
        )
        masses.append(float(state.mass))
    slots = combine_runs(search.rng, search.tokens.word, run_topics, slot_count, heuristics)
    return slots, float(np.mean(masses))
