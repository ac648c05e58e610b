"""The names of the output files, and the manifest that lists those in a directory."""

import json
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dyntopics._utils.errors import InputError
from dyntopics.loading import MODEL_FILENAME

MODEL_NAME = MODEL_FILENAME
MANIFEST_NAME = ".dyntopics.json"
OPTIONS_NAME = "reading.json"
REPORT_NAME = "report.html"
GROUPS_NAME = "groups.csv"
FIGURES_NAME = "figures"
STATE_NAMES = (MODEL_NAME, OPTIONS_NAME)
"""The files from which all others are derived."""
FIGURE_NAME_PATTERN = re.compile(
    rf"{FIGURES_NAME}/(trends|shares|lifespans|diagnostics|words-\d+)\.(pdf|svg|png|table\.csv)"
)
SIGNATURES = {
    OPTIONS_NAME: rb"\{",
    REPORT_NAME: rb"(?is)<!doctype html>.*dyntopics",
    "topics.csv": rb"topic,label,share,first_period,",
    "themes.csv": rb"topic,label,share,first_period,",
    "prevalence.csv": rb"topic,period,share,lower,upper",
    "forecast.csv": rb"topic,period,share,lower,upper",
    "revisions.csv": rb"topic,period,share,documents,",
    "events.csv": rb"topic,kind,period,",
    "documents.csv": rb"document,period\b",
    "words.csv": rb"topic,(period,)?rank,word,",
    "periods.csv": rb"period,end,partial,",
    GROUPS_NAME: rb"by,topic,group,",
}
"""A pattern for the start of each file, which identifies it in a directory with no manifest."""
SIGNATURE_BYTES = 2**24


class Manifest(NamedTuple):
    hashes: dict[str, str | None]
    """The SHA-256 of each file that dyntopics wrote, or None if edits to it are not detected."""
    is_complete: bool = True
    """False if the model's tables have not been written."""


def is_saved_model(path: Path) -> bool:
    """Return whether `path` is an archive that `Fit.save` or `Monitor.save` could have written."""
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return "description.npy" in archive.namelist()
    except zipfile.BadZipFile:  # `is_zipfile` does not read the central directory
        return False


def _infer_manifest(directory: Path) -> Manifest:
    """Identify the output files in `directory` by their names and `SIGNATURES`.

    The manifest is absent from an earlier release's output, and from a copy without hidden files.
    """
    if not is_saved_model(directory / MODEL_NAME):
        return Manifest({})

    def has_signature(name: str) -> bool:
        with (directory / name).open("rb") as file:
            start = file.read(SIGNATURE_BYTES).removeprefix(b"\xef\xbb\xbf")
        return bool(re.match(SIGNATURES[name], start))

    names = [name for name in SIGNATURES if (directory / name).is_file() and has_signature(name)]
    figures = (f"{FIGURES_NAME}/{path.name}" for path in (directory / FIGURES_NAME).glob("*"))
    return Manifest(
        dict.fromkeys([MODEL_NAME, *names, *filter(FIGURE_NAME_PATTERN.fullmatch, figures)])
    )


def _is_output_name(name: str) -> bool:
    return name in (MODEL_NAME, *SIGNATURES) or bool(FIGURE_NAME_PATTERN.fullmatch(name))


def read_manifest(directory: Path) -> Manifest:
    """Return the manifest of `directory`, inferring it from the files if none is saved."""
    path = directory / MANIFEST_NAME
    if not path.exists():
        return _infer_manifest(directory)
    with suppress(ValueError, TypeError, AttributeError):
        manifest = Manifest(**json.loads(path.read_bytes()))
        if all(map(_is_output_name, manifest.hashes.keys())):
            return manifest
    raise InputError(f"{path} is damaged.", "Delete it.", "path", path)
