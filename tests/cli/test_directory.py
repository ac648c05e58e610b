"""Tests that an output directory preserves user files and never mixes files of two results."""

import os
import shutil
import stat
import sys
from pathlib import Path

import pandas as pd
import pytest

import dyntopics as dt
from dyntopics.cli import outputs
from tests.cli.support import read_files, run_cli
from tests.streaming.batches import simulate_text_table

MODEL_OPTIONS = "--model plsa --topics 3"
FILE_EVENTS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod"}
listeners = []
sys.addaudithook(lambda event, _: listeners and event in FILE_EVENTS and listeners[0]())


@pytest.fixture
def output_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for year in (2000, 2001):
        simulate_text_table(year).assign(party=["left", "right"] * 20).to_csv(
            f"{year}.csv", index=False
        )
    assert run_cli(f"fit 2000.csv {MODEL_OPTIONS} --window 2 --out out") == 0
    return tmp_path / "out"


@pytest.mark.parametrize(
    "command_line",
    [
        f"fit 2001.csv {MODEL_OPTIONS} --group party --out out --overwrite",
        "update out 2001.csv",
        "report out --name 0=First --group party",
    ],
)
def test_output_update_is_atomic_at_every_file_operation(output_directory, command_line):
    """Simulate a process kill by taking a snapshot of the directory before each file operation."""
    snapshots = {}

    def take_snapshot():
        listeners.clear()
        state = frozenset(read_files(output_directory, "**/*").items())
        if state not in snapshots:
            snapshots[state] = shutil.copytree(output_directory, f"snapshot-{len(snapshots)}")
        listeners.append(take_snapshot)

    old_files = read_files(output_directory)
    listeners.append(take_snapshot)
    try:
        assert run_cli(command_line) == 0
    finally:
        listeners.clear()
    new_files = read_files(output_directory)
    assert len(snapshots) > 10
    assert old_files["model.npz"] != new_files["model.npz"]
    for snapshot in snapshots.values():
        files = read_files(snapshot)
        assert "model.npz" in files
        assert files.items() <= old_files.items() or files.items() <= new_files.items()
        assert run_cli(f"report {snapshot}") == 0
        assert read_files(snapshot) in (old_files, new_files)


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        (f"fit mine/topics.csv {MODEL_OPTIONS} --out mine --overwrite", "is an input"),
        (f"fit 2001.csv {MODEL_OPTIONS} --out mine --overwrite", "not written by dyntopics"),
        (f"fit out/documents.csv --time time {MODEL_OPTIONS} --out out --overwrite", "is an input"),
        ("report out --group party", "not written by dyntopics"),
        ("report out --out out --overwrite", "is an input"),
        ("score out 2001.csv --out 2001.csv --overwrite", "is an input"),
        ("score out 2001.csv --out link.csv --overwrite", "is an input"),
        ("score out 2001.csv --out out/model.npz --overwrite", "part of a saved result"),
        ("score out 2001.csv --out out/topics.csv --overwrite", "part of a saved result"),
    ],
)
@pytest.mark.parametrize("has_record", [True, False])
def test_inputs_and_user_files_are_never_overwritten(
    output_directory, capsys, command_line, message, has_record
):
    Path("mine").mkdir()
    shutil.copy("2001.csv", "mine/topics.csv")
    Path("link.csv").symlink_to("2001.csv")
    (output_directory / "groups.csv").write_text("mine")
    if not has_record:
        (output_directory / ".dyntopics.json").unlink()
    before = [read_files(directory) for directory in (".", "mine", output_directory)]
    assert run_cli(command_line) == 1
    assert message in capsys.readouterr().err
    assert [read_files(directory) for directory in (".", "mine", output_directory)] == before


def test_overwrite_without_manifest_removes_only_generated_files(output_directory):
    (output_directory / ".dyntopics.json").unlink()
    (output_directory / "groups.csv").write_text("mine")
    assert run_cli(f"fit 2001.csv {MODEL_OPTIONS} --out out --overwrite") == 0
    assert (output_directory / "groups.csv").read_text() == "mine"
    assert not (output_directory / "forecast.csv").exists()


def test_update_renames_edited_table(output_directory):
    (output_directory / "topics.csv").write_text("my notes")
    assert run_cli("update out 2001.csv") == 0
    assert (output_directory / "topics.edited-1.csv").read_text() == "my notes"
    assert len(pd.read_csv(output_directory / "topics.csv")) == 3


@pytest.mark.parametrize(
    "command_line", [f"fit 2001.csv {MODEL_OPTIONS} --out out --overwrite", "update out 2001.csv"]
)
def test_model_is_saved_when_report_rendering_fails(
    output_directory, monkeypatch, capsys, command_line
):
    def raise_memory_error(*_, **__):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(outputs, "render_report", raise_memory_error)
        assert run_cli(command_line) == 1
    assert "The model is saved" in capsys.readouterr().err
    assert set(read_files(output_directory)) == {"model.npz", "reading.json"}
    assert run_cli("report out") == 0
    assert pd.read_csv(output_directory / "prevalence.csv")["period"].max() == 2001


def test_failed_replace_reports_file_and_result_is_recoverable(
    output_directory, monkeypatch, capsys
):
    def replace(source, target, original=os.replace):
        if Path(source).resolve() == output_directory / "topics.csv":
            raise PermissionError(13, "In use")
        original(source, target)

    old_files = read_files(output_directory)
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        assert run_cli("update out 2001.csv") == 1
    assert "topics.csv cannot be replaced: In use" in capsys.readouterr().err
    assert read_files(output_directory) == old_files
    assert run_cli("report out") == 0
    assert len(pd.read_csv(output_directory / "documents.csv")) == 80


def test_outputs_inherit_restrictive_input_permissions(output_directory):
    Path("2001.csv").chmod(0o600)
    assert run_cli("score out 2001.csv --out scores.csv") == run_cli("update out 2001.csv") == 0
    assert run_cli("report out --out copy") == 0
    fit = dt.fit(dt.PLSA(3), dt.Corpus.from_table("2001.csv"))
    fit.save("fit.npz")
    dt.write_report(dt.load("fit.npz"), "page.html")
    paths = [*Path().glob("out/[!.]*"), *Path().glob("copy/[!.]*")]
    paths += map(Path, ["scores.csv", "fit.npz", "page.html"])
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o600}


def test_identifier_column_is_exported_but_saved_in_model_only_as_group(output_directory):
    simulate_text_table(2000).assign(ticket=[f"T{row}" for row in range(40)]).to_csv(
        "new.csv", index=False
    )
    assert (
        run_cli(f"fit new.csv {MODEL_OPTIONS} --out new")
        == run_cli("report new --name 0=First")
        == 0
    )
    assert pd.read_csv("new/documents.csv")["ticket"].nunique() == 40
    assert "ticket" not in dt.load("new").documents()
    assert run_cli(f"fit new.csv {MODEL_OPTIONS} --group ticket --out new --overwrite") == 0
    assert "ticket" in dt.load("new").documents()
