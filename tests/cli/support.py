"""Helpers shared by the command-line tests."""

import shlex
from pathlib import Path

from dyntopics import cli


def run_cli(command_line):
    """Run `command_line` in this process, and return its exit status."""
    return cli.main(shlex.split(command_line))


def read_files(directory, pattern="[!.]*"):
    """Return the contents of the figures and of the files that match `pattern`, by name."""
    paths = [*Path(directory).glob(pattern), *Path(directory).glob("figures/*")]
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths if path.is_file()}
