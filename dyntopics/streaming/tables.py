"""Tables of a monitor's full history. The `Monitor` methods document their columns."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from dyntopics._utils.validation import validate_choice
from dyntopics.results.estimates import BAND_NAMES
from dyntopics.results.trend_tables import EVENT_COLUMNS, PERIOD_DTYPE, build_table
from dyntopics.results.word_tables import DEFAULT_PATH_WORD_COUNT, concatenate_by_topic
from dyntopics.streaming.history import PeriodRecord
from dyntopics.streaming.state import MonitorState

TOPIC_COLUMNS = {
    "topic": np.int64,
    "label": str,
    "share": float,
    "first_period": PERIOD_DTYPE,
    "last_period": PERIOD_DTYPE,
    "status": str,
    "words": str,
}
THREAD_COLUMNS = {
    "period": PERIOD_DTYPE,
    "topic": np.int64,
    "next_period": PERIOD_DTYPE,
    "similarity": float,
    "best_match": "Int64",
    "best_similarity": float,
}
REVISION_COLUMNS = {
    "topic": np.int64,
    "period": PERIOD_DTYPE,
    "share": float,
    "documents": np.int64,
    "late_documents": np.int64,
}


def tabulate_topics(state: MonitorState, first: int = 0) -> pd.DataFrame:
    """Return the table of the topics with ids from `first` on."""
    document_count = sum(record.document_count for record in state.records)
    rows = [
        (
            topic_id,
            topic.label,
            topic.share_sum / document_count,
            topic.first_period,
            topic.last_period,
            topic.status,
            topic.words,
        )
        for topic_id, topic in enumerate(state.tracker.topics[first:], first)
    ]
    return build_table(state.timeline, rows, TOPIC_COLUMNS)


def tabulate_events(state: MonitorState, first: int = 0) -> pd.DataFrame:
    """Return the table of the events from index `first` on."""
    return build_table(state.timeline, state.tracker.events[first:], EVENT_COLUMNS)


def tabulate_revisions(state: MonitorState) -> pd.DataFrame:
    rows = [
        (topic, revision.period, share, revision.documents, revision.late_documents)
        for revision in state.revisions
        for topic, share in zip(revision.ids, revision.shares, strict=True)
    ]
    return build_table(state.timeline, rows, REVISION_COLUMNS)


def tabulate_threads(state: MonitorState, min_similarity: float) -> pd.DataFrame:
    rows = [
        (
            previous.period,
            topic,
            record.period,
            similarity,
            match if best_similarity >= min_similarity else None,
            best_similarity,
        )
        for previous, record in pairwise(state.records)
        for topic, match, similarity, best_similarity in zip(
            previous.topic_ids, record.best_matches, *record.cosines.reshape(2, -1), strict=True
        )
    ]
    return build_table(state.timeline, rows, THREAD_COLUMNS)


def tabulate_top_words(
    state: MonitorState, records: Iterable[PeriodRecord], count: int
) -> pd.DataFrame:
    table = concatenate_by_topic([record.get_top_words(count) for record in records])
    table = table.astype({"word": str})
    return table.assign(period=state.timeline.compute_period_starts(table["period"].to_numpy()))


def tabulate_word_paths(
    state: MonitorState, topic: int, words: str | Iterable[str] | None
) -> pd.DataFrame:
    probs_by_period = {
        record.period: record.tabulate_topic_words().loc[topic]
        for record in state.records
        if topic in record.topic_ids
    }
    paths = pd.DataFrame(
        {period: word_probs[word_probs > 0] for period, word_probs in probs_by_period.items()}
    )
    if words is None:
        words = paths.sum(axis=1).nlargest(DEFAULT_PATH_WORD_COUNT).index
    requested_words = words.split() if isinstance(words, str) else words
    paths = paths.loc[
        [
            validate_choice(word, paths.index, "among the topic's kept words")
            for word in requested_words
        ]
    ]
    return pd.DataFrame(
        {
            "topic": topic,
            "word": paths.index.repeat(len(probs_by_period)),
            "period": np.tile(
                state.timeline.compute_period_starts(np.array(list(probs_by_period))), len(paths)
            ),
            "probability": paths.to_numpy().ravel(),
        }
    )


class _PeriodShares(NamedTuple):
    period: int
    documents: int
    ids: np.ndarray
    bands: np.ndarray
    main_shares: np.ndarray

    @classmethod
    def from_record(cls, record: PeriodRecord) -> "_PeriodShares":
        return cls(
            record.period, record.document_count, record.ids, record.bands, record.main_shares
        )

    @classmethod
    def from_forecast(cls, record: PeriodRecord, steps: int) -> "_PeriodShares":
        missing = np.full(len(record.ids), np.nan)
        return cls(
            record.period + steps, 0, record.ids, record.extrapolate_forecast(steps), missing
        )


def _tabulate_shares(state: MonitorState, rows: list[_PeriodShares]) -> pd.DataFrame:
    periods, documents, ids, bands, main_shares = zip(*rows, strict=True) if rows else [()] * 5
    sizes = np.array([len(topic_ids) for topic_ids in ids], int)
    values = np.hstack(
        [np.zeros((len(BAND_NAMES), 0)), *(band.reshape(len(BAND_NAMES), -1) for band in bands)]
    )
    return pd.DataFrame(
        {
            "topic": np.concatenate([np.zeros(0, np.int64), *ids]),
            "period": state.timeline.compute_period_starts(
                np.repeat(np.array(periods, np.int64), sizes)
            ),
            **dict(zip(BAND_NAMES, values, strict=True)),
            "documents": np.repeat(np.array(documents, np.int64), sizes),
            "main_share": np.concatenate([np.zeros(0), *main_shares]),
        }
    )


def tabulate_prevalence(state: MonitorState) -> pd.DataFrame:
    """Return each period's shares, filling periods without documents with the last forecast."""
    rows = [_PeriodShares.from_record(record) for record in state.records[:1]]
    for previous, record in pairwise(state.records):
        horizons = range(1, record.period - previous.period)
        rows += [_PeriodShares.from_forecast(previous, horizon) for horizon in horizons]
        rows.append(_PeriodShares.from_record(record))
    return _tabulate_shares(state, rows)


def tabulate_forecast(state: MonitorState) -> pd.DataFrame:
    rows = [_PeriodShares.from_forecast(record, 1) for record in state.records[-1:]]
    return _tabulate_shares(state, rows).drop(columns=["documents", "main_share"])
