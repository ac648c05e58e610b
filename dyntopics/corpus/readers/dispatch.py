"""Choosing the reader for a path or a DataFrame."""

import io
from pathlib import Path
from typing import Any

import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics.corpus.metadata import convert_polars
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.readers.bibliographies import build_bibliography, find_parser
from dyntopics.corpus.readers.delimited import read_delimited
from dyntopics.corpus.readers.directories import read_directory
from dyntopics.corpus.readers.files import (
    check_size,
    convert_parser_errors,
    create_unreadable_file_error,
    expand_path,
    get_shareable_mode,
    get_suffix,
    read_bytes,
    read_text,
)
from dyntopics.corpus.readers.json_records import read_json
from dyntopics.corpus.readers.raw_table import RawTable
from dyntopics.corpus.readers.workbooks import read_workbook
from dyntopics.corpus.text_libraries import pa

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
UNSUPPORTED_SUFFIXES = {".zip", ".docx", ".doc", ".pdf"}


def _read_parquet(path: Path, options: ReadOptions) -> RawTable:
    """Read a Parquet file. A stored pandas index is read as ordinary columns."""
    from pyarrow.parquet import read_metadata  # accelerator images lack it

    content = io.BytesIO(read_bytes(path))
    with convert_parser_errors(path, pa.ArrowException, OSError):  # Arrow raises it for bad bytes
        metadata = read_metadata(content)
        row_groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_size(path, sum(group.total_byte_size for group in row_groups))
        cells = pd.read_parquet(
            content, dtype_backend="pyarrow", to_pandas_kwargs={"ignore_metadata": True}
        )
    return RawTable.from_dataframe(cells, options)


def _read_file(path: Path, options: ReadOptions, sheet: str | None) -> RawTable:
    suffix = get_suffix(path)
    if suffix in UNSUPPORTED_SUFFIXES:
        raise InputError(
            f"{path.name} has the unsupported file type {suffix}.",
            "Use a table, or a directory of text files.",
            "table",
            path,
        )
    if suffix == ".parquet":
        return _read_parquet(path, options)
    if suffix in WORKBOOK_SUFFIXES:
        return read_workbook(path, options, sheet)
    text = read_text(path, options.encoding)
    if suffix in JSON_SUFFIXES:
        return read_json(text, options)
    if parse_records := find_parser(text, suffix):
        return build_bibliography(parse_records(text), options)
    return read_delimited(text, options)


def read_raw_table(table_or_path: Any, options: ReadOptions, sheet: str | None = None) -> RawTable:
    """Read a path, or a pandas or polars DataFrame."""
    if not isinstance(table_or_path, str | Path):
        table = convert_polars(table_or_path)
        if not isinstance(table, pd.DataFrame):
            raise InputError(
                f"table has the type {type(table).__name__}.",
                "Use a path or a DataFrame.",
                "table",
                table,
            )
        if isinstance(options.time, str) and options.time in set(table.index.names) - set(table):
            table = table.assign(**{options.time: table.index.get_level_values(options.time)})
        return RawTable.from_dataframe(table, options)
    path = expand_path(table_or_path)
    if path.is_dir():
        return read_directory(path, options)
    try:
        return _read_file(path, options, sheet)._replace(file_mode=get_shareable_mode(path))
    except (pa.ArrowException, RecursionError) as error:
        raise create_unreadable_file_error(path, error) from error
