"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics._utils.formatting import format_truncated_list
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.dates import format_rows
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.readers.files import check_size, convert_parser_errors, read_bytes
from dyntopics.corpus.readers.raw_table import (
    HEADER_SEARCH_ROWS,
    RawTable,
    build_table,
    find_column_indices,
    find_first_row,
    generate_column_names,
)
from dyntopics.corpus.text_libraries import calamine, openpyxl

WORKSHEET_ENTRY = re.compile(r"xl/worksheets/.*\.xml$")
FORMULA_ELEMENT = re.compile(rb"<(?:\w+:)?f[ >]")
UNCOMPUTED_VALUES = (None, 0)
"""The cached results that programs without a formula engine store."""
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
OPENPYXL_ERRORS = (*ARCHIVE_ERRORS, LookupError, OSError, SyntaxError, TypeError)
"""openpyxl has no exception class for malformed files. XML parsers raise `SyntaxError`."""
MAX_LISTED_SHEETS = 30


class Sheet(NamedTuple):
    """A sheet that has the required columns."""

    name: str
    values: list[list[Any]]
    header: list[str]
    data_start: int
    """The index in `values` of the first row after the header."""


def _format_cell(value: object) -> str:
    """Format `value`. Workbooks store integers as floats, so a trailing ".0" is omitted."""
    if value is None or isinstance(value, calamine.CellError):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _format_cells(values: list[list[Any]]) -> list[list[str]]:
    return [list(map(_format_cell, row)) for row in values]


def _format_sheet_names(names: list[str]) -> str:
    return format_truncated_list(map(repr, names), MAX_LISTED_SHEETS)


def _scan_archive(path: Path, content: bytes) -> bool:
    """Check a zipped workbook's decompressed size, and return whether it has Excel formulas."""
    if not zipfile.is_zipfile(buffer := io.BytesIO(content)):
        return False
    with convert_parser_errors(path, *ARCHIVE_ERRORS), zipfile.ZipFile(buffer) as archive:
        check_size(path, sum(entry.file_size for entry in archive.infolist()))
        names = filter(WORKSHEET_ENTRY.match, archive.namelist())
        return any(FORMULA_ELEMENT.search(archive.read(name)) for name in names)


def _locate_table(sheet_name: str, values: list[list[Any]], options: ReadOptions) -> Sheet:
    """Find the header in `values`, or raise an `InputError` if a required column is missing."""
    top_rows = _format_cells(values[:HEADER_SEARCH_ROWS])
    start, has_header = find_first_row(top_rows, options)
    header = top_rows[start] if has_header else generate_column_names(len(top_rows[start]))
    return Sheet(sheet_name, values, header, start + has_header)


def _select_sheet(book: Any, sheet_name: str | None, options: ReadOptions) -> Sheet:
    """Return the sheet `sheet_name`, or else the only one that has the columns of `options`."""
    if not book.sheet_names:
        raise InputError("The workbook has no sheets.", "Export it again.")
    if sheet_name is not None and sheet_name not in book.sheet_names:
        remedy = f"Use one of: {_format_sheet_names(book.sheet_names)}."
        raise InputError(f"There is no sheet {sheet_name!r}.", remedy, "sheet", sheet_name)
    matches = []
    errors_by_row_count: dict[int, InputError] = {}
    for name in book.sheet_names if sheet_name is None else [sheet_name]:
        values = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False, preserve_errors=True, empty_as_none=True
        )
        try:
            matches.append(_locate_table(name, values, options))
        except InputError as error:
            errors_by_row_count.setdefault(len(values), error)
    if not matches:
        raise errors_by_row_count[max(errors_by_row_count)]
    if len(matches) > 1:
        names = _format_sheet_names([sheet.name for sheet in matches])
        remedy = Message("Pass {} to select one.", Argument("sheet"))
        raise InputError(f"The sheets {names} all have these columns.", remedy, "sheet")
    return matches[0]


def _find_error_cells(sheet: Sheet, column_indices: list[int]) -> dict[int, str]:
    """Return the error values, such as `#REF!`, in `column_indices`, by row number."""
    return {
        row_number: cell.value
        for row_number, row in enumerate(sheet.values[sheet.data_start :], sheet.data_start + 1)
        for index in column_indices
        if isinstance(cell := row[index], calamine.CellError)
    }


def _find_uncomputed_formulas(
    content: bytes, sheet: Sheet, column_indices: list[int]
) -> dict[int, str]:
    """Return the formulas without a cached result in `column_indices`, by row number."""
    with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True)) as book:
        book[sheet.name].reset_dimensions()
        return {
            row + 1: str(cells[index].value)
            for row, cells in enumerate(book[sheet.name].iter_rows())
            for index in column_indices
            if row >= sheet.data_start and index < len(cells) and cells[index].data_type == "f"
            if row >= len(sheet.values) or sheet.values[row][index] in UNCOMPUTED_VALUES
        }


def _reject_cells(cells: dict[int, str], description: str) -> None:
    if cells:
        raise InputError(
            f"In {len(cells):,} rows, the text or the time is {description} "
            f"({format_rows(pd.Series(cells))}).",
            "Correct those cells, and save the workbook from a spreadsheet program.",
        )


def read_workbook(path: Path, options: ReadOptions, sheet_name: str | None) -> RawTable:
    """Read the sheet `sheet_name`, or else the only one that has the columns of `options`."""
    content = read_bytes(path)
    has_formulas = _scan_archive(path, content)
    with convert_parser_errors(path, calamine.CalamineError):
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = _select_sheet(book, sheet_name, options)
    text_indices, time_index = find_column_indices(sheet.header, options)
    _reject_cells(_find_error_cells(sheet, text_indices), "an error value")
    if has_formulas:
        with convert_parser_errors(path, *OPENPYXL_ERRORS):
            formulas = _find_uncomputed_formulas(content, sheet, [*text_indices, time_index])
        _reject_cells(formulas, "a formula without a result")
    rows = _format_cells(sheet.values[sheet.data_start :])
    row_numbers = list(range(sheet.data_start + 1, len(sheet.values) + 1))
    return build_table(sheet.header, rows, row_numbers, options)
