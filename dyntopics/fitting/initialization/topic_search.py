"""The topic search: collapsed Gibbs sweeps, alternating with rounds of splitting and pruning."""

import itertools
from functools import partial
from typing import Any

import jax
import numpy as np

from dyntopics.fitting.fit_request import FitRequest, RandomPurpose
from dyntopics.fitting.initialization import collapsed_gibbs, split_prune
from dyntopics.fitting.initialization.collapsed_gibbs import CollapsedState
from dyntopics.fitting.initialization.fragments import merge_fragments
from dyntopics.fitting.workers import Job
from dyntopics.heuristics.fitting import ConsensusHeuristics
from dyntopics.inference.gibbs.layout import NO_TOKEN, Blocks
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.runtime.executor import Executor

SWEEP_WORK = 0.25
"""The run time of a collapsed sweep relative to an exact sweep, for progress reporting."""


class TopicSearch:
    """One chain's topic search, which holds out validation tokens to decide what to prune.

    Topics in the mask `is_fixed`, initially those with seed words, are neither split nor pruned. A
    `topic` array has the assignment of each training (non-validation) token in `tokens`.
    """

    def __init__(
        self,
        problem: Problem,
        shards: list[Blocks],
        request: FitRequest,
        chain_index: int,
        sweeps: int,
        min_validation_tokens: int | None = None,
    ) -> None:
        self.heuristics = request.heuristics.fitting.search
        min_validation_tokens = min_validation_tokens or self.heuristics.min_validation_tokens
        self.derive_key = partial(request.derive_key, chain_index, RandomPurpose.INITIALIZATION)
        self.rng = request.create_rng(chain_index)
        self.executor = request.executor.to_single_host()
        self.problem, self.full_shards, self.sweeps = problem, shards, sweeps
        self.slot_count = problem.model.slot_count
        self.is_nonparametric = not problem.model.is_parametric
        self.is_fixed = np.arange(self.slot_count) < len(problem.model.words.seeds)
        self.is_confirmed = np.zeros(self.slot_count, bool)
        self.split_counts = np.zeros(self.slot_count, int)
        words = np.stack([shard.words for shard in shards])
        blocks, lane_count = shards[0].length.shape
        token_indices = np.flatnonzero(words != NO_TOKEN)
        block_indices = np.concatenate(
            [
                shard.step_block + np.int32(shard_index * blocks)
                for shard_index, shard in enumerate(jax.device_get(shards))
            ]
        )
        document_indices = block_indices[token_indices // lane_count] * lane_count + (
            token_indices % lane_count
        ).astype(np.int32)
        tokens = split_prune.TokenSample(document_indices, words.ravel()[token_indices])
        validation_count = min(
            int(self.heuristics.validation_fraction * len(token_indices)),
            self.heuristics.max_validation_tokens,
        )
        is_validation = np.zeros(len(token_indices), bool)
        is_validation[
            self.rng.choice(
                len(token_indices),
                validation_count * (validation_count >= min_validation_tokens),
                False,
            )
        ] = True
        self.tokens = tokens.select_rows(~is_validation)
        self.validation_tokens = tokens.select_rows(is_validation)
        self.token_indices, self.shape = token_indices[~is_validation], words.shape
        words.ravel()[token_indices[is_validation]] = NO_TOKEN
        shards_with_words = zip(shards, self.executor.distribute_shards(list(words)), strict=True)
        self.shards = [
            blocks._replace(words=training_words) for blocks, training_words in shards_with_words
        ]

    @property
    def split_prune_sweep_count(self) -> int:
        """The number of sweeps that `run_split_prune_sweeps` runs: 0 for a parametric model."""
        return int(self.heuristics.prune_end * self.sweeps) * self.is_nonparametric

    def build_state(
        self, topic: np.ndarray, mass: Any, include_validation: bool = False
    ) -> CollapsedState:
        """Return the collapsed state in which the training tokens have the assignments `topic`.

        With `include_validation`, each validation token is included, with the topic of the
        preceding training token in its lane.
        """
        topics = np.full(self.shape, -1, np.int16)
        topics.ravel()[self.token_indices] = topic
        if include_validation:
            assigned_steps = (topics >= 0) * np.arange(self.shape[1], dtype=np.int32)[:, None]
            topics = np.take_along_axis(topics, np.maximum.accumulate(assigned_steps, 1), 1)
        shards = self.full_shards if include_validation else self.shards
        device_topics = self.executor.distribute_shards(list(topics.clip(0)))
        return collapsed_gibbs.assign_topics(
            self.problem, shards, device_topics, mass, self.executor
        )

    def assign_seed_words(self, topic: np.ndarray) -> np.ndarray:
        """Return `topic` with the seed words and some other tokens on the seeded topics.

        Any other token moves to a seeded topic with a probability proportional to the smoothed
        fraction of that topic's seed words in its document.
        """
        document, word = self.tokens
        for slot in np.flatnonzero(self.is_fixed):
            is_seed = np.asarray(self.problem.seeds)[word, slot] > 0
            seed_fraction = np.bincount(document, is_seed) / (
                np.bincount(document) + self.heuristics.seed_smoothing
            )
            is_reassigned = (
                self.rng.random(len(word)) * seed_fraction.max() < seed_fraction[document]
            )
            topic = np.where(is_seed | is_reassigned, slot, topic)
        return topic

    def get_assignments(self, state: CollapsedState) -> np.ndarray:
        """Return the topic of each training token in `state`."""
        return (
            np.stack([shard_state.topics for shard_state in state.shards])
            .ravel()[self.token_indices]
            .astype(np.int32)
        )

    def _create_prior_counts(self, state: CollapsedState) -> split_prune.Counts:
        weights = np.asarray(state.prior.weights)[
            np.ravel([shard.period_index for shard in self.shards])
        ]
        word_prior = np.asarray(self.executor.run(collapsed_gibbs.compute_word_prior, self.problem))
        return split_prune.Counts(float(state.prior.mass) * weights, word_prior, self.executor)

    def prune_topics(
        self, state: CollapsedState, protected_mask: np.ndarray, background: float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Run `prune_topics` on the topics outside `protected_mask`; return assignments and gains.

        Without validation tokens, nothing is pruned and all gains are NaN.
        """
        if not len(self.validation_tokens.word):
            return self.get_assignments(state), np.full(self.slot_count, np.nan)
        return split_prune.prune_topics(
            self.rng,
            self._create_prior_counts(state),
            self.tokens,
            self.get_assignments(state),
            self.validation_tokens,
            protected_mask,
            background,
            self.heuristics,
        )

    def run_split_prune_sweeps(
        self, topic: np.ndarray, mass: float, splits: bool = True
    ) -> Job[CollapsedState]:
        """Run `split_prune_sweep_count` sweeps on the training tokens, starting from `topic`.

        If `splits`, early rounds split topics into the free slots. Later rounds prune the topics
        that the data do not support.
        """
        state = self.build_state(topic, mass)
        for sweep_index in range(self.split_prune_sweep_count):
            state = self._sweep(self.shards, state, sweep_index, self.executor)
            round_count, round_offset = divmod(sweep_index + 1, self.heuristics.sweeps_per_round)
            should_prune = sweep_index >= self.heuristics.prune_start * self.sweeps
            if not round_offset and not (should_prune and round_count % 2):
                should_split = splits and sweep_index < self.heuristics.split_end * self.sweeps
                state = self._prune_and_split(state, should_prune, should_split)
            yield SWEEP_WORK
        return state

    def run_prune_rounds(
        self, topic: np.ndarray, mass: float, heuristics: ConsensusHeuristics
    ) -> Job[CollapsedState]:
        """Alternate sweeps from `topic` with pruning and merging, until a round changes little."""
        state, sweep_indices = self.build_state(topic, mass), itertools.count(self.sweeps)
        round_length = min(
            self.heuristics.sweeps_per_round, heuristics.count_final_sweeps(self.sweeps)
        )
        for _ in range(heuristics.max_prune_rounds):
            for sweep_index in itertools.islice(sweep_indices, round_length):
                state = self._sweep(self.shards, state, sweep_index, self.executor)
                yield 0
            previous = self.get_assignments(state)
            topic, _ = self.prune_topics(state, self.is_fixed)
            counts = self._create_prior_counts(state)
            topic = merge_fragments(counts, self.tokens, topic, self.validation_tokens, heuristics)
            state = self.build_state(topic, state.prior.mass)
            if np.mean(topic != previous) < heuristics.min_pruned_fraction:
                break
        return state

    def run_final_sweeps(
        self, shards: list[Blocks], state: CollapsedState, executor: Executor, start_index: int
    ) -> Job[CollapsedState]:
        """Run the sweeps from `start_index` on all of `shards`, without splitting or pruning."""
        for sweep_index in range(start_index, self.sweeps):
            state = self._sweep(shards, state, sweep_index, executor)
            yield SWEEP_WORK
        return state

    def _sweep(
        self, shards: list[Blocks], state: CollapsedState, index: int, executor: Executor
    ) -> CollapsedState:
        if (
            index >= self.heuristics.prune_start * self.sweeps
            and index % self.heuristics.sweeps_per_prior_update == 0
        ):
            state = collapsed_gibbs.refit_prior(self.problem, shards, state, executor)
        return collapsed_gibbs.run_sweep(
            self.derive_key(index), self.problem, shards, state, executor
        )

    def _prune_and_split(
        self, state: CollapsedState, should_prune: bool, should_split: bool
    ) -> CollapsedState:
        previous = topic = self.get_assignments(state)
        if should_prune:
            topic, gains = self.prune_topics(state, self.is_fixed | self.is_confirmed)
            topic_sizes = np.bincount(previous, minlength=self.slot_count)
            self.is_confirmed |= (gains > self.heuristics.confirmation_gain) & (
                topic_sizes > self.heuristics.min_confirmation_size * topic_sizes.mean()
            )
        if should_prune and not should_split and self.split_counts.any():  # retest every topic once
            self.is_confirmed[:], self.split_counts[:] = False, 0
        if should_split:
            unsplit = topic
            topic = split_prune.split_topics(
                self.rng, self.tokens, unsplit, self.split_counts, self.is_fixed, self.heuristics
            )
            parents, children = unsplit[unsplit != topic], topic[unsplit != topic]
            self.is_confirmed[parents] = self.is_confirmed[children] = False
            self.split_counts[parents] += should_prune
            self.split_counts[children] = self.split_counts[parents]
        if np.array_equal(previous, topic):
            return state
        return self.build_state(topic, state.prior.mass)
