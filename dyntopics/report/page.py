"""Rendering of the HTML report from a result's tables."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from dyntopics import __version__
from dyntopics._utils import atomic
from dyntopics.plots.trends import COLORS, Trends
from dyntopics.report.charts import CHART_HEIGHT, Charts
from dyntopics.result_protocol import (
    Result,
    compute_group_shares,
    get_current_fit,
    get_file_mode,
    has_dynamic_words,
    validate_result,
)
from dyntopics.results.fit import Fit
from dyntopics.results.topic_tables import LABEL_WORD_COUNT, LISTED_WORD_COUNT
from dyntopics.results.word_tables import find_distinctive_words
from dyntopics.streaming.monitor import Monitor

TEMPLATE_DIRECTORY = Path(__file__).parent
DEFAULT_TITLE = "Topics over time"
MAX_WORD_PERIODS = 6
WORDS_PER_PERIOD = 8
EXAMPLES_PER_TOPIC = 3
MAX_LISTED_EVENTS = 15
MAX_OVERVIEW_TOPICS = 32
MAX_LISTED_GROUPS = 8
"""The maximum number of groups listed for a topic, by decreasing share."""


def _group_rows_by_topic(table: pd.DataFrame) -> dict[Any, list[Any]]:
    rows = defaultdict(list)
    for row in table.to_dict("records"):
        rows[row["topic"]].append(row)
    return rows


def _collect_period_words(result: Result, trends: Trends) -> dict[int, list[Any]]:
    """Return, by topic, `(period name, top words)` at periods evenly spaced over its lifetime."""
    table = result.top_words(WORDS_PER_PERIOD, period="each")
    words_by_topic = {}
    for topic, topic_rows in table.groupby("topic"):
        first, last = trends.topics.loc[topic, ["first_period", "last_period"]]
        periods = topic_rows["period"][topic_rows["period"].between(first, last)].unique()
        positions = np.linspace(0, len(periods) - 1, min(len(periods), MAX_WORD_PERIODS))
        selected_periods = periods[positions.round().astype(int)]
        words = [
            topic_rows["word"][topic_rows["period"] == period].tolist()
            for period in selected_periods
        ]
        words_by_topic[topic] = list(
            zip(trends.timeline.format_periods(selected_periods), words, strict=True)
        )
    return words_by_topic


def _build_fit_context(result: Result, fit: Fit, groups: Sequence[str]) -> dict[str, Any]:
    """Return the template variables derived from `fit`: for a monitor, its current window."""
    examples = fit.top_documents(EXAMPLES_PER_TOPIC)
    examples["time"] = examples["time"].astype(str)
    group_rows = {}
    for name, shares in compute_group_shares(result, groups).items():
        shares = shares.sort_values("share", ascending=False, kind="stable")
        group_rows[name] = _group_rows_by_topic(shares.groupby("topic").head(MAX_LISTED_GROUPS))
    calendar = fit.calendar()
    diagnosis = fit.diagnose()
    can_score = fit.training_data.has_counts and fit.training_data.lengths.any()
    return {
        "probable_words": _group_rows_by_topic(fit.top_words()),
        "distinctive_words": _group_rows_by_topic(fit.top_words(by="frex")),
        "trending_words": _group_rows_by_topic(fit.word_trends(6)),
        "examples": _group_rows_by_topic(examples),
        "groups": group_rows,
        "model_kind": fit.declaration["model"]["kind"],
        "inference_method": diagnosis.method,
        "is_trustworthy": diagnosis.trustworthy,
        "verdict": diagnosis.verdict,
        "findings": diagnosis.findings,
        "scores": fit.scores().to_dict("records") if can_score else [],
        "partial_periods": fit.training_data.timeline.format_periods(
            calendar["period"][calendar["partial"]]
        ),
        "empty_period_count": int((calendar["documents"] == 0).sum()),
        "empty_document_count": int((fit.training_data.lengths == 0).sum()),
    }


def _build_theme_charts(fit: Fit) -> Charts | None:
    """Return charts of the themes if `fit` has more than `MAX_OVERVIEW_TOPICS` topics.

    The largest topics of such a fit cover too little of the corpus to serve as an overview.
    """
    has_many_topics = fit.estimates.topic_count > MAX_OVERVIEW_TOPICS
    return Charts(Trends.from_result(fit.themes(len(COLORS)))) if has_many_topics else None


def _collect_themes(fit: Fit, topics: pd.DataFrame, charts: Charts) -> dict[int, dict[str, Any]]:
    """Return, by id, the themes that contain a topic that `is_unreliable`, and another topic."""
    members = {
        theme: rows.to_dict("records")
        for theme, rows in topics.groupby("theme")
        if len(rows) > 1 and rows["is_unreliable"].any()
    }
    if not members:
        return {}
    summary = fit.themes().summary  # `topics()` would also infer the themes' events, which is slow
    words = find_distinctive_words(summary, LISTED_WORD_COUNT)
    return {
        theme: {
            "label": " ".join(words[theme][:LABEL_WORD_COUNT]),
            "words": " ".join(words[theme]),
            "share": summary.overall_shares[theme],
            "reliable": summary.is_reliable[theme],
            "line": charts.format_sparkline(summary.shares[:, theme]),
            "members": members[theme],
        }
        for theme in summary.topic_ids.tolist()
        if theme in members
    }


def _list_stream_notes(monitor: Monitor) -> list[str]:
    state = monitor.state
    notes = []
    if late_count := sum(revision.late_documents for revision in state.revisions):
        notes.append(
            f"Documents that came after their period had closed: {late_count:,}. The trends leave "
            "them out; the table of revisions has the shares with them."
        )
    if state.pending_count:
        notes.append(f"Documents held back until their period opens: {state.pending_count:,}.")
    return notes


def _build_template_context(result: Result, fit: Fit, groups: Sequence[str]) -> dict[str, Any]:
    """Return the template variables of a `result` whose current fit is `fit`."""
    trends = Trends.from_result(result)
    timeline = trends.timeline
    topics = trends.topics.reset_index()
    for column in ("first_period", "last_period"):
        topics[column] = timeline.format_periods(topics[column])
    document_count = (
        fit.training_data.period_document_counts.sum()
        if isinstance(result, Fit)
        else result.state.document_count
    )
    charts = Charts(trends)
    unreliable_ids = fit.summary.topic_ids[fit.summary.is_unreliable] if result is fit else []
    topics["is_unreliable"] = topics["topic"].isin(unreliable_ids)
    topics = topics.reset_index(names="chart_index").sort_values("is_unreliable", kind="stable")
    events = trends.events.dropna(subset="importance").join(
        topics.set_index("topic").filter(["label", "theme", "is_unreliable"]), on="topic"
    )
    events = events.sort_values(["is_unreliable", "importance"], ascending=[True, False])
    return _build_fit_context(result, fit, [groups] if isinstance(groups, str) else groups) | {
        "is_stream": result is not fit,
        "stream_notes": [] if isinstance(result, Fit) else _list_stream_notes(result),
        "charts": charts,
        "theme_charts": _build_theme_charts(fit) if result is fit else None,
        "main_events": charts.format_events(events.head(MAX_LISTED_EVENTS)),
        "unreliable_count": len(unreliable_ids),
        "themes": _collect_themes(fit, topics, charts) if len(unreliable_ids) else {},
        "topics": topics.to_dict("records"),
        "period_range": timeline.format_periods(timeline.periods[[0, -1]]),
        "document_count": document_count,
        "period_count": timeline.num_periods,
        "interval_level": trends.level,
        "period_words": _collect_period_words(result, trends)
        if has_dynamic_words(result)
        else None,
    }


def _load_template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["notna"] = pd.notna
    return environment.get_template("report.html")


def render_report(result: Result, title: str = DEFAULT_TITLE, groups: Sequence[str] = ()) -> bytes:
    """Return the HTML page of `write_report` as UTF-8 bytes."""
    fit = get_current_fit(validate_result(result))
    script = (TEMPLATE_DIRECTORY / "report.js").read_text("utf-8")
    page = _load_template().render(
        {} if fit is None else _build_template_context(result, fit, groups),
        has_fit=fit is not None,
        title=title,
        version=__version__,
        chart_height=CHART_HEIGHT,
        style=(TEMPLATE_DIRECTORY / "report.css").read_text("utf-8"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return page.encode(errors="replace")


def write_report(
    result: Result, path: str | Path, *, title: str = DEFAULT_TITLE, groups: Sequence[str] = ()
) -> None:
    """Write a self-contained HTML report.

    Args:
        result: A `Fit` or a `Monitor`.
        path: The output file, which is replaced atomically.
        title: The title of the page.
        groups: Names of metadata columns. For each, the report lists the groups in which a topic
            has its highest shares.
    """
    page = render_report(result, title, groups)
    with atomic.replace_atomically(path, get_file_mode(result)) as file:
        file.write(page)
