"""Topic shares in groups of documents, and the differences between two groups.

A share is the mean mixture of the group's documents. Its variance is cluster-robust: the passages
of one document form one cluster.
"""

from collections.abc import Sequence, Set, Sized
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtrit

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.messages import Argument, Message
from dyntopics._utils.validation import validate_bool, validate_choice, validate_level
from dyntopics.corpus.columns import find_column, require_column
from dyntopics.results.period_statistics import sum_by_index
from dyntopics.results.summary import Summary
from dyntopics.results.training_data import TrainingData

MAX_ROW_COUNT = 20_000_000


class CellStatistics(NamedTuple):
    """The shares of each cell, which is a group or a (group, period) pair."""

    keys: pd.DataFrame
    """Each cell's `group`, its `period` if grouped by period, and its count of `documents`."""
    shares: np.ndarray
    """Cell x topic."""
    variances: np.ndarray
    """The sampling variances of `shares`; NaN for a cell with one cluster."""
    degrees_of_freedom: np.ndarray
    """Cell x 1: the degrees of freedom, which is the cluster count minus 1, or NaN if that is 0."""


def has_group_values(training_data: TrainingData, name: str) -> bool:
    """Return whether any non-empty document has a value in the metadata column `name`."""
    index = find_column(list(training_data.metadata.columns), name)
    return index is not None and bool(
        training_data.metadata.iloc[training_data.lengths > 0, index].notna().any()
    )


def _resolve_groups(summary: Summary, by: str | Sequence[Any]) -> pd.Series:
    """Return each document's group, from the metadata column or the sequence `by`."""
    metadata = summary.training_data.metadata
    if isinstance(by, str):
        return metadata.iloc[:, require_column(list(metadata.columns), by)].reset_index(drop=True)
    remedy = f"Use a metadata column's name, or one group for each of {len(metadata):,} documents."
    if not isinstance(by, Sized) or isinstance(by, Set) or getattr(by, "ndim", 1) != 1:
        raise create_argument_error("by", by, remedy)
    if len(by) != len(metadata):
        raise InputError(Message("{} has {:,} values.", Argument("by"), len(by)), remedy, "by", by)
    return pd.Series(by).reset_index(drop=True)


def _compute_cell_statistics(
    summary: Summary, groups: pd.Series, by_period: bool
) -> CellStatistics:
    """Return the statistics of each cell, over the non-empty documents that have a group."""
    training_data, keys = summary.training_data, pd.DataFrame({"group": groups})
    if validate_bool("by_period", by_period):
        keys["period"] = training_data.timeline.periods[training_data.period_indices]
    keys = keys[groups.notna() & (training_data.lengths > 0)]
    if keys.empty:
        remedy = Message("Pass another column as {}.", Argument("by"))
        raise InputError("No document has both a group and a token.", remedy, "by")
    grouped = keys.groupby(list(keys.columns), observed=True)
    cell_indices = grouped.ngroup().to_numpy()
    cell_keys = grouped.size().reset_index(name="documents")
    if (row_count := len(cell_keys) * len(summary.estimates.topic_ids)) > MAX_ROW_COUNT:
        problem = f"The table would have {row_count:,} rows, which exceeds {MAX_ROW_COUNT:,}."
        raise InputError(problem, Message("Use fewer groups in {}.", Argument("by")), "by")
    mixtures = summary.estimates.mixtures[keys.index]
    sizes = cell_keys[["documents"]].to_numpy()
    shares = sum_by_index(cell_indices, mixtures, len(cell_keys)) / sizes
    label_codes = training_data.encode_row_labels()[keys.index]
    cluster_indices, cluster_keys = pd.factorize(cell_indices * len(groups) + label_codes)
    cluster_cells = cluster_keys // len(groups)
    cluster_counts = np.bincount(cluster_cells)[:, None]
    degrees_of_freedom = np.where(cluster_counts > 1, cluster_counts - 1, np.nan)
    residuals = sum_by_index(cluster_indices, mixtures - shares[cell_indices], len(cluster_keys))
    sum_of_squares = sum_by_index(cluster_cells, residuals**2, len(cell_keys))
    return CellStatistics(
        cell_keys,
        shares,
        sum_of_squares / sizes**2 * cluster_counts / degrees_of_freedom,
        degrees_of_freedom,
    )


def _build_group_table(summary: Summary, keys: pd.DataFrame, **values: np.ndarray) -> pd.DataFrame:
    """Return `values` (each cell x topic) in long format, with one row per topic and cell."""
    ids = summary.estimates.topic_ids
    rows = keys.iloc[np.tile(np.arange(len(keys)), len(ids))].reset_index(drop=True)
    rows.insert(0, "topic", ids.repeat(len(keys)))
    rows = rows.assign(**{name: array.T.ravel() for name, array in values.items()})
    return rows.assign(documents=rows.pop("documents"))


def _compute_half_width(
    variances: np.ndarray, degrees_of_freedom: np.ndarray, level: float
) -> np.ndarray:
    """Return the half-width of Student's t interval with the coverage `level`."""
    return stdtrit(degrees_of_freedom, (1 + validate_level(level)) / 2) * np.sqrt(variances)


def tabulate_group_shares(summary: Summary, by: Any, by_period: bool, level: float) -> pd.DataFrame:
    """Return the table of `Fit.group_shares`, with Student's t intervals on the logit scale."""
    keys, shares, variances, degrees_of_freedom = _compute_cell_statistics(
        summary, _resolve_groups(summary, by), by_period
    )
    clipped_shares = shares.clip(1e-12, 1 - 1e-12)
    half_width = _compute_half_width(variances, degrees_of_freedom, level)
    lower, upper = (
        expit(logit(clipped_shares) + sign * half_width / (clipped_shares * (1 - clipped_shares)))
        for sign in (-1, 1)
    )
    return _build_group_table(summary, keys, share=shares, lower=lower, upper=upper)


def compare_groups(
    summary: Summary, by: Any, first_group: Any, second_group: Any, by_period: bool, level: float
) -> pd.DataFrame:
    """Return the table of `Fit.compare_groups`, with Welch's t intervals."""
    groups = _resolve_groups(summary, by)
    group_names = groups.astype(str).where(groups.notna())
    choices = group_names.dropna().unique()
    names = [
        validate_choice(str(first_group), choices, "a group", "first"),
        validate_choice(str(second_group), choices, "a group", "second"),
    ]
    if names[0] == names[1]:
        problem = Message(
            "{} and {} are both {!r}.", Argument("first"), Argument("second"), names[0]
        )
        raise InputError(problem, "Use two different groups.", "second", second_group)
    first, second = (
        _compute_cell_statistics(summary, group_names.where(group_names == name), by_period)
        for name in names
    )
    first_indices = second_indices = np.zeros(1, int)
    if by_period:
        _, first_indices, second_indices = np.intersect1d(
            first.keys["period"], second.keys["period"], return_indices=True
        )
    keys = first.keys.iloc[first_indices].drop(columns="group")
    keys["documents"] += second.keys["documents"].to_numpy()[second_indices]
    first_variance = first.variances[first_indices] + 1e-100
    second_variance = second.variances[second_indices] + 1e-100
    degrees_of_freedom = (first_variance + second_variance) ** 2 / (
        first_variance**2 / first.degrees_of_freedom[first_indices]
        + second_variance**2 / second.degrees_of_freedom[second_indices]
    )
    half_width = _compute_half_width(first_variance + second_variance, degrees_of_freedom, level)
    difference = first.shares[first_indices] - second.shares[second_indices]
    lower, upper = (np.clip(difference + sign * half_width, -1, 1) for sign in (-1, 1))
    shares = {"first": first.shares[first_indices], "second": second.shares[second_indices]}
    return _build_group_table(
        summary, keys, **shares, difference=difference, lower=lower, upper=upper
    )
