"""Parsing a column of times into integers or `datetime64` values."""

from dyntopics.corpus.dates.parsing import (
    ParsedTimes,
    create_invalid_times_error,
    format_rows,
    parse_times,
    read_times,
)

__all__ = ["ParsedTimes", "create_invalid_times_error", "format_rows", "parse_times", "read_times"]
