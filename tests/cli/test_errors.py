"""Tests of how the command line prints errors, and spells the parameters in them."""

from unittest.mock import Mock

import pytest

from dyntopics._utils.errors import InputError, NumericalError
from dyntopics._utils.messages import Argument, Message
from dyntopics.cli import commands
from dyntopics.cli.arguments import OPTIONS_BY_PARAMETER, format_argument
from tests.cli.support import run_cli


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        (Argument("day_first", True), "--day-first"),
        (Argument("day_first", False), "--month-first"),
        (Argument("stop_words", None), "--stop-words none"),
        (Argument("max_topics"), "--topics"),
        (Argument("accept_gaps", True), "--accept-gaps"),
        (Argument("undated", "drop"), "--undated drop"),
        (Argument("min_documents"), "--min-documents"),
        (Argument("min_documents", 1), "--min-documents 1"),
        (Argument("period", "10 years"), "--period '10 years'"),
        (Argument("drop", ["a", "b"]), "--drop a b"),
        (Argument("text", ["a", "b"]), "--text a --text b"),
        (Argument("max_words", None), "max_words=None"),
        (Argument("chains", 2), "chains=2"),
    ],
)
def test_argument_is_spelled_as_option_if_one_exists(argument, expected):
    assert format_argument(argument) == expected


def test_every_mapped_option_exists(capsys):
    with pytest.raises(SystemExit):
        run_cli("fit --help")
    assert set(OPTIONS_BY_PARAMETER.values()) <= set(
        capsys.readouterr().out.replace(",", "").split()
    )


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (
            InputError("max_topics.csv\nis large.", Message("Raise {}.", Argument("max_topics"))),
            "max_topics.csv is large. Raise --topics.",
        ),
        (NumericalError("It overflowed.", "Lower mass."), "It overflowed. Lower mass."),
        (FileNotFoundError(2, "No such file", "a.csv"), "a.csv: No such file."),
        (MemoryError(), "Out of memory."),
    ],
)
def test_user_error_prints_one_line(monkeypatch, capsys, error, expected):
    monkeypatch.setattr(commands, "run_report", Mock(side_effect=error))
    assert run_cli("report results") == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith(f"dyntopics: {expected}")


@pytest.mark.parametrize("error_type", [ValueError, FloatingPointError, KeyError])
def test_other_exception_propagates(monkeypatch, error_type):
    monkeypatch.setattr(commands, "run_report", Mock(side_effect=error_type))
    with pytest.raises(error_type):
        run_cli("report results")


def test_path_with_unknown_home_directory_is_usage_error(capsys):
    with pytest.raises(SystemExit):
        run_cli("fit ~$texts.xlsx --out results")
    assert "use ./~$texts.xlsx" in capsys.readouterr().err
