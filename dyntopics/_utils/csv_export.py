"""CSV export, with escaping against formula injection in spreadsheets."""

import codecs
import io
from itertools import chain
from typing import BinaryIO

import pandas as pd

FORMULA_START = (
    r"^(?=[\t\r])|(?:^|(?<=[;\t\r\n]))"
    r"""(?=[^\S\t\r\n]*+"*+[=+\-@])(?![+-]?[0-9]+(?:\.[0-9]+)?\Z)"""
)
"""Matches each position at which a spreadsheet could start to parse a formula.

A spreadsheet that splits at semicolons or tabs starts a cell after each, and ignores CSV quoting.
A numeric literal such as -1 is not a formula.
"""


def write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    """Write `table` to `file` in chunks, with an apostrophe before text that starts a formula."""

    def escape_formulas(texts: pd.Series) -> pd.Series:
        return texts.astype("string[python]").str.replace(FORMULA_START, "'", regex=True)

    table = table.set_axis(escape_formulas(pd.Series(map(str, table.columns))), axis=1)
    texts = [table.columns]
    for name in table.select_dtypes(["object", "string", "category"]):
        table[name] = escape_formulas(table[name])
        texts.append(table[name].dropna())
    # Without a byte order mark, Excel would decode the file in the system's legacy encoding.
    if not all(map(str.isascii, chain.from_iterable(texts))):
        file.write(codecs.BOM_UTF8)
    table.to_csv(
        file, index=False, float_format=_format_float, lineterminator="\n", encoding="utf-8"
    )


def serialize_csv(table: pd.DataFrame) -> bytes:
    """Return the bytes that `write_csv` writes for `table`."""
    write_csv(table, buffer := io.BytesIO())
    return buffer.getvalue()


def _format_float(value: float) -> str:
    """Format `value` to 6 significant digits if `abs(value) < 1`, else 15, as for IDs or prices."""
    return f"{value:.6g}" if -1 < value < 1 else f"{value:.15g}"
