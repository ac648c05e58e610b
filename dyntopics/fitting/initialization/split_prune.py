"""Split and prune moves on topics, for the initialization of a chain.

Single-token updates cannot separate two merged topics, and need thousands of sweeps to empty a
topic that duplicates another or fits noise. These moves do both. They are greedy and do not
preserve the posterior, so they end before the first exact sweep.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dyntopics.heuristics.fitting import SearchHeuristics
from dyntopics.inference.runtime.executor import Executor

ELEMENTS_PER_CHUNK = 2**17


class TokenSample(NamedTuple):
    """The document index and the word index of each token."""

    document: np.ndarray
    word: np.ndarray

    def select_rows(self, selection: np.ndarray) -> "TokenSample":
        return TokenSample(self.document[selection], self.word[selection])


def draw_rows(uniforms: np.ndarray, unnormalized_probs: np.ndarray) -> np.ndarray:
    """Draw a column index for each row of `unnormalized_probs`, by inverse CDF of `uniforms`.

    The search selects a group of columns and then a column in it, because `cumsum` over whole rows
    is slow.
    """
    row_count, column_count = unnormalized_probs.shape
    group_size = max(n for n in range(1, int(column_count**0.5) + 1) if column_count % n == 0)
    grouped_probs = unnormalized_probs.reshape(row_count, column_count // group_size, group_size)
    group_cumsum = np.cumsum(np.einsum("ngs->ng", grouped_probs), axis=1)
    target = uniforms[:, None] * group_cumsum[:, -1:]
    group = (group_cumsum > target).argmax(1)
    column_cumsum = np.cumsum(grouped_probs[np.arange(row_count), group], axis=1)
    remaining_mass = np.take_along_axis(group_cumsum, group[:, None], 1) - target
    return group * group_size + (
        (column_cumsum > 0) & (column_cumsum[:, -1:] - column_cumsum < remaining_mass)
    ).argmax(1)


class Counts:
    """Smoothed document-topic and word-topic counts, updated in place."""

    def __init__(
        self, document_prior: np.ndarray, word_prior: np.ndarray, executor: Executor
    ) -> None:
        self.by_document, self.executor = document_prior.astype(np.float32), executor
        self.by_word = word_prior * np.ones(document_prior.shape[1], np.float32)
        self.sizes = self.by_word.sum(0, np.float64)

    def add(self, tokens: TokenSample, topic: np.ndarray, increment: float) -> None:
        """Add `increment` to the counts of `tokens` at their assignments `topic`."""
        for counts, row in zip((self.by_document, self.by_word), tokens, strict=True):
            np.add.at(
                counts.ravel(),
                row.astype(np.int64) * len(self.sizes) + topic,
                np.float32(increment),
            )
        self.sizes += increment * np.bincount(topic, minlength=len(self.sizes))

    def _map_chunks(self, chunk_fn: Callable[..., np.ndarray], *columns: np.ndarray) -> np.ndarray:
        """Apply `chunk_fn` to cache-sized chunks of tokens, and concatenate the results.

        The first two `columns` are document and word indices, for which `chunk_fn` receives copies
        of the rows of counts. It receives slices of the other columns.
        """

        def process_chunk(start: int) -> np.ndarray:
            document, word, *extra_columns = (
                column[start : start + chunk_size] for column in columns
            )
            return chunk_fn(
                self.by_document.take(document, 0), self.by_word.take(word, 0), *extra_columns
            )

        chunk_size = ELEMENTS_PER_CHUNK // len(self.sizes)
        calls = (partial(process_chunk, start) for start in range(0, len(columns[0]), chunk_size))
        return np.concatenate(self.executor.run_concurrently(*calls))

    def compute_log_likelihood(
        self, tokens: TokenSample, topic_mask: np.ndarray, background: float
    ) -> float:
        """Return the predictive log likelihood of `tokens` under the topics in `topic_mask`.

        A word `v` in document `j` has the probability

            (1 - background) sum_k theta_jk phi_kv + background f_v

        where `theta` and `phi` are the normalized counts and `f` is the overall word frequency.
        """
        inverse_totals, float_mask = (
            (topic_mask / self.sizes).astype(np.float32),
            topic_mask.astype(np.float32),
        )

        def compute_probs(document_counts: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
            background_probs = word_counts.sum(1) / self.sizes.sum() if background else 0
            probs = np.einsum(
                "nk,k->n",
                np.multiply(word_counts, document_counts, out=word_counts),
                inverse_totals,
            )
            probs /= np.einsum("nk,k->n", document_counts, float_mask)
            return probs + background * (background_probs - probs)

        return np.log(self._map_chunks(compute_probs, *tokens)).sum(dtype=float)

    def reassign(
        self,
        rng: np.random.Generator,
        tokens: TokenSample,
        topic: np.ndarray,
        topic_mask: np.ndarray,
    ) -> np.ndarray:
        """Resample the topics of `tokens` among `topic_mask`, update the counts, and return them.

        The tokens are drawn in parallel, each conditional on the current assignments `topic` of all
        others.
        """
        inverse_totals = (topic_mask / self.sizes).astype(np.float32)

        def draw_topics(
            unnormalized_probs: np.ndarray,
            word_counts: np.ndarray,
            topic: np.ndarray,
            uniforms: Any,
        ) -> Any:
            for counts in (unnormalized_probs, word_counts):
                counts.ravel()[np.arange(len(topic)) * len(inverse_totals) + topic] -= 1
            unnormalized_probs *= word_counts
            unnormalized_probs *= inverse_totals
            return draw_rows(uniforms, unnormalized_probs)

        new_assignments = self._map_chunks(draw_topics, *tokens, topic, rng.random(len(topic)))
        self.add(tokens, topic, -1.0)
        self.add(tokens, new_assignments, 1.0)
        return new_assignments


def prune_topics(
    rng: np.random.Generator,
    counts: Counts,
    tokens: TokenSample,
    topic: np.ndarray,
    validation_tokens: TokenSample,
    protected_mask: np.ndarray,
    background: float,
    heuristics: SearchHeuristics,
) -> tuple[np.ndarray, np.ndarray]:
    """Prune the topics that do not help to predict `validation_tokens`, smallest first.

    A topic's tokens are resampled among the other topics, which merges a duplicate into its
    original and disperses a topic that fits noise. The move is accepted if the topic's gain is
    below 0, or below `min_duplicate_gain` for a duplicate. `counts` must hold only the priors, and
    is modified.

    Return the new assignments and each topic's gain: NaN if the topic is in `protected_mask` or was
    not tested, and -inf if it was pruned.
    """
    topic, topic_sizes = topic.copy(), np.bincount(topic, minlength=len(protected_mask))
    gains = np.full(len(protected_mask), np.nan)
    counts.add(tokens, topic, 1.0)
    topic_mask = topic_sizes > 0
    log_likelihood = counts.compute_log_likelihood(validation_tokens, topic_mask, background)
    for slot in np.argsort(topic_sizes, kind="stable"):
        if protected_mask[slot] or not topic_mask[slot] or topic_mask.sum() == 1:
            continue
        token_indices = np.flatnonzero(topic == slot)
        topic_tokens = tokens.select_rows(token_indices)
        proposal = topic[token_indices]
        topic_mask[slot] = False
        for _ in range(heuristics.reassignment_sweeps):
            proposal = counts.reassign(rng, topic_tokens, proposal, topic_mask)
        pruned_log_likelihood = counts.compute_log_likelihood(
            validation_tokens, topic_mask, background
        )
        gain = (
            (log_likelihood - pruned_log_likelihood)
            / len(token_indices)
            * len(topic)
            / len(validation_tokens.word)
        )
        overall_shares = counts.sizes * topic_mask / (counts.sizes @ topic_mask)
        is_duplicate = (
            np.bincount(proposal, minlength=len(topic_sizes)) / len(proposal) - overall_shares
        ).max() > heuristics.duplicate_excess_share
        if gain < heuristics.min_duplicate_gain * is_duplicate:
            topic[token_indices] = proposal
            log_likelihood, gains[slot] = pruned_log_likelihood, -np.inf
        else:
            counts.add(topic_tokens, proposal, -1.0)
            counts.add(topic_tokens, topic[token_indices], 1.0)
            topic_mask[slot], gains[slot] = True, gain
    return topic, gains


def _bisect_topic(
    rng: np.random.Generator, tokens: TokenSample, power_iterations: int
) -> np.ndarray:
    """Return a mask that splits one topic's tokens in two by document (spectral bisection).

    The mask is the sign of the leading contrast between documents in the normalized document-word
    counts, computed by power iteration.
    """
    document, word = tokens
    counts = csr_array((np.ones(len(word)), (document, word)))
    document_totals, word_totals = counts.sum(axis=1), counts.sum(axis=0)
    # Adding the mean stops a few rare words or short documents from dominating the contrast.
    document_weight, word_weight = (
        1 / (x + x[x > 0].mean()) for x in (document_totals, word_totals)
    )
    contrast = rng.normal(size=len(document_totals))
    for _ in range(power_iterations):
        contrast = document_weight * (counts @ (word_weight * (contrast @ counts)))
        contrast -= np.average(contrast, weights=document_totals)
        contrast /= np.abs(contrast).max() + 1e-300
    return contrast[document] > 0


def split_topics(
    rng: np.random.Generator,
    tokens: TokenSample,
    topic: np.ndarray,
    split_counts: np.ndarray,
    fixed_mask: np.ndarray,
    heuristics: SearchHeuristics,
) -> np.ndarray:
    """Return the assignments `topic` after bisecting one topic into each free slot.

    Topics with the lowest `split_counts` are split first, and among those the largest. Slots in
    `fixed_mask` are neither split nor filled.
    """
    slot_count = len(split_counts)
    new_assignments, topic_sizes = topic.copy(), np.bincount(topic, minlength=slot_count)
    is_free = topic_sizes < heuristics.free_slot_threshold * len(topic) / slot_count
    free_slots, used_slots = (
        np.flatnonzero(is_free & ~fixed_mask),
        np.flatnonzero(~is_free & ~fixed_mask),
    )
    parents = used_slots[np.lexsort((-topic_sizes[used_slots], split_counts[used_slots]))]
    for parent, slot in zip(parents, free_slots, strict=False):
        token_indices = np.flatnonzero(topic == parent)
        is_moved = _bisect_topic(
            rng, tokens.select_rows(token_indices), heuristics.power_iterations
        )
        new_assignments[token_indices[is_moved]] = slot
    return new_assignments
