"""`RawTable`, which every reader returns, and header detection for rows of cells."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics._utils.formatting import format_truncated_list
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.columns import (
    as_column_number,
    create_missing_column_error,
    normalize_name,
    require_column,
)
from dyntopics.corpus.dates.formats import MONTH_NAME
from dyntopics.corpus.options import Column, ReadOptions

HEADER_SEARCH_ROWS = 100
MAX_LISTED_CELLS = 12
TIME_LIKE_PATTERN = re.compile(r"[^a-z]*\d[^a-z]*|.*\d\d:\d\d.*|\d{4} ?-?[qwm]\d.*|q\d\W*\d+")


class ColumnIndices(NamedTuple):
    """The 0-based indices of a table's text columns and time column."""

    text_indices: list[int]
    time_index: int


def find_column_indices(names: Sequence[object], options: ReadOptions) -> ColumnIndices:
    """Return the indices of `options.text` and `options.time` in the header `names`."""
    text_indices = [require_column(names, column, "text") for column in options.text]
    return ColumnIndices(text_indices, require_column(names, options.time, "time"))


class RawTable(NamedTuple):
    """A table as read, before its texts and times are parsed."""

    cells: pd.DataFrame
    """All columns, indexed by the documents' labels."""
    columns: ColumnIndices
    row_names: pd.Index
    """Each row's name in error messages: its number in the file, or its file name."""
    file_mode: int = 0o666
    """The widest permission bits for a file that quotes the table."""

    @classmethod
    def from_dataframe(
        cls, cells: pd.DataFrame, options: ReadOptions, row_names: Iterable[Any] | None = None
    ) -> "RawTable":
        """Find the columns of `options` in `cells`. By default, rows are numbered from 1."""
        return cls(
            cells,
            find_column_indices(list(cells.columns), options),
            pd.RangeIndex(1, len(cells) + 1) if row_names is None else pd.Index(list(row_names)),
        )


def list_required_names(options: ReadOptions) -> list[Column]:
    """Return the columns of texts and times that are given by name, not by number."""
    return [name for name in (*options.text, options.time) if as_column_number(name) is None]


def count_required_cells(options: ReadOptions) -> int:
    return max(as_column_number(name) or 1 for name in (*options.text, options.time))


def resembles_time(cell: str) -> bool:
    cell = cell.strip().lower()
    has_month = MONTH_NAME.search(cell) and re.search(r"\d", cell)
    return len(cell) <= 40 and bool(TIME_LIKE_PATTERN.fullmatch(cell) or has_month)


def has_column_names(cells: Sequence[str], names: Sequence[Column]) -> bool:
    return set(map(normalize_name, names)) <= set(map(normalize_name, cells))


def find_first_row(rows: Sequence[list[str]], options: ReadOptions) -> tuple[int, bool]:
    """Return the index of the table's first row among `rows`, and whether it is a header.

    The header has every column that `options` names. If all are given by number, the table starts
    with the first row that has a time, or with the header just above it.
    """
    if names := list_required_names(options):
        for index, cells in enumerate(rows):
            if has_column_names(cells, names):
                return index, True
        raise _create_missing_header_error(rows, options)
    time_index = (as_column_number(options.time) or 1) - 1
    candidates = [
        index
        for index, cells in enumerate(rows)
        if len(cells) >= count_required_cells(options) and sum(map(bool, cells)) > 1
    ]
    if not candidates:
        column_number = count_required_cells(options)
        parameter = "time" if column_number == time_index + 1 else "text"
        raise InputError(
            f"The table has no column {column_number}.",
            "Use a lower column number.",
            parameter,
            column_number,
        )
    first_data_index = next(
        (index for index in candidates if resembles_time(rows[index][time_index])), None
    )
    preceding_indices = [
        index for index in candidates if first_data_index is None or index < first_data_index
    ]
    header_indices = [index for index in preceding_indices if rows[index][time_index].strip()]
    return (header_indices[0], True) if header_indices else (candidates[0], False)


def _create_missing_header_error(rows: Sequence[list[str]], options: ReadOptions) -> InputError:
    names = list_required_names(options)
    wide_rows = [cells for cells in rows if sum(map(bool, cells)) > 1]

    def count_matches(cells: list[str]) -> int:
        return sum(has_column_names(cells, [name]) for name in names)

    closest_row = max(wide_rows, key=count_matches, default=[])
    missing_name = next(name for name in names if not has_column_names(closest_row, [name]))
    parameter = "text" if missing_name in options.text else "time"
    if not count_matches(closest_row) and 2 * len(wide_rows) <= sum(map(any, rows)):
        return InputError(
            f"There is no column {missing_name!r}: the file is not a table.",
            "Export it as CSV, Excel or RIS, or as a directory with a text file for each document.",
            parameter,
            missing_name,
        )
    if not count_matches(closest_row) and any(map(resembles_time, closest_row)):
        cells = format_truncated_list(
            (f"{number}: {cell[:30]!r}" for number, cell in enumerate(closest_row, 1)),
            MAX_LISTED_CELLS,
        )
        return InputError(
            f"There is no column {missing_name!r}, and the table appears to have no header.",
            Message(
                "Pass column numbers as {} and {} ({}).", Argument("text"), Argument("time"), cells
            ),
            parameter,
            missing_name,
        )
    return create_missing_column_error(missing_name, closest_row, parameter)


def build_table(
    header: list[str], rows: list[list[str]], row_numbers: list[int], options: ReadOptions
) -> RawTable:
    """Build a table from `rows` as wide as `header`, omitting blank rows and repeated headers."""
    names = [name.strip() for name in header]
    is_data = [cells != header and any(map(str.strip, cells)) for cells in rows]
    values = np.array(
        [cells for cells, is_kept in zip(rows, is_data, strict=True) if is_kept], object
    )
    cells = pd.DataFrame(values.reshape(-1, len(names)), columns=names, dtype=object)
    return RawTable.from_dataframe(
        cells, options, np.array(row_numbers, int)[np.array(is_data, bool)]
    )


def generate_column_names(column_count: int) -> list[str]:
    """Return the header of a table that has none."""
    return [f"column_{number}" for number in range(1, column_count + 1)]
