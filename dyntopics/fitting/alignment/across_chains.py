"""Matching and pooling of the topics of one or more chains into the reported `Estimates`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dyntopics._utils.vectors import compute_entropy
from dyntopics.fitting.alignment.within_chain import REMAINDER, DrawTotals
from dyntopics.heuristics.fitting import AlignmentHeuristics
from dyntopics.models import Design
from dyntopics.models.knots import Knots
from dyntopics.results.agreement import compare_trends
from dyntopics.results.estimates import Estimates, Method
from dyntopics.results.period_statistics import sum_by_index


class Run(NamedTuple):
    """The result of one chain or EM run."""

    totals: DrawTotals
    traces: dict[str, np.ndarray]
    held_out: np.ndarray | None
    """Each document's held-out log likelihood."""
    snapshot: dict[str, np.ndarray] | None
    final_state: Any = None
    """The sampler's state after the last step."""


def _compute_overall_shares(totals: DrawTotals, design: Design) -> np.ndarray:
    period_shares = totals.shares.mean(0, np.float64)[:, :-1]
    return np.average(period_shares, axis=0, weights=design.period_document_counts)


def _find_reportable_topics(
    totals: DrawTotals, design: Design, heuristics: AlignmentHeuristics
) -> np.ndarray:
    """Return the indices of the topics that a nonparametric model reports.

    A topic is reported if its overall share reaches a floor, or its peak share reaches
    `min_peak_to_floor_ratio` times that floor. The others are pooled in the remainder.
    """
    overall_shares = _compute_overall_shares(totals, design)
    share_floor = min(
        heuristics.max_share_floor,
        heuristics.floor_to_typical_share_ratio / np.exp(compute_entropy(overall_shares)),
    )
    peak_shares = totals.shares.mean(0)[design.period_document_counts > 0, :-1].max(0)
    return np.flatnonzero(
        (overall_shares >= share_floor)
        | (peak_shares >= heuristics.min_peak_to_floor_ratio * share_floor)
    )


def _select_topics(totals: DrawTotals, topic_indices: np.ndarray) -> DrawTotals:
    columns = np.full(totals.topic_count, REMAINDER)
    columns[topic_indices] = np.arange(len(topic_indices))
    return totals.merge_columns(columns, len(topic_indices))


def normalize_axis(values: np.ndarray, axis: int) -> np.ndarray:
    """Return `values` scaled to sum to 1 along `axis`, or uniform where the sum is 0."""
    total = values.sum(axis, np.float64, keepdims=True)
    uniform = np.full(values.shape, 1 / values.shape[axis], np.float32)
    return np.divide(values, total, out=uniform, where=total > 0, casting="same_kind")


def _impute_empty_documents(mixtures: np.ndarray, design: Design) -> np.ndarray:
    """Set each empty document's row of `mixtures`, in place, to the mean of its period's others."""
    has_words, period_indices = design.document_length > 0, design.document_frame
    period_sums = sum_by_index(period_indices[has_words], mixtures[has_words], design.frames)
    should_impute = ~has_words & period_sums.any(1)[period_indices]
    mixtures[should_impute] = normalize_axis(period_sums, 1)[period_indices[should_impute]]
    return mixtures


def find_best_run(runs: Sequence[Run]) -> int:
    """Return the index of the run with the highest mean `word_log_likelihood`."""
    return int(
        np.argmax([run.traces.get("word_log_likelihood", np.zeros(1)).mean() for run in runs])
    )


def _match_words_and_trends(
    totals: DrawTotals,
    reference: DrawTotals,
    design: Design,
    heuristics: AlignmentHeuristics,
) -> np.ndarray:
    """Return each topic's column in `reference`, or `REMAINDER` unless words and trend agree."""
    columns = totals.match_topics(reference, heuristics.min_cosine_across_chains)
    has_same_trend = compare_trends(
        totals.shares.mean(0, np.float64)[:, :-1],
        reference.shares.mean(0, np.float64)[:, columns],
        design.period_document_counts,
        heuristics.trend,
    )
    return np.where(has_same_trend, columns, REMAINDER)


def pool_runs(
    runs: Sequence[Run],
    knots: Knots,
    design: Design,
    is_parametric: bool,
    method: Method,
    heuristics: AlignmentHeuristics,
    slots: np.ndarray | None = None,
) -> Estimates:
    """Return the best run's topics, largest first, each averaged over the runs that have it.

    A run has a topic if one of its own topics has both similar words and an agreeing trend.
    If `slots` is not None, it gives the topics to report, their ids and their order.
    """
    best_index, topic_indices = find_best_run(runs), slots
    if topic_indices is None:
        totals = runs[best_index].totals
        topic_indices = (
            np.arange(totals.topic_count)
            if is_parametric
            else _find_reportable_topics(totals, design, heuristics)
        )
    reference = _select_topics(runs[best_index].totals, topic_indices)
    aligned_totals, is_matched = [], np.zeros((len(runs), reference.topic_count + 1), bool)
    for index, run in enumerate(runs):
        if index == best_index:
            aligned_totals.append(reference)
            is_matched[index] = True
        else:
            # This run's remainder is not marked as matched: it holds the run's versions of the
            # unmatched topics, which would be counted twice.
            columns = _match_words_and_trends(run.totals, reference, design, heuristics)
            aligned_totals.append(run.totals.merge_columns(columns, reference.topic_count))
            is_matched[index, columns[columns != REMAINDER]] = True

    run_weights = (is_matched / is_matched.sum(0)).astype(np.float32)
    if slots is None:
        mean_shares = (
            run_weights[:, None]
            * [chain_totals.shares.mean(0, np.float64) for chain_totals in aligned_totals]
        ).sum(0)
        overall_shares = (
            design.period_document_counts
            @ (mean_shares / mean_shares.sum(1, keepdims=True))[:, :-1]
        )
        order = np.append(np.argsort(-overall_shares, kind="stable"), REMAINDER)
        aligned_totals = [
            DrawTotals(*(array[..., order] for array in chain_totals))
            for chain_totals in aligned_totals
        ]
        is_matched = is_matched[:, order]
        run_weights = run_weights[:, order]
        slots = np.arange(len(topic_indices))

    mixtures = np.sum(
        [
            weight * normalize_axis(chain_sums.mixtures, 1)
            for weight, chain_sums in zip(run_weights, aligned_totals, strict=True)
        ],
        0,
    )
    word_mass = np.sum(
        [
            weight * chain_sums.word_mass
            for weight, chain_sums in zip(run_weights, aligned_totals, strict=True)
        ],
        0,
    )
    held_out = [run.held_out for run in runs if run.held_out is not None]
    reported = slice(-1 if is_parametric else None)
    top_level_weights = np.stack(
        [chain_totals.weights[..., reported] for chain_totals in aligned_totals]
    )
    return Estimates(
        method=method,
        snapshots=[run.snapshot for run in runs if run.snapshot],
        topic_ids=np.append(slots, REMAINDER)[reported].astype(np.int64),
        shares=np.stack([chain_totals.shares[..., reported] for chain_totals in aligned_totals]),
        weights=top_level_weights if top_level_weights.size else None,
        is_in_chain=is_matched[:, reported],
        mixtures=_impute_empty_documents(normalize_axis(mixtures[:, reported], 1), design),
        topic_words=normalize_axis(word_mass[..., reported], 1),
        knot_weights=knots.compute_interpolation_matrix(),
        traces={name: np.stack([run.traces[name] for run in runs]) for name in runs[0].traces},
        held_out_log_likelihoods=np.stack(held_out) if held_out else None,
    )
