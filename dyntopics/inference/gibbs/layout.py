"""The sampler's data layout: blocks of documents of similar length, one document per lane.

Each loop step processes one token from every lane of a block. The blocks are distributed over
shards, which all have the same shape. Loops skip a shard's padding blocks and steps, so its
dimensions can be powers of two, which corpora of many sizes share.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from dyntopics.inference.runtime.executor import Executor
from dyntopics.inference.runtime.indexing import add
from dyntopics.inference.runtime.padding import PaddingPolicy, pad_rows, to_int32
from dyntopics.models.design import Design

LANES_AND_OVERHEAD = {"cpu": (256, 100)}
"""By backend: the maximum lane count that fits in cache, and a step's fixed cost in lanes."""
ACCELERATOR_LANES_AND_OVERHEAD = (262_144, 50_000)
SHARD_TOKENS = {"cpu": (80_000, 2_000_000)}
"""By backend: the target and the maximum number of tokens per shard."""
ACCELERATOR_SHARD_TOKENS = (2**26, 2**26)
MAX_TARGET_SIZE_SHARDS = 16
MIN_DOCUMENT_CAPACITY, MIN_TOKEN_CAPACITY, MIN_LENGTH_CAPACITY = 128, 16_384, 128
"""Minimum padded sizes, so that all very small corpora share one compiled kernel."""
NO_TOKEN = -1


class Blocks(NamedTuple):
    """One shard. A block is a range of steps, and each of its lanes holds a document or padding."""

    words: Int[Array, "step lane"]
    """Word indices; `NO_TOKEN` past the end of a lane's document."""
    step_block: Int[Array, " step"]
    first_step: Int[Array, " block"]
    period_index: Int[Array, "block lane"]
    length: Int[Array, "block lane"]
    document_index: Int[Array, "block lane"]
    """The document's row index in the corpus, or -1 for a padding lane."""
    shard_id: Int[Array, ""]
    """The shard's id. It is unique within a run, so each shard has a separate random stream."""

    def sum_by_period(self, array: Array, num_periods: int) -> Array:
        """Sum `array`, whose leading axes are (block, lane), by period."""
        return add(
            jnp.zeros((num_periods, *array.shape[2:]), array.dtype), self.period_index, array
        )

    def add_token_counts(
        self, counts: Array, rows: Array, topics: Array
    ) -> Int[Array, "row topic"]:
        """Return `counts` with 1 added at `[rows, topics]` for each token, excluding padding."""
        flat_index = (jnp.maximum(rows, 0) * counts.shape[1] + topics).ravel()
        is_token = (self.words.ravel() != NO_TOKEN).astype(jnp.int32)
        return add(counts.ravel(), flat_index, is_token).reshape(counts.shape)


def _locate_tokens(blocks: Blocks, document_offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each of a shard's tokens in the corpus, and in the flattened shard."""
    lengths, num_lanes = np.ravel(blocks.length), blocks.length.shape[1]
    position = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    lane_offsets = (
        np.asarray(blocks.first_step, np.int64)[:, None] * num_lanes + np.arange(num_lanes)
    ).ravel()
    corpus_indices = (
        np.repeat(document_offsets[np.ravel(blocks.document_index)], lengths) + position
    )
    return corpus_indices, np.repeat(lane_offsets, lengths) + position * num_lanes


class Layout(NamedTuple):
    """The shards of a corpus, with the mappings back to corpus order."""

    shards: list[Blocks]
    lengths: np.ndarray
    """Document lengths, in corpus order."""

    def compute_token_indices(self) -> np.ndarray:
        """Return each token's flat index in the stacked shards, for the tokens in corpus order."""
        flat_indices = np.empty(self.lengths.sum(), np.int64)
        document_offsets = self.lengths.cumsum() - self.lengths
        for shard_index, blocks in enumerate(self.shards):
            corpus_indices, shard_indices = _locate_tokens(blocks, document_offsets)
            flat_indices[corpus_indices] = shard_indices + shard_index * blocks.words.size
        return flat_indices

    def gather_documents(self, arrays: Sequence[Any]) -> np.ndarray:
        """Gather `arrays`, one (block, lane, ...) array per shard, into corpus order."""
        result = np.empty((len(self.lengths), *arrays[0].shape[2:]), arrays[0].dtype)
        for blocks, shard_values in zip(self.shards, arrays, strict=True):
            rows = np.asarray(blocks.document_index)
            result[rows[rows >= 0]] = np.asarray(shard_values)[rows >= 0]
        return result


def _choose_lanes(descending_lengths: np.ndarray, executor: Executor) -> int:
    """Return the power-of-two lane count that minimizes the estimated cost of a sweep.

    More lanes amortize a step's fixed cost, but every block is padded to its longest document.
    """
    max_lanes, overhead = LANES_AND_OVERHEAD.get(executor.platform, ACCELERATOR_LANES_AND_OVERHEAD)
    max_lanes = min(max_lanes, max(2 * len(descending_lengths) // len(executor.devices) - 1, 1))
    choices = [2**power for power in range(max_lanes.bit_length())]
    return min(
        choices, key=lambda lanes: int(descending_lengths[::lanes].sum()) * (overhead + lanes)
    )


def _count_shards(num_blocks: int, num_tokens: int, executor: Executor) -> int:
    """Return the shard count. It is independent of the CPU core count, so the draws are too."""
    target_tokens, max_tokens = SHARD_TOKENS.get(executor.platform, ACCELERATOR_SHARD_TOKENS)
    target_count = max(
        min(num_tokens / target_tokens, MAX_TARGET_SIZE_SHARDS), num_tokens / max_tokens, 1
    )
    num_shards = -(-num_blocks // 2 ** math.ceil(math.log2(max(num_blocks / target_count, 1))))
    multiple = len(executor.devices)
    if executor.platform == "cpu" and 4 * num_tokens > target_tokens:
        multiple = math.lcm(multiple, 2)
    return min(num_shards + -num_shards % multiple, num_blocks)


def build_layout(
    design: Design,
    words: np.ndarray,
    padding: PaddingPolicy,
    executor: Executor,
    shard_count: int | None = None,
) -> Layout:
    """Arrange `words`, the tokens in corpus order, into shards on the devices of `executor`.

    `shard_count` overrides the automatic shard count.
    """
    lengths = design.document_length.astype(np.int64)
    order = np.lexsort((design.document_frame, -lengths))
    # With padding, choose the lane count as if the corpus already filled the minimum capacity.
    document_capacity = max(len(order), MIN_DOCUMENT_CAPACITY * (padding.cached_sizes is not None))
    padded_lengths = pad_rows(
        lengths[order], document_capacity, min(int(lengths.max()), MIN_LENGTH_CAPACITY)
    )
    num_lanes = padding.get_tuned_size("lanes", _choose_lanes(padded_lengths, executor))
    block_documents = pad_rows(order, len(order) + -len(order) % num_lanes, -1).reshape(
        -1, num_lanes
    )
    num_shards = shard_count or _count_shards(len(block_documents), int(lengths.sum()), executor)
    cycle_position = np.arange(len(block_documents)) % (2 * num_shards)
    shard_documents = [
        block_documents[
            np.minimum(cycle_position, 2 * num_shards - 1 - cycle_position) == shard_index
        ]
        for shard_index in range(num_shards)
    ]
    lengths_with_sentinel = np.append(lengths, 0)
    document_offsets = lengths.cumsum() - lengths
    block_capacity = padding.get_capacity(
        "blocks",
        max(map(len, shard_documents)),
        MIN_DOCUMENT_CAPACITY // num_lanes,
        power_of_two=True,
    )
    max_steps = max(
        int(lengths[assigned_blocks[:, 0]].sum()) for assigned_blocks in shard_documents
    )
    step_capacity = padding.get_capacity(
        "steps", max(max_steps, 1), MIN_TOKEN_CAPACITY // num_lanes, power_of_two=True
    )

    def build_shard(shard_index: int) -> Blocks:
        document = pad_rows(shard_documents[shard_index], block_capacity, -1)
        block_steps = lengths_with_sentinel[document[:, 0]]
        step_block = np.repeat(np.arange(block_capacity), block_steps)
        blocks = Blocks(
            words=to_int32(np.full((step_capacity, num_lanes), NO_TOKEN)),
            step_block=to_int32(pad_rows(step_block, step_capacity)),
            first_step=to_int32(np.cumsum(block_steps) - block_steps),
            period_index=to_int32(design.document_frame[document]),
            length=to_int32(lengths_with_sentinel[document]),
            document_index=to_int32(document),
            shard_id=to_int32(shard_index * executor.hosts.size + executor.hosts.rank),
        )
        corpus_indices, shard_indices = _locate_tokens(blocks, document_offsets)
        blocks.words.ravel()[shard_indices] = words[corpus_indices]
        return blocks

    return Layout(
        executor.distribute_shards([build_shard(shard_index) for shard_index in range(num_shards)]),
        lengths,
    )
