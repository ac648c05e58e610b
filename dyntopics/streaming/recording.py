"""The recording of a fitted window in the monitor's history."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dyntopics.results.fit import Fit
from dyntopics.results.shares import ShareMoments
from dyntopics.results.summary import Summary
from dyntopics.streaming.history import PeriodRecord, Revision, match_topics
from dyntopics.streaming.state import MonitorConfig, MonitorState


def get_latest_words(fit: Fit) -> pd.DataFrame:
    return fit.interpolate_model_words(fit.training_data.timeline.num_periods - 1)


def _compute_bands(summary: Summary, level: float) -> np.ndarray:
    """Return share, lower and upper bound for the latest period and the forecast period.

    The shape is (band, period, topic). The forecast is the latest shares plus the increment of the
    top-level weights into the empty forecast period, if the model has such weights.
    """
    mean, variance = (values[-2:].copy() for values in summary.share_moments)
    if (weights := summary.estimates.weights) is not None:
        increments = [
            draws[:, -1] - draws[:, -2] for draws in summary.estimates.pool_draws(weights)
        ]
        mean[1] = (mean[1] + [increment.mean() for increment in increments]).clip(0)
        mean[1] /= mean[1].sum()
        variance[1] += [increment.var() for increment in increments]
    return ShareMoments(mean, variance).compute_bands(level)


def record_period(config: MonitorConfig, state: MonitorState, window_fit: Fit) -> MonitorState:
    """Store the window's fit and the latest period's record, and update the revisions.

    The stored fit is `window_fit` without the periods before the stream's start and the final,
    forecast period.
    """
    source, estimates = window_fit.training_data, window_fit.estimates
    window_timeline, period = source.timeline, state.timeline.last_ordinal
    bands = _compute_bands(window_fit.summary, config.level)
    first_period = max(
        window_timeline.first_ordinal,
        min(
            state.timeline.first_ordinal,
            window_timeline.first_ordinal + source.period_indices.min(),
        ),
    )
    source = replace(
        source,
        timeline=window_timeline.with_ordinal_range(first_period, period),
        read_options=state.read_options or source.read_options,
        file_mode=state.file_mode,
    )
    reported_estimates = estimates.select_periods(
        slice(first_period - window_timeline.first_ordinal, -1)
    )
    fit = Fit(window_fit.declaration, source, reported_estimates, dict(state.labels))
    record = PeriodRecord.from_results(
        period,
        int(source.period_document_counts[-1]),
        estimates.topic_ids,
        bands,
        fit.summary.statistics.main_shares[-1],
        fit.topic_words(fit.periods[-1]),
        match_topics(state.closed_words, get_latest_words(fit)),
        config.history_words,
    )
    tracker = state.tracker.update_labels(fit.topics(), period)
    records, revisions = (*get_closed_records(state), record), _revise_closed_periods(state, fit)
    return state._replace(fit=fit, tracker=tracker, records=records, revisions=revisions)


def _revise_closed_periods(state: MonitorState, fit: Fit) -> tuple[Revision, ...]:
    """Return the revisions, with new ones for the periods of `fit` that have gained documents."""
    timeline = fit.training_data.timeline
    revisions = {revision.period: revision for revision in state.revisions}
    reported_counts = {
        record.period: record.document_count for record in state.records[-timeline.num_periods :]
    }
    for period, document_count in enumerate(
        fit.training_data.period_document_counts[:-1].tolist(), timeline.first_ordinal
    ):
        if document_count > (
            revisions[period].documents if period in revisions else reported_counts.get(period, 0)
        ):
            shares = fit.summary.shares[period - timeline.first_ordinal].tolist()
            late_count = document_count - reported_counts.get(period, 0)
            revisions[period] = Revision(
                period, document_count, late_count, fit.estimates.topic_ids.tolist(), shares
            )
    return tuple(sorted(revisions.values()))


def get_closed_records(state: MonitorState) -> tuple[PeriodRecord, ...]:
    is_open = state.records and state.records[-1].period == state.timeline.last_ordinal
    return state.records[:-1] if is_open else state.records
