"""The sparse layout of a count matrix for EM.

Rows are sorted by their number of non-zero entries and grouped into blocks, with one row per lane.
Each step processes one segment, of `width` entries, from every row of a block.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Float, Int
from scipy.sparse import csr_array

from dyntopics.inference.runtime.executor import Executor
from dyntopics.inference.runtime.padding import PaddingPolicy, pad_rows, to_int32

WIDTHS = (2, 4, 8, 16, 32)
SEGMENT_OVERHEAD, STEP_OVERHEAD = 2, 4000
"""The fixed cost of one segment, in entries, and of one step, in floats."""
MIN_CAPACITY, MIN_ENTRIES, TINY_SHAPE = 256, 2**13, (16, 32)
"""Minimum sizes and a fixed `(width, lanes)`, so that all tiny matrices share one kernel."""
FLOATS_PER_STEP = {"cpu": 2**16}
ACCELERATOR_FLOATS_PER_STEP = 2**26


class Segments(NamedTuple):
    """One shard's non-zero counts, longest rows first. Padding entries have a count of 0."""

    row: Int[Array, "step lane"]
    column: Int[Array, "step lane entry"]
    counts: Float[Array, "step lane entry"]
    block_offsets: Int[Array, " edge"]
    """The index of the first step of each block, followed by the number of steps in use."""
    num_blocks: Int[Array, ""]
    """The number of blocks in use."""


def argsort_by_length(counts: csr_array) -> np.ndarray:
    """Return the row indices in descending order of the number of non-zero entries."""
    return np.argsort(-np.diff(counts.indptr), kind="stable")


def _choose_shape(row_lengths: np.ndarray, num_topics: int, executor: Executor) -> tuple[int, int]:
    """Return the `(width, lanes)` of least estimated cost, for descending `row_lengths`."""
    floats_per_step = FLOATS_PER_STEP.get(executor.platform, ACCELERATOR_FLOATS_PER_STEP)
    num_topics = max(num_topics, 16)
    overhead = STEP_OVERHEAD * floats_per_step / FLOATS_PER_STEP["cpu"]

    def estimate_cost(shape: tuple[int, int]) -> float:
        width, lanes = shape
        num_steps = (-(-row_lengths[::lanes] // width)).sum()
        return num_steps * (overhead + lanes * (width + SEGMENT_OVERHEAD) * num_topics)

    shapes = [
        (width, 2**power) for width in WIDTHS for power in range(floats_per_step.bit_length())
    ]
    return min(
        (x for x in shapes if x[1] == 1 or x[0] * x[1] * num_topics <= 1.5 * floats_per_step),
        key=estimate_cost,
    )


def build_segments(
    shards: Sequence[csr_array], num_topics: int, padding: PaddingPolicy, executor: Executor
) -> list[Segments]:
    """Return the `Segments` of each shard, padded to a common shape and on its device."""
    orders = list(map(argsort_by_length, shards))
    row_lengths = [
        np.diff(counts.indptr)[order] for counts, order in zip(shards, orders, strict=True)
    ]
    is_tiny = row_lengths[0].sum() < MIN_ENTRIES and row_lengths[0].max(initial=0) <= MIN_CAPACITY
    best_shape = TINY_SHAPE if is_tiny else _choose_shape(row_lengths[0], num_topics, executor)
    width, lanes = map(padding.get_tuned_size, ("width", "row lanes"), best_shape)
    step_counts = [-(-lengths[::lanes] // width) for lengths in row_lengths]
    block_capacity = padding.get_capacity(
        "row blocks", max(map(len, step_counts)), -(-MIN_CAPACITY // lanes), power_of_two=True
    )
    required_steps = max(int(block_steps.sum()) for block_steps in step_counts)
    min_steps = -(-4 * MIN_ENTRIES // (lanes * width))
    step_capacity = padding.get_capacity(
        "row steps", max(required_steps, 1), min_steps, power_of_two=True
    )

    def build_shard(counts: csr_array, order: np.ndarray, step_counts: np.ndarray) -> Segments:
        start = np.append(0, pad_rows(step_counts, block_capacity).cumsum())
        rows = pad_rows(order, len(step_counts) * lanes).reshape(-1, lanes).repeat(step_counts, 0)
        block, lane = np.divmod(np.argsort(order), lanes)
        row_nnz = np.diff(counts.indptr)
        step, entry = np.divmod(np.arange(counts.nnz) - counts.indptr[:-1].repeat(row_nnz), width)
        flat_index = ((start[block] * lanes + lane).repeat(row_nnz) + step * lanes) * width + entry
        column: Any = np.zeros((step_capacity, lanes, width), np.int32)
        entry_counts: Any = np.zeros(column.shape, np.float32)
        column.ravel()[flat_index] = counts.indices
        entry_counts.ravel()[flat_index] = counts.data
        return Segments(
            row=to_int32(pad_rows(rows, step_capacity)),
            column=column,
            counts=entry_counts,
            block_offsets=to_int32(start),
            num_blocks=to_int32(len(step_counts)),
        )

    return executor.distribute_shards(list(map(build_shard, shards, orders, step_counts)))
