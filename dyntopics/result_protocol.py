"""The `Result` type, and accessors that accept either a `Fit` or a `Monitor`."""

from collections.abc import Sequence

import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics.corpus.options import ReadOptions
from dyntopics.results.fit import Fit
from dyntopics.results.groups import has_group_values
from dyntopics.streaming.monitor import Monitor

Result = Fit | Monitor


def validate_result(value: object) -> Result:
    """Return `value`; raise `InputError` unless it is a `Fit` or a `Monitor`."""
    if not isinstance(value, Result):
        raise InputError(
            f"result has type {type(value).__name__}.", "Pass a Fit or a Monitor.", "result", value
        )
    return value


def get_current_fit(result: Result) -> Fit | None:
    """Return `result` if it is a `Fit`, else the fit of its current window, if any."""
    return result if isinstance(result, Fit) else result.fit


def has_dynamic_words(result: Result) -> bool:
    """Return whether the topic-word distributions of `result` vary between periods."""
    return isinstance(result, Monitor) or result.estimates.has_dynamic_words


def get_file_mode(result: Result) -> int:
    """Return the widest permission bits for a file that quotes the result's documents."""
    return result.training_data.file_mode if isinstance(result, Fit) else result.state.file_mode


def get_read_options(result: Result) -> ReadOptions:
    """Return the options with which the documents of `result` were read."""
    if isinstance(result, Fit):
        return result.training_data.read_options
    return result.state.read_options or ReadOptions()


def compute_group_shares(result: Result, groups: Sequence[str]) -> dict[str, pd.DataFrame]:
    """Return the current fit's `group_shares` for each metadata column in `groups`.

    For a monitor, a column with no value in the current window is omitted.
    """
    fit = get_current_fit(result)
    return {
        name: fit.group_shares(name)
        for name in groups
        if fit and (fit is result or has_group_values(fit.training_data, name))
    }
