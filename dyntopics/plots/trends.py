"""Topic shares and events of a fit or a monitor, in the form that figures and reports use."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.periods import Timeline
from dyntopics.result_protocol import Result, validate_result
from dyntopics.results.estimates import BAND_NAMES
from dyntopics.results.fit import Fit
from dyntopics.results.summary import find_topic_indices

COLORS = (
    *("#3b6fb6", "#e1812c", "#3a923a", "#c03d3e", "#9372b2", "#845b53"),
    *("#d684bd", "#2eabb8", "#a9aa35", "#1f3d66", "#f2c14e", "#8fd0a5"),
)
REMAINDER_LABEL = "other topics"
REMAINDER_COLOR = "#cfd4da"
EVENT_SYMBOLS = {"birth": "●", "death": "✕", "revival": "◆", "rise": "▲", "fall": "▼"}


class Trends(NamedTuple):
    """The shares, events and lifetimes of a selection of topics."""

    timeline: Timeline
    topics: pd.DataFrame
    """Indexed by topic id, in the requested order, or else by decreasing share."""
    bands: np.ndarray
    """Shape `BAND_NAMES` x period x topic; 0 in periods where a monitor did not track the topic."""
    events: pd.DataFrame
    level: float
    """The probability of the intervals in `bands`."""
    is_alive: np.ndarray
    """Boolean mask of shape period x topic."""

    @classmethod
    def from_result(
        cls, result: Result, topics: Any = None, level: float | None = None
    ) -> "Trends":
        """Extract the trends of `topics` (None: all) from `result`, with intervals at `level`."""
        result = validate_result(result)
        if isinstance(result, Fit):
            level = 0.9 if level is None else level
            timeline = result.training_data.timeline
            prevalence = result.prevalence(level)
        elif level not in (None, result.config.level):
            raise InputError(
                f"level is {level!r}, but this monitor stores intervals at one level only.",
                Message("Pass {}.", Argument("level", result.config.level)),
                "level",
                level,
            )
        else:
            level = result.config.level
            timeline = result.state.timeline
            prevalence = result.prevalence()
        table = result.topics().set_index("topic")
        if topics is None:
            table = table.sort_values("share", ascending=False, kind="stable")
        else:
            table = table.iloc[pd.unique(find_topic_indices(topics, table.index.to_numpy()))]
        rows = prevalence[prevalence["topic"].isin(table.index)]
        bands = np.zeros((len(BAND_NAMES), timeline.num_periods, len(table)))
        cell_indices = (
            timeline.periods.get_indexer(rows["period"]),
            table.index.get_indexer(rows["topic"]),
        )
        bands[:, *cell_indices] = rows[list(BAND_NAMES)].to_numpy().T
        if rows["lower"].isna().all():
            bands[1:] = np.nan
        events = result.events()
        events = events[events["topic"].isin(table.index)].sort_values("period", kind="stable")
        if isinstance(result, Fit):
            topic_indices = find_topic_indices(table.index, result.summary.topic_ids)
            is_alive = result.summary.is_alive[:, topic_indices]
        else:
            is_alive = _compute_monitor_alive_mask(timeline.periods, table, events)
        return cls(timeline, table, bands, events, level, is_alive)

    @property
    def has_intervals(self) -> bool:
        return bool(np.isfinite(self.bands[1]).any())

    def tabulate(self) -> pd.DataFrame:
        """Return one row per topic and period, with the `BAND_NAMES` and the kind of any event."""
        periods = self.timeline.periods
        table = pd.DataFrame(
            {
                "topic": self.topics.index.repeat(len(periods)),
                "label": self.topics["label"].to_numpy().repeat(len(periods)),
                "period": np.tile(periods, len(self.topics)),
                **{name: band.T.ravel() for name, band in zip(BAND_NAMES, self.bands, strict=True)},
            }
        )
        events = self.events.groupby(["topic", "period"])["kind"].last().rename("event")
        return table.join(events, on=["topic", "period"])

    def tabulate_alive_intervals(self) -> pd.DataFrame:
        """Return the first and last period of each interval in which a topic is alive."""
        edges = np.diff(self.is_alive.T, prepend=False, append=False)
        topic_indices, period_indices = (
            coordinates.reshape(-1, 2) for coordinates in np.nonzero(edges)
        )
        table = self.topics["label"].iloc[topic_indices[:, 0]].reset_index()
        periods = self.timeline.periods
        return table.assign(
            first_period=periods[period_indices[:, 0]],
            last_period=periods[period_indices[:, 1] - 1],
        )


def _compute_monitor_alive_mask(
    periods: pd.Index, topics: pd.DataFrame, events: pd.DataFrame
) -> np.ndarray:
    """Return a monitor's period x topic alive mask: False from each death until its revival."""
    is_alive = np.zeros((len(periods), len(topics)), bool)
    for topic_index, topic in enumerate(topics.itertuples()):
        is_alive[:, topic_index] = periods >= topic.first_period
        topic_events = events[
            (events["topic"] == topic.Index) & events["kind"].isin(["death", "revival"])
        ]
        for event in topic_events.itertuples():
            is_alive[periods >= event.period, topic_index] = event.kind == "revival"
        is_alive[periods > topic.last_period, topic_index] = False
    return is_alive
