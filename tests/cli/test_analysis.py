"""End-to-end tests of the `fit`, `report` and `score` commands, from input file to figures."""

import io
import shutil
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

import dyntopics as dt
from dyntopics.cli import reading
from tests.cli.support import run_cli
from tests.streaming.batches import simulate_text_table
from tests.support import INJECTION_PAYLOAD


@pytest.fixture(scope="module")
def fitted_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("analysis")
    rows = pd.concat(
        [simulate_text_table(f"{year}-03-01") for year in (2000, 2001, 2002)], ignore_index=True
    )
    rows.loc[0, "text"] = INJECTION_PAYLOAD
    rows = rows.assign(party=["=left", "right"] * 60).rename(columns={"text": "body"})
    writer_options = {"options": {"strings_to_formulas": False}}
    rows.to_excel(
        directory / "texts.xlsx", index=False, engine="xlsxwriter", engine_kwargs=writer_options
    )
    options = "--text body --model plsa --topics 3 --drop aqa --group party --title Mine"
    assert run_cli(f"fit '{directory}/texts.xlsx' {options} --out '{directory}/out'") == 0
    return directory


@pytest.fixture
def output_directory(fitted_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(fitted_directory, tmp_path / "copy"))
    return tmp_path / "copy/out"


def test_fit_writes_report_and_tables_with_escaped_formulas(output_directory):
    documents = pd.read_csv(output_directory / "documents.csv")
    assert list(documents.loc[0, ["text", "party"]]) == ["'" + INJECTION_PAYLOAD, "'=left"]
    assert len(pd.read_csv(output_directory / "groups.csv")) == 6
    assert "aqa" not in set(pd.read_csv(output_directory / "words.csv")["word"])
    assert "<h1>Mine</h1>" in (output_directory / "report.html").read_text()


def test_report_labels_topics_and_reuses_saved_options(output_directory):
    assert run_cli("report out --name '1=Health = care' --figures svg") == 0
    assert pd.read_csv(output_directory / "topics.csv")["label"][1] == "Health = care"
    assert dt.load(output_directory).topics()["label"][1] == "Health = care"
    assert all(
        text in (output_directory / "report.html").read_text() for text in ("Health =", "by party")
    )
    assert "Health = care" in set(
        pd.read_csv(output_directory / "figures/trends.table.csv")["label"]
    )
    assert run_cli("report out --figures svg") == 1


def test_report_preserves_edited_tables_and_merge_preserves_source(output_directory):
    (output_directory / "topics.csv").write_text("mine")
    assert run_cli("report out") == run_cli("report out --merge 0,2 --out merged") == 0
    assert (output_directory / "topics.csv").read_text() == "mine"
    assert [len(dt.load(name).topics()) for name in ("out", "merged")] == [3, 2]


def test_overwrite_removes_stale_outputs_and_preserves_user_files(output_directory):
    assert run_cli("report out --figures svg") == 0
    for name in ("words-7.pdf", "mine.pdf"):
        (output_directory / "figures" / name).write_text("mine")
    assert run_cli("fit texts.xlsx --text body --model plsa --topics 3 --overwrite --out out") == 0
    assert not (output_directory / "groups.csv").exists()
    assert {path.name for path in (output_directory / "figures").iterdir()} == {
        "mine.pdf",
        "words-7.pdf",
    }


def test_score_reuses_read_options_of_fit(output_directory, capsysbinary):
    assert run_cli("score out texts.xlsx") == 0
    scored = pd.read_csv(io.BytesIO(capsysbinary.readouterr().out))
    expected = pd.read_csv(output_directory / "documents.csv")
    pd.testing.assert_frame_equal(scored, expected, atol=0.02)


def test_fit_from_count_file_escapes_control_characters_in_output(output_directory, capsys):
    (output_directory / "c.ldac").write_text("2 0:3 1:1\n1 1:2\n")
    (output_directory / "c.vocab").write_text("plain\nback\u202eward\n", "utf-8-sig")
    (output_directory / "years.txt").write_text("1999\n2000\n")
    assert run_cli("fit out/c.ldac --time out/years.txt --model plsa --out counts --progress") == 0
    captured = capsys.readouterr()
    assert r"back\u202eward" in captured.out
    assert "100%" in captured.err


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("report out --merge 0,1", "Pass --out"),
        ("report out --merge 0,x --out new", "--merge is '0,x'"),
        ("report out --name 0=\udcff", "UTF-8 label"),
        ("report out --name 7=x", "no topic 7"),
        ("report out --name health", "--name is 'health'"),
        ("report out --group colour", "no column 'colour'"),
        ("score out texts.xlsx --out texts.xlsx", "is an input"),
        ("score out texts.xlsx --sheet Other", "no sheet 'Other'"),
        ("fit texts.xlsx --text body --group colour --out new", "no column 'colour'"),
        ("fit texts.xlsx --text body --min-documents 999 --out new", "Lower --min-documents"),
        ("fit c.ldac --stem --out new", "Omit --stem"),
    ],
)
def test_invalid_command_prints_one_line_error_in_cli_terms(
    output_directory, capsys, command_line, message
):
    assert run_cli(command_line) == 1
    [error] = capsys.readouterr().err.splitlines()
    assert message in error


def test_fit_reads_stop_word_file_once(output_directory, monkeypatch):
    Path("stop.txt").write_text("aqb, aqc")
    monkeypatch.setattr(reading, "read_text", read_text := Mock(wraps=reading.read_text))
    assert run_cli("fit texts.xlsx --text body --model plsa --stop-words stop.txt --out new") == 0
    assert read_text.call_count == 1
    assert {"aqa", "aqb", "aqc"} & set(dt.load("new").topic_words()) == {"aqa"}
