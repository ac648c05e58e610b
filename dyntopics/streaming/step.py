"""One monitor step: slide the window to a period, fit it, and record the results."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from dyntopics.corpus import Corpus
from dyntopics.corpus.bag import Bag
from dyntopics.corpus.text.preprocessor import match_seeds
from dyntopics.corpus.text.pruning import Pruning
from dyntopics.fitting.driver import run_inference
from dyntopics.fitting.fit_request import FitRequest
from dyntopics.inference.runtime.executor import Executor
from dyntopics.inference.runtime.padding import PaddingPolicy
from dyntopics.models import DHNGG, PLSA
from dyntopics.results.estimates import Estimates
from dyntopics.results.fit import Fit
from dyntopics.results.training_data import TrainingData
from dyntopics.streaming.announcements import announce_events
from dyntopics.streaming.duplicates import MAX_EVICTED_HASHES
from dyntopics.streaming.recording import get_closed_records, get_latest_words, record_period
from dyntopics.streaming.state import MonitorConfig, MonitorState
from dyntopics.streaming.topic_tracker import WindowObservation
from dyntopics.streaming.warm_start import reservoir
from dyntopics.streaming.warm_start.dhngg import DHNGGWarmStart
from dyntopics.streaming.warm_start.plsa import PLSAWarmStart
from dyntopics.streaming.window import WindowDocuments


def _create_warm_start(
    config: MonitorConfig, state: MonitorState, document_ids: np.ndarray
) -> PLSAWarmStart | DHNGGWarmStart:
    if isinstance(config.model, PLSA):
        previous = state.window_state if config.adaptive else None
        return PLSAWarmStart(previous, document_ids, is_first=state.fit is None)
    tracked_slots = np.array(list(state.tracker.ids_by_slot), int)
    return DHNGGWarmStart(state.window_state, document_ids, tracked_slots)


def _repeat_last_fit(fit: Fit, corpus: Corpus) -> tuple[Corpus, Estimates]:
    """Return the topics and latest shares of `fit` for a window that has no tokens."""
    estimates = fit.estimates.select_periods(np.full(corpus.timeline.num_periods, -1))
    latest_shares = fit.summary.shares[-1].astype(np.float32)
    mixtures = np.tile(latest_shares, (len(corpus), 1))
    shares = np.tile(latest_shares, (*estimates.shares.shape[:3], 1))
    vocabulary = fit.training_data.vocabulary
    counts = corpus.unpruned_bag._replace(counts=0 * corpus.unpruned_bag.counts).reindex_counts(
        vocabulary
    )
    corpus = replace(corpus, counts=counts, vocabulary=vocabulary)
    return corpus, estimates._replace(
        shares=shares, mixtures=mixtures, held_out_log_likelihoods=None, snapshots=[]
    )


def _slide_window(
    config: MonitorConfig, state: MonitorState, new_documents: WindowDocuments, period: int
) -> MonitorState:
    """Add `new_documents`, and evict the documents before the window that ends at `period`."""
    documents, timeline = state.documents, state.timeline
    documents = new_documents if documents is None else documents.concatenate(new_documents)
    window_start = period - config.window + 1
    if state.fit and period > timeline.last_ordinal:
        state = state._replace(closed_words=get_latest_words(state.fit))
    is_retained = timeline.compute_ordinals(documents.times) >= window_start
    evicted = Bag(
        csr_array([~is_retained], dtype=np.int32) @ documents.bag.counts, documents.bag.words
    )
    rng = np.random.default_rng((config.seed, state.step_count))
    evicted_hashes = np.concatenate([state.evicted_hashes, documents.row_hashes[~is_retained]])
    return state._replace(
        evicted_hashes=evicted_hashes[-MAX_EVICTED_HASHES:],
        tracker=state.tracker.retire_dead_topics(window_start, len(_get_seeds(config))),
        evicted_sample=reservoir.add_tokens(
            rng,
            state.evicted_sample,
            evicted,
            config.heuristics.streaming.window.evicted_sample_tokens,
        ),
        timeline=timeline.with_ordinal_range(timeline.first_ordinal, period),
        documents=documents.select_rows(is_retained),
        step_count=state.step_count + 1,
        padding=dict(state.padding or {}),
    )


def _get_seeds(config: MonitorConfig) -> dict[str, tuple[str, ...]]:
    return config.model.words.seeds if isinstance(config.model, DHNGG) else {}


def _build_window_corpus(config: MonitorConfig, state: MonitorState) -> Corpus:
    """Return the window's documents on a full window of periods, plus one for the forecast."""
    documents, period = state.documents, state.timeline.last_ordinal
    assert documents is not None
    seeds = match_seeds(_get_seeds(config), state.preprocessor, documents.bag.words)
    corpus = documents.build_corpus(
        state.timeline.with_ordinal_range(period - config.window + 1, period + 1),
        state.pruning or Pruning(),
        [word for words in seeds.values() for word in words],
        config.heuristics.streaming.window,
    )
    return replace(corpus, preprocessor=state.preprocessor)


def _build_request(
    config: MonitorConfig, state: MonitorState, corpus: Corpus, executor: Executor
) -> FitRequest:
    assert state.documents is not None
    held_out = state.documents.held_out.reindex_counts(corpus.vocabulary)
    [seed] = np.random.SeedSequence(config.seed, spawn_key=(state.step_count,)).generate_state(1)
    return FitRequest(
        corpus,
        held_out if held_out.nnz else None,
        int(seed),
        progress=False,
        padding=PaddingPolicy(state.padding),
        forecast_period_count=1,
        executor=executor,
        heuristics=config.heuristics,
    )


def _build_observation(
    state: MonitorState, request: FitRequest, estimates: Estimates, is_new: np.ndarray
) -> WindowObservation:
    corpus = request.corpus
    has_words, latest_index = corpus.lengths > 0, corpus.timeline.num_periods - 2
    return WindowObservation(
        estimates.select_periods(slice(-1)),
        corpus.vocabulary,
        state.timeline.last_ordinal,
        period_document_counts=np.bincount(corpus.frames[has_words], minlength=latest_index + 1),
        new_document_count=int((is_new & has_words & (corpus.frames == latest_index)).sum()),
        earlier_document_count=sum(record.document_count for record in get_closed_records(state)),
        latest_word_counts=(corpus.frames == latest_index).astype(int) @ corpus.counts,
        evicted_word_counts=state.evicted_sample.reindex_counts(corpus.vocabulary).toarray()[0],
        heuristics=request.heuristics,
    )


def run_step(
    config: MonitorConfig,
    state: MonitorState,
    new_documents: WindowDocuments,
    period: int,
    executor: Executor,
) -> MonitorState:
    """Add `new_documents`, refit the window that ends at `period`, and return the new state.

    No new document may be later than `period`.
    """
    state = _slide_window(config, state, new_documents, period)
    documents, event_count = state.documents, len(state.tracker.events)
    assert documents is not None
    corpus, held_out = _build_window_corpus(config, state), None
    if corpus.counts.nnz:
        request = _build_request(config, state, corpus, executor)
        warm_start = _create_warm_start(config, state, documents.document_ids)
        inference = config.inference or warm_start.choose_config(request)
        result = run_inference(config.model, inference, request, warm_start)
        is_new = np.isin(documents.document_ids, new_documents.document_ids)
        observation = _build_observation(state, request, result.estimates, is_new)
        tracker, ids = state.tracker.observe_window(observation)
        state = state._replace(
            window_state=warm_start.get_next_state(request, result), tracker=tracker
        )
        declaration = result.declaration | {"seed": config.seed}
        estimates, held_out = result.estimates.relabel_topics(ids), request.held_out
    elif state.fit:
        declaration = state.fit.declaration
        corpus, estimates = _repeat_last_fit(state.fit, corpus)
    else:
        return state
    training_data = replace(TrainingData.from_corpus(corpus, held_out), excerpts=documents.excerpts)
    state = record_period(config, state, Fit(declaration, training_data, estimates))
    assert state.fit is not None
    tracker = announce_events(
        state.tracker,
        event_count,
        state.fit.summary,
        state.records,
        config.heuristics.streaming.announcements,
    )
    return state._replace(tracker=tracker)
