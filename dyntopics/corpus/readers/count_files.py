"""Readers for count files: LDA-C, Blei's DTM pair, UCI bag of words and Matrix Market."""

import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.io import mmread
from scipy.sparse import coo_array

from dyntopics._utils.errors import InputError, add_error_context
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.counts import MAX_WORDS
from dyntopics.corpus.metadata import as_time_column
from dyntopics.corpus.readers.embedded_dates import extract_times
from dyntopics.corpus.readers.files import expand_path, get_suffix, read_text
from dyntopics.corpus.readers.vocabularies import as_words, read_vocabulary

COUNT_FILE_SUFFIXES = {".ldac", ".lda-c", ".blei", ".dat", ".uci", ".mm", ".mtx"}
UCI_PREFIX = "docword."
DTM_COUNTS_SUFFIX = "-mult.dat"
DTM_PERIODS_SUFFIX = "-seq.dat"
MAX_DIGITS = 18
MAX_TIME_LENGTH = len("Wednesday, September 30th, 2020")
"""If a time file has a longer line, its lines are titles that contain the times."""
UCI_HEADER = re.compile(r"\s*(\d+)\s+(\d+)\s+([1-9]\d*) *\n")
LDAC_LINE = re.compile(r"(\d+)(?:\s+\d{1,9}:\d+(?:\.\d*)?)*+")


class CountFileContent(NamedTuple):
    counts: coo_array
    times: pd.Series
    words: list[str] | None
    titles: list[str] | None
    """The lines of the time file, if they are titles that contain the times."""


def is_count_file(path: Path) -> bool:
    return get_suffix(path) in COUNT_FILE_SUFFIXES or path.name.lower().startswith(UCI_PREFIX)


def _read_ldac(text: str) -> coo_array:
    """Parse LDA-C: each line has the number of distinct words, then `word:count` for each."""
    entry_counts, entries = [], []
    for line_number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line:
            continue
        match = LDAC_LINE.fullmatch(line)
        if not match or int(match[1]) != line.count(":"):
            raise InputError(
                f"Line {line_number} is not LDA-C.", "Use lines such as '2 7:1 12:3'.", value=line
            )
        entry_counts.append(int(match[1]))
        entries.append(line[match.end(1) :].replace(":", " "))
    word_ids, counts = np.fromstring("".join(entries), sep=" ").reshape(-1, 2).T
    rows = np.repeat(np.arange(len(entry_counts)), entry_counts)
    shape = (len(entry_counts), int(word_ids.max(initial=0)) + 1)
    return coo_array((counts, (rows, word_ids.astype(np.int64))), shape)


def _read_matrix_market(text: str) -> coo_array:
    """Parse Matrix Market. `mmread` can segfault on a NUL or on an unterminated last line."""
    if (offset := text.find("\0")) >= 0:
        line_number = text.count("\n", 0, offset) + 1
        raise InputError(f"Line {line_number} contains a NUL character.", "Export the file again.")
    return coo_array(mmread(io.StringIO(text + "\n"), spmatrix=False))


def _read_counts(path: Path) -> coo_array:
    text = read_text(path).lstrip()
    if ":" not in text and (header := UCI_HEADER.match(text)):  # Matrix Market without a banner
        banner = "%%MatrixMarket matrix coordinate real general"
        text = f"{banner}\n{' '.join(header.groups())}\n{text[header.end() :]}"
    try:
        if text.startswith("%%MatrixMarket"):
            return _read_matrix_market(text)
        return _read_ldac(text)
    except InputError as error:
        raise add_error_context(error, path.name) from error
    except (ValueError, OverflowError, MemoryError) as error:
        raise InputError(
            f"{path.name} cannot be read as counts: {str(error).rstrip('.')}.",
            "Export it again.",
            "path",
            path,
        ) from error


def _find_vocabulary_file(path: Path) -> Path | None:
    name = path.name.removesuffix(".gz")
    stem = (
        name.removesuffix(DTM_COUNTS_SUFFIX)
        if name.endswith(DTM_COUNTS_SUFFIX)
        else Path(name).stem
    )
    names = [f"{name}.vocab", f"{stem}.vocab", f"{stem}.tokens", f"{stem}-vocab.dat"]
    names += [name.replace(UCI_PREFIX, "vocab.", 1)] * name.startswith(UCI_PREFIX)
    return next((path.with_name(name) for name in names if path.with_name(name).is_file()), None)


def _read_periods(path: Path, document_count: int) -> np.ndarray:
    """Return each document's period index from a DTM `-seq.dat` file.

    The file has the number of periods, then the number of documents in each.
    """
    fields = read_text(path).split()
    numbers = [int(field) for field in fields if field.isdecimal() and len(field) <= MAX_DIGITS]
    if (
        len(numbers) != len(fields)
        or numbers[:1] != [len(fields) - 1]
        or sum(numbers[1:]) != document_count
    ):
        raise InputError(
            f"{path.name} is not a valid DTM sequence file for {document_count:,} documents.",
            "Write the number of periods, and then each period's number of documents; these must "
            f"sum to {document_count:,}.",
            "time",
            path,
        )
    return np.repeat(np.arange(numbers[0]), numbers[1:])


def _read_time_file(
    path: Path, document_count: int, encoding: str | None
) -> tuple[Any, list[str] | None]:
    """Return each document's time, and the file's lines if they are titles (otherwise None)."""
    if path.name.endswith(DTM_PERIODS_SUFFIX):
        return _read_periods(path, document_count), None
    stripped = map(str.strip, read_text(path, encoding).split("\n"))
    lines = pd.Series(list(filter(None, stripped)), dtype=str)
    if len(lines) > 1 and not re.search(r"\d", lines[0]):  # a header
        lines = lines[1:].reset_index(drop=True)
    if lines.str.len().max() <= MAX_TIME_LENGTH:
        return lines, None
    return extract_times(lines), lines.tolist()


def read_count_file(
    path: Path, time: Any, vocabulary: Any, encoding: str | None
) -> CountFileContent:
    """Read the counts at `path`, with the arguments of `Corpus.from_count_file`."""
    counts, titles = _read_counts(path), None
    if time is None:
        time = path.with_name(
            path.name.removesuffix(".gz").replace(DTM_COUNTS_SUFFIX, DTM_PERIODS_SUFFIX)
        )
        if not (time.name.endswith(DTM_PERIODS_SUFFIX) and time.is_file()):
            raise InputError(
                f"{path.name} contains no times.",
                Message("Pass {} as a file with one line for each document.", Argument("time")),
                "time",
            )
    if isinstance(time, str | Path):
        time, titles = _read_time_file(expand_path(time), counts.shape[0], encoding)
    time = as_time_column(time)
    if counts.shape[0] != len(time) == counts.shape[1] and get_suffix(path) in (".mm", ".mtx"):
        counts = counts.T  # words x documents, as R's tm writes them
    if counts.shape[0] != len(time) or counts.shape[1] > MAX_WORDS:
        raise InputError(
            f"{path.name} has {counts.shape[0]:,} documents and {counts.shape[1]:,} words, with "
            f"{len(time):,} times.",
            f"Pass a time for each document, and use at most {MAX_WORDS:,} words.",
            "time" if counts.shape[0] != len(time) else "path",
        )
    if vocabulary is None:
        vocabulary = _find_vocabulary_file(path)
    if isinstance(vocabulary, str | Path):
        vocabulary = read_vocabulary(expand_path(vocabulary), counts.shape[1], encoding)
    elif vocabulary is not None:
        vocabulary = as_words(vocabulary)
    if vocabulary is not None and len(vocabulary) > counts.shape[1]:  # trailing words never occur
        counts.resize(counts.shape[0], len(vocabulary))
    return CountFileContent(counts, time, vocabulary, titles)
