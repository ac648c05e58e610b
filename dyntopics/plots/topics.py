"""Figures of topics over time, for a fit or a monitor."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from dyntopics._utils.errors import InputError
from dyntopics._utils.validation import validate_bool, validate_integer
from dyntopics.plots.canvas import (
    Plot,
    create_panels,
    format_caption,
    format_percent_axis,
    format_time_axis,
    with_plot_style,
)
from dyntopics.plots.trends import COLORS, REMAINDER_COLOR, REMAINDER_LABEL, Trends
from dyntopics.result_protocol import Result

EVENT_STYLES: dict[str, Any] = {
    kind: {"marker": marker, "color": color, "linestyle": "", "markersize": 4, "clip_on": False}
    for kind, marker, color in [
        ("rise", "^", COLORS[2]),
        ("fall", "v", COLORS[3]),
        ("birth", "o", COLORS[2]),
        ("death", "X", COLORS[3]),
        ("revival", "D", COLORS[1]),
    ]
}
LIFESPAN_COLOR = "#9db7db"
RIGHT_LEGEND_STYLE: Any = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}


def _extract_trends(result: Result, topics: Any, level: float | None = None) -> Trends:
    """Call `Trends.from_result`, and raise an `InputError` if it selects no topic."""
    trends = Trends.from_result(result, topics, level)
    if len(trends.topics):
        return trends
    if topics is None:
        problem = "result has no topics to plot."
        raise InputError(problem, "Update it with some documents first.", "result", result)
    raise InputError("topics is empty.", "Pass at least one topic id, or None.", "topics", topics)


def _create_event_legend(events: pd.DataFrame) -> list[Line2D]:
    kinds = set(events["kind"])
    return [
        Line2D([], [], label=kind, **style) for kind, style in EVENT_STYLES.items() if kind in kinds
    ]


def _get_line_marker(trends: Trends) -> str:
    """Return a marker if there is only one period, where a line would be invisible."""
    return "o" if trends.timeline.num_periods == 1 else ""


@with_plot_style
def plot_trends(
    result: Result,
    topics: Any = None,
    *,
    level: float | None = None,
    columns: int = 4,
    same_scale: bool = False,
) -> Plot:
    """Plot each topic's share, interval and events in a separate panel.

    Args:
        result: A `Fit` or a `Monitor`.
        topics: A topic id or an iterable of ids. None selects all, by decreasing share.
        level: The probability of the intervals. None selects 0.9 for a fit. A monitor supports only
            the level that it was created with.
        columns: The number of panels in a row, from 1 to 8.
        same_scale: Whether all panels have the same y limits.

    Returns:
        A `Plot` whose table has one row per topic and period, and the columns `topic`, `label`,
        `period`, `share`, `lower`, `upper` and `event` (the event's kind, if there is one).
    """
    trends = _extract_trends(result, topics, level)
    columns = min(validate_integer("columns", columns, 1, 8), len(trends.topics))
    validate_bool("same_scale", same_scale)
    periods = trends.timeline.periods
    figure, panels = create_panels(len(trends.topics), columns, 0.85 + 1.9 / columns)
    for index, axes in enumerate(panels):
        topic = trends.topics.index[index]
        share, lower, upper = trends.bands[..., index]
        axes.fill_between(periods, lower, upper, color=COLORS[0], alpha=0.25, linewidth=0)
        axes.plot(periods, share, color=COLORS[0], marker=_get_line_marker(trends))
        for kind, kind_events in trends.events[trends.events["topic"] == topic].groupby("kind"):
            period_indices = periods.get_indexer(pd.Index(kind_events["period"]))
            axes.plot(periods[period_indices], share[period_indices], **EVENT_STYLES[str(kind)])
        title = format_caption(topic, trends.topics["label"].iloc[index], 112 // columns)
        axes.set_title(title, fontsize=7 if columns > 3 else 8, pad=4)
        scale_bands = trends.bands if same_scale else trends.bands[..., index]
        axes.set_ylim(0, 1.1 * np.nanmax(scale_bands) or 1)
        format_time_axis(axes, trends.timeline, max(12 // columns, 2))
        format_percent_axis(axes, 3)
    legend_label = (
        "Share of each period" + trends.has_intervals * f", with {trends.level:.0%} intervals"
    )
    figure.legend(
        handles=[
            Line2D([], [], color=COLORS[0], label=legend_label),
            *_create_event_legend(trends.events),
        ],
        loc="lower center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=0,
        ncols=6,
        columnspacing=1,
        handletextpad=0.4,
    )
    return Plot(figure, trends.tabulate())


@with_plot_style
def plot_shares(result: Result, topics: Any = None) -> Plot:
    """Plot the shares of `topics` as stacked areas, with the remaining share as the top layer.

    Args:
        result: A `Fit` or a `Monitor`.
        topics: A topic id or an iterable of ids. None selects the twelve largest.

    Returns:
        A `Plot` whose table has the columns `topic`, `label`, `period` and `share`. The remaining
        share has `topic` -1.
    """
    trends = _extract_trends(result, topics)
    selected_topics = trends.topics.iloc[: len(COLORS) if topics is None else None]
    figure, [axes] = create_panels(1, 1, 3.4)
    periods = trends.timeline.periods
    shares = trends.bands[0, :, : len(selected_topics)].T
    labels = [format_caption(topic, label, 34) for topic, label in selected_topics["label"].items()]
    table = trends.tabulate()[["topic", "label", "period", "share"]].iloc[: shares.size]
    colors = list(np.resize(COLORS, len(selected_topics)))
    if (remainder := (1 - shares.sum(0)).clip(0)).max() > 1e-6:
        shares = np.vstack([shares, remainder])
        labels.append(REMAINDER_LABEL)
        colors.append(REMAINDER_COLOR)
        remainder_rows = pd.DataFrame(
            {"topic": -1, "label": REMAINDER_LABEL, "period": periods, "share": remainder}
        )
        table = pd.concat([table, remainder_rows], ignore_index=True)
    if len(periods) == 1:
        periods = trends.timeline.compute_period_starts(
            trends.timeline.first_ordinal + np.r_[-1, 1]
        )
        shares = shares[:, [0, 0]]
    layers = axes.stackplot(periods, shares, colors=colors, edgecolor="white", linewidth=0.3)
    axes.legend(layers[::-1], labels[::-1], **RIGHT_LEGEND_STYLE)
    axes.set(ylim=(0, 1), ylabel="Share of each period")
    format_time_axis(axes, trends.timeline, 7)
    format_percent_axis(axes, 5)
    return Plot(figure, table)


@with_plot_style
def plot_lifespans(result: Result, topics: Any = None) -> Plot:
    """Plot a bar for each interval in which a topic is alive, with topics in order of birth.

    Args:
        result: A `Fit` or a `Monitor`.
        topics: A topic id or an iterable of ids. None selects all.

    Returns:
        A `Plot` whose table has one row per interval, and the columns `topic`, `label`,
        `first_period` and `last_period`.
    """
    trends = _extract_trends(result, topics)
    lifetimes = trends.topics.sort_values(["first_period", "last_period"], kind="stable")
    figure, [axes] = create_panels(1, 1, 0.7 + 0.16 * len(lifetimes))
    alive_intervals = trends.tabulate_alive_intervals()
    events = trends.events[~trends.events["kind"].isin(["rise", "fall"])]
    get_row_indices = lifetimes.index.get_indexer
    axes.hlines(
        get_row_indices(lifetimes.index),
        lifetimes["first_period"],
        lifetimes["last_period"],
        REMAINDER_COLOR,
        lw=1,
    )
    bars = axes.hlines(
        get_row_indices(alive_intervals["topic"]),
        alive_intervals["first_period"],
        alive_intervals["last_period"],
        LIFESPAN_COLOR,
        lw=6,
    )
    bars.set_capstyle("projecting")
    # Single-period intervals are zero-length lines, so they are drawn as markers.
    single_periods = alive_intervals[
        alive_intervals["first_period"] == alive_intervals["last_period"]
    ]
    axes.plot(
        single_periods["first_period"],
        get_row_indices(single_periods["topic"]),
        "s",
        color=LIFESPAN_COLOR,
        markersize=5,
    )
    for kind, kind_events in events.groupby("kind"):
        axes.plot(
            kind_events["period"], get_row_indices(kind_events["topic"]), **EVENT_STYLES[str(kind)]
        )
    labels = [format_caption(topic, label, 36) for topic, label in lifetimes["label"].items()]
    axes.set_yticks(range(len(lifetimes)), labels)
    axes.set_ylim(len(lifetimes) - 0.4, -0.6)
    axes.margins(x=0.02)
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)
    axes.set_position(axes.get_position().shrunk(0.75, 1).translated(0.22, 0))
    if handles := _create_event_legend(events):
        axes.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=3)
    format_time_axis(axes, trends.timeline, 7)
    return Plot(figure, alive_intervals)


@with_plot_style
def plot_words(result: Result, topic: int, words: str | Iterable[str] | None = None) -> Plot:
    """Plot the probabilities of `words` within one topic over time.

    Args:
        result: A `Fit` or a `Monitor`.
        topic: The topic id.
        words: A word or an iterable of words. None selects the topic's top six.

    Returns:
        A `Plot` whose table has the columns `topic`, `word`, `period` and `probability`.
    """
    trends = _extract_trends(result, [topic])
    table = result.word_paths(topic, words)
    figure, [axes] = create_panels(1, 1, 2.8)
    lines, labels = [], []
    for index, (word, word_rows) in enumerate(table.groupby("word", sort=False)):
        style: Any = {"color": COLORS[index % len(COLORS)], "marker": "o", "markersize": 2}
        line_style = ("-", "--", "-.", ":")[index // 3 % 4]  # distinguishable in grayscale
        lines += axes.plot(
            word_rows["period"], word_rows["probability"], linestyle=line_style, **style
        )
        labels.append(format_caption("", str(word), 24))
    axes.legend(lines, labels, **RIGHT_LEGEND_STYLE)
    axes.set(ylabel="Probability within the topic")
    axes.set_title(format_caption(topic, trends.topics["label"].iloc[0], 90))
    format_time_axis(axes, trends.timeline, 7)
    format_percent_axis(axes, 5)
    return Plot(figure, table)
