"""`reading.json`: the options that later commands on a directory reuse."""

import json
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple

from dyntopics._utils.errors import InputError
from dyntopics.cli.manifest import OPTIONS_NAME

READ_OPTION_TYPES: dict[str, tuple[type, ...]] = {
    "text": (str, int, list),
    "time": (str, int),
    "period": (str, NoneType),
    "day_first": (bool, NoneType),
    "encoding": (str, NoneType),
    "undated": (str,),
    "outliers": (str,),
    "metadata": (list, NoneType),
    "passage_words": (int, NoneType),
    "stop_words": (str, list, NoneType),
    "drop": (list,),
    "stem": (bool, str),
    "phrases": (bool,),
    "min_documents": (int, NoneType),
    "max_share": (int, float),
    "max_words": (int, NoneType),
}
REPORT_OPTION_TYPES: dict[str, tuple[type, ...]] = {"title": (str,), "groups": (list,)}


class SavedOptions(NamedTuple):
    read_options: dict[str, Any]
    """Arguments of `Corpus.from_table`."""
    report_options: dict[str, Any]
    """Arguments of `write_report`."""

    @property
    def groups(self) -> list[str]:
        return self.report_options.get("groups", [])

    def override_report_options(
        self, title: str | None, groups: list[str] | None
    ) -> "SavedOptions":
        """Return a copy with `title` and `groups`, except for those that are None."""
        overrides = {"title": title, "groups": groups}
        overrides = {name: value for name, value in overrides.items() if value is not None}
        return self._replace(report_options=self.report_options | overrides)

    def serialize(self) -> bytes:
        return json.dumps(self.read_options | {"report": self.report_options}).encode()


def _create_file_error(
    path: Path, problem: str, key: str | None = None, value: Any = None
) -> InputError:
    return InputError(f"In {path}: {problem}.", "Correct the file, or delete it.", key, value)


def _validate_types(path: Path, values: Any, types: dict[str, tuple[type, ...]]) -> None:
    """Raise an `InputError` unless `values` is a dict that matches `types`; lists hold strings."""
    if not isinstance(values, dict):
        raise _create_file_error(path, "the content is not a JSON object")
    for key, value in values.items():
        if key not in types:
            raise _create_file_error(path, f"the key {key!r} is unknown", key, value)
        items = value if isinstance(value, list) else []
        if not isinstance(value, types[key]) or not all(isinstance(item, str) for item in items):
            raise _create_file_error(path, f"{key!r} has the invalid value {value!r}", key, value)


def read_saved_options(directory: Path) -> SavedOptions:
    """Return the options saved in `directory`; they are empty if the file is absent."""
    path = directory / OPTIONS_NAME
    try:
        read_options = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise _create_file_error(path, str(error)) from error
    _validate_types(path, read_options, READ_OPTION_TYPES | {"report": (dict,)})
    report_options = read_options.pop("report", {})
    _validate_types(path, report_options, REPORT_OPTION_TYPES)
    return SavedOptions(read_options, report_options)
