"""Detection and dating of rises and falls in the posterior of a topic's level."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dyntopics.heuristics.results import ChangeHeuristics
from dyntopics.results.change_points import LevelPosterior


class Change(NamedTuple):
    """`step_index`, `earliest` and `latest` index the series' first row at the new level."""

    step_index: int
    earliest: int
    latest: int
    before: float
    after: float
    probability: float


def _find_abrupt_changes(
    path: np.ndarray, min_change: float, min_step: float
) -> Iterator[tuple[int, int]]:
    """Yield the ends of each run of abrupt moves in one direction that add up to `min_change`."""
    moves = np.diff(path)
    signs = np.sign(moves) * (np.abs(moves) >= min_step)
    for start, end in pairwise(np.flatnonzero(np.diff(signs, prepend=0, append=0)).tolist()):
        if signs[start] and abs(path[end] - path[start]) >= min_change:
            yield start, end


def _find_gradual_changes(
    path: np.ndarray, start: int, end: int, min_change: float
) -> Iterator[tuple[int, int]]:
    """Yield the ends of each move of at least `min_change` within `path[start : end + 1]`.

    The largest move is taken first. It is divided wherever it reverses by `min_change`.
    """
    segment = path[start : end + 1]
    first, last = sorted((int(segment.argmin()), int(segment.argmax())))
    if abs(segment[last] - segment[first]) < min_change:
        return
    signed = segment[first : last + 1] * np.sign(segment[last] - segment[first])
    reversals = np.maximum.accumulate(signed) - signed
    trough = int(reversals.argmax())
    peak = int(signed[: trough + 1].argmax())
    yield from _find_gradual_changes(path, start, start + first, min_change)
    if reversals[trough] < min_change:
        yield start + first + int(np.flatnonzero(signed == signed[0])[-1]), start + last
    else:
        for left, right in pairwise((0, peak, trough, last - first)):
            yield from _find_gradual_changes(
                path, start + first + left, start + first + right, min_change
            )
    yield from _find_gradual_changes(path, start + last, end, min_change)


def _find_candidates(path: np.ndarray, config: ChangeHeuristics) -> list[tuple[int, int]]:
    """Return the abrupt changes, and the gradual ones between them, in order of time."""
    min_change = math.log(config.min_candidate_ratio)
    abrupt = list(_find_abrupt_changes(path, min_change, math.log(config.min_abrupt_ratio)))
    bounds = [0, *(index for change in abrupt for index in change), len(path) - 1]
    gradual = [
        change
        for start, end in zip(bounds[::2], bounds[1::2], strict=True)
        for change in _find_gradual_changes(path, start, end, min_change)
    ]
    return sorted(abrupt + gradual)


def _find_plateau_start(probabilities: np.ndarray, tolerance: float) -> int:
    """Return the first index at which `probabilities` is within `tolerance` of its maximum."""
    return int(np.argmax(probabilities >= probabilities.max() - tolerance))


def find_changes(posterior: LevelPosterior, config: ChangeHeuristics) -> list[Change]:
    """Return a topic's changes in order of time, with date intervals.

    A date's distribution is the part of the expected change that falls in each period. So its
    interval covers both the uncertainty of a step's date and the duration of a gradual change.
    """
    grid, tolerance = posterior.model.grid, config.probability_tolerance
    min_real_change = math.log(config.min_real_ratio)
    marginals = posterior.compute_marginals()
    path = grid[(marginals.cumsum(1) >= 0.5).argmax(1)]
    levels = marginals @ posterior.levels
    is_peak = posterior.estimate_fluctuations(levels) > config.min_peak_ratio
    candidates, changes = _find_candidates(path, config), []
    lower_bounds = [0, *(end for _, end in candidates)]
    upper_bounds = [*(start for start, _ in candidates[1:]), len(path) - 1]
    for (start, end), lower, upper in zip(candidates, lower_bounds, upper_bounds, strict=False):
        sign = int(np.sign(path[end] - path[start]))
        midpoint = (path[start] + path[end]) / 2
        # Widen the candidate until the level has settled on each side of the midpoint.
        crossing_probabilities = marginals[lower : upper + 1] @ (sign * (grid - midpoint) > 0)
        first = start - _find_plateau_start(
            1 - crossing_probabilities[start - lower :: -1], tolerance
        )
        last = end + _find_plateau_start(crossing_probabilities[end - lower :], tolerance)
        probability = posterior.compute_change_probability(first, last, sign * min_real_change)
        # A change that ends at or beside a peak runs to that peak, as it does in a chart.
        curve, high_end = levels.copy(), end if sign > 0 else start
        adjacent_peaks = [
            x for x in (high_end, high_end + sign) if lower <= x <= upper and is_peak[x]
        ]
        if adjacent_peaks:
            peak = max(adjacent_peaks, key=posterior.shares.__getitem__)
            high_side = slice(start + 1, peak + 1) if sign > 0 else slice(peak, end)
            curve[high_side] = posterior.shares[high_side]
            first, last = (first, peak) if sign > 0 else (peak, last)
        progress = np.maximum.accumulate(sign * (curve[first : last + 1] - curve[first]))
        if sign * (curve[last] - curve[first]) > 0:
            quantiles = np.multiply(config.date_quantiles, progress[-1])
            step, earliest, latest = first + progress.searchsorted(quantiles)
            changes.append(Change(step, earliest, latest, curve[first], curve[last], probability))
    return changes
