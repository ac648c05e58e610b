"""A chain's initial topics: search a sample of the documents, then fit all to the result."""

from typing import Any

import jax
import numpy as np

from dyntopics.fitting.fit_request import FitRequest, RandomPurpose
from dyntopics.fitting.initialization import collapsed_gibbs
from dyntopics.fitting.initialization.collapsed_gibbs import CollapsedState
from dyntopics.fitting.initialization.consensus import find_consensus
from dyntopics.fitting.initialization.topic_search import SWEEP_WORK, TopicSearch
from dyntopics.fitting.workers import Job
from dyntopics.inference.gibbs.layout import NO_TOKEN, Blocks
from dyntopics.inference.gibbs.problem import Problem


def _sample_documents(shards: list[Blocks], max_tokens: int) -> list[Blocks] | None:
    """Return a sample of about `max_tokens` tokens, or None if `shards` has no more.

    The sample is the first shards, with the trailing lanes masked out if necessary.
    """
    cumulative_tokens = np.cumsum(
        [np.sum(blocks.length, dtype=np.int64) for blocks in jax.device_get(shards)]
    )
    if cumulative_tokens[-1] <= max_tokens:
        return None
    shard_count = max(int(cumulative_tokens.searchsorted(max_tokens)), min(len(shards), 2))
    lane_count = shards[0].length.shape[1]
    lane_mask = np.arange(lane_count) < lane_count * max_tokens / cumulative_tokens[shard_count - 1]
    masked_words: list[Any] = [
        np.where(lane_mask, blocks.words, NO_TOKEN) for blocks in shards[:shard_count]
    ]
    return [
        blocks._replace(words=shard_words)
        for blocks, shard_words in zip(shards, masked_words, strict=False)
    ]


def _fold_in_documents(
    problem: Problem,
    shards: list[Blocks],
    sample_state: CollapsedState,
    request: FitRequest,
    chain_index: int,
) -> CollapsedState:
    """Fit the documents of all hosts to the fixed topics of the first host's `sample_state`."""
    executor = request.executor
    rng = request.create_rng(chain_index, RandomPurpose.FOLD_IN, request.executor.hosts.rank)
    prior, word_counts = executor.hosts.broadcast((sample_state.prior, sample_state.word_counts))
    topics = [
        rng.integers(problem.model.slot_count, size=blocks.words.shape, dtype=np.int16)
        for blocks in shards
    ]
    state = collapsed_gibbs.assign_topics(
        problem, shards, executor.distribute_shards(topics), prior.mass, executor
    )
    for sweep_index in range(request.heuristics.fitting.search.fold_in_sweeps):
        fixed_topic_state = CollapsedState(prior, word_counts, state.shards)
        state = collapsed_gibbs.run_sweep(
            request.derive_key(chain_index, RandomPurpose.FOLD_IN, sweep_index),
            problem,
            shards,
            fixed_topic_state,
            executor,
            exclude_self=False,
        )
    return state


def _search_from_random_topics(
    search: TopicSearch, start_topics: int | None
) -> Job[CollapsedState]:
    """Split and prune, from random assignments to the seeded topics and `start_topics` others.

    Tokens start on all slots if `start_topics` is None or the model is parametric.
    """
    topic_count = search.slot_count
    if search.is_nonparametric and start_topics:
        topic_count = min(int(search.is_fixed.sum()) + start_topics, topic_count)
    assignments = search.rng.integers(topic_count, size=len(search.token_indices), dtype=np.int16)
    mass = search.heuristics.initial_mass_per_topic * topic_count
    return search.run_split_prune_sweeps(search.assign_seed_words(assignments), mass)


def initialize_topics(
    problem: Problem,
    shards: list[Blocks],
    request: FitRequest,
    chain_index: int,
    sweeps: int,
    start_topics: int | None,
) -> Job[CollapsedState]:
    """Run `sweeps` sweeps of a topic search, and return the state of all the documents.

    The search starts from the consensus of several short runs. A fixed number of topics, seed words
    and `start_topics` all prescribe the first topics, so with those it is a single, longer run.
    """
    sampled_shards = _sample_documents(shards, request.heuristics.fitting.search.max_tokens)
    search = TopicSearch(problem, sampled_shards or shards, request, chain_index, sweeps)
    heuristics = request.heuristics.fitting.consensus
    is_prescribed = not search.is_nonparametric or start_topics or search.is_fixed.any()
    if sweeps and not is_prescribed and heuristics.count_runs(search.slot_count):
        final_start = sweeps - heuristics.count_final_sweeps(sweeps)
        assignments, mass = yield from find_consensus(search, heuristics, SWEEP_WORK * final_start)
        state = yield from search.run_prune_rounds(assignments, mass, heuristics)
    else:
        final_start = search.split_prune_sweep_count
        state = yield from _search_from_random_topics(search, start_topics)
    if sampled_shards or request.executor.hosts.size > 1:
        state = _fold_in_documents(problem, shards, state, request, chain_index)
    else:
        state = search.build_state(
            search.get_assignments(state), state.prior.mass, include_validation=True
        )
    return (yield from search.run_final_sweeps(shards, state, request.executor, final_start))
