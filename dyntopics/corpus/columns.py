"""Finding a table's columns by name or number, and naming new ones."""

import re
from collections.abc import Container, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics._utils.formatting import format_truncated_list
from dyntopics.corpus.options import Column

MAX_LISTED_COLUMNS = 30


def normalize_name(name: object) -> str:
    """Return the form in which column names are compared."""
    return re.sub(r"[\s_]+", " ", str(name)).strip().casefold()


def as_column_number(column: Column) -> int | None:
    """Return `column` as an integer if it is one or a string of digits, or else None."""
    is_number = isinstance(column, int) or re.fullmatch(r"[0-9]{1,6}", column)
    return int(column) if is_number else None


def create_missing_column_error(
    column: Column, names: Sequence[object], parameter: str | None = None
) -> InputError:
    """Return the error for a `column`, passed as `parameter`, that is not in `names`."""
    quoted_names = [repr(str(name)[:40]) for name in names if name != ""]
    return InputError(
        f"There is no column {column!r}.",
        f"Use one of: {format_truncated_list(quoted_names, MAX_LISTED_COLUMNS) or 'none'}.",
        parameter,
        column,
    )


def find_column(
    names: Sequence[object], column: Column, parameter: str | None = None
) -> int | None:
    """Return the index of `column` in `names`, or None. An error is attributed to `parameter`.

    An exact name takes precedence over a normalized name, and that over a 1-based number.
    """
    key = normalize_name(column)
    matches = [index for index, name in enumerate(names) if name == column]
    matches = matches or [index for index, name in enumerate(names) if normalize_name(name) == key]
    if len(matches) > 1:
        numbers = format_truncated_list((index + 1 for index in matches), MAX_LISTED_COLUMNS)
        raise InputError(
            f"{len(matches)} columns are named {column!r}.",
            f"Select one by its number: {numbers}.",
            parameter,
            column,
        )
    if matches:
        return matches[0]
    number = as_column_number(column)
    return number - 1 if number and 1 <= number <= len(names) else None


def require_column(names: Sequence[object], column: Column, parameter: str | None = None) -> int:
    """Like `find_column`, but raise an error that lists `names` if there is no such column."""
    if (index := find_column(names, column, parameter)) is None:
        raise create_missing_column_error(column, names, parameter)
    return index


def make_unique_name(name: str, used_names: Container[str]) -> str:
    while name in used_names:
        name += "_"
    return name


def join_metadata(columns: dict[Any, Any], metadata: pd.DataFrame) -> pd.DataFrame:
    """Return `columns` followed by `metadata`, whose names get a suffix if they are in use."""
    columns = {name: np.asarray(values) for name, values in columns.items()}
    used_names = set(map(str, columns))
    for name, values in metadata.items():
        used_names.add(unique_name := make_unique_name(str(name), used_names))
        columns[unique_name] = values.array
    return pd.DataFrame(columns, metadata.index)
