"""Serialization of nested JSON values and arrays: one `npz` file with a JSON description."""

import json
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from dyntopics._utils import atomic
from dyntopics._utils.errors import InputError

ARRAY_REFERENCE_KEY = "$array"


def write_archive(
    path: str | Path, kind: str, version: int, content: Any, max_mode: int = 0o666
) -> None:
    """Write `content` to `path` atomically, with each array replaced by a reference in the JSON."""
    arrays: dict[str, Any] = {}

    def register_array(value: Any) -> dict[str, str]:
        name = str(len(arrays))
        arrays[name] = np.asarray(value)
        return {ARRAY_REFERENCE_KEY: name}

    description = json.dumps(
        {"kind": kind, "version": version, "content": content}, default=register_array
    )
    with atomic.replace_atomically(path, max_mode) as file:
        np.savez(
            file,
            allow_pickle=False,
            description=np.frombuffer(description.encode(), np.uint8),
            **arrays,
        )


def read_archive(path: str | Path, max_versions: dict[str, int]) -> tuple[str, Any]:
    """Return the kind and the content of the archive at `path`.

    `max_versions` maps each accepted kind to its latest supported format version.
    """
    expected_kinds = " or ".join(max_versions)
    with Path(path).expanduser().open("rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            description = json.loads(
                arrays["description"].tobytes(),
                object_hook=lambda data: (
                    arrays[data[ARRAY_REFERENCE_KEY]] if ARRAY_REFERENCE_KEY in data else data
                ),
            )
            actual_kind = str(description["kind"])
            version = int(description["version"])
            content = description["content"]
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            TypeError,
            ValueError,
            OSError,
            RuntimeError,
            tokenize.TokenError,
            SyntaxError,
        ) as error:
            problem = f"{path} is damaged, or is not a saved {expected_kinds}."
            raise InputError(problem, "Use another copy.", "path", path) from error
    if actual_kind not in max_versions:
        problem = f"{path} contains a {actual_kind!r}, not a saved {expected_kinds}."
        raise InputError(problem, "Use another file.", "path", path)
    if version > max_versions[actual_kind]:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to version "
            f"{max_versions[actual_kind]}.",
            "To read it, upgrade dyntopics.",
            "path",
            path,
        )
    return actual_kind, content
