"""Which documents of a batch join the stream, and in which of its steps."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dyntopics._utils.errors import InputError
from dyntopics.corpus import Corpus
from dyntopics.corpus.periods import Timeline
from dyntopics.streaming import window_advance
from dyntopics.streaming.duplicates import are_row_numbers, find_duplicates
from dyntopics.streaming.state import MonitorConfig, MonitorState
from dyntopics.streaming.window import WindowDocuments


class IrregularRows(NamedTuple):
    """Indices of a batch's rows. `Update` describes each field."""

    late: np.ndarray = np.zeros(0, int)
    too_late: np.ndarray = np.zeros(0, int)
    repeated: np.ndarray = np.zeros(0, int)
    held_back: np.ndarray = np.zeros(0, int)


class Admission(NamedTuple):
    state: MonitorState
    """With its calendar, reading options and pending rows updated."""
    steps: list[tuple[int, WindowDocuments]]
    """In order: each step's period, and the documents that it adds."""
    irregular_rows: IrregularRows


def _resolve_timeline(config: MonitorConfig, state: MonitorState, corpus: Corpus) -> Timeline:
    """Return the stream's timeline, or at its start, the first period of the first batch."""
    if state.documents is None:
        timeline = (
            Timeline.from_times(corpus.times, config.period) if config.period else corpus.timeline
        )
        return timeline.with_ordinal_range(timeline.first_ordinal, timeline.first_ordinal)
    stream_time, batch_time = state.documents.times[0], corpus.times[0]
    if stream_time.dtype.kind != batch_time.dtype.kind:
        raise InputError(
            f"The stream's times are like {stream_time}, but this batch has {batch_time}.",
            "Use dates throughout, or integers throughout.",
            "corpus",
            batch_time,
        )
    return state.timeline


def _merge_options(state: MonitorState, corpus: Corpus) -> MonitorState:
    """Keep the stream's reading options, except those that the batch sets."""
    preprocessor = state.preprocessor or corpus.preprocessor
    pruning, provenance = state.pruning, corpus.provenance
    if preprocessor and corpus.preprocessor:
        if corpus.preprocessor.has_user_tokens and not preprocessor.has_user_tokens:
            raise InputError(
                "The stream uses the built-in tokenizer, and other tokens would change its "
                "vocabulary.",
                "Give this batch as texts without tokenizer=, or start a new stream.",
                "tokenizer",
            )
        pruning = pruning.override_with(corpus.pruning) if pruning else corpus.pruning
    options = state.read_options or provenance.read_options
    options = options._replace(
        day_first=provenance.read_options.day_first
        if options.day_first is None
        else options.day_first,
        metadata=options.metadata
        if provenance.read_options.metadata is None
        else provenance.read_options.metadata,
        group_columns=tuple(
            dict.fromkeys(options.group_columns + provenance.read_options.group_columns)
        ),
    )
    file_mode = state.file_mode & provenance.file_mode
    return state._replace(
        preprocessor=preprocessor, pruning=pruning, read_options=options, file_mode=file_mode
    )


def _read_batch(
    state: MonitorState, corpus: Corpus, held_out: csr_array | None
) -> tuple[WindowDocuments, np.ndarray]:
    """Return the batch as the stream's options read it, and each document's row in `corpus`."""
    options, rows = state.read_options, np.arange(len(corpus))
    assert options is not None
    corpus = corpus.select_metadata(options)
    is_unsplit = corpus.preprocessor and not (
        corpus.is_split or corpus.provenance.read_options.passage_words
    )
    if options.passage_words and is_unsplit and held_out is None:
        corpus, rows = corpus.split_passages(options.passage_words)
    bag = corpus.unpruned_bag
    if state.documents is not None:
        bag = corpus.count_words_with_preprocessor(state.preprocessor, state.documents.bag.words)
    return WindowDocuments.from_corpus(corpus, bag, held_out), rows


def _choose_latest_period(state: MonitorState, periods: np.ndarray, config: MonitorConfig) -> int:
    heuristics = config.heuristics.streaming.window
    timeline, records = state.timeline, state.records[-heuristics.recent_periods :]
    history = {timeline.last_ordinal: 0} | {
        record.period: record.document_count for record in records
    }
    pending = (
        periods[:0] if state.pending is None else timeline.compute_ordinals(state.pending.times)
    )
    return window_advance.choose_latest_period(
        dict(sorted(history.items())), periods, pending, config.window, heuristics
    )


def _plan_steps(
    timeline: Timeline, documents: WindowDocuments, window: int
) -> list[tuple[int, WindowDocuments]]:
    """Late rows join the first step, or get one of their own if that would exclude them."""
    periods = timeline.compute_ordinals(documents.times)
    current = periods[periods >= timeline.last_ordinal]
    first_step = current.min() if len(current) else timeline.last_ordinal
    if (periods <= first_step - window).any():
        first_step = timeline.last_ordinal
    steps = pd.Series(periods).groupby(periods.clip(first_step)).indices
    return [(int(period), documents.select_rows(steps[period])) for period in sorted(steps)]


def admit_batch(
    config: MonitorConfig,
    state: MonitorState,
    corpus: Corpus,
    held_out: csr_array | None,
    accept_gaps: bool,
) -> Admission:
    timeline = _resolve_timeline(config, state, corpus)
    state = _merge_options(state, corpus)._replace(timeline=timeline)
    batch, rows = _read_batch(state, corpus, held_out)
    periods, is_repeated = timeline.compute_ordinals(batch.times), np.zeros(len(rows), bool)
    if (earlier := state.documents) is not None:
        earlier = earlier if state.pending is None else earlier.concatenate(state.pending)
        has_row_numbers = are_row_numbers(corpus.row_ids)
        is_repeated = find_duplicates(batch, earlier, state.evicted_hashes, has_row_numbers)
    is_too_late = ~is_repeated & (periods <= timeline.last_ordinal - config.window)
    is_accepted = ~is_repeated & ~is_too_late
    is_unlabelled = not corpus.provenance.has_labels or corpus.index.equals(
        pd.RangeIndex(len(corpus))
    )
    documents = batch.select_rows(is_accepted).assign_ids(state.accepted_count, is_unlabelled)
    documents = documents if state.pending is None else state.pending.concatenate(documents)
    if accept_gaps:
        latest = max(periods.max(), timeline.last_ordinal)
    else:
        latest = _choose_latest_period(state, periods[is_accepted], config)
    is_pending = timeline.compute_ordinals(documents.times) > latest
    if not accept_gaps:
        window_advance.reject_implausible_gaps(
            timeline, documents.times[~is_pending], config.window
        )
    irregular_rows = IrregularRows(
        late=np.unique(rows[is_accepted & (periods < timeline.last_ordinal)]),
        too_late=np.unique(rows[is_too_late]),
        repeated=np.unique(rows[is_repeated]),
        held_back=np.unique(rows[periods > latest]),
    )
    return Admission(
        state._replace(
            accepted_count=state.accepted_count + int(is_accepted.sum()),
            pending=documents.select_rows(is_pending) if is_pending.any() else None,
        ),
        _plan_steps(timeline, documents.select_rows(~is_pending), config.window),
        irregular_rows,
    )
