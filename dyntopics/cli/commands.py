"""The `fit`, `update`, `report` and `score` commands. Each returns its exit status."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from dyntopics._utils import atomic
from dyntopics._utils.csv_export import serialize_csv, write_csv
from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, render_message
from dyntopics._utils.validation import validate_choice
from dyntopics.cli import outputs
from dyntopics.cli.arguments import format_argument
from dyntopics.cli.directory import STAGING_NAME, OutputDirectory
from dyntopics.cli.manifest import (
    MANIFEST_NAME,
    MODEL_NAME,
    REPORT_NAME,
    is_saved_model,
    read_manifest,
)
from dyntopics.cli.reading import (
    collect_read_options,
    list_input_paths,
    read_initial_corpus,
    read_new_corpus,
)
from dyntopics.cli.saved_options import SavedOptions, read_saved_options
from dyntopics.cli.terminal import print_escaped
from dyntopics.corpus import Corpus
from dyntopics.corpus.columns import require_column
from dyntopics.declarations import INFERENCE_CONFIGS, MODELS, read_inference, read_model
from dyntopics.fitting.driver import fit
from dyntopics.inference.runtime.distributed import initialize_distributed
from dyntopics.loading import load
from dyntopics.result_protocol import Result, get_current_fit, get_file_mode, get_read_options
from dyntopics.results.fit import Fit
from dyntopics.streaming.monitor import Monitor
from dyntopics.streaming.update import IrregularBatch

MAX_SUMMARY_TOPICS = 10
MAX_GROUP_COUNT = 5000
EXIT_ROWS_SKIPPED = 3


def _is_toml_path(name_or_path: str) -> bool:
    return name_or_path.lower().endswith(".toml")


def _resolve_declaration(
    parameter: str,
    name_or_path: str,
    classes: dict[str, Any],
    read_toml: Callable[[str], Any],
    topic_count: int | None = None,
) -> Any:
    """Return the object that the option `parameter` selects: a preset, or that of a TOML file."""
    if not _is_toml_path(name_or_path):
        presets = {name.lower(): preset_class for name, preset_class in classes.items()}
        description = f"a preset of --{parameter} or a TOML file"
        create_preset = presets[
            validate_choice(name_or_path.lower(), presets, description, parameter)
        ]
        return create_preset() if topic_count is None else create_preset(topic_count)
    if topic_count is not None:
        raise InputError(
            "--topics applies only to a named model.",
            f"Set the number of topics in {name_or_path}.",
            "topics",
            topic_count,
        )
    return read_toml(name_or_path)


def _find_result_directory(arguments: Namespace) -> OutputDirectory:
    directory = OutputDirectory(arguments.directory, list_input_paths(arguments))
    if not ((directory.path / MODEL_NAME).is_file() or directory.has_pending_transaction):
        raise InputError(
            f"{directory.path} contains no stream or fit.",
            "Create one with: dyntopics fit FILE --out DIR",
            "directory",
            directory.path,
        )
    return directory


def _load_options(directory: OutputDirectory, result: Result) -> SavedOptions:
    """Return the options in `reading.json`; a monitor supplies its groups if those are absent.

    A monitor stores its read options and groups itself, so it does not need that file.
    """
    saved_options = read_saved_options(directory.path)
    if isinstance(result, Monitor) and "groups" not in saved_options.report_options:
        groups = list(get_read_options(result).group_columns) or None
        return saved_options.override_report_options(None, groups)
    return saved_options


def _validate_groups(groups: list[str], metadata: pd.DataFrame) -> None:
    """Raise `InputError` unless each column in `groups` has 1 to `MAX_GROUP_COUNT` distinct values.

    This runs before fitting, so that a failure in the report does not waste the fit.
    """
    for name in groups:
        group_count = metadata.iloc[:, require_column(list(metadata.columns), name)].nunique()
        if len(metadata) and not 0 < group_count <= MAX_GROUP_COUNT:
            raise InputError(
                f"The column {name!r} has {group_count:,} distinct values.",
                f"Pass --group a column with 1 to {MAX_GROUP_COUNT:,}.",
                "groups",
                name,
            )


def _update_monitor(monitor: Monitor, corpus: Corpus, arguments: Namespace) -> tuple[str, int]:
    """Update `monitor` with `corpus`, and return the update's description and the exit status."""
    with warnings.catch_warnings(action="ignore", category=IrregularBatch):  # in the description
        monitor.update(
            corpus,
            accept_gaps=arguments.accept_gaps,
            progress=arguments.progress,
            device=arguments.device,
        )
    update = monitor.last_update
    assert update is not None
    has_skipped_rows = len(update.too_late) or len(update.held_back) or len(corpus.dropped_rows)
    lines = [render_message(message, format_argument) for message in update.list_messages()]
    return "\n".join(lines), EXIT_ROWS_SKIPPED if has_skipped_rows else 0


def _format_summary(result: Fit, model_option: str) -> str:
    """Return the largest topics, reliable ones first, and the diagnosis.

    `model_option` is the value of `--model`.
    """

    def format_model_argument(argument: Argument) -> str:
        if argument.name == "max_topics" and _is_toml_path(model_option):  # it rejects --topics
            return f"{argument} in {model_option}"
        return format_argument(argument)

    topics = result.topics().assign(is_unreliable=result.summary.is_unreliable)
    topics = topics.sort_values("is_unreliable", kind="stable").head(MAX_SUMMARY_TOPICS)
    lines = [
        f"{row['topic']:4}  {row['share']:5.1%}  {row['words']}"
        + row["is_unreliable"] * f"  (not reliable; theme {row['theme']})"
        for row in topics.to_dict("records")
    ]
    return "\n".join([repr(result), *lines, result.diagnose().format_text(format_model_argument)])


def _initialize_processes(arguments: Namespace) -> Path:
    """Initialize distributed execution if requested, and return this process's output directory.

    In a distributed run, `{process}` in `arguments.input_path` is replaced by the process index.
    """
    is_distributed = arguments.coordinator is not None
    if arguments.window is not None and (arguments.checkpoint or is_distributed):
        parameter = "coordinator" if is_distributed else "checkpoint"
        raise InputError(
            "A stream (--window) runs on one host, and does not use checkpoints.",
            "Omit --coordinator and --checkpoint.",
            parameter,
            getattr(arguments, parameter),
        )
    if not is_distributed:
        if arguments.processes is not None or arguments.process is not None:
            problem = "--processes and --process require --coordinator."
            raise InputError(problem, "Pass --coordinator, or omit them.", "coordinator")
        return arguments.output_path
    process_index = initialize_distributed(
        arguments.coordinator, arguments.processes, arguments.process
    )
    arguments.input_path = Path(str(arguments.input_path).replace("{process}", str(process_index)))
    return arguments.output_path / (f"process-{process_index}" if process_index else "")


def run_fit(arguments: Namespace) -> int:
    directory = OutputDirectory(_initialize_processes(arguments), list_input_paths(arguments))
    saved_options = SavedOptions(collect_read_options(arguments), {})
    saved_options = saved_options.override_report_options(arguments.title, arguments.groups)
    is_stream, overwrite = arguments.window is not None, arguments.overwrite
    outputs.check_new_result(directory, saved_options, is_stream=is_stream, overwrite=overwrite)
    model = _resolve_declaration("model", arguments.model, MODELS, read_model, arguments.topics)
    config = monitor = None
    if arguments.inference is not None:
        config = _resolve_declaration(
            "inference", arguments.inference, INFERENCE_CONFIGS, read_inference
        )
    if is_stream:
        monitor = Monitor(
            model, arguments.window, config, seed=arguments.seed, period=arguments.period
        )
    corpus = read_initial_corpus(arguments, saved_options)
    _validate_groups(saved_options.groups, corpus.metadata[corpus.lengths > 0])
    print_escaped(corpus)
    with directory.lock():
        # Another process may have written a result since the first check.
        outputs.check_new_result(directory, saved_options, is_stream=is_stream, overwrite=overwrite)
        if monitor is None:
            result = fit(
                model,
                corpus,
                config,
                seed=arguments.seed,
                progress=arguments.progress,
                checkpoint=arguments.checkpoint,
                device=arguments.device,
            )
            outputs.write_new_result(directory, result, saved_options)
            summary, exit_status = _format_summary(result, arguments.model), 0
        else:
            summary, exit_status = _update_monitor(monitor, corpus, arguments)
            outputs.write_new_result(directory, monitor, saved_options)
            summary += f"\n{monitor}"
    print_escaped(summary, outputs.format_report_hint(directory))
    return exit_status


def run_update(arguments: Namespace) -> int:
    directory = _find_result_directory(arguments)
    with directory.lock():
        monitor = load(directory.path)
        if not isinstance(monitor, Monitor):
            raise InputError(
                f"{directory.path} contains a single fit, not a stream.",
                "Start a stream with: dyntopics fit FILE --window N --out DIR",
                "directory",
                directory.path,
            )
        saved_options = _load_options(directory, monitor)
        saved_options = saved_options.override_report_options(arguments.title, arguments.groups)
        directory.check_writable(outputs.list_output_names(saved_options, is_stream=True))
        corpus = read_new_corpus(arguments, saved_options, get_read_options(monitor))
        _validate_groups(arguments.groups or [], corpus.metadata[corpus.lengths > 0])
        description, exit_status = _update_monitor(monitor, corpus, arguments)
        outputs.write_update(directory, monitor, saved_options)
    print_escaped(description)
    return exit_status


def _parse_merge(value: str) -> list[int]:
    """Return the topic ids in a `value` of `--merge`."""
    try:
        return [int(topic_id) for topic_id in value.split(",")]
    except ValueError as error:
        remedy = "Pass topic ids, as in --merge 2,5."
        raise InputError(f"--merge is {value!r}.", remedy, "merge", value) from error


def _parse_label(value: str) -> tuple[int, str]:
    """Return the topic id and the label in a `value` of `--name`."""
    try:
        topic_id, label = value.encode().split(b"=", 1)  # raises if `value` had undecodable bytes
        return int(topic_id), label.decode()
    except ValueError as error:
        remedy = 'Pass a topic id and a UTF-8 label, as in --name 2="Health".'
        raise InputError(f"--name is {value!r}.", remedy, "name", value) from error


def _apply_edits(result: Result, arguments: Namespace) -> Result:
    """Return `result` with the `--merge` and `--name` options applied."""
    merges = [_parse_merge(value) for value in arguments.merges]
    labels = dict(map(_parse_label, arguments.labels))
    if isinstance(result, Monitor):
        if merges:
            problem = "A stream's history is immutable, so its topics cannot be merged."
            raise InputError(problem, "Omit --merge.", "merge", arguments.merges)
        result.rename(labels)
        return result
    if merges and arguments.output_path is None:
        raise InputError("A merge cannot be undone.", "Pass --out a new directory for it.", "out")
    for topic_ids in merges:
        result = result.merge(topic_ids)
    return result.rename(labels)


def run_report(arguments: Namespace) -> int:
    directory = input_directory = _find_result_directory(arguments)
    if arguments.output_path is not None:
        if (input_directory.path / STAGING_NAME).exists():
            with input_directory.lock():  # completes an interrupted transaction
                pass
        directory = OutputDirectory(arguments.output_path, [input_directory.path / MODEL_NAME])
    with directory.lock():
        result = _apply_edits(load(input_directory.path), arguments)
        saved_options = _load_options(input_directory, result)
        saved_options = saved_options.override_report_options(arguments.title, arguments.groups)
        if (current_fit := get_current_fit(result)) and arguments.groups:
            training_data = current_fit.training_data
            _validate_groups(arguments.groups, training_data.metadata[training_data.lengths > 0])
        overwrite = arguments.overwrite
        if directory is input_directory:
            outputs.write_report(
                directory, result, saved_options, is_renamed=bool(arguments.labels)
            )
        else:
            is_stream = isinstance(result, Monitor)
            outputs.check_new_result(
                directory, saved_options, is_stream=is_stream, overwrite=overwrite
            )
            outputs.write_new_result(directory, result, saved_options)
        if arguments.figure_format:
            outputs.write_figures(directory, result, arguments.figure_format, overwrite)
    print_escaped(f"Open {directory.path / REPORT_NAME}.")
    return 0


def _validate_score_path(path: Path, arguments: Namespace) -> None:
    """Raise `InputError` unless `score` may write its table to `path`."""
    if not path.exists():
        return
    remedy = "Pass another path to --out."
    if any(other.exists() and path.samefile(other) for other in list_input_paths(arguments)):
        raise InputError(f"{path} is an input, and would be lost.", remedy, "out", path)
    resolved_path = path.resolve()
    if is_saved_model(path) or resolved_path.name in (
        *read_manifest(resolved_path.parent).hashes,
        MANIFEST_NAME,
    ):
        raise InputError(f"{path} is part of a saved result.", remedy, "out", path)
    if not arguments.overwrite:
        raise InputError(
            f"{path} already exists.", "Use another path, or --overwrite.", "out", path
        )


def run_score(arguments: Namespace) -> int:
    directory = _find_result_directory(arguments)
    if arguments.output_path:
        _validate_score_path(arguments.output_path, arguments)
    result = load(directory.path)
    if (current_fit := get_current_fit(result)) is None:
        problem = f"The stream in {directory.path} has no topics yet."
        raise InputError(problem, "Update it first.", "directory", directory.path)
    corpus = read_new_corpus(arguments, _load_options(directory, result), get_read_options(result))
    table = current_fit.documents(corpus)
    if arguments.output_path:
        file_mode = get_file_mode(current_fit) & corpus.provenance.file_mode
        with atomic.replace_atomically(arguments.output_path, file_mode) as file:
            write_csv(table, file)
    elif sys.stdout.isatty():
        print_escaped(serialize_csv(table).decode("utf-8-sig"))
    else:
        write_csv(table, sys.stdout.buffer)
    warning_counts = table["warning"][table["warning"] != ""].value_counts()
    notes = "".join(f"; {warning}: {count:,}" for warning, count in warning_counts.items())
    print_escaped(f"Scored {len(table):,} documents{notes}.", file=sys.stderr)
    return 0
