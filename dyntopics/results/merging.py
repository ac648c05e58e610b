"""Merging of topics draw by draw, so that a merged topic has its own intervals and events."""

import numpy as np

from dyntopics.results.estimates import Estimates, MergedMembers
from dyntopics.results.interpolation import sum_by_knot
from dyntopics.results.summary import Summary


def _merge_weights(draws: np.ndarray, is_in_chain: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return the sum of `draws` (chain x draw x period x topic) over the topics `members`.

    In the chains that contain every member, the sum is rescaled so that its mean equals the sum of
    the members' pooled means. Shares are not rescaled, because that would mix the chains' trends
    and inflate their agreement.
    """
    merged = draws[..., members].sum(-1)
    is_complete = is_in_chain[:, members].all(1)
    means = [draws[..., member][is_in_chain[:, member]].mean((0, 1), float) for member in members]
    merged[is_complete] *= sum(means) / np.maximum(merged[is_complete].mean((0, 1), float), 1e-300)
    return merged


def merge_topics(summary: Summary, target_ids: np.ndarray) -> Estimates:
    """Return estimates in which topic `k` has the id `target_ids[k]`, and equal ids are merged.

    A merged topic's words are the usage-weighted mean of its members' words at each knot, and
    its cluster of documents is that of its largest member.
    """
    estimates = summary.estimates
    ids, columns = np.unique(target_ids, return_inverse=True)
    if estimates.has_remainder:
        ids, columns = np.append(ids, estimates.topic_ids[-1]), np.append(columns, len(ids))
    membership = np.eye(len(ids), dtype=np.float32)[columns]
    groups = [np.flatnonzero(column) for column in membership.T]
    knot_usage = sum_by_knot(estimates.knot_weights, summary.usage) + 1e-30
    word_weights = (
        np.float32(knot_usage / (knot_usage @ membership)[:, columns])[..., None] * membership
    )

    shares = np.stack([estimates.shares[..., group].sum(-1) for group in groups], -1)
    weights = estimates.weights
    if weights is not None:
        weights = np.stack(
            [_merge_weights(weights, estimates.is_in_chain, group) for group in groups], -1
        )
    members = estimates.members or MergedMembers(
        estimates.topic_words, summary.prior_weights, np.eye(len(columns), dtype=np.float32)
    )
    clusters = estimates.document_clusters
    if clusters is not None:
        reported_groups = groups[: len(groups) - estimates.has_remainder]
        clusters = clusters[[x[summary.overall_shares[x].argmax()] for x in reported_groups]]
    return estimates._replace(
        document_clusters=clusters,
        members=members._replace(membership=members.membership @ membership),
        topic_ids=ids,
        shares=shares,
        weights=weights,
        is_in_chain=np.stack([estimates.is_in_chain[:, group].all(1) for group in groups], -1),
        mixtures=estimates.mixtures @ membership,
        topic_words=estimates.topic_words @ word_weights,
        statistics=estimates.statistics and estimates.statistics.merge_topics(membership),
    )
