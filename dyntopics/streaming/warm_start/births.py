"""Initial topic assignments for a window's new tokens, and detection of new topics.

At every update, a few slots without a topic id are cleared to serve as candidate slots. They are
initialized with the novel tokens, which the tracked topics explain poorly. A candidate that then
improves the likelihood of the validation tokens enough becomes a new topic.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dyntopics.fitting.fit_request import FitRequest
from dyntopics.fitting.initialization import collapsed_gibbs, split_prune
from dyntopics.fitting.initialization.collapsed_gibbs import CollapsedState
from dyntopics.fitting.initialization.topic_search import TopicSearch
from dyntopics.fitting.workers import Job
from dyntopics.heuristics.streaming import BirthHeuristics
from dyntopics.inference.gibbs.layout import Layout
from dyntopics.inference.gibbs.problem import Problem

TOKENS_PER_CHUNK = 50_000


class WindowSearchResult(NamedTuple):
    """The result of a window's topic search."""

    problem: Problem
    collapsed_state: CollapsedState
    """The final state of the approximate collapsed Gibbs sampler."""
    is_tracked: np.ndarray
    """For each slot, whether it has a topic id, is seeded, or belongs to a parametric model."""
    validated_shares: np.ndarray
    """For each slot, its share of the tokens if it passed validation, and otherwise infinity."""
    is_cleared: np.ndarray
    """For each slot, whether its history counts were cleared."""


def _clear_history_counts(problem: Problem, slots: np.ndarray, request: FitRequest) -> Problem:
    """Return `problem` with zero history counts for the slots where the mask `slots` is true."""
    return replace(
        problem,
        history_counts=request.executor.device_put(np.asarray(problem.history_counts) * ~slots),
    )


def _assign_new_tokens(
    search: TopicSearch, topic: np.ndarray, is_active: np.ndarray, heuristics: BirthHeuristics
) -> np.ndarray:
    """Draw a topic for each token with an assignment of -1, among the slots where `is_active`.

    The probability of topic `k` is proportional to `weight_k p(word | k)`. Tokens drawn from an
    extra, novel component keep the assignment -1.
    """
    word_ids, is_new = search.tokens.word, topic < 0
    prior = np.asarray(search.executor.run(collapsed_gibbs.compute_word_prior, search.problem))
    counts = np.column_stack([prior, np.bincount(word_ids[is_new], minlength=len(prior))])
    np.add.at(counts, (word_ids[~is_new], topic[~is_new]), 1)
    weights = np.append(counts[:, :-1].sum(0) * is_active, 0)
    weights /= max(weights.sum(), 1)
    weights[-1] = (
        heuristics.novel_prior_odds if search.is_nonparametric and not search.is_fixed.all() else 0
    )
    unnormalized_probs = (counts * (weights / np.maximum(counts.sum(0), 1e-6))).astype(np.float32)
    topic = topic.copy()
    for chunk in np.array_split(np.flatnonzero(is_new), 1 + is_new.sum() // TOKENS_PER_CHUNK):
        topic[chunk] = split_prune.draw_rows(
            search.rng.random(len(chunk)), unnormalized_probs[word_ids[chunk]]
        )
    return np.where(topic == search.slot_count, -1, topic)


def _split_random_topic(
    search: TopicSearch, topic: np.ndarray, free_slots: np.ndarray
) -> np.ndarray:
    """Split a random token's topic into a free slot, in case it is a merger of two topics."""
    parent = search.rng.choice(topic)
    if not len(free_slots) or parent < len(search.problem.model.words.seeds):
        return topic
    is_fixed = ~np.isin(np.arange(search.slot_count), [parent, free_slots[0]])
    return split_prune.split_topics(
        search.rng, search.tokens, topic, search.split_counts, is_fixed, search.heuristics
    )


def _count_candidate_slots(size: int, heuristics: BirthHeuristics) -> int:
    """Return the number of slots reserved for birth candidates."""
    return min(max(size // heuristics.slots_per_candidate, 1), size - 1)


def choose_slots(
    search_result: WindowSearchResult,
    shares: np.ndarray,
    tokens: np.ndarray,
    heuristics: BirthHeuristics,
) -> np.ndarray:
    """Return the sorted indices of the slots to report as topics.

    These are the tracked slots and the births, up to the capacity, and at least one slot. `shares`
    has the exact sampler's mean shares, with shape (period, slot). `tokens` has each period's token
    count.
    """
    model, is_tracked = search_result.problem.model, search_result.is_tracked
    overall_shares = tokens @ shares / tokens.sum()
    last_period = int(np.flatnonzero(tokens)[-1])
    priority = np.maximum(overall_shares, shares[last_period])
    is_born = (
        overall_shares >= heuristics.min_retained_fraction * search_result.validated_shares
    ) & (priority >= heuristics.min_relative_share / len(is_tracked))
    priority *= np.where(is_tracked, heuristics.displacement_ratio, 1)
    priority[: len(model.words.seeds)] = np.inf
    ranked = np.argsort(-priority, kind="stable")
    selected = ranked[(is_tracked | is_born)[ranked]][
        : max(
            len(is_tracked) - _count_candidate_slots(len(is_tracked), heuristics), is_tracked.sum()
        )
    ]
    return np.sort(selected if len(selected) else ranked[:1])


def search_window_topics(
    problem: Problem,
    layout: Layout,
    request: FitRequest,
    topics: np.ndarray,
    mass: float,
    is_tracked: np.ndarray,
    is_released: np.ndarray,
    sweeps: int,
) -> Job[WindowSearchResult]:
    """Assign the window's new tokens, run the topic search, and validate the candidate slots.

    `topics` has each token's slot, or -1 for a new token. `is_tracked` marks the slots with a topic
    id, and `is_released` those that were reported in the previous window and have none now.
    """
    heuristics = request.heuristics.streaming.births
    slot_count, seeded_count = problem.model.slot_count, len(problem.model.words.seeds)
    is_tracked = is_tracked | (np.arange(slot_count) < seeded_count) | problem.model.is_parametric
    candidate_count = min(_count_candidate_slots(slot_count, heuristics), (~is_tracked).sum())
    token_counts = np.bincount(topics[topics >= 0], minlength=slot_count) + np.asarray(
        problem.history_counts
    ).sum(0)
    token_counts[is_released] = 0
    candidate_slots = np.argsort(np.where(is_tracked, np.inf, token_counts), kind="stable")[
        : max(candidate_count, not is_tracked.any())
    ]
    is_cleared = ~is_tracked & (token_counts == 0)
    is_cleared[candidate_slots] = True

    search = TopicSearch(
        _clear_history_counts(problem, is_cleared, request),
        layout.shards,
        request,
        chain_index=0,
        sweeps=sweeps,
        min_validation_tokens=1,
    )
    search.is_fixed = is_tracked
    padded_assignments = np.full(search.shape, -1).ravel()
    padded_assignments[layout.compute_token_indices()] = np.where(is_cleared[topics], -1, topics)
    assignments = _assign_new_tokens(
        search, padded_assignments[search.token_indices], ~is_cleared, heuristics
    )
    is_novel = assignments < 0
    if is_cold := bool(
        is_novel.mean() > heuristics.cold_start_novel_fraction or not token_counts.any()
    ):
        initial_slots = np.flatnonzero(is_cleared | ~token_counts.any())
        assignments[is_novel] = search.rng.choice(initial_slots, is_novel.sum())
    else:
        search.sweeps = round(heuristics.warm_sweep_fraction * sweeps)
        assignments[is_novel] = candidate_slots[
            search.tokens.document[is_novel] % max(len(candidate_slots), 1)
        ]
        assignments = _split_random_topic(
            search, assignments, np.setdiff1d(np.flatnonzero(is_cleared), candidate_slots)
        )

    collapsed_state = yield from search.run_split_prune_sweeps(assignments, mass, splits=is_cold)
    assignments, gains = search.prune_topics(
        collapsed_state, is_tracked, heuristics.validation_background_weight
    )
    is_cleared |= np.isneginf(gains)
    search.problem = _clear_history_counts(problem, is_cleared, request)
    shares = np.bincount(assignments, minlength=slot_count) / len(assignments)
    gains = np.fmax(gains, 0)
    is_validated = (gains >= heuristics.min_gain_per_token) & (
        gains * shares * len(search.validation_tokens.word) >= heuristics.min_total_gain
    )
    collapsed_state = search.build_state(
        assignments, collapsed_state.prior.mass, include_validation=True
    )
    collapsed_state = yield from search.run_final_sweeps(
        layout.shards, collapsed_state, request.executor, search.split_prune_sweep_count
    )
    return WindowSearchResult(
        search.problem,
        collapsed_state,
        is_tracked,
        np.where(is_validated, shares, np.inf),
        is_cleared,
    )
