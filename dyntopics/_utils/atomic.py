"""Atomic file replacement: the target is either completely written or unchanged."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from dyntopics._utils.errors import InputError

TEMPORARY_NAME = ".dyntopics-{}.part"


def sync_directory(directory: Path) -> None:
    """Make renames in `directory` durable, where the system supports that."""
    with suppress(OSError):  # Windows and some network file systems do not
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replace_atomically(path: str | Path, max_mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` when the block ends without an error.

    Its permission bits are those of the replaced file, or the defaults, masked by `max_mode`.
    """
    path = Path(path).expanduser().resolve()
    if path.is_dir():
        raise InputError(f"{path} is a directory.", "Pass the path of a file.", "path", path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(TEMPORARY_NAME.format(uuid.uuid4().hex))
    try:
        with open(temporary_path, "xb", opener=partial(os.open, mode=max_mode)) as file:
            if path.exists():
                temporary_path.chmod(path.stat().st_mode & max_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
        sync_directory(path.parent)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary_path), temporary_path):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        temporary_path.unlink(missing_ok=True)


def remove_temporary_files(directory: Path) -> None:
    """Remove the temporary files of killed writers. No writer may be active in `directory`."""
    for temporary_path in directory.glob(TEMPORARY_NAME.format("*")):
        temporary_path.unlink()
