"""Classification of a topic's changes as rises, falls, births, deaths and revivals."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dyntopics.heuristics.results import EventHeuristics, ResultHeuristics
from dyntopics.results.change_points import ShareSeries, compute_typical_share, infer_levels
from dyntopics.results.changes import Change, find_changes
from dyntopics.results.importance import compute_importance


class EventKind(StrEnum):
    """The values appear in tables and in saved monitors."""

    RISE = "rise"
    FALL = "fall"
    BIRTH = "birth"
    DEATH = "death"
    REVIVAL = "revival"


class Event(NamedTuple):
    """`period`, `earliest` and `latest` are indices into the timeline."""

    kind: EventKind
    period: int
    """The first period at the new level; for a death, the last period with the topic."""
    probability: float
    before: float
    after: float
    earliest: int
    latest: int
    importance: float


class Lifetime(NamedTuple):
    is_alive: np.ndarray
    """By period."""
    events: list[Event]

    @property
    def first_index(self) -> int:
        return int(self.is_alive.argmax())

    @property
    def last_index(self) -> int:
        return len(self.is_alive) - 1 - int(self.is_alive[::-1].argmax())


def compute_absence_threshold(typical_share: float, config: EventHeuristics) -> float:
    """Return the share below which a topic is absent, given its typical share when present."""
    return min(config.max_absence_threshold, config.absence_fraction * typical_share)


def _compute_min_duration(step_count: int, config: EventHeuristics) -> int:
    return max(config.min_duration, round(config.min_duration_fraction * step_count))


def _find_presence(
    shares: np.ndarray, sizes: np.ndarray, changes: list[Change], config: EventHeuristics
) -> np.ndarray:
    """Return whether the topic is present at each step, testing each span between `changes`."""
    threshold = compute_absence_threshold(float(compute_typical_share(shares)), config)
    is_present = np.ones(len(shares), bool)
    for left, right in pairwise([None, *changes, None] if changes else []):
        start = left.step_index if left else 0
        end = right.step_index if right else len(shares)
        # The step beside an uncertain date could lie on either side of the change.
        interior = slice(
            min(left.latest, start + 1) if left else 0,
            max(right.earliest, end - 1) if right else None,
        )
        # A topic is present after a rise above the threshold, and before any fall.
        has_risen = left is not None and left.after > max(left.before, threshold)
        if not has_risen and (right is None or right.after > right.before):
            weights = sizes[interior]
            is_present[start:end] = shares[interior] @ weights >= threshold * weights.sum()
    min_duration = _compute_min_duration(len(shares), config)
    absences = np.flatnonzero(np.diff(is_present, prepend=True, append=True)).reshape(-1, 2)
    for start, end in absences.tolist():
        is_at_edge = start == 0 or end == len(shares)  # it may continue beyond the series
        is_present[start:end] = end - start + is_at_edge < min_duration
    return is_present


def _classify_change(change: Change, is_present: np.ndarray, config: EventHeuristics) -> EventKind:
    is_rise = change.after > change.before
    earlier, later = is_present[: change.step_index][::-1], is_present[change.step_index :]
    present_side = later if is_rise else earlier
    is_burst = not present_side[: _compute_min_duration(len(is_present), config)].all()
    if earlier[0] == later[0] or is_burst or change.probability < config.min_probability:
        return EventKind.RISE if is_rise else EventKind.FALL
    if is_rise:
        return EventKind.REVIVAL if earlier.any() else EventKind.BIRTH
    return EventKind.DEATH


def infer_lifetimes(
    series: ShareSeries,
    period_indices: np.ndarray,
    period_count: int,
    specificities: np.ndarray,
    heuristics: ResultHeuristics,
) -> Iterator[Lifetime]:
    """Yield each topic's lifetime. The rows of `series` are the periods at `period_indices`.

    A step is a run of consecutive rows, which is a single row unless the series is very long.
    """
    config = heuristics.events
    rows_per_step = -(-len(period_indices) // config.max_step_count)
    starts = np.arange(0, len(period_indices), rows_per_step)
    first_periods = period_indices[starts]
    last_periods = period_indices[np.append(starts[1:] - 1, -1)]
    sizes = np.add.reduceat(series.effective_sizes, starts)
    shares = np.add.reduceat(series.shares * series.effective_sizes, starts) / sizes
    all_periods = np.arange(period_count)
    step_before = (first_periods.searchsorted(all_periods, "right") - 1).clip(0)
    step_after = last_periods.searchsorted(all_periods).clip(max=len(last_periods) - 1)
    is_covered = (first_periods[0] <= all_periods) & (all_periods <= last_periods[-1])

    def build_event(change: Change, kind: EventKind, specificity: float) -> Event:
        period, latest = first_periods[change.step_index], last_periods[change.latest]
        # The change may have occurred at any time since the previous step.
        earliest = last_periods[change.earliest - 1] + 1
        if kind is EventKind.DEATH:
            period = last_periods[change.step_index - 1]
            earliest, latest = earliest - 1, latest - 1
        before, after = float(change.before), float(change.after)
        return Event(
            kind=kind,
            period=int(period),
            probability=change.probability,
            before=before,
            after=after,
            earliest=int(earliest),
            latest=int(latest),
            importance=compute_importance(before, after, specificity, heuristics.importance),
        )

    posteriors = infer_levels(
        ShareSeries(shares, sizes, series.affinities), heuristics.change_points
    )
    for topic, posterior in enumerate(posteriors):
        changes = find_changes(posterior, heuristics.changes)
        probable = [change for change in changes if change.probability >= config.min_probability]
        is_present = _find_presence(shares[:, topic], sizes[:, topic], probable, config)
        events = [
            build_event(change, _classify_change(change, is_present, config), specificities[topic])
            for change in changes
        ]
        yield Lifetime(is_present[step_before] & is_present[step_after] & is_covered, events)
