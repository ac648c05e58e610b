import numpy as np
import pytest

import dyntopics as dt
from dyntopics.models import Design
from dyntopics.models.knots import Knots, select_knots


@pytest.mark.parametrize("seed", range(20))
def test_knots_span_periods_and_interpolation_weights_sum_to_one(seed):
    rng = np.random.default_rng(seed)
    num_periods, requested_knots = rng.integers(1, 15), int(rng.integers(2, 12))
    design = Design(num_periods, 3, rng.integers(num_periods, size=6), rng.geometric(0.01, 6) ** 2)
    knots = select_knots(dt.DirichletDrift(requested_knots), design)
    interpolation_weights = knots.compute_interpolation_matrix()
    assert knots.num_knots == min(requested_knots, num_periods)
    assert interpolation_weights[0, 0] == interpolation_weights[-1, -1] == 1
    assert (knots.gaps > 0).all()
    np.testing.assert_allclose(interpolation_weights.sum(1), 1, rtol=1e-6)
    np.testing.assert_allclose(interpolation_weights.max(0), 1, rtol=1e-6)


def test_every_form_of_the_interpolation_matches_numpy():
    positions = np.array([0, 3, 7])
    knot_values = np.array([2.0, -1, 5])
    periods = np.arange(9)
    expected = np.interp(periods, positions, knot_values)
    knots = Knots.from_positions(positions, len(periods))
    pair = knots.get_pair(periods)
    lower, upper = knot_values[pair.lower_knot], knot_values[pair.lower_knot + 1]
    weighted_sum = pair.lower_weight * lower + pair.upper_weight * upper
    for actual in (
        weighted_sum,
        pair.interpolate(lower, upper),
        knots.compute_interpolation_matrix() @ knot_values,
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-6)
