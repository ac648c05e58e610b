"""Merging of groups of topics that are fragments of one subject.

With spare slots, every run divides a dominant subject into many topics that fit its noise. Pruning
one of them gains nothing while the others remain, so they are tested as a group.
"""

import numpy as np
from scipy.cluster.hierarchy import linkage, to_tree

from dyntopics.fitting.initialization.split_prune import Counts, TokenSample
from dyntopics.heuristics.fitting import ConsensusHeuristics


def merge_fragments(
    counts: Counts,
    tokens: TokenSample,
    topic: np.ndarray,
    validation_tokens: TokenSample,
    heuristics: ConsensusHeuristics,
) -> np.ndarray:
    """Return the assignments `topic` after merging groups of similar topics, largest groups first.

    A group is merged if that raises the log likelihood of `validation_tokens` significantly.
    `counts` must hold only the priors, which are the same for all topics' words, and is modified.
    """
    slots = np.flatnonzero(np.bincount(topic))
    if len(slots) < heuristics.min_fragment_count or not len(validation_tokens.word):
        return topic
    document, word = validation_tokens
    word_prior, prior_size = counts.by_word[:, :1].copy(), counts.sizes[0]
    counts.add(tokens, topic, 1.0)
    word_counts = (counts.by_word - word_prior).round().clip(0)

    def compute_masses(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the terms of `group` in each token's probability: as it is, and if merged."""
        weights, group_counts = counts.by_document[:, group][document], word_counts[:, group][word]
        sizes = counts.sizes[group]
        merged_size = prior_size + (sizes - prior_size).sum()
        return (
            (weights * (group_counts + word_prior[word])) @ np.float32(1 / sizes),
            weights.sum(1) * (group_counts.sum(1) + word_prior[word, 0]) / merged_size,
        )

    total_masses, targets = compute_masses(slots)[0], np.arange(len(counts.sizes))
    vectors = word_counts[:, slots].T ** heuristics.count_exponent
    nodes = [to_tree(linkage(vectors, "average", "cosine").clip(0))]
    while nodes:
        if (node := nodes.pop()).count < heuristics.min_fragment_count:
            continue
        if 1 - node.dist >= heuristics.min_cosine:
            group = slots[node.pre_order()]
            masses, merged_masses = compute_masses(group)
            gains = np.log(((total_masses - masses).clip(0) + merged_masses) / total_masses)
            if gains.sum() > heuristics.min_merge_z_score * np.linalg.norm(gains):
                targets[group] = group[0]
                continue
        nodes += node.left, node.right
    return targets[topic]
