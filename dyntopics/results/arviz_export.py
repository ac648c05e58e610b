"""Conversion of posterior draws to the `xarray.DataTree` that ArviZ accepts."""

from typing import Any

import numpy as np
import xarray as xr

from dyntopics._utils.errors import InputError
from dyntopics.results.estimates import SAMPLER_STATISTICS, Estimates
from dyntopics.results.training_data import TrainingData

DIMENSIONS = ("chain", "draw", "period", "topic")


def build_inference_data(training_data: TrainingData, estimates: Estimates) -> xr.DataTree:
    """Return the groups `posterior` and `sample_stats`; a point estimate is an error."""
    if not estimates.is_posterior:
        raise InputError(
            "A point estimate has no draws for ArviZ.", "Fit with dt.MCMC() to get posterior draws."
        )
    chain_count, draw_count = estimates.shares.shape[:2]
    traces = xr.Dataset(
        {name: (DIMENSIONS[: values.ndim], values) for name, values in estimates.traces.items()},
        {"chain": np.arange(chain_count), "draw": np.arange(draw_count)},
        attrs={"inference_library": "dyntopics"},
    )
    statistic_names = [name for name in SAMPLER_STATISTICS if name in traces]
    coordinates = {
        "period": training_data.timeline.periods.to_numpy(),
        "topic": estimates.topic_ids,
    }
    draws_by_name = {"share": estimates.shares, "weights": estimates.weights}
    topic_variables = {
        key: xr.DataArray(draws, coordinates, DIMENSIONS)
        for key, draws in draws_by_name.items()
        if draws is not None
    }
    groups: dict[str, Any] = {
        "posterior": traces.drop_vars(statistic_names).assign(topic_variables),
        "sample_stats": traces[statistic_names],
    }
    return xr.DataTree.from_dict(groups)
