import subprocess
import sys

import pandas as pd
import pytest

import dyntopics as dt
from tests.cli.support import read_files, run_cli
from tests.streaming.batches import assert_same_history, build_corpus, simulate_text_table

STREAM_OPTIONS = "--text body --time year --model plsa --topics 3 --window 2"
EXIT_AT_RENAME_SCRIPT = """
import os, sys
from dyntopics import cli
replace, target = os.replace, os.path.abspath("out/{}")
os.replace = lambda old, new: os._exit(9) if os.path.abspath(new) == target else replace(old, new)
cli.main(sys.argv[1:])
"""


def start_python(*arguments):
    return subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)


def write_input(name, rows):
    rows.set_axis(["Year", "Body"], axis=1).to_csv(name, index=False)


@pytest.fixture
def output_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for time in range(2000, 2003):
        write_input(f"{time}.csv", simulate_text_table(time))
    assert run_cli(f"fit 2000.csv {STREAM_OPTIONS} --out out") == 0
    return tmp_path / "out"


def test_cli_updates_match_in_memory_monitor(output_directory, capsys):
    monitor = dt.Monitor(dt.PLSA(3), 2)
    monitor.update(build_corpus(*map(simulate_text_table, range(2000, 2003))))
    for time in (2001, 2002, 2002):
        assert run_cli(f"update out {time}.csv") == 0
    assert "already in the window: 40 documents" in capsys.readouterr().out
    assert_same_history(dt.load(output_directory), monitor)
    pd.testing.assert_frame_equal(
        pd.read_csv(output_directory / "prevalence.csv"), monitor.prevalence()
    )
    assert list(pd.read_csv(output_directory / "documents.csv")["document"]) == list(range(40, 120))


def test_header_only_file_is_empty_batch(output_directory):
    write_input("empty.csv", simulate_text_table(2001, documents=0))
    before = read_files(output_directory, "*")
    assert run_cli("update out empty.csv") == 0
    assert read_files(output_directory, "*")["prevalence.csv"] == before["prevalence.csv"]


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("update out 2001.csv --text words", "no column 'words'"),
        ("update out missing.csv", "missing.csv"),
        ("update out unclear.csv", "Pass --day-first or --month-first"),
        ("update elsewhere 2001.csv", "contains no stream"),
        (f"fit 2001.csv {STREAM_OPTIONS} --out out", "or --overwrite"),
        ("fit 2001.csv --model plas --out out --overwrite", "Did you mean 'plsa'"),
    ],
)
def test_invalid_command_prints_one_line_error_and_preserves_outputs(
    output_directory, capsys, command_line, message
):
    write_input("unclear.csv", simulate_text_table("01/02/2020"))
    before = read_files(output_directory, "*")
    assert run_cli(command_line) == 1
    [error] = capsys.readouterr().err.splitlines()
    assert message in error
    assert read_files(output_directory, "*") == before


def test_update_on_full_disk_preserves_outputs(output_directory, monkeypatch):
    def raise_disk_full(*_, **__):
        raise OSError("No space left on device")

    before = read_files(output_directory, "*")
    monkeypatch.setattr("numpy.savez", raise_disk_full)
    assert run_cli("update out 2001.csv") == 1
    assert read_files(output_directory, "*") == before


@pytest.mark.parametrize(("name", "documents"), [("model.npz", 40), ("topics.csv", 80)])
def test_killed_update_is_atomic_and_rerun_completes_it(output_directory, name, documents):
    assert (
        start_python("-c", EXIT_AT_RENAME_SCRIPT.format(name), "update", "out", "2001.csv").wait()
        == 9
    )
    assert dt.load(output_directory).state.accepted_count == documents
    assert run_cli("update out 2001.csv") == 0
    assert (
        len(pd.read_csv(output_directory / "documents.csv"))
        == dt.load(output_directory).state.accepted_count
        == 80
    )
    assert {path.name for path in output_directory.glob(".*")} <= {".dyntopics.json", ".lock"}


def test_concurrent_updates_are_both_applied(output_directory):
    write_input("more.csv", simulate_text_table(2001, seed=1))
    processes = [
        start_python("-m", "dyntopics", "update", "out", name) for name in ("2001.csv", "more.csv")
    ]
    assert [process.wait() for process in processes] == [0, 0]
    assert dt.load(output_directory).state.accepted_count == 120


def test_overwrite_replaces_stream_with_fit_that_rejects_updates(output_directory, capsys):
    assert run_cli("fit 2001.csv --text body --time year --model plsa --out out --overwrite") == 0
    assert (
        len(pd.read_csv(output_directory / "topics.csv"))
        == len(dt.load(output_directory).topics())
        == 10
    )
    assert not (output_directory / "forecast.csv").exists()
    assert run_cli("update out 2002.csv") == 1
    assert "not a stream" in capsys.readouterr().err


def test_update_tolerates_missing_group_column_and_preserves_user_files(output_directory):
    simulate_text_table(2001).assign(side="left").to_csv("sided.csv", index=False)
    assert run_cli("update out sided.csv --text text --time date --group side") == 0
    (output_directory / "periods.csv").write_text("mine")
    write_input("later.csv", simulate_text_table(2005))
    assert run_cli("update out later.csv") == 0
    assert pd.read_csv(output_directory / "groups.csv").empty
    simulate_text_table(2006).assign(Side="right").to_csv("sided.csv", index=False)
    assert run_cli("update out sided.csv --text text --time date") == 0
    assert set(pd.read_csv(output_directory / "groups.csv")["group"]) == {"right"}
    assert (output_directory / "periods.csv").read_text() == "mine"


@pytest.mark.parametrize(("time", "message"), [(1990, "older than"), (2010, "--accept-gaps")])
def test_update_with_late_or_pending_rows_exits_with_status_3(
    output_directory, capsys, time, message
):
    write_input(
        "batch.csv", pd.concat([simulate_text_table(2001), simulate_text_table(time, documents=1)])
    )
    assert run_cli("update out batch.csv") == 3
    assert message in capsys.readouterr().out
    assert list(pd.read_csv(output_directory / "prevalence.csv")["documents"].unique()) == [40]
    assert run_cli("update out 2002.csv") == 0


def test_read_options_persist_without_reading_json(output_directory):
    write_input("first.csv", simulate_text_table("13/01/2020"))
    write_input("second.csv", simulate_text_table("01/02/2020"))
    assert (
        run_cli(f"fit first.csv {STREAM_OPTIONS} --period month --drop aqa --out out --overwrite")
        == 0
    )
    (output_directory / "reading.json").unlink()
    assert run_cli("update out second.csv") == 0
    fit = dt.load(output_directory).fit
    assert list(fit.periods.month) == [1, 2]
    assert "aqa" not in fit.topic_words()


@pytest.mark.parametrize(
    "content",
    ["[]", "{", '{"colour": 1}', '{"drop": 3}', '{"report": {"groups": [[]]}}', '{"undated": "x"}'],
)
def test_invalid_reading_json_prints_one_line_error(output_directory, capsys, content):
    (output_directory / "reading.json").write_text(content)
    assert run_cli("update out 2001.csv") == 1
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_coordinator_without_port_is_rejected(output_directory, capsys):
    assert run_cli("fit 2001.csv --out new --coordinator localhost --processes 2 --process 0") == 1
    assert "Use HOST:PORT" in capsys.readouterr().err
