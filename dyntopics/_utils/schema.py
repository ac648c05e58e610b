"""The keys under which a record's fields are saved."""

import inspect
from collections.abc import Mapping
from typing import Any


class Schema[Record]:
    """Maps the fields of a named tuple or dataclass to the keys of a released format.

    Construction fails unless every field has a key, so renaming or adding a field cannot change the
    saved format unnoticed.

    Args:
        record_type: The class of the records.
        keys: The saved keys, separated by spaces. `key=field` saves a field under another name.
    """

    def __init__(self, record_type: type[Record], keys: str) -> None:
        self.record_type = record_type
        self.fields = {x.partition("=")[0]: x.rpartition("=")[2] for x in keys.split()}
        expected = set(inspect.signature(record_type).parameters)
        if mismatch := expected.symmetric_difference(self.fields.values()):
            raise TypeError(f"The schema and {record_type.__name__} differ in {sorted(mismatch)}.")

    def serialize(self, record: Record | None) -> Any:
        """Return the fields of `record` by key, or None for None."""
        if record is None:
            return None
        return {key: getattr(record, field) for key, field in self.fields.items()}

    def deserialize(self, saved: Mapping[str, Any]) -> Record:
        """Return the record of `saved`. A key that an earlier version lacks gets its default."""
        return self.record_type(**{x: saved[key] for key, x in self.fields.items() if key in saved})
