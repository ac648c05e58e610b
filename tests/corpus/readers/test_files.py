import gzip
import tracemalloc

import pytest

import dyntopics as dt
from dyntopics._utils.errors import InputError
from dyntopics.corpus.readers import files
from tests.corpus.helpers import (
    read_file,
)


def test_ascii_is_read_verbatim_and_explicit_encoding_is_used(tmp_path):
    assert read_file(tmp_path, "date,text\n1,~{home~} +AGE-\n").excerpts()[0] == "~{home~} +AGE-"
    content = "date,text\n1,ğş\n".encode("cp857")
    assert read_file(tmp_path, content, encoding="cp857").excerpts()[0] == "ğş"


def test_oversized_archive_is_rejected_with_bounded_memory(tmp_path, monkeypatch):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(bytes(2**26), 1))
    monkeypatch.setattr(files, "MAX_BYTES", 2**25)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="contains over"):
            files.read_bytes(tmp_path / "a.csv.gz")
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()


def test_relative_file_name_may_start_with_tilde(tmp_path, monkeypatch):
    (tmp_path / "~$a.csv").write_text("date,text\n1,dam\n")
    monkeypatch.chdir(tmp_path)
    assert len(dt.Corpus.from_table("~$a.csv")) == 1
