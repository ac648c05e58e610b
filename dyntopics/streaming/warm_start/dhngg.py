"""The DHNGG in a sliding window: chains are warm-started from the previous window's state."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dyntopics.corpus.bag import Bag
from dyntopics.fitting.algorithms.gibbs import ChainState, GibbsSampler
from dyntopics.fitting.alignment.across_chains import Run
from dyntopics.fitting.driver import InferenceResult
from dyntopics.fitting.fit_request import FitRequest, RandomPurpose
from dyntopics.fitting.schedule import choose_schedule
from dyntopics.fitting.workers import Job, run_jobs
from dyntopics.inference.configs import MCMC
from dyntopics.inference.gibbs.state import Chain
from dyntopics.models import DHNGG
from dyntopics.models.priors import mix_with_background
from dyntopics.streaming.warm_start import births, reservoir


class DHNGGWindowState(NamedTuple):
    """The state passed from one window's best chain to the next window.

    The per-token arrays `words`, `topics` and `is_foreground` are ordered by document.
    """

    document_ids: np.ndarray
    vocabulary: pd.Index
    lengths: np.ndarray
    words: np.ndarray
    topics: np.ndarray
    is_foreground: np.ndarray
    """Whether each token came from its topic's foreground words rather than the background."""
    hyperparameters: dict[str, np.ndarray]
    mass: float
    slots: np.ndarray
    """The slots that were reported as topics."""
    reservoir: Bag
    """Each slot's reservoir sample of the tokens that have left the window."""


def _transfer_assignments(
    previous: DHNGGWindowState, request: FitRequest, document_ids: np.ndarray
) -> tuple[np.ndarray, Bag]:
    """Return the new window's initial topic assignments and the updated reservoir.

    Tokens in both windows keep their slots, and the others get -1. The foreground tokens of evicted
    documents are added to the reservoir.
    """
    vocabulary, slot_count = request.corpus.vocabulary, previous.reservoir.counts.shape[0]
    is_retained = np.repeat(np.isin(previous.document_ids, document_ids), previous.lengths)
    is_from_previous = np.repeat(
        np.isin(document_ids, previous.document_ids), request.corpus.lengths
    )
    # Both windows sort tokens by document and word, so shared tokens are in the same order.
    topics = np.full(len(is_from_previous), -1)
    topics[is_from_previous & vocabulary.isin(previous.vocabulary)[request.token_words]] = (
        previous.topics[is_retained & previous.vocabulary.isin(vocabulary)[previous.words]]
    )
    is_evicted = ~is_retained & previous.is_foreground
    entries = (
        np.ones(is_evicted.sum(), np.int32),
        (previous.topics[is_evicted], previous.words[is_evicted]),
    )
    evicted = Bag(csr_array(entries, (slot_count, len(previous.vocabulary))), previous.vocabulary)
    capacity = request.heuristics.streaming.warm_start.reservoir_tokens
    rng = request.create_rng(0, RandomPurpose.RESERVOIR)
    return topics, reservoir.add_tokens(rng, previous.reservoir, evicted, capacity)


@dataclass(frozen=True)
class DHNGGWarmStart:
    """The `GibbsWarmStart` of a window whose documents have the ids `document_ids` in the stream.

    `tracked_slots` lists the slots that have a topic id. Those topics keep their slots.
    """

    previous: DHNGGWindowState | None
    document_ids: np.ndarray
    tracked_slots: np.ndarray

    @property
    def is_first(self) -> bool:
        return self.previous is None

    @property
    def min_topics(self) -> int:
        """The previous slot count: an automatic `max_topics` never shrinks."""
        return self.previous.reservoir.counts.shape[0] if self.previous else 0

    def choose_config(self, request: FitRequest) -> MCMC:
        """Return the default inference configuration."""
        return MCMC(chains=1)

    def create_sampler(self, model: DHNGG, config: MCMC, request: FitRequest) -> GibbsSampler:
        return WindowSampler(model, config, request, self)

    def get_next_state(self, request: FitRequest, result: InferenceResult) -> DHNGGWindowState:
        return result.state


class WindowSampler(GibbsSampler):
    """A Gibbs sampler whose chains all start from one shared topic search."""

    def __init__(
        self, model: DHNGG, config: MCMC, request: FitRequest, warm_start: DHNGGWarmStart
    ) -> None:
        slot_count, previous = model.slot_count, warm_start.previous
        self.document_ids = warm_start.document_ids
        if previous:
            topics, history = _transfer_assignments(previous, request, self.document_ids)
            history = reservoir.add_slots(history, slot_count)
            mass = previous.mass
        else:
            topics = np.full(len(request.token_words), -1)
            history = reservoir.create_empty_reservoir(slot_count)
            mass = request.heuristics.fitting.search.initial_mass_per_topic * slot_count
        self.hyperparameters = previous and request.executor.device_put(previous.hyperparameters)
        history_counts = reservoir.as_history_counts(history, request.corpus.vocabulary)
        super().__init__(model, config, request, history_counts)

        heuristics = request.heuristics.streaming.warm_start
        self.schedule = choose_schedule(config, len(topics), slot_count, heuristics.schedule)
        if previous is None and config.warmup is None:
            self.schedule = self.schedule._replace(warmup=heuristics.first_window_warmup)

        is_tracked = np.isin(np.arange(slot_count), warm_start.tracked_slots)
        is_released = (
            np.isin(np.arange(slot_count), previous.slots if previous else []) & ~is_tracked
        )
        search = births.search_window_topics(
            self.problem,
            self.layout,
            request,
            topics,
            mass,
            is_tracked,
            is_released,
            config.rough_sweeps,
        )
        [self.search_result] = run_jobs([search], total_work=0, progress=False)
        self.problem = self.search_result.problem
        self.reservoir = reservoir.clear_slots(history, self.search_result.is_cleared)

    def precompile(self) -> None:
        """Do nothing: the search has ended, so there is no work for compilation to overlap."""

    def initialize_chain(self, chain: int) -> Job[ChainState]:
        yield 0
        collapsed_state = self.search_result.collapsed_state
        return self.build_initial_state(collapsed_state, chain, self.hyperparameters)

    def summarize_best_run(self, best_run: Run) -> tuple[np.ndarray, DHNGGWindowState]:
        """Return the tracked and newly born slots, and the state for the next window."""
        slots = births.choose_slots(
            self.search_result,
            best_run.totals.shares.mean(0, np.float64)[:, :-1],
            self.request.design.period_token_counts,
            self.request.heuristics.streaming.births,
        )
        return slots, self._build_window_state(jax.device_get(best_run.final_state[0]), slots)

    def _build_window_state(self, chain: Chain, slots: np.ndarray) -> DHNGGWindowState:
        corpus, words, state = self.request.corpus, self.request.token_words, chain.state
        padded_topics = np.ravel([shard_state.topics for shard_state in chain.documents])
        topics = padded_topics[self.layout.compute_token_indices()]
        knot = np.repeat(
            self.knots.compute_interpolation_matrix().argmax(1)[corpus.frames], corpus.lengths
        )
        word_probs = mix_with_background(
            state.hyperparameters,
            state.foreground_words[knot, words, topics],
            state.base_measure[words],
        )
        background_probs = state.hyperparameters["word_background"] * state.base_measure[words]
        uniforms = self.request.create_rng(0, RandomPurpose.FOREGROUND).random(len(words))
        return DHNGGWindowState(
            document_ids=self.document_ids,
            vocabulary=corpus.vocabulary,
            lengths=corpus.lengths,
            words=words.astype(np.int32),
            topics=topics.astype(np.int16),
            is_foreground=np.asarray(uniforms * word_probs >= background_probs),
            hyperparameters=jax.device_get(state.hyperparameters),
            mass=float(self.search_result.collapsed_state.prior.mass),
            slots=slots,
            reservoir=self.reservoir,
        )
