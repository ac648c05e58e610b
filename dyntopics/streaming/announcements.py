"""A step's events: the tracker's births, deaths and revivals, and rises and falls in the history.

An event has the period in which it is announced, so a closed period never gains one.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import logit

from dyntopics.heuristics.streaming import AnnouncementHeuristics
from dyntopics.results.change_points import infer_levels
from dyntopics.results.changes import find_changes
from dyntopics.results.events import EventKind
from dyntopics.results.importance import compute_importance
from dyntopics.results.summary import Summary
from dyntopics.streaming.history import PeriodRecord
from dyntopics.streaming.topic_tracker import ALIVE, StreamEvent, TopicTracker

UNOBSERVED_SIZE = 1e-9


def _is_upward(kind: str) -> bool:
    return kind not in (EventKind.DEATH, EventKind.FALL)


def _find_rises_and_falls(
    summary: Summary, records: Sequence[PeriodRecord], heuristics: AnnouncementHeuristics
) -> Iterator[StreamEvent]:
    if np.isnan(records[-1].main_shares).all():  # the latest period has no word
        return
    statistics, periods = summary.statistics, [record.period for record in records]
    shares = np.stack([record.get_document_shares(summary.topic_ids) for record in records])
    size_per_row = statistics.effective_sizes.sum() / statistics.row_counts.sum()
    sizes = size_per_row * np.array([[record.document_count] for record in records])
    is_observed = ~np.isnan(shares)
    # A period in which a topic was not followed says nothing of its level.
    filled = np.where(is_observed, shares, np.nanmean(shares, 0))
    series = summary.build_series(filled, np.where(is_observed, sizes, UNOBSERVED_SIZE))
    for topic, posterior in zip(
        summary.topic_ids.tolist(),
        infer_levels(series, summary.heuristics.change_points),
        strict=True,
    ):
        for change in find_changes(posterior, summary.heuristics.changes):
            is_large = abs(logit(change.after) - logit(change.before)) >= math.log(
                heuristics.min_odds_ratio
            )
            if is_large and change.probability >= heuristics.min_probability:
                yield StreamEvent(
                    topic=topic,
                    kind=EventKind.RISE if change.after > change.before else EventKind.FALL,
                    period=periods[-1],
                    probability=change.probability,
                    before=float(change.before),
                    after=float(change.after),
                    earliest=periods[change.earliest - 1] + 1,
                    latest=periods[change.latest],
                )


def _add_levels(
    event: StreamEvent, tracker: TopicTracker, records: Sequence[PeriodRecord]
) -> StreamEvent:
    """Give a birth, death or revival its levels and the interval of its date."""
    topic, topic_ids = tracker.topics[event.topic], np.array([event.topic])
    after = float(np.nan_to_num(records[-1].get_document_shares(topic_ids)[0]))
    if event.kind == EventKind.DEATH:
        return event._replace(before=topic.typical_share, after=after, earliest=topic.last_period)
    if len(records) == 1:
        return event._replace(before=0.0, after=after)
    before = float(np.nan_to_num(records[-2].get_document_shares(topic_ids)[0]))
    return event._replace(before=before, after=after, earliest=records[-2].period)


def announce_events(
    tracker: TopicTracker,
    first_new: int,
    summary: Summary,
    records: Sequence[PeriodRecord],
    heuristics: AnnouncementHeuristics,
) -> TopicTracker:
    """Complete the tracker's events from index `first_new` on, and add new rises and falls.

    `summary` is of the window, and `records` end with its latest period.
    """
    events = list(tracker.events)
    events[first_new:] = [_add_levels(x, tracker, records) for x in events[first_new:]]
    announced = {(event.topic, _is_upward(event.kind)): event.period for event in events}
    for event in _find_rises_and_falls(summary, records[-heuristics.history_periods :], heuristics):
        key = event.topic, _is_upward(event.kind)
        is_new = announced.get(key, -np.inf) < event.earliest
        if is_new and tracker.topics[event.topic].status == ALIVE:
            events.append(event)
            announced[key] = event.period
    specificities = dict(zip(summary.topic_ids.tolist(), summary.specificities, strict=False))
    events[first_new:] = [
        event._replace(
            importance=compute_importance(
                event.before, event.after, specificities[event.topic], summary.heuristics.importance
            )
        )
        for event in events[first_new:]
    ]
    return tracker._replace(events=tuple(events))
