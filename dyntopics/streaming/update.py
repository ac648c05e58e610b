"""The report of one monitor update: how its documents were handled, and what changed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dyntopics._utils.formatting import format_truncated_list
from dyntopics._utils.messages import Argument, Message
from dyntopics.results.events import EventKind
from dyntopics.streaming import tables
from dyntopics.streaming.batch_validation import IrregularRows
from dyntopics.streaming.state import MonitorState
from dyntopics.streaming.topic_tracker import DISPLACED

EVENT_PHRASES = {
    EventKind.BIRTH: "is born",
    EventKind.DEATH: "has died",
    EventKind.REVIVAL: "is back",
    EventKind.RISE: "has risen",
    EventKind.FALL: "has fallen",
}


class IrregularBatch(UserWarning):
    """Warns that a batch had late, duplicate or held-back documents."""


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _format_rows(rows: np.ndarray) -> str:
    row_numbers = format_truncated_list(rows + 1)
    return f"{_format_count(len(rows), 'document')} (row{'s' * (len(rows) > 1)} {row_numbers})"


@dataclass(frozen=True, eq=False, repr=False)
class Update:
    """The report in `Monitor.last_update`. Its `repr` is a readable summary.

    `late`, `too_late`, `repeated` and `held_back` hold zero-based row indices into the batch.

    Args:
        added: The number of documents that joined the window.
        late: Rows added to the window's fit, although their periods are closed. They change
            `Monitor.revisions()`, not `Monitor.prevalence()`.
        too_late: Rows skipped because their periods have left the window.
        repeated: Rows skipped as duplicates of rows in an earlier batch.
        held_back: Rows too few to advance the stream to their periods. They are stored, and added
            when it reaches those periods.
        new_words: The words that entered the window's vocabulary.
        dropped_words: The words that left it.
        new_topics: The new rows of `Monitor.topics()`.
        events: The new rows of `Monitor.events()`, with each topic's `label`.
        displaced: The ids of the topics that lost their slots to larger topics, because all slots
            were in use.
    """

    added: int
    late: np.ndarray
    too_late: np.ndarray
    repeated: np.ndarray
    held_back: np.ndarray
    new_words: pd.Index
    dropped_words: pd.Index
    new_topics: pd.DataFrame
    events: pd.DataFrame
    displaced: list[int]

    @classmethod
    def from_states(
        cls,
        before: MonitorState,
        after: MonitorState,
        rows: IrregularRows,
    ) -> "Update":
        """Build the report of an update that changed the state from `before` to `after`."""
        empty_vocabulary = pd.Index([], dtype=str)
        old_vocabulary, new_vocabulary = (
            state.fit.training_data.vocabulary if state.fit else empty_vocabulary
            for state in (before, after)
        )
        events = tables.tabulate_events(after, len(before.tracker.events))
        events["label"] = [after.tracker.topics[topic].label for topic in events["topic"]]
        topics = tables.tabulate_topics(after, len(before.tracker.topics))
        tracked_ids = before.tracker.ids_by_slot.values()
        displaced = [
            topic_id
            for topic_id in tracked_ids
            if after.tracker.topics[topic_id].status == DISPLACED
        ]
        return cls(
            added=after.document_count - before.document_count,
            **rows._asdict(),
            new_words=new_vocabulary.difference(old_vocabulary),
            dropped_words=old_vocabulary.difference(new_vocabulary),
            new_topics=topics,
            events=events,
            displaced=displaced,
        )

    @property
    def irregularities(self) -> list[str]:
        """Return one warning sentence for each kind of irregular row in the batch."""
        outcomes = (
            (self.late, "Late, and added to the revisions of their closed periods"),
            (self.too_late, "Left out as older than the window"),
            (self.repeated, "Left out as already in the window"),
            (
                self.held_back,
                Message(
                    "Held back as too few to advance the stream ({} does)",
                    Argument("accept_gaps", True),
                ),
            ),
        )
        return [
            Message("{}: {}.", text, _format_rows(rows)) for rows, text in outcomes if len(rows)
        ]

    def __repr__(self) -> str:
        return "\n".join(self.list_messages())

    def list_messages(self) -> list[str]:
        """Return the lines of the summary."""
        lines = [
            f"Added {_format_count(self.added, 'document')}. The vocabulary gained "
            f"{_format_count(len(self.new_words), 'word')} and lost {len(self.dropped_words):,}.",
            *self.irregularities,
        ]
        born_ids = self.events["topic"][self.events["kind"] == EventKind.BIRTH]
        detected_topics = self.new_topics[~self.new_topics["topic"].isin(born_ids)].astype(str)
        lines += [
            f"{row['first_period']}: topic {row['topic']} is found ({row['label']})"
            for row in detected_topics.to_dict("records")
        ]
        lines += [
            f"{row['period']}: topic {row['topic']} {EVENT_PHRASES[row['kind']]} ({row['label']})"
            for row in self.events.astype(str).to_dict("records")
        ]
        if self.displaced:
            lines.append(
                Message(
                    "All slots are in use, so these topics are no longer tracked: {}. "
                    "A higher {} would retain them.",
                    ", ".join(map(str, self.displaced)),
                    Argument("max_topics"),
                )
            )
        return lines
