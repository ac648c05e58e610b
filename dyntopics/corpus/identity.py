"""Hashes by which a stream recognizes a row that it has already received."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
import pandas as pd

from dyntopics.corpus.columns import normalize_name
from dyntopics.corpus.metadata import UNNAMED, format_value


def hash_texts(texts: Iterable[str]) -> np.ndarray:
    """Return a 64-bit hash of each text."""
    hashes = (blake2b(text.strip().encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(hashes), "<u8")


def _format_cells(column: pd.Series) -> list[str]:
    """Return strings that do not depend on whether a file stored a number as text."""
    values = column.astype(object).where(column.notna(), "")
    return [format_value(value).strip().removesuffix(".0") for value in values]


def find_row_ids(columns: pd.DataFrame) -> np.ndarray | None:
    """Return the values of a column named `id`, or else the row labels if they are meaningful.

    An integer index without a name is only a position. A missing id is an empty string.
    """
    for name, column in columns.items():
        if normalize_name(name) == "id":
            return np.array(_format_cells(column), object)
    labels = columns.index
    if labels.inferred_type == "string" or (labels.name is not None and labels.dtype.kind in "iu"):
        return np.array(_format_cells(labels.to_series()), object)
    return None


def convert_times_to_integers(times: np.ndarray, unit: str) -> np.ndarray:
    """Return dates as counts of the NumPy time `unit`, and integer times unchanged."""
    is_date = times.dtype.kind == "M"
    return (times.astype(f"datetime64[{unit}]") if is_date else times).astype(np.int64)


def hash_rows(
    text_hashes: np.ndarray, times: np.ndarray, metadata: pd.DataFrame, row_ids: np.ndarray | None
) -> np.ndarray:
    """Hash each row's text, timestamp, id and metadata, ignoring the order and case of columns."""
    columns = {normalize_name(name): column for name, column in metadata.items()}
    fields = [text_hashes.tolist(), convert_times_to_integers(times, "s").tolist()]
    fields += [] if row_ids is None else [row_ids]
    fields += [
        [value and f"{name}={value}" for value in _format_cells(columns[name])]
        for name in sorted(columns)
        if name != "id" and not name.startswith(UNNAMED)  # an exported index differs each time
    ]
    rows = zip(*fields, strict=True)
    return hash_texts("\0".join(str(field) for field in row if field != "") for row in rows)
