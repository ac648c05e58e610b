"""Documents as their texts, times and metadata."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.columns import make_unique_name, require_column
from dyntopics.corpus.identity import find_row_ids
from dyntopics.corpus.metadata import as_metadata, convert_temporal, replace_surrogates
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.readers import RawTable, read_raw_table
from dyntopics.corpus.row_times import parse_row_times
from dyntopics.corpus.text.markup import strip_markup
from dyntopics.corpus.text.passages import split_passages
from dyntopics.corpus.text.preprocessor import as_token_lists
from dyntopics.corpus.text_libraries import pa, pl

PASSAGE_COLUMN = "passage"


class Provenance(NamedTuple):
    """How a corpus was read."""

    read_options: ReadOptions = ReadOptions()
    """The options, with `metadata` resolved to column names and `day_first` as inferred."""
    dropped_rows: pd.DataFrame | None = None
    file_mode: int = 0o666
    has_labels: bool = True
    """False if the row labels are only the rows' indices in the input."""


class DocumentTable(NamedTuple):
    """Documents before tokenization, one per row."""

    texts: pl.Series
    """Strings, or lists of tokens."""
    times: np.ndarray
    metadata: pd.DataFrame
    """Indexed by the documents' labels."""
    row_ids: np.ndarray | None
    provenance: Provenance

    def split_passages(
        self, word_count: int, should_strip_markup: bool
    ) -> tuple[DocumentTable, np.ndarray]:
        """Return a table of passages of about `word_count` words, and each one's row index.

        A passage has its document's row label, and its 1-based number in `PASSAGE_COLUMN`.
        """
        texts = self.texts
        if should_strip_markup and texts.dtype == pl.String:  # a split must not fall within a tag
            texts = strip_markup(texts)
        texts, rows = split_passages(texts, word_count)
        name = make_unique_name(PASSAGE_COLUMN, self.metadata.columns)
        numbers = np.arange(len(rows)) - rows.searchsorted(rows) + 1
        metadata = self.metadata.iloc[rows].assign(**{name: numbers})
        row_ids = None if self.row_ids is None else self.row_ids[rows]
        return DocumentTable(texts, self.times[rows], metadata, row_ids, self.provenance), rows


def _convert_texts(column: pd.Series) -> pl.Series:
    if isinstance(column.dtype, pd.ArrowDtype) and pa.types.is_nested(column.dtype.pyarrow_dtype):
        lists = pl.Series(pa.array(column))
        if lists.dtype not in (pl.List, pl.Array):
            raise InputError(
                f"The text column {column.name!r} contains records.",
                "Use strings or lists of strings.",
                "text",
                column.name,
            )
        return lists.cast(pl.List(pl.String)).fill_null([])
    if column.dtype != object:
        return pl.Series(pa.array(column.astype("string[pyarrow]"))).fill_null("")
    if column.map(pd.api.types.is_list_like).any():
        return as_token_lists(column)
    texts = column.where(column.notna(), "")
    return pl.Series([replace_surrogates(str(text)) for text in texts], dtype=pl.String)


def _join_texts(raw_table: RawTable) -> pl.Series:
    columns = [
        _convert_texts(raw_table.cells.iloc[:, index]) for index in raw_table.columns.text_indices
    ]
    if len(columns) == 1:
        return columns[0]
    if len({column.dtype for column in columns}) > 1:
        raise InputError(
            Message("{} selects both columns of strings and columns of tokens.", Argument("text")),
            "Select columns of one type.",
            "text",
        )
    if columns[0].dtype == pl.List:
        return pl.select(pl.concat_list(columns)).to_series()
    return pl.select(pl.concat_str(columns, separator="\n\n").str.strip_chars()).to_series()


def read_table(table_or_path: Any, options: ReadOptions, sheet: str | None = None) -> DocumentTable:
    """Read the rows of `table_or_path` that have a valid time. `options` must be validated."""
    raw_table = read_raw_table(table_or_path, options, sheet)
    cells = raw_table.cells
    names = list(raw_table.cells.columns)
    time_column = convert_temporal(cells.iloc[:, raw_table.columns.time_index]).set_axis(
        raw_table.row_names
    )
    row_times = parse_row_times(time_column, options)
    required_indices = {*raw_table.columns.text_indices, raw_table.columns.time_index}
    other_indices = [
        index
        for index, name in enumerate(names)
        if index not in required_indices
        and (name != "" or cells.iloc[:, index].map(str).str.strip().any())
    ]
    metadata_indices = other_indices
    if options.metadata is not None:
        metadata_indices = [require_column(names, name, "metadata") for name in options.metadata]
    metadata = as_metadata(cells.iloc[:, metadata_indices], len(cells))
    options = options._replace(
        day_first=row_times.day_first, metadata=options.metadata and tuple(metadata.columns)
    )
    has_labels = not metadata.index.equals(pd.RangeIndex(len(cells)))
    provenance = Provenance(options, row_times.dropped_rows, raw_table.file_mode, has_labels)
    texts = _join_texts(raw_table)
    row_ids = find_row_ids(cells.iloc[:, other_indices])
    if not row_times.is_kept.all():
        texts = texts.filter(row_times.is_kept)
        metadata = metadata[row_times.is_kept]
        row_ids = None if row_ids is None else row_ids[row_times.is_kept]
    return DocumentTable(texts, row_times.times, metadata, row_ids, provenance)
