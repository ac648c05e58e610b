"""A count matrix prepared for EM: sharded by row, with padding that does not affect results."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from dyntopics.inference import em
from dyntopics.inference.em.layout import MIN_CAPACITY, argsort_by_length, build_segments
from dyntopics.inference.runtime.executor import Executor
from dyntopics.inference.runtime.padding import PaddingPolicy, pad_rows

MIN_SHARD_WORK = 500_000
"""The minimum of entries * topics per shard. Below it, dispatch costs more than the work."""


class ShardedMatrix:
    """A sharded count matrix, with EM steps that run on `executor`.

    On the devices, the per-document field of an `Estimate` or `Smoothing` is a list with one array
    per shard.
    """

    def __init__(
        self, counts: csr_array, num_topics: int, padding: PaddingPolicy, executor: Executor
    ) -> None:
        self.shape = counts.shape
        self.executor = executor
        order = argsort_by_length(counts)
        num_shards = min(
            executor.num_workers,
            max(counts.nnz * num_topics // MIN_SHARD_WORK, len(executor.devices)),
        )
        self.shard_rows = [order[index::num_shards] for index in range(num_shards)]
        self.shards = build_segments(
            [counts[rows] for rows in self.shard_rows], num_topics, padding, executor
        )
        self.column_capacity = padding.get_capacity("columns", self.shape[1], MIN_CAPACITY)

    def distribute_parameters(self, parameters: Any) -> Any:
        """Return an `Estimate` or `Smoothing`, sharded, padded with zeros and on the devices."""
        row_values, column_values = (
            np.broadcast_to(np.float32(field), (length, *(np.shape(field)[1:] or [1])))
            for field, length in zip(parameters, self.shape, strict=True)
        )
        num_blocks = len(self.shards[0].block_offsets) - 1
        num_lanes = self.shards[0].row.shape[1]
        shards = [
            pad_rows(row_values[rows], num_blocks * num_lanes).reshape(num_blocks, num_lanes, -1)
            for rows in self.shard_rows
        ]
        return type(parameters)(
            self.executor.distribute_shards(shards),
            self.executor.device_put(pad_rows(column_values, self.column_capacity)),
        )

    def gather_estimate(self, estimate: em.Estimate) -> em.Estimate:
        """Return `estimate` from the devices, as unpadded NumPy arrays in row order."""
        words = np.array(estimate.topic_words)[: self.shape[1]]
        mixtures = np.empty((self.shape[0], words.shape[1]), np.float32)
        for rows, shard_mixtures in zip(self.shard_rows, estimate.mixtures, strict=True):
            mixtures[rows] = np.asarray(shard_mixtures).reshape(-1, words.shape[1])[: len(rows)]
        return em.Estimate(mixtures, words)

    def run_step(self, estimate: em.Estimate, smoothing: em.Smoothing) -> tuple[em.Estimate, float]:
        """Run one EM step, which donates the mixture buffers of `estimate`.

        Returns:
            The updated estimate, and the objective at the input `estimate`, without the constant
            of `compute_prior_constant`.
        """
        executor, topic_words = self.executor, estimate.topic_words
        word_sums, objective, mixtures = executor.map_reduce(
            em.update_rows,
            em.create_zero_sums,
            (topic_words,),
            estimate.mixtures,
            self.shards,
            smoothing.documents,
            donate_argnums=(2,),
        )
        topic_words, log_prior = executor.run(
            em.update_words, word_sums, topic_words, smoothing.words, donate_argnums=(0,)
        )
        # Use process 0's value, so that all hosts stop at the same step despite rounding.
        log_prior = executor.hosts.broadcast(np.asarray(log_prior))
        return em.Estimate(mixtures, topic_words), float(objective) + float(log_prior)

    def extrapolate(
        self, estimate: em.Estimate, previous: em.Estimate, momentum: float
    ) -> em.Estimate:
        """Return `estimate` moved away from `previous`, by `momentum` times their difference."""
        factor = np.float32(momentum)
        return em.Estimate(
            self.executor.map_shards(
                em.extrapolate, (factor,), estimate.mixtures, previous.mixtures
            ),
            self.executor.run(em.extrapolate, factor, estimate.topic_words, previous.topic_words),
        )

    def fold_in(
        self, initial_estimate: em.Estimate, smoothing: np.ndarray | float, num_steps: int
    ) -> np.ndarray:
        """Return the rows' mixtures after `num_steps` EM steps with `topic_words` held fixed."""
        mixtures, topic_words = self.distribute_parameters(initial_estimate)
        pseudo_counts = self.distribute_parameters(em.Smoothing(smoothing, 0.0))[0]
        mixtures = self.executor.map_shards(
            em.fold_in, (topic_words, np.int32(num_steps)), self.shards, mixtures, pseudo_counts
        )
        return self.gather_estimate(em.Estimate(mixtures, topic_words)).mixtures
