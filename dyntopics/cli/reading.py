"""Reading of the corpus that a command's arguments describe."""

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from dyntopics._utils.errors import InputError
from dyntopics._utils.formatting import format_truncated_list
from dyntopics._utils.messages import Argument, Message
from dyntopics.cli.saved_options import READ_OPTION_TYPES, SavedOptions
from dyntopics.cli.terminal import print_escaped
from dyntopics.corpus import Corpus
from dyntopics.corpus.corpus import read_corpus_with_saved_options
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.readers.count_files import is_count_file
from dyntopics.corpus.readers.files import read_text

COUNT_FILE_OPTIONS = ("period", "day_first", "encoding", "undated", "outliers")


def list_input_paths(arguments: Namespace) -> list[Path]:
    """Return every argument that may be the path of a file that the command reads."""
    names = ("input_path", "time", "vocabulary", "stop_words", "model", "inference")
    values = filter(None, (getattr(arguments, name, None) for name in names))
    # Unlike `Path.expanduser`, this accepts a column name such as ~date.
    return [Path(os.path.expanduser(value)) for value in values]


def collect_read_options(arguments: Namespace) -> dict[str, Any]:
    """Return the explicit options that also apply to later files, as arguments of `Corpus`."""
    options = {
        name: value
        for name in READ_OPTION_TYPES
        if (value := getattr(arguments, name, None)) is not None
    }
    if is_count_file(arguments.input_path):
        options.pop("time", None)
    if len(options.get("text", ())) == 1:
        [options["text"]] = options["text"]
    stop_words = options.get("stop_words", "")
    if stop_words.lower() == "none":
        options["stop_words"] = None
    elif Path(stop_words).suffix:
        path = Path(os.path.expanduser(stop_words))
        options["stop_words"] = read_text(path).replace(",", " ").split()
    return options


def _is_count_input(arguments: Namespace) -> bool:
    """Return whether the input is a count file. Raise an error if a table has `--vocabulary`."""
    if is_count_file(arguments.input_path):
        return True
    if arguments.vocabulary:
        raise InputError(
            f"--vocabulary applies only to count files, not to {arguments.input_path.name}.",
            "Omit --vocabulary.",
            "vocabulary",
            arguments.vocabulary,
        )
    return False


def _read_count_file(
    arguments: Namespace, explicit_options: dict[str, Any], defaults: dict[str, Any]
) -> Corpus:
    for name, value in explicit_options.items():
        if name not in COUNT_FILE_OPTIONS:
            raise InputError(
                f"{arguments.input_path.name} is a count file, to which text options do not apply.",
                Message("Omit {}.", Argument(name)),
                name,
                value,
            )
    options = {name: defaults[name] for name in COUNT_FILE_OPTIONS if name in defaults}
    return Corpus.from_count_file(
        arguments.input_path, arguments.time, arguments.vocabulary, **(options | explicit_options)
    )


def _finalize_corpus(corpus: Corpus, groups: list[str]) -> Corpus:
    """Print the dropped rows, and return `corpus` with `groups` among its read options."""
    for reason, rows in corpus.dropped_rows.groupby("reason")["row"]:
        row_numbers = format_truncated_list(rows)
        print_escaped(f"Rows left out as {reason}: {len(rows):,} ({row_numbers}).", file=sys.stderr)
    return corpus.with_read_options(
        corpus.provenance.read_options._replace(group_columns=tuple(groups))
    )


def read_initial_corpus(arguments: Namespace, saved_options: SavedOptions) -> Corpus:
    """Read the input of `fit`, whose `saved_options` were collected from `arguments`."""
    options = saved_options.read_options
    if _is_count_input(arguments):
        corpus = _read_count_file(arguments, options, {})
    else:
        corpus = Corpus.from_table(arguments.input_path, sheet=arguments.sheet, **options)
    return _finalize_corpus(corpus, saved_options.groups)


def read_new_corpus(
    arguments: Namespace, saved_options: SavedOptions, model_options: ReadOptions
) -> Corpus:
    """Read the input of `update` or `score`.

    `saved_options` override `model_options`, and `arguments` override both.
    """
    explicit_options = collect_read_options(arguments)
    text_options = dict(saved_options.read_options)
    overrides = {
        name: text_options.pop(name) for name in ReadOptions._fields if name in text_options
    }
    if model_options.metadata is not None:  # the model's column numbers are resolved to names
        overrides.pop("metadata", None)
    defaults = model_options._replace(
        **overrides, group_columns=tuple(saved_options.groups)
    ).validate()
    if _is_count_input(arguments):
        corpus = _read_count_file(
            arguments, explicit_options, defaults._asdict() | {"outliers": "keep"}
        )
    else:
        options = text_options | explicit_options | {"sheet": arguments.sheet}
        corpus = read_corpus_with_saved_options(arguments.input_path, defaults, None, options)
    return _finalize_corpus(corpus, saved_options.groups)
