"""A monitor's configuration and state."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dyntopics.corpus.bag import Bag
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.periods import Timeline
from dyntopics.corpus.text.preprocessor import TextPreprocessor
from dyntopics.corpus.text.pruning import Pruning
from dyntopics.heuristics import Heuristics
from dyntopics.models import DHNGG, PLSA
from dyntopics.results.fit import Fit
from dyntopics.streaming.history import PeriodRecord, Revision
from dyntopics.streaming.topic_tracker import TopicTracker
from dyntopics.streaming.warm_start import reservoir
from dyntopics.streaming.window import WindowDocuments


class MonitorConfig(NamedTuple):
    """The validated arguments of `Monitor`, and the heuristics with which it was created."""

    model: DHNGG | PLSA
    window: int
    inference: Any
    seed: int
    period: str | None
    adaptive: bool
    level: float
    history_words: int
    heuristics: Heuristics = Heuristics()


class MonitorState(NamedTuple):
    """A monitor's complete state. Each step returns a new one, so a failed update has no effect."""

    timeline: Timeline = Timeline("number", 1)
    """Spans the first period to the latest, which is still open."""
    documents: WindowDocuments | None = None
    step_count: int = 0
    accepted_count: int = 0
    """The number of documents accepted so far, including the `pending` ones."""
    padding: dict[str, int] | None = None
    """The padded array sizes, reused between steps to avoid recompilation."""
    window_state: Any = None
    """The last window's `PLSAWindowState` or `DHNGGWindowState`."""
    fit: Fit | None = None
    tracker: TopicTracker = TopicTracker()
    records: tuple[PeriodRecord, ...] = ()
    evicted_sample: Bag = reservoir.create_empty_reservoir(1)
    """A reservoir sample of the tokens of the documents that most recently left the window."""
    closed_words: pd.DataFrame | None = None
    """The full topic-word table of the last closed period that had documents."""
    preprocessor: TextPreprocessor | None = None
    """The first batch's preprocessor, which is applied to every later batch."""
    pruning: Pruning | None = None
    read_options: ReadOptions | None = None
    labels: tuple[tuple[int, str], ...] = ()
    """The user's labels, as (topic id, label) pairs."""
    pending: WindowDocuments | None = None
    """Rows held back because they are too few to advance the stream to their periods."""
    evicted_hashes: np.ndarray = np.zeros(0, np.uint64)
    """The `row_hashes` of the rows that have most recently left the window."""
    revisions: tuple[Revision, ...] = ()
    file_mode: int = 0o666
    """The most permissive mode bits for a file that quotes the documents. Not serialized."""

    @property
    def document_count(self) -> int:
        """Return the number of documents added to the window so far, excluding pending ones."""
        return self.accepted_count - self.pending_count

    @property
    def pending_count(self) -> int:
        return 0 if self.pending is None else len(self.pending.document_ids)
