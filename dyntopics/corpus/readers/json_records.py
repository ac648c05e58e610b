"""JSON Lines, or one JSON array of records."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics.corpus.columns import normalize_name
from dyntopics.corpus.metadata import replace_surrogates
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.readers.raw_table import RawTable


def _flatten_record(record: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the fields of `record`; a nested one has a name like `user.name`."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{prefix}{key}.")
        else:
            yield replace_surrogates(f"{prefix}{key}"), value


def _parse_json(text: str, first_line_number: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line_number = first_line_number + error.lineno - 1
        raise InputError(f"Line {line_number} is not JSON: {error.msg}.", "Correct it.") from error
    except ValueError as error:  # an integer exceeds Python's digit limit
        problem = f"The JSON that starts on line {first_line_number} has an oversized integer."
        raise InputError(problem, "Write it as a string.") from error


def read_json(text: str, options: ReadOptions) -> RawTable:
    if text.lstrip().startswith("["):
        records = dict(enumerate(_parse_json(text, 1), 1))
    else:
        lines = enumerate(text.split("\n"), 1)
        records = {number: _parse_json(line, number) for number, line in lines if line.strip()}
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(
                f"Record {number} is not a JSON object.",
                "Write it with named fields.",
                value=record,
            )
    rows = [dict(_flatten_record(record)) for record in records.values()]
    names = dict.fromkeys(name for row in rows for name in row)
    first_names = {normalize_name(name): name for name in reversed(names)}
    if len(first_names) < len(names):  # field names differ only in case or spacing
        canonical_names = {name: first_names[normalize_name(name)] for name in names}
        rows = [
            {
                name if canonical_names[name] in row else canonical_names[name]: row[name]
                for name in row
            }
            for row in rows
        ]
    return RawTable.from_dataframe(pd.DataFrame(rows, dtype=object), options, records)
