import json

import pandas as pd

import dyntopics as dt
from tests.corpus.helpers import (
    list_documents,
    read_file,
)


def test_json_field_names_are_case_insensitive(tmp_path):
    content = '{"date": 1, "text": "dam"}\n{"Date": 2, "Text": "tram"}'
    assert list_documents(read_file(tmp_path, content, "a.jsonl")) == [("1", "dam"), ("2", "tram")]


def test_json_preserves_int64_ids_and_accepts_lone_surrogate(tmp_path):
    records = [{"date": 1, "text": "dam \ud83d", "to": x} for x in (2**62 + 1, None)]
    corpus = read_file(tmp_path, "\n".join(map(json.dumps, records)), "a.jsonl")
    dt.fit(dt.PLSA(1), corpus).save(tmp_path / "fit.npz")
    documents = dt.load(tmp_path / "fit.npz").documents()
    assert documents["to"].tolist() == [2**62 + 1, pd.NA]
    assert documents["tokens"].tolist() == [1, 1]
