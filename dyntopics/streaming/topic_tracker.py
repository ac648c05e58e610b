"""Tracking of topics across windows: permanent ids, and birth, death and revival events."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from dyntopics._utils.vectors import normalize_rows
from dyntopics.heuristics import Heuristics
from dyntopics.results import ranking
from dyntopics.results.estimates import Estimates
from dyntopics.results.events import EventKind, compute_absence_threshold

RETIRED = -1
"""The `slot` of a topic that no longer has one."""
ALIVE, DEAD, DISPLACED = "alive", "dead", "displaced"
"""A topic is displaced if it loses its slot, because all are in use, while still present."""


class Topic(NamedTuple):
    """A tracked topic. `first_period` and `last_period` are period ordinals."""

    slot: int
    first_period: int
    last_period: int
    """The latest period in which the topic was present."""
    status: str = ALIVE
    share_sum: float = 0.0
    """The sum of the topic's period share over all documents."""
    squared_share_sum: float = 0.0
    """The sum of the square of that share."""
    absent_document_count: int = 0
    """The number of documents since the topic was last present."""
    signature: dict[str, float] | None = None
    """The L2-normalized probabilities of its top words, used to recognize a revival."""
    label: str = ""
    words: str = ""

    @property
    def typical_share(self) -> float:
        """Return the topic's typical share when present: its share-weighted mean share."""
        return self.squared_share_sum / max(self.share_sum, 1e-300)


class StreamEvent(NamedTuple):
    topic: int
    kind: str
    period: int
    """The ordinal of the period in which the event was announced."""
    probability: float
    before: float
    after: float
    earliest: int
    latest: int
    importance: float = math.nan

    @classmethod
    def create_unmeasured(
        cls, topic: int, kind: str, period: int, probability: float
    ) -> "StreamEvent":
        """Return an event with missing levels, whose interval is its own period."""
        return cls(topic, kind, period, probability, math.nan, math.nan, period, period)


class WindowObservation(NamedTuple):
    """A fitted window that ends with the latest period. `estimates.ids` are still slot indices."""

    estimates: Estimates
    vocabulary: pd.Index
    period: int
    period_document_counts: np.ndarray
    """The number of non-empty documents in each period."""
    new_document_count: int
    """The number of the latest period's non-empty documents that this step added."""
    earlier_document_count: int
    """The number of documents in the stream before the latest period."""
    latest_word_counts: np.ndarray
    """Each word's count in the latest period."""
    evicted_word_counts: np.ndarray
    """Each word's count in a sample of the documents that have left the window."""
    heuristics: Heuristics


def _compute_signature(
    vocabulary: pd.Index, word_probs: np.ndarray, word_count: int
) -> dict[str, float]:
    """Return the L2-normalized probabilities of the `word_count` most probable words."""
    top_indices = ranking.find_top_indices(word_probs, word_count)
    weights = normalize_rows(word_probs[top_indices])
    return dict(zip(vocabulary[top_indices].tolist(), weights.tolist(), strict=True))


def _update_topic_status(
    topic: Topic, draws: np.ndarray, observation: WindowObservation
) -> tuple[Topic, str | None]:
    """Update `topic` from the draws of its latest share. Return it and the event kind, if any."""
    heuristics = observation.heuristics.streaming.tracking
    share = float(draws.mean())
    topic = topic._replace(
        share_sum=topic.share_sum + observation.new_document_count * share,
        squared_share_sum=topic.squared_share_sum + observation.new_document_count * share**2,
    )
    if not observation.estimates.has_remainder:  # fixed topic set: an unused topic is only noise
        return topic._replace(last_period=observation.period), None
    absence_threshold = compute_absence_threshold(
        topic.typical_share, observation.heuristics.results.events
    )
    if topic.status == DEAD:
        revival_probability = (
            draws > max(absence_threshold, heuristics.min_revival_level_ratio * topic.typical_share)
        ).mean()
        if revival_probability < heuristics.min_revival_probability:
            return topic, None
        return topic._replace(
            status=ALIVE, last_period=observation.period, absent_document_count=0
        ), EventKind.REVIVAL
    if (draws > absence_threshold).mean() > 0.5:
        return topic._replace(last_period=observation.period, absent_document_count=0), None
    topic = topic._replace(
        absent_document_count=topic.absent_document_count + observation.new_document_count
    )
    if topic.absent_document_count * topic.typical_share < heuristics.min_expected_documents:
        return topic, None
    return topic._replace(status=DEAD), EventKind.DEATH


def _was_absent(shares: np.ndarray, word_probs: np.ndarray, observation: WindowObservation) -> bool:
    """Return whether a newly detected topic was absent before, rather than only undetected.

    After enough earlier documents, one of two tests must pass: its share rose within the window, or
    its distinctive words were rarer before the window by over half of what it adds to them.
    """
    heuristics = observation.heuristics.streaming.tracking
    if observation.earlier_document_count * shares[-1] < heuristics.min_expected_documents:
        return False
    if (
        shares[-1]
        >= heuristics.min_birth_share_ratio
        * shares[np.flatnonzero(observation.period_document_counts)[0]]
    ):
        return True
    latest_frequencies = (
        observation.latest_word_counts + 0.5
    ) / observation.latest_word_counts.sum().clip(1)
    past_counts = observation.evicted_word_counts
    distinctive = ranking.find_top_indices(
        rel_entr(word_probs, latest_frequencies), heuristics.distinctive_words
    )
    added_count = shares[-1] * word_probs[distinctive].sum() * past_counts.sum()
    expected_count = (
        observation.latest_word_counts[distinctive].sum()
        / observation.latest_word_counts.sum().clip(1)
        * past_counts.sum()
    )
    return (
        added_count >= heuristics.min_missing_tokens
        and expected_count - past_counts[distinctive].sum() > added_count / 2
    )


class TopicTracker(NamedTuple):
    """All topics tracked so far, and the events announced for them."""

    topics: tuple[Topic, ...] = ()
    """Indexed by topic id."""
    events: tuple[StreamEvent, ...] = ()

    @property
    def ids_by_slot(self) -> dict[int, int]:
        return {
            topic.slot: topic_id
            for topic_id, topic in enumerate(self.topics)
            if topic.slot != RETIRED
        }

    def retire_dead_topics(self, before: int, seeded_count: int) -> "TopicTracker":
        """Return a tracker that frees the slots of dead topics last present before `before`.

        The first `seeded_count` slots are never freed.
        """

        def is_expired(topic: Topic) -> bool:
            return (
                topic.status == DEAD and topic.last_period < before and topic.slot >= seeded_count
            )

        topics = tuple(
            entry._replace(slot=RETIRED) if is_expired(entry) else entry for entry in self.topics
        )
        return self._replace(topics=topics)

    def update_labels(self, table: pd.DataFrame, period: int) -> "TopicTracker":
        """Return a tracker with labels and words from `table` for topics present in `period`.

        `table` is the result of `Fit.topics`.
        """
        topics = list(self.topics)
        for topic_id, label, words in table[["topic", "label", "words"]].to_numpy():
            if topics[topic_id].last_period == period:
                topics[topic_id] = topics[topic_id]._replace(label=label, words=words)
        return self._replace(topics=tuple(topics))

    def observe_window(self, observation: WindowObservation) -> tuple["TopicTracker", np.ndarray]:
        """Return the tracker updated with one window's fit, and the id of each topic of the fit."""
        heuristics = observation.heuristics.streaming.tracking
        estimates = observation.estimates
        topics = list(self.topics)
        events = list(self.events)
        slots, unmatched_ids = (
            estimates.topic_ids[: estimates.topic_count].tolist(),
            self.ids_by_slot,
        )
        draws = estimates.pool_draws(estimates.shares)
        word_probs = np.tensordot(estimates.knot_weights[-1], estimates.topic_words, 1).T
        columns: Any = range(len(slots))
        if estimates.has_remainder:  # assign new ids in order of decreasing share
            columns = sorted(columns, key=lambda column: -draws[column][:, -1].mean())
        ids = np.zeros(len(slots), np.int64)
        for column in columns:
            latest_draws = draws[column][:, -1]
            signature = _compute_signature(
                observation.vocabulary, word_probs[column], heuristics.signature_words
            )
            topic_id, entry_event = unmatched_ids.pop(slots[column], None), None
            if topic_id is None:
                is_new = estimates.has_remainder and _was_absent(
                    draws[column].mean(0), word_probs[column], observation
                )
                topic_id, entry_event = _assign_topic_id(
                    topics,
                    slots[column],
                    signature,
                    observation.period,
                    is_new,
                    heuristics.min_retired_similarity,
                )
            topic, status_event = _update_topic_status(topics[topic_id], latest_draws, observation)
            presence_probability = (
                latest_draws
                > compute_absence_threshold(
                    topic.typical_share, observation.heuristics.results.events
                )
            ).mean()
            for kind in filter(None, (entry_event, status_event)):
                probability = float(
                    1 - presence_probability if kind == EventKind.DEATH else presence_probability
                )
                events.append(
                    StreamEvent.create_unmeasured(topic_id, kind, observation.period, probability)
                )
            is_present = topic.last_period == observation.period
            topics[topic_id] = topic._replace(signature=signature) if is_present else topic
            ids[column] = topic_id
        for topic_id in unmatched_ids.values():
            status = DEAD if topics[topic_id].status == DEAD else DISPLACED
            topics[topic_id] = topics[topic_id]._replace(slot=RETIRED, status=status)
        return TopicTracker(tuple(topics), tuple(events)), ids


def _assign_topic_id(
    topics: list[Topic],
    slot: int,
    signature: dict[str, float],
    period: int,
    is_new: bool,
    min_similarity: float,
) -> tuple[int, str | None]:
    """Assign `slot` to the retired topic that matches `signature`, or else to a new topic id.

    Modifies `topics` in place. Returns the id and the event kind, if any.
    """
    cosines = {
        topic_id: sum(weight * signature.get(word, 0) for word, weight in topic.signature.items())
        for topic_id, topic in enumerate(topics)
        if topic.slot == RETIRED and topic.signature
    }
    best_id = max(cosines, key=cosines.__getitem__, default=None)
    if best_id is None or cosines[best_id] < min_similarity:
        topics.append(Topic(slot, period, period))
        return len(topics) - 1, EventKind.BIRTH if is_new else None
    was_dead = topics[best_id].status == DEAD
    topics[best_id] = topics[best_id]._replace(
        slot=slot, status=ALIVE, last_period=period, absent_document_count=0
    )
    return best_id, EventKind.REVIVAL if was_dead else None
