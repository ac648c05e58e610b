"""Reading a file's bytes or text, within the size limit."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.options import ENCODING_REMEDY
from dyntopics.corpus.text_libraries import chardet

MAX_BYTES = 2**32
DETECTION_PREFIX = re.compile(rb"(?:[\x00-\x7f]*+[\x80-\xff]?){200}")
"""The prefix for detection, up to the 200th non-ASCII byte. Later invalid bytes are errors."""
EXCLUDED_ENCODINGS = ["hz", "utf-7", "hp-roman8", "iso8859-3", "iso8859-4", "iso8859-10"]


def expand_path(path: str | Path) -> Path:
    """Expand a leading `~`. Unlike `Path.expanduser`, accept a name such as `~$table.xlsx`."""
    return Path(os.path.expanduser(path))


def create_unreadable_file_error(path: Path, error: Exception) -> InputError:
    """Return the error for a file whose parser raised `error`."""
    cause = str(error).strip().partition("\n")[0]
    return InputError(f"{path.name} cannot be read: {cause!r}.", "Export it again.", value=path)


@contextmanager
def convert_parser_errors(path: Path, *error_types: type[Exception]) -> Iterator[None]:
    """Convert a library's `ValueError`, or one of `error_types`, to an `InputError` for `path`."""
    converted_types: tuple[type[Exception], ...] = (ValueError, *error_types)
    try:
        yield
    except (InputError, MemoryError):
        raise
    except converted_types as error:
        raise create_unreadable_file_error(path, error) from error


def get_suffix(path: Path) -> str:
    """Return the lower-case suffix before any ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def get_shareable_mode(path: Path) -> int:
    """Return the widest permission bits for a new file that quotes the file at `path`."""
    status = path.stat()
    mode = status.st_mode & 0o666 | 0o600
    is_same_group = os.name == "nt" or status.st_gid == os.getegid()
    return mode if is_same_group else mode & (0o606 | (mode & 0o006) << 3)


def check_size(path: Path, byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise InputError(
            f"{path.name} contains over {MAX_BYTES >> 30} GB.",
            "Use a sample of its rows.",
            value=path,
        )


def read_bytes(path: Path) -> bytes:
    check_size(path, path.stat().st_size)
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as file:
            while file.read(2**20):  # check the decompressed size in bounded memory
                check_size(path, file.tell())
            file.seek(0)
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path.name} is corrupt: {error}.", "Use another copy.", value=path
        ) from error


def read_text(path: Path, encoding: str | None = None) -> str:
    """Decode a file with `encoding`, or else the detected one, and normalize its line endings."""
    content = read_bytes(path)
    if encoding is None:
        max_bytes = DETECTION_PREFIX.match(content).end() + 1  # type: ignore[union-attr]
        encoding = chardet.detect(
            content, max_bytes=max_bytes, prefer_superset=True, exclude_encodings=EXCLUDED_ENCODINGS
        )["encoding"]
    if encoding is None:
        raise InputError(
            f"{path.name} is not a text file.", "Save it as CSV or plain text.", value=path
        )
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding).read().lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line_number} of {path.name} is not valid {encoding}: it has the byte "
            f"{error.object[error.start]:#x}.",
            Message("Correct that line, or pass the file's {}.", Argument("encoding")),
            "encoding",
            encoding,
        ) from error
    except (LookupError, TypeError, ValueError) as error:
        raise create_argument_error("encoding", encoding, ENCODING_REMEDY) from error
