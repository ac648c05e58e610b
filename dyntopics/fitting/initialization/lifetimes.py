"""Initial lifetimes for topics with a constant weight (`weights=None`), as in the DHNGG poster.

An exact sweep can end a lifetime only in a period in which the topic has no token. A large topic
with a constant weight always has some, so it would never die, and no chain would reveal that.
"""

from typing import Any

import jax
import numpy as np

from dyntopics.fitting.fit_request import FitRequest, RandomPurpose
from dyntopics.fitting.initialization import collapsed_gibbs
from dyntopics.fitting.initialization.collapsed_gibbs import CollapsedState
from dyntopics.heuristics.results import EventHeuristics
from dyntopics.inference.gibbs.layout import Blocks
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.results.change_points import compute_typical_share
from dyntopics.results.events import compute_absence_threshold


def _find_absences(counts: np.ndarray, heuristics: EventHeuristics) -> np.ndarray:
    """Return a (period, topic) mask of the shares that are below the event detection floor.

    The largest topic of a period is never absent.
    """
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    floors = np.array(
        [compute_absence_threshold(level, heuristics) for level in compute_typical_share(shares)]
    )
    return (shares < floors) & (shares < shares.max(1, keepdims=True))


def initialize_lifetimes(
    problem: Problem,
    shards: list[Blocks],
    state: CollapsedState,
    request: FitRequest,
    chain_index: int,
) -> CollapsedState:
    """Return `state` with each topic removed from the periods in which it is almost absent.

    The topic's tokens there are reassigned to the period's largest topic, and its weight there is
    set to 0. `lifetime_sweeps` collapsed sweeps follow.
    """
    executor, slot_count = request.executor, problem.model.slot_count
    host_shards = list(zip(*jax.device_get((shards, state.shards)), strict=True))
    counts = np.zeros((problem.num_periods, slot_count), np.int32)
    for blocks, shard_state in host_shards:
        np.add.at(counts, blocks.period_index, shard_state.counts)
    counts = executor.hosts.all_reduce(counts)
    is_absent = _find_absences(counts, request.heuristics.results.events)
    slot_permutation = np.arange(slot_count, dtype=np.int16)
    # Slot 0 is always alive, so swap the longest-lived topic into it, unless seed words or a
    # stream's history counts fix the slot order.
    if not problem.model.words.seeds and problem.history_counts is None:
        longest_lived = np.lexsort((-counts.sum(0), is_absent.sum(0)))[0]
        slot_permutation[[0, longest_lived]] = longest_lived, 0

    def reassign_topics(blocks: Blocks, topics: Any) -> np.ndarray:
        period_index = blocks.period_index[blocks.step_block]
        is_moved, largest_topics = is_absent[period_index, topics], counts.argmax(1)[period_index]
        new_topics = np.where(is_moved, largest_topics, topics)
        return slot_permutation[new_topics]

    topics = executor.distribute_shards(
        [reassign_topics(blocks, shard_state.topics) for blocks, shard_state in host_shards]
    )
    state = collapsed_gibbs.assign_topics(problem, shards, topics, state.prior.mass, executor)
    weights = np.asarray(state.prior.weights) * ~is_absent[:, slot_permutation]
    prior = state.prior._replace(
        weights=executor.device_put(weights / weights.sum(1, keepdims=True))
    )
    state = state._replace(prior=prior)
    for sweep_index in range(request.heuristics.fitting.search.lifetime_sweeps):
        state = collapsed_gibbs.run_sweep(
            request.derive_key(chain_index, RandomPurpose.LIFETIMES, sweep_index),
            problem,
            shards,
            state,
            executor,
        )
    return state
