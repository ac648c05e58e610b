"""SVG coordinates of the report's charts: `x` is the period bin; `y` spans 0 to -CHART_HEIGHT."""

from typing import Any

import numpy as np
import pandas as pd

from dyntopics.plots.trends import COLORS, EVENT_SYMBOLS, REMAINDER_COLOR, REMAINDER_LABEL, Trends

CHART_HEIGHT = 1000
Y_TICK_STEPS = [digit * 10.0**power for power in range(-4, 0) for digit in (1, 2, 5)]
"""Matplotlib's `MaxNLocator` is not used, so that a report does not pay for importing it."""
MAX_POINTS = 500
"""Longer timelines are binned. A bin shows its mean share and the envelope of its intervals."""


def _format_points(heights: np.ndarray, reverse: bool = False) -> str:
    """Return the SVG `points` attribute for `heights` in [0, 1]."""
    pairs = [
        f"{x},{-y}" for x, y in enumerate(np.rint(CHART_HEIGHT * heights).astype(int).tolist())
    ]
    return " ".join(pairs[::-1] if reverse else pairs)


class Charts:
    """The chart data that the report template draws for one `Trends`."""

    def __init__(self, trends: Trends) -> None:
        self.trends = trends
        timeline = trends.timeline
        bin_starts = np.arange(0, timeline.num_periods, -(-timeline.num_periods // MAX_POINTS) or 1)
        bin_ends = np.append(bin_starts[1:], timeline.num_periods)[: len(bin_starts)]
        share = trends.bands[0]  # a monitor saved in format 2 has periods without an interval
        bounds = trends.bands[1:]
        is_missing = np.isnan(bounds)
        lower, upper = np.where(is_missing, share, bounds)
        self._bin_starts, self._bin_sizes = bin_starts, bin_ends - bin_starts
        binned_bands = [
            self._average_bins(share),
            np.minimum.reduceat(lower, bin_starts),
            np.maximum.reduceat(upper, bin_starts),
        ]
        names = timeline.format_periods(timeline.periods)
        self.bin_labels = [
            names[start] if end - start == 1 else f"{names[start]} to {names[end - 1]}"
            for start, end in zip(bin_starts, bin_ends, strict=True)
        ]
        self.bands = np.stack(binned_bands)
        if timeline.num_periods == 1:  # a line needs two points
            self.bands = self.bands.repeat(2, 1)
            self.bin_labels *= 2
        self.width = len(self.bin_labels) - 1
        tick_indices, labels = timeline.compute_ticks(6)
        self.x_ticks = list(zip(map(self._format_x_position, tick_indices), labels, strict=True))

    def _average_bins(self, shares: np.ndarray) -> np.ndarray:
        """Return the mean of `shares` (period x topic) in each bin."""
        return np.add.reduceat(shares, self._bin_starts) / self._bin_sizes[:, None]

    def _format_x_position(self, period_index: int) -> str:
        """Return the position of `period_index` on the time axis, as a CSS percentage."""
        num_periods = self.trends.timeline.num_periods
        return f"{period_index / (num_periods - 1) if num_periods > 1 else 0.5:.2%}"

    def build_trend(self, topic_index: int) -> dict[str, Any]:
        """Return the y limit, line, interval band, y ticks and events of one topic."""
        trends = self.trends
        bands = self.bands[..., topic_index]
        max_share = max(np.nanmax(bands), Y_TICK_STEPS[0])
        step = next(step for step in Y_TICK_STEPS if max_share <= 4 * step)
        ticks = step * np.arange(np.ceil(max_share / step) + 1)
        y_limit = float(ticks[-1])
        events = trends.events[trends.events["topic"] == trends.topics.index[topic_index]]
        share, lower, upper = bands / y_limit
        return {
            "y_limit": y_limit,
            "line": _format_points(share),
            "band": trends.has_intervals
            and f"{_format_points(upper)} {_format_points(lower, reverse=True)}",
            "y_ticks": [(f"{1 - tick / y_limit:.2%}", f"{100 * tick:g}%") for tick in ticks],
            "events": self.format_events(events),
        }

    def format_sparkline(self, shares: np.ndarray) -> str:
        """Return the SVG `points` of `shares` (by period), scaled to their maximum."""
        means = np.resize(self._average_bins(shares[:, None]), self.width + 1)
        return _format_points(means / (means.max() or 1))

    def format_events(self, events: pd.DataFrame) -> list[dict[str, Any]]:
        """Return `events` as records, with formatted periods, a `symbol` and an `x` position."""
        timeline = self.trends.timeline
        positions = map(self._format_x_position, timeline.periods.get_indexer(events["period"]))
        names = {
            name: timeline.format_periods(events[name]) for name in ("period", "earliest", "latest")
        }
        symbols = events["kind"].map(EVENT_SYMBOLS)
        return events.assign(**names, symbol=symbols, x=list(positions)).to_dict("records")

    def build_layers(self) -> list[dict[str, Any]]:
        """Return the stacked layers, top first: any remaining share, then the largest topics."""
        largest_topics = self.trends.topics.iloc[: len(COLORS)]
        upper_edges = self.bands[0, :, : len(largest_topics)].cumsum(1).T
        layers = [
            {
                "topic": topic,
                "label": label,
                "color": color,
                "upper_edge": _format_points(upper_edge),
            }
            for (topic, label), color, upper_edge in zip(
                largest_topics["label"].items(), COLORS, upper_edges, strict=False
            )
        ]
        if len(upper_edges) and upper_edges[-1].min() < 1 - 1e-6:
            full_height = _format_points(np.ones(len(self.bin_labels)))
            layers.append(
                {
                    "topic": None,
                    "label": REMAINDER_LABEL,
                    "color": REMAINDER_COLOR,
                    "upper_edge": full_height,
                }
            )
        return layers[::-1]
