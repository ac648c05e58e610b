"""A directory with a text file for each document, such as a blog's posts."""

import re
import tomllib
from functools import reduce
from operator import and_
from pathlib import Path
from typing import Any

import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics.corpus.columns import find_column, normalize_name
from dyntopics.corpus.metadata import replace_surrogates
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.readers.embedded_dates import extract_times
from dyntopics.corpus.readers.files import get_shareable_mode, get_suffix, read_text
from dyntopics.corpus.readers.raw_table import ColumnIndices, RawTable
from dyntopics.corpus.text_libraries import frontmatter, yaml

TEXT_SUFFIXES = {".txt", ".text", ".md", ".markdown", ".mdx", ".qmd", ".rmd"}
HTML_SUFFIXES = {".html", ".htm"}
"""Read only in a directory without text files, so that a report beside them is not a document."""
SECTION_PAGE_PREFIX = "_index."
DATE_KEYS = ("date", "published", "pubdate", "publishdate", "published at", "created")
PATH_KEYS = ("path", "slug", "url", "permalink")
TEMPLATE_TAG = re.compile(r"\{%[^\n]{0,500}?%\}|\{\{[^\n]{0,500}?\}\}")


def _split_front_matter(text: str, name: str) -> tuple[dict[str, Any], str]:
    """Return the fields of any YAML or TOML front matter, and the text without it."""
    is_toml = text.lstrip().startswith("+++")
    boundary = re.compile(r"^\+{3}\s*$" if is_toml else r"^-{3}\s*$", re.MULTILINE)
    handler = frontmatter.YAMLHandler(boundary)  # its TOML handler needs an abandoned library
    if not handler.detect(text.lstrip()) or len(boundary.findall(text)) < 2:
        return {}, text
    header, body = handler.split(text)
    try:
        fields = tomllib.loads(header) if is_toml else handler.load(header, Loader=yaml.BaseLoader)
    except (ValueError, OverflowError, RecursionError, yaml.YAMLError) as error:
        raise InputError(
            f"The front matter of {name} cannot be parsed: {error}.", "Correct it.", value=name
        ) from error
    if not isinstance(fields, dict):  # text between two horizontal rules
        return {}, text

    def is_flat(value: object) -> bool:
        items = value if isinstance(value, list) else [value]
        return not any(isinstance(item, list | dict) for item in items)

    flat_fields = {normalize_name(key): value for key, value in fields.items() if is_flat(value)}
    return flat_fields, TEMPLATE_TAG.sub(" ", body)


def _list_documents(directory: Path) -> list[Path]:
    paths = sorted(path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    paths = [
        path
        for path in paths
        if not any(part.startswith((".", SECTION_PAGE_PREFIX)) for part in path.parts)
    ]
    for suffixes in (TEXT_SUFFIXES, HTML_SUFFIXES):
        if documents := [path for path in paths if get_suffix(path) in suffixes]:
            return documents
    raise InputError(
        f"{directory} has no text files.",
        "Add files named like 2024-03-31-speech.txt.",
        "table",
        directory,
    )


def _find_times(fields: pd.DataFrame, options: ReadOptions) -> pd.Series:
    """Return each document's time, from its front matter, or else its file name or its URL."""
    times = pd.Series(None, fields.index, object)
    for key in (normalize_name(options.time), *DATE_KEYS):
        if key in fields:
            times = times.where(times.notna(), fields[key].mask(fields[key] == ""))
    for paths in (fields.index.to_series(), *(fields[key] for key in PATH_KEYS if key in fields)):
        times = times.where(times.notna(), extract_times(paths[times.isna()].dropna().map(str)))
    return times


def read_directory(directory: Path, options: ReadOptions) -> RawTable:
    """Read one document per file, labelled by its relative path, with front matter as metadata."""
    paths = _list_documents(directory)
    for path in paths:
        if replace_surrogates(name := path.as_posix()) != name:
            raise InputError(
                f"The file name {name!a} is not valid Unicode.", "Rename the file.", value=path
            )
    labels = pd.Index([path.as_posix() for path in paths], name="file")
    records, bodies = zip(
        *(_split_front_matter(read_text(directory / x, options.encoding), str(x)) for x in paths),
        strict=True,
    )
    fields = pd.DataFrame(list(records), labels, dtype=object)
    times = _find_times(fields, options)
    fields = fields.drop(columns=[normalize_name(options.time)], errors="ignore")
    if any(parents := [label.rpartition("/")[0] for label in labels]):
        fields.insert(0, "folder", parents, allow_duplicates=True)
    names = list(fields.columns)
    indices = [
        find_column(names, name, "text") if name != "text" else None for name in options.text
    ]
    text_indices = [len(names) if index is None else index for index in indices]
    cells = pd.concat(
        [fields, pd.Series(bodies, labels, object, "text"), times.rename("date")], axis=1
    )
    mode = reduce(and_, (get_shareable_mode(directory / path) for path in [Path(), *paths]))
    columns = ColumnIndices(list(dict.fromkeys(text_indices)), time_index=len(names) + 1)
    return RawTable(cells, columns, labels, mode)
