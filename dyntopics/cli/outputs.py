"""Writing a result to its directory: first the model, and then what is derived from it."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from dyntopics._utils import atomic
from dyntopics._utils.csv_export import write_csv
from dyntopics._utils.errors import InputError
from dyntopics.cli import exports
from dyntopics.cli.directory import OutputDirectory
from dyntopics.cli.manifest import (
    FIGURE_NAME_PATTERN,
    FIGURES_NAME,
    GROUPS_NAME,
    MODEL_NAME,
    OPTIONS_NAME,
    REPORT_NAME,
    STATE_NAMES,
)
from dyntopics.cli.saved_options import SavedOptions
from dyntopics.cli.terminal import print_escaped
from dyntopics.corpus.metadata import find_identifying_columns
from dyntopics.report.page import render_report
from dyntopics.result_protocol import Result, get_current_fit, get_file_mode, get_read_options
from dyntopics.streaming.monitor import Monitor

MAX_LISTED_COLUMNS = 10
MAX_COLUMN_NAME_LENGTH = 40


def _list_table_names(options: SavedOptions, *, is_stream: bool) -> list[str]:
    table_names = exports.STREAM_TABLES if is_stream else exports.FIT_TABLES
    return [*table_names, GROUPS_NAME] if options.groups else list(table_names)


def list_output_names(options: SavedOptions, *, is_stream: bool) -> list[str]:
    """Return the names of all output files of a fit or a stream, except figures."""
    return [*STATE_NAMES, REPORT_NAME, *_list_table_names(options, is_stream=is_stream)]


def check_new_result(
    directory: OutputDirectory, options: SavedOptions, *, is_stream: bool, overwrite: bool
) -> None:
    """Raise `InputError` unless a new result may replace the contents of `directory`."""
    existing_names = [
        name for name in directory.manifest.hashes if (directory.path / name).exists()
    ]
    if existing_names and not overwrite:
        problem = f"{directory.path} already contains a result."
        raise InputError(problem, "Use another directory, or --overwrite.", "out", directory.path)
    directory.check_writable(list_output_names(options, is_stream=is_stream), existing_names)


def format_report_hint(directory: OutputDirectory) -> str:
    return f"Open {directory.path / REPORT_NAME}; the tables are beside it."


def _stage_bytes(directory: OutputDirectory, name: str, content: bytes) -> None:
    with atomic.replace_atomically(directory.get_staging_path(name)) as file:
        file.write(content)


def _stage_state(directory: OutputDirectory, result: Result, options: SavedOptions) -> None:
    result.save(directory.get_staging_path(MODEL_NAME))
    _stage_bytes(directory, OPTIONS_NAME, options.serialize())


def _stage_derived_files(
    directory: OutputDirectory, result: Result, options: SavedOptions, table_names: Iterable[str]
) -> None:
    """Stage the report and the tables `table_names`, with one table in memory at a time."""
    for name in table_names:
        with atomic.replace_atomically(directory.get_staging_path(name)) as file:
            write_csv(exports.build_table(result, name, options.groups), file)
    _stage_bytes(directory, REPORT_NAME, render_report(result, **options.report_options))


def _list_derived_names(directory: OutputDirectory) -> list[str]:
    """Return the names of the report and the tables that are installed in `directory`."""
    names = directory.manifest.hashes
    return [
        name
        for name in names
        if name not in STATE_NAMES and not FIGURE_NAME_PATTERN.fullmatch(name)
    ]


@contextmanager
def _explain_missing_tables(directory: OutputDirectory) -> Iterator[None]:
    """If the block raises, print the command that writes the saved model's tables."""
    try:
        yield
    except BaseException:
        print_escaped(
            f"The model is saved. To write its tables, run: dyntopics report {directory.path}",
            file=sys.stderr,
        )
        raise


def _print_omitted_columns(result: Result) -> None:
    """Print the metadata columns that the model file omits because they identify rows."""
    if (fit := get_current_fit(result)) is None:
        return
    named_columns = get_read_options(result).named_columns
    if omitted_columns := find_identifying_columns(fit.training_data.metadata, named_columns):
        names = ", ".join(
            repr(name[:MAX_COLUMN_NAME_LENGTH]) for name in omitted_columns[:MAX_LISTED_COLUMNS]
        )
        print_escaped(
            f"Columns that identify rows are saved only if --metadata names them: {names}."
        )


def write_new_result(directory: OutputDirectory, result: Result, options: SavedOptions) -> None:
    """Replace any earlier result. The model is installed before any table is computed."""
    file_mode = get_file_mode(result)
    table_names = _list_table_names(options, is_stream=isinstance(result, Monitor))
    _stage_state(directory, result, options)
    directory.commit(file_mode, list(directory.manifest.hashes), is_complete=False)
    with _explain_missing_tables(directory):
        _stage_derived_files(directory, result, options, table_names)
    directory.commit(file_mode)
    _print_omitted_columns(result)


def write_update(directory: OutputDirectory, monitor: Monitor, options: SavedOptions) -> None:
    """Replace a stream's files in one transaction, so that its old tables stay readable until then.

    If the new tables cannot be computed, the model is installed without them.
    """
    file_mode = get_file_mode(monitor)
    outdated_names = _list_derived_names(directory)
    table_names = _list_table_names(options, is_stream=True)
    _stage_state(directory, monitor, options)
    try:
        _stage_derived_files(directory, monitor, options, table_names)
    except Exception:
        for name in [REPORT_NAME, *table_names]:
            directory.get_staging_path(name).unlink(missing_ok=True)
        directory.commit(file_mode, outdated_names, is_complete=False)
        with _explain_missing_tables(directory):
            raise
    directory.commit(file_mode, outdated_names)


def write_report(
    directory: OutputDirectory, result: Result, options: SavedOptions, is_renamed: bool
) -> None:
    """Write the report, the group table, and any tables that are missing or have a new label."""
    table_names = _list_table_names(options, is_stream=isinstance(result, Monitor))
    if directory.manifest.is_complete:
        outdated_names = {GROUPS_NAME, *(exports.LABELED_TABLES if is_renamed else ())}
        table_names = [name for name in table_names if name in outdated_names]
    directory.check_writable([OPTIONS_NAME, REPORT_NAME, *table_names])
    if is_renamed:
        _stage_state(directory, result, options)
    else:
        _stage_bytes(directory, OPTIONS_NAME, options.serialize())
    _stage_derived_files(directory, result, options, table_names)
    directory.commit(get_file_mode(result), [GROUPS_NAME])


def write_figures(
    directory: OutputDirectory, result: Result, file_format: str, overwrite: bool
) -> None:
    """Write each figure of `result` in `file_format`, with the table of its data."""
    plots = {f"{FIGURES_NAME}/{stem}": plot for stem, plot in exports.build_figures(result).items()}
    image_names = [f"{stem}.{file_format}" for stem in plots]
    directory.check_writable([*image_names, *(f"{stem}.table.csv" for stem in plots)])
    if not overwrite and any((directory.path / name).exists() for name in image_names):
        problem = f"{directory.path} already contains {file_format} figures."
        raise InputError(problem, "Use --overwrite.", "figures", file_format)
    for name, plot in zip(image_names, plots.values(), strict=True):
        plot.save(directory.get_staging_path(name))
    directory.commit(get_file_mode(result))
