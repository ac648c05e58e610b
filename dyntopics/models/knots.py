"""Knots: the periods at which word distributions are sampled. Other periods interpolate them."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dyntopics.models.design import Design
from dyntopics.models.parts import DirichletDrift


class KnotPair(NamedTuple):
    """The linear interpolation of some periods between `lower_knot` and the next knot."""

    lower_knot: Any
    upper_weight: Any

    @property
    def lower_weight(self) -> Any:
        return 1 - self.upper_weight

    def interpolate(self, lower_values: Any, upper_values: Any) -> Any:
        """Return `lower_weight * lower_values + upper_weight * upper_values`."""
        return lower_values + self.upper_weight * (upper_values - lower_values)


class Knots(NamedTuple):
    """The linear interpolation from knots to periods.

    Period `m` has the weight `upper_weight[m]` on knot `lower_knot[m] + 1`, and the remainder on
    knot `lower_knot[m]`.
    """

    lower_knot: np.ndarray
    upper_weight: np.ndarray
    gaps: np.ndarray
    """The distance from each knot to the next, as a multiple of the mean distance."""

    @classmethod
    def from_positions(cls, positions: np.ndarray, num_periods: int) -> "Knots":
        """Return the interpolation of `num_periods` periods for knots at the period `positions`."""
        knot_coordinate = np.interp(np.arange(num_periods), positions, np.arange(len(positions)))
        lower = np.minimum(knot_coordinate.astype(np.int32), max(len(positions) - 2, 0))
        gaps = np.diff(positions) * (len(positions) - 1) / max(positions[-1], 1)
        return cls(lower, (knot_coordinate - lower).astype(np.float32), gaps.astype(np.float32))

    @property
    def num_knots(self) -> int:
        return len(self.gaps) + 1

    def get_pair(
        self, period_index: Any, gather_fn: Callable[[Any, Any], Any] = operator.getitem
    ) -> KnotPair:
        """Return the interpolation of the periods `period_index`, by `gather_fn(array, index)`."""
        return KnotPair(
            gather_fn(self.lower_knot, period_index), gather_fn(self.upper_weight, period_index)
        )

    def compute_interpolation_matrix(self) -> np.ndarray:
        """Return the interpolation weights as a (period, knot) array."""
        distance = (self.lower_knot + self.upper_weight)[:, None] - np.arange(self.num_knots)
        return np.maximum(1 - np.abs(distance), 0)


def select_knots(transition: DirichletDrift | None, design: Design) -> Knots:
    """Return knots spaced at approximately equal token counts.

    The first and last knots are at the first and last periods, excluding the `design.ahead`
    forecast periods. If `transition` is `None`, there is one knot.
    """
    if transition is None:
        return Knots.from_positions(np.zeros(1), design.frames)
    assert transition.knots != "auto", "DHNGG.resolve_sizes chooses the number of knots"
    num_periods = design.frames - design.ahead
    token_counts = design.period_token_counts[:num_periods]
    num_knots = num_periods if transition.knots == "all" else min(transition.knots, num_periods)
    midpoints = np.cumsum(token_counts + 1) - (token_counts + 1) / 2
    targets = np.interp(
        np.linspace(midpoints[0], midpoints[-1], num_knots), midpoints, range(num_periods)
    )
    # Make the positions strictly increasing, without exceeding the last period.
    knot_indices = np.arange(num_knots)
    offsets = np.minimum(
        np.maximum.accumulate(targets.round() - knot_indices), num_periods - num_knots
    )
    return Knots.from_positions(offsets + knot_indices, design.frames)
