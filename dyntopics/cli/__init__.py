"""The command-line entry point. Slow imports are deferred until a command runs."""

import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import render_message
from dyntopics.cli.arguments import build_parser, format_argument
from dyntopics.cli.terminal import print_escaped

GC_THRESHOLD = 50_000
"""Imports and tracing allocate millions of small objects, which the default would scan often."""


def _format_error(error: InputError | OSError | MemoryError) -> str:
    """Return the message of `error` as one line, with parameters spelled as options."""
    if isinstance(error, MemoryError):
        return "Out of memory. Reduce --topics, or use a sample of the documents."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return " ".join(render_message(str(error), format_argument).split())


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv` (by default `sys.argv[1:]`) and return its exit status.

    An `InputError`, `OSError` or `MemoryError` is printed as one line. Any other exception is a
    bug, and propagates with its traceback.
    """
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        module_name = "demo" if arguments.command == "demo" else "commands"
        module = import_module(f"dyntopics.cli.{module_name}")
        return getattr(module, f"run_{arguments.command}")(arguments)
    except BrokenPipeError:  # the reader closed the pipe, as `| head` does
        return 141
    except (InputError, OSError, MemoryError) as error:
        print_escaped(f"dyntopics: {_format_error(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def run_process() -> int:
    """Run `main` as the whole process, with the garbage collector tuned for that."""
    gc.set_threshold(GC_THRESHOLD)
    exit_status = main()
    gc.freeze()  # collecting JAX's objects at exit would take most of a second
    return exit_status
