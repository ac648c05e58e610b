"""Delimited text: values separated by commas, semicolons, tabs or vertical bars."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dyntopics._utils.errors import InputError
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.readers.raw_table import (
    HEADER_SEARCH_ROWS,
    ColumnIndices,
    RawTable,
    build_table,
    count_required_cells,
    find_column_indices,
    find_first_row,
    generate_column_names,
    has_column_names,
    list_required_names,
    resembles_time,
)

SEPARATORS = "\t|;,"
"""In order of preference: the later ones are also common within texts."""
MAX_HEADER_LINES = 20
MAX_FIELD_LENGTH = 2**31 - 1


class Record(NamedTuple):
    line_number: int
    cells: list[str]
    lines: list[str]


class TableLayout(NamedTuple):
    separator: str
    width: int
    columns: ColumnIndices


def _parse_records(lines: list[str], separator: str, start: int = 0) -> Iterator[Record]:
    reader = csv.reader(islice(lines, start, None), delimiter=separator, skipinitialspace=True)
    end = start
    for cells in reader:
        first, end = end, start + reader.line_num
        yield Record(first + 1, cells, lines[first:end])


def _parse_cells(lines: list[str], separator: str) -> list[str]:
    """Return the cells of the record that starts at the first of `lines`."""
    return next((record.cells for record in _parse_records(lines, separator)), [])


def _choose_separator(lines: list[str], min_width: int) -> str:
    """Return the separator under which most of the first records have one width."""

    def count_regular_records(separator: str) -> int:
        records = islice(_parse_records(lines, separator), HEADER_SEARCH_ROWS)
        widths = Counter(len(cells) for _, cells, _ in records if len(cells) >= max(min_width, 2))
        return max(widths.values(), default=0)

    return max(SEPARATORS, key=count_regular_records)


def _find_table_start(lines: list[str], options: ReadOptions) -> tuple[str, int, bool]:
    """Return the separator, the index of the table's first line, and whether it is a header."""
    if names := list_required_names(options):
        for index in range(min(len(lines), HEADER_SEARCH_ROWS)):
            header_lines = lines[index : index + MAX_HEADER_LINES]
            for separator in SEPARATORS:
                cells = _parse_cells(header_lines, separator)
                if len(cells) >= count_required_cells(options) and has_column_names(cells, names):
                    return separator, index, True
    separator = _choose_separator(lines, count_required_cells(options))
    records = list(islice(_parse_records(lines, separator), HEADER_SEARCH_ROWS))
    index, has_header = find_first_row([record.cells for record in records], options)
    return separator, records[index].line_number - 1, has_header


def _has_balanced_quotes(record: Record, separator: str) -> bool:
    boundary = re.escape(separator) + r"\n"
    quoted_cells = re.finditer(
        rf'(?<![^{boundary}]) *+"(?:[^"]++|"")*+(?:(")(?= *+(?:[{boundary}]|\Z))|"?)',
        "".join(record.lines),
    )
    return all(cell[1] or "\n" not in cell[0] for cell in quoted_cells)


def _split_into_rows(record: Record, layout: TableLayout) -> list[Record] | None:
    """Return a multi-line record's lines as rows, if each has the cells and the time of a row."""
    rows, shapes = [], set()
    for number, line in enumerate(record.lines, record.line_number):
        if not line.strip():
            continue
        cells = _parse_cells([line], layout.separator)
        if cells[-1].endswith("\n"):  # this line's quote is not closed
            cells = line.rstrip("\n").split(layout.separator)
        if len(cells) < layout.width or not resembles_time(cells[layout.columns.time_index]):
            return None
        shapes.add(re.sub(r"\w+", "w", cells[layout.columns.time_index].strip()))
        rows.append(Record(number, cells, [line]))
    return rows if len(shapes) == 1 else None


def _resolve_open_quotes(records: list[Record], layout: TableLayout) -> list[Record]:
    """Split each record that spans several rows only because of an unescaped opening quote."""
    multiline = [record for record in records if len(record.lines) > 1]
    splits = {record.line_number: _split_into_rows(record, layout) for record in multiline}
    is_quoting_used = any(splits.values()) and any(
        (layout.separator in cell or "\n" in cell)
        and _has_balanced_quotes(record, layout.separator)
        for record in records
        if not splits.get(record.line_number)
        for cell in record.cells
    )
    resolved = []
    for record in records:
        rows = splits.get(record.line_number)
        is_balanced = len(record.lines) == 1 or _has_balanced_quotes(record, layout.separator)
        if rows and not (is_balanced and is_quoting_used):
            resolved += rows
        elif is_balanced:
            resolved.append(record)
        else:
            raise InputError(
                f"The quote that opens a cell in the row on line {record.line_number} is not "
                "closed.",
                "Close it, or remove it.",
            )
    return resolved


def _align_cells(record: Record, layout: TableLayout) -> list[str]:
    """Return exactly `layout.width` cells, none of which has shifted from another column."""
    separator, width = layout.separator, layout.width
    cells = record.cells
    if not any(map(str.strip, cells[width:])):
        return cells[:width] + [""] * (width - len(cells))
    last_text_index = max(layout.columns.text_indices)
    record_text = "".join(record.lines)
    is_quoted = '"{}"'.format(cells[last_text_index].replace('"', '""')) in record_text
    if last_text_index == width - 1 and not is_quoted and (width == 2 or separator in "\t|"):
        return [*cells[:last_text_index], separator.join(cells[last_text_index:])]
    last_required_index = max(last_text_index, layout.columns.time_index)
    if last_required_index < width - 1 and (is_quoted or not cells[last_text_index]):
        return cells[: last_required_index + 1] + [""] * (width - last_required_index - 1)
    raise InputError(
        f"Line {record.line_number} has {len(cells)} fields, but the table has {width} columns.",
        f"Quote any value that contains {separator!r}.",
    )


def read_delimited(text: str, options: ReadOptions) -> RawTable:
    csv.field_size_limit(MAX_FIELD_LENGTH)
    lines = [line + "\n" for line in text.replace("\0", " ").removesuffix("\n").split("\n")]
    separator, start, has_header = _find_table_start(lines, options)
    records = list(_parse_records(lines, separator, start))
    if has_header:
        header = records.pop(0).cells
    else:
        widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
        header = generate_column_names(
            max(widths.most_common(1)[0][0], count_required_cells(options))
        )
    layout = TableLayout(separator, len(header), find_column_indices(header, options))
    records = _resolve_open_quotes(records, layout)
    rows = [_align_cells(record, layout) for record in records]
    return build_table(header, rows, [record.line_number for record in records], options)
