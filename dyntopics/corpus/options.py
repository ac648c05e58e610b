"""The options with which a table was read. Models save them, to reuse on later tables."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

from dyntopics._utils.errors import create_argument_error
from dyntopics._utils.validation import validate_bool, validate_choice, validate_integer

type Column = str | int
"""A column's name, or its number from 1."""

MIN_PASSAGE_WORDS = 10
ENCODING_REMEDY = 'Use an encoding name such as "utf-8".'
TABLE_ARGUMENT_NAMES = (
    "text", "time", "period", "day_first", "encoding", "metadata", "passage_words", "undated",
    "outliers",
)  # fmt: skip
"""The fields of `ReadOptions` that `Corpus.from_table` accepts."""


class ReadOptions(NamedTuple):
    """The arguments of `Corpus.from_table` that convert a table to dated texts."""

    text: tuple[Column, ...] = ("text",)
    time: Column = "date"
    period: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    metadata: tuple[Column, ...] | None = None
    passage_words: int | None = None
    undated: str = "error"
    outliers: str = "error"
    group_columns: tuple[str, ...] = ()
    """Metadata columns that a report uses, which are saved like those that `metadata` names."""
    legacy_columns: tuple[str, ...] = ()
    """The columns of a file of format 1 to 3, saved like those that `metadata` names."""

    @property
    def named_columns(self) -> tuple[Column, ...]:
        return (*(self.metadata or ()), *self.group_columns, *self.legacy_columns)

    def validate(self) -> "ReadOptions":
        """Return a copy with tuples for the lists of columns, or raise an error."""
        text_columns = _list_columns("text", self.text)
        time_columns = _list_columns("time", self.time)
        if not text_columns:
            raise create_argument_error("text", self.text, "Select at least one column.")
        if len(time_columns) != 1:
            raise create_argument_error("time", self.time, "Select exactly one column.")
        if not isinstance(self.encoding, str | None):
            raise create_argument_error("encoding", self.encoding, ENCODING_REMEDY)
        passage_words = self.passage_words
        if passage_words is not None:
            passage_words = validate_integer("passage_words", passage_words, MIN_PASSAGE_WORDS)
        return ReadOptions(
            text=text_columns,
            time=time_columns[0],
            period=self.period,
            day_first=None
            if self.day_first is None
            else validate_bool("day_first", self.day_first),
            encoding=None if self.encoding == "auto" else self.encoding,
            metadata=None if self.metadata is None else _list_columns("metadata", self.metadata),
            passage_words=passage_words,
            undated=validate_choice(
                self.undated, ("error", "drop"), "a value of undated", "undated"
            ),
            outliers=validate_choice(
                self.outliers, ("error", "keep", "drop"), "a value of outliers", "outliers"
            ),
            group_columns=tuple(self.group_columns),
            legacy_columns=tuple(self.legacy_columns),
        )


def _list_columns(parameter: str, value: Any) -> tuple[Column, ...]:
    columns = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(column, str | Integral) for column in columns):
        raise create_argument_error(parameter, value, "Use column names or column numbers.")
    return tuple(column if isinstance(column, str) else int(column) for column in columns)
