"""Scores of a fit's public tables against a case's known changes."""

from typing import Any

import numpy as np
import pandas as pd

from experiments.changes.cases import Case, KnownChange

DATE_TOLERANCE = 1
WINDOW_PERIODS = 3
"""Number of periods on each side of a change over which levels are compared."""
MIN_SUBJECT_SHARE = 0.3
"""A topic matches a subject if the subject's documents account for at least this fraction of the
topic's weight, in the periods on the higher side of the change.
"""


def _find_subject_topics(case: Case, change: KnownChange, mixtures: pd.DataFrame) -> pd.Index:
    start = change.period if change.sign > 0 else change.period - WINDOW_PERIODS
    is_high = case.table["period"].between(start, start + WINDOW_PERIODS - 1).to_numpy()
    subject_shares = mixtures[is_high & change.is_subject].sum() / mixtures[is_high].sum()
    return mixtures.columns[subject_shares >= MIN_SUBJECT_SHARE]


def compute_event_signs(events: pd.DataFrame) -> np.ndarray:
    return np.where(events["kind"].isin(["death", "fall"]), -1, 1)


def score_events(case: Case, events: pd.DataFrame, mixtures: pd.DataFrame) -> dict[str, Any]:
    """Return detection counts, F1 and the names of missed changes.

    An event matches a change if it has the same sign, is within `DATE_TOLERANCE` periods of it,
    and belongs to a topic that matches the change's subject.
    """
    signs = compute_event_signs(events)
    periods = events["period"] + (events["kind"] == "death")
    matches = np.zeros((len(case.changes), len(events)), bool)
    for index, change in enumerate(case.changes):
        is_subject_topic = events["topic"].isin(_find_subject_topics(case, change, mixtures))
        is_near = (periods - change.period).abs() <= DATE_TOLERANCE
        matches[index] = is_subject_topic & is_near & (signs == change.sign)
    is_detected, is_matched = matches.any(1), matches.any(0)
    recall = is_detected.sum() / max(len(is_detected), 1)
    precision = is_matched.sum() / max(len(events), 1)
    missed = [
        change for change, detected in zip(case.changes, is_detected, strict=True) if not detected
    ]
    return {
        "changes": len(case.changes),
        "found": is_detected.sum(),
        "events": len(events),
        "other events": (~is_matched).sum(),
        "F1": 2 * recall * precision / max(recall + precision, 1e-9),
        "missed": "; ".join(f"{change.name} {change.sign:+}" for change in missed),
    }


def score_trends(case: Case, prevalence: pd.DataFrame, mixtures: pd.DataFrame) -> dict[str, float]:
    """Return the `contrast` and the `coverage`.

    The contrast is the median, over changes, of the share ratio across the change in the topic
    closest to its subject. The coverage is the fraction of share intervals that contain the mean
    mixture weight of their period's documents.
    """
    shares = prevalence.pivot(index="period", columns="topic", values="share")
    ratios = []
    norms = np.sqrt((mixtures**2).sum())
    for change in case.changes:
        series = shares[(mixtures[change.is_subject].sum() / norms).idxmax()]
        before = series.loc[change.period - WINDOW_PERIODS : change.period - 1].mean()
        after = series.loc[change.period : change.period + WINDOW_PERIODS - 1].mean()
        ratios.append((after / before) ** change.sign)
    means = mixtures.groupby(case.table["period"]).mean().stack().rename("mean")
    rows = prevalence.join(means, on=["period", "topic"], how="inner")
    return {
        "contrast": float(np.median(ratios)) if ratios else np.nan,
        "coverage": rows["mean"].between(rows["lower"], rows["upper"]).mean(),
    }
