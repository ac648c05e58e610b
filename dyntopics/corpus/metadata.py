"""The columns that accompany the texts: their types, and which of them identify rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics.corpus.columns import make_unique_name, normalize_name
from dyntopics.corpus.options import Column
from dyntopics.corpus.text_libraries import pa

UNNAMED = "unnamed"
EMAIL_ADDRESS = r"[A-Za-z0-9._%+-]{1,64}@[\w-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){1,8}"
CONTACT_DETAIL = re.compile(
    rf"{EMAIL_ADDRESS}|^\+[\d ()./-]{{8,20}}$|^\(?\d{{3}}[). -]+\d{{3}}[. -]\d{{4}}$"
    r"|^\d{1,3}(?:\.\d{1,3}){3}$"
)
"""An e-mail address, a telephone number or an IPv4 address."""
MAX_ANONYMOUS_CARDINALITY = 5
"""A column with at most this many distinct values is never identifying by uniqueness."""
MIN_MEAN_GROUP_SIZE = 2


def has_numpy_kind(values: pd.Index | pd.Series, kinds: str) -> bool:
    return isinstance(values.dtype, np.dtype) and values.dtype.kind in kinds


def replace_surrogates(text: str) -> str:
    """Replace each lone surrogate, which JSON allows and UTF-8 does not, with U+FFFD."""
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def convert_polars(table: Any) -> Any:
    """Return a polars table as a pandas one, and anything else as it is."""
    if "polars" not in type(table).__module__:  # isinstance would import polars
        return table
    table = table.collect() if hasattr(table, "collect") else table
    return table.to_pandas(use_pyarrow_extension_array=True)


def convert_temporal(column: pd.Series) -> pd.Series:
    """Convert Arrow dates and periods to pandas ones, and zoned times to local time."""
    if isinstance(column.dtype, pd.ArrowDtype):
        is_period = getattr(column.dtype.pyarrow_dtype, "extension_name", "") == "pandas.period"
        if is_period or column.dtype.kind == "M":
            column = pa.array(column).to_pandas(date_as_object=False).set_axis(column.index)
    return column.dt.tz_localize(None) if isinstance(column.dtype, pd.DatetimeTZDtype) else column


def format_value(value: object) -> str:
    is_list = isinstance(value, list | tuple | np.ndarray)
    return replace_surrogates(", ".join(map(str, value)) if is_list else str(value))  # type: ignore[call-overload]


def _convert_column(column: pd.Series) -> pd.Series:
    """Return numbers, booleans, times or strings. Integers with missing values stay integers."""
    column = convert_temporal(column)
    if has_numpy_kind(column, "biufM"):
        return column
    kind = "categorical" if column.dtype == "category" else pd.api.types.infer_dtype(column)
    if kind == "integer" and column.notna().any():
        non_null = column.dropna()
        if int(non_null.min()) >= -(2**63) and int(non_null.max()) < 2**63:
            return column.astype("Int64" if column.hasnans else np.int64)
    elif kind in ("floating", "mixed-integer-float"):
        return pd.Series(column.to_numpy(float, na_value=np.nan))
    elif kind == "boolean" and not column.hasnans:
        return column.astype(bool)
    if kind != "string" or column.dtype == object:
        column = column.astype(object).map(format_value, na_action="ignore")
    texts = column.astype(str)
    return texts.where(column.notna() & (texts != ""))


def normalize_metadata(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with a default index, unique names and only types that can be saved."""
    columns: dict[str, pd.Series] = {}
    name_counts: Counter[str] = Counter()
    for label, column in table.reset_index(drop=True).items():
        name = format_value(label) or UNNAMED
        name_counts[name] += 1
        name += f"_{name_counts[name]}" if name_counts[name] > 2 else ""
        columns[make_unique_name(name, columns)] = _convert_column(column)
    return pd.DataFrame(columns, pd.RangeIndex(len(table)))


def as_time_column(times: Any) -> pd.Series:
    """Return a sequence of `times` as a series, indexed by 1-based row number."""
    try:
        column = pd.Series(times)
    except (TypeError, ValueError) as error:
        remedy = "Use a one-dimensional sequence of times."
        raise create_argument_error("time", times, remedy) from error
    return column.set_axis(pd.RangeIndex(1, len(column) + 1))


def as_metadata(table: Any, row_count: int) -> pd.DataFrame:
    """Normalize a DataFrame, a mapping of columns or None. Simple row labels are kept."""
    table = convert_polars(table)
    try:
        table = pd.DataFrame(table, pd.RangeIndex(row_count) if table is None else None)
    except (TypeError, ValueError) as error:
        remedy = "Use a DataFrame, or a mapping of equally long columns."
        raise create_argument_error("metadata", table, remedy) from error
    if len(table) != row_count:
        raise InputError(
            f"metadata has {len(table):,} rows, but there are {row_count:,} documents.",
            "Pass one row for each document.",
            "metadata",
        )
    labels = table.index
    if labels.dtype.kind in "iu" and not labels.hasnans:
        labels = labels.astype(labels.dtype if has_numpy_kind(labels, "iu") else np.int64)
    elif not (has_numpy_kind(labels, "fM") or labels.inferred_type == "string"):
        labels = pd.RangeIndex(row_count)
    return normalize_metadata(table).set_axis(labels)


def has_contact_details(values: Iterable[object]) -> bool:
    return any(isinstance(value, str) and CONTACT_DETAIL.search(value) for value in values)


def find_identifying_columns(
    metadata: pd.DataFrame, named_columns: Collection[Column] | None
) -> list[str]:
    """Return the columns outside `named_columns` with contact details or mostly unique values.

    The passages of one document, which share a row label, count once.
    """
    named_keys = {normalize_name(name) for name in named_columns or ()}
    labels = pd.factorize(metadata.index, use_na_sentinel=False)[0]

    def is_identifying(column: pd.Series) -> bool:
        codes, values = pd.factorize(column)
        pairs = (labels * len(values) + codes)[codes >= 0]
        mean_group_size = len(pd.unique(pairs)) / max(len(values), 1)
        if len(values) > MAX_ANONYMOUS_CARDINALITY and mean_group_size <= MIN_MEAN_GROUP_SIZE:
            return True
        return has_contact_details(values)

    return [
        str(name)
        for name, column in metadata.items()
        if normalize_name(name) not in named_keys and is_identifying(column)
    ]
