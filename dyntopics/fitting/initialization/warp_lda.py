"""Short runs of a static LDA by WarpLDA (Chen, Li, Zhu and Chen, 2016), at constant cost per token.

A token's collapsed conditional is a document term times a word term:

    p(k) proportional to (n_jk + M / K) (n_vk + r) / (n_k + V r)

Metropolis-Hastings proposals alternate between the two terms. A proposal is the topic of another
token of the same document or word, and its acceptance ratio needs only the other term. So a sweep
visits the tokens once by document and once by word, and reads its counts in order both times. The
counts are fixed during a visit, so the runs are approximate.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Integer, PRNGKeyArray

from dyntopics.fitting.initialization.collapsed_gibbs import compute_expected_tables
from dyntopics.fitting.initialization.split_prune import TokenSample
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.rng.philox import RandomStream
from dyntopics.inference.runtime.indexing import add, take
from dyntopics.inference.runtime.padding import create_padding_policy, pad_rows

MIN_TOKEN_CAPACITY, MIN_ROW_CAPACITY = 2**14, 2**9
"""Minimum padded sizes, so that all very small corpora share one compiled kernel."""


class TokenOrder(NamedTuple):
    """The tokens sorted by row, which is a document or a word. Padding is the last row.

    The counts of that row may overflow, and affect no other row.
    """

    row: Int[Array, " token"]
    row_start: Int[Array, " row"]
    row_length: Int[Array, " row"]
    to_other_order: Int[Array, " token"]
    """The indices that gather an array in this order into the other order."""
    unit_count: Integer[Array, ""]
    """1, in the narrowest type that holds any row's counts, so that they stay in the CPU cache."""


class WarpLayout(NamedTuple):
    by_document: TokenOrder
    by_word: TokenOrder


class WarpState(NamedTuple):
    packed_topics: Int[Array, " token"]
    """In document order: each token's topic in the lowest bits, and then its pending proposals."""
    mass: Float[Array, ""]
    """The documents' Dirichlet concentration (M), summed over the topics."""


def build_warp_layout(tokens: TokenSample) -> tuple[WarpLayout, np.ndarray]:
    """Return the layout of `tokens`, and the position of each token in its document order."""
    padding, token_count = create_padding_policy(), len(tokens.word)
    capacity = padding.get_capacity("tokens", token_count, MIN_TOKEN_CAPACITY)
    row_arrays, orders, lengths = [], [], []
    for name, indices in tokens._asdict().items():
        rows = (np.cumsum(np.bincount(indices) > 0) - 1)[indices]
        row_count = padding.get_capacity(name, int(rows.max(initial=0)) + 2, MIN_ROW_CAPACITY)
        row_arrays.append(pad_rows(rows, capacity, row_count - 1))
        orders.append(np.argsort(row_arrays[-1], kind="stable"))
        lengths.append(np.bincount(row_arrays[-1], minlength=row_count))
    positions = [np.argsort(order) for order in orders]

    def build_order(index: int) -> TokenOrder:
        arrays: dict[str, Any] = {
            "row": row_arrays[index][orders[index]],
            "row_start": lengths[index].cumsum() - lengths[index],
            "row_length": lengths[index],
            "to_other_order": positions[index][orders[1 - index]],
        }
        arrays = {name: array.astype(np.int32) for name, array in arrays.items()}
        unit_count: Any = np.ones((), np.min_scalar_type(lengths[index][:-1].max()))
        return TokenOrder(**arrays, unit_count=unit_count)

    return WarpLayout(build_order(0), build_order(1)), positions[0][:token_count]


def _get_bit_offsets(topic_count: int) -> range:
    """Return the offset of the topic and of each proposal: two proposals if they fit in 31 bits."""
    bit_count = max(topic_count - 1, 1).bit_length()
    return range(0, bit_count * min(31 // bit_count, 3), bit_count)


def pack_topics(topics: Any, topic_count: int) -> Any:
    """Return `packed_topics` in which every proposal is the token's own topic."""
    return topics * sum(1 << offset for offset in _get_bit_offsets(topic_count))


def unpack_topics(packed_topics: Any, topic_count: int, offset: int = 0) -> Any:
    """Return the topics of `packed_topics`, or the proposals at the bit `offset`."""
    return (packed_topics >> offset) & ((1 << _get_bit_offsets(topic_count).step) - 1)


def _visit_rows(
    uniforms: Sequence[Array],
    order: TokenOrder,
    packed_topics: Array,
    pseudo_count: Array | float,
    inverse_totals: Float[Array, " topic"],
) -> tuple[Array, Array]:
    """Accept or reject the pending proposals, and draw new ones from the rows of `order`.

    Returns:
        The new `packed_topics` in the other order; and in this order, the count of each token's
        previous topic in its row.
    """
    topic_count, position = len(inverse_totals), jnp.arange(len(order.row))
    offsets = _get_bit_offsets(topic_count)[1:]
    previous_topic, row_offset = unpack_topics(packed_topics, topic_count), order.row * topic_count
    counts = jnp.zeros(len(order.row_start) * topic_count, order.unit_count.dtype)
    counts = add(counts, row_offset + previous_topic, order.unit_count)

    def get_count(topic: Array) -> Array:
        return take(counts, row_offset + topic).astype(jnp.int32)

    def compute_weight(topic: Array) -> Array:
        other_count = get_count(topic) - (topic == previous_topic)
        return (other_count + pseudo_count) * take(inverse_totals, topic)

    topic, weight = previous_topic, compute_weight(previous_topic)
    for offset, uniform in zip(offsets, uniforms, strict=False):
        proposal = unpack_topics(packed_topics, topic_count, offset)
        proposal_weight = compute_weight(proposal)
        is_accepted = uniform * weight < proposal_weight
        topic = jnp.where(is_accepted, proposal, topic)
        weight = jnp.where(is_accepted, proposal_weight, weight)

    # Without the barriers, XLA would recompute these arrays inside each gather from them.
    packed_topics = topic = jax.lax.optimization_barrier(topic)
    start, other_count = take(order.row_start, order.row), take(order.row_length, order.row) - 1
    for offset, uniform in zip(offsets, uniforms[2:], strict=False):
        target = uniform * (other_count + pseudo_count * topic_count)
        other_token = start + target.astype(jnp.int32)
        other_token = jnp.minimum(other_token + (other_token >= position), len(position) - 1)
        prior_topic = ((target - other_count) / pseudo_count).astype(jnp.int32)
        proposal = jnp.where(
            target < other_count,
            take(topic, other_token),
            jnp.minimum(prior_topic, topic_count - 1),
        )
        packed_topics |= proposal << offset
    packed_topics = take(jax.lax.optimization_barrier(packed_topics), order.to_other_order)
    return packed_topics, get_count(previous_topic)


def run_warp_sweeps(
    key: PRNGKeyArray,
    problem: Problem,
    layout: WarpLayout,
    state: WarpState,
    sweep_count: Array,
    mass_step: Array,
) -> WarpState:
    """Return `state` after `sweep_count` sweeps.

    Each sweep multiplies the mass by the documents' expected table count given their topics, over
    that given only their lengths, to the power `mass_step`.
    """
    topic_count, documents = problem.model.slot_count, layout.by_document
    word_smoothing = problem.search_heuristics.word_smoothing
    is_token = documents.row < len(documents.row_start) - 1
    # Generating a sweep's uniforms would take as long as the rest of it, so it reads random slices.
    token_count = len(is_token)
    pool_stream, start_stream = RandomStream.from_key(key, "warp").split(2)
    pool = pool_stream.uniform((2 * token_count,))

    def run_sweep(index: Array, state: WarpState) -> WarpState:
        starts = (start_stream.fold_in(index).uniform((8,)) * token_count).astype(jnp.int32)
        uniforms = [jax.lax.dynamic_slice_in_dim(pool, start, token_count) for start in starts]
        topics = unpack_topics(state.packed_topics, topic_count)
        totals = add(jnp.zeros(topic_count, jnp.int32), topics, is_token.astype(jnp.int32))
        inverse_totals = 1 / (totals + word_smoothing * problem.word_multiplicities.sum())
        pseudo_count = state.mass / topic_count
        packed_topics, counts = _visit_rows(
            uniforms[:4], documents, state.packed_topics, pseudo_count, inverse_totals
        )
        packed_topics, _ = _visit_rows(
            uniforms[4:], layout.by_word, packed_topics, word_smoothing, inverse_totals
        )
        tables = (compute_expected_tables(counts, pseudo_count) / counts).sum(where=is_token)
        prior_tables = compute_expected_tables(documents.row_length[:-1], state.mass).sum()
        return WarpState(packed_topics, state.mass * (tables / prior_tables) ** mass_step)

    return jax.lax.fori_loop(0, sweep_count, run_sweep, state)
