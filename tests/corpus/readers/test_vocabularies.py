import pandas as pd
import pytest

import dyntopics as dt
from dyntopics._utils.errors import InputError


class Dictionary(dict):
    """A stub of gensim's `Dictionary`: an unordered mapping from word ids to words."""


@pytest.mark.parametrize(
    "vocabulary",
    [Dictionary({1: "dam", 0: "tax"}), {"dam": 1, "tax": 0}, pd.Series({"dam": 1, "tax": 0})],
)
def test_vocabulary_mapping_is_ordered_by_word_id(vocabulary):
    assert list(dt.Corpus.from_counts([[1, 2]], [1], vocabulary).vocabulary) == ["tax", "dam"]


@pytest.mark.parametrize(
    "content",
    ["word\ntax\ndam\n", "9\n1\tdam\t4\n0\ttax\t7\n", "term,id\ndam,1\ntax,0\n", "tax 9\ndam 4"],
)
def test_vocabulary_file_aligns_words_with_ids(tmp_path, content):
    (tmp_path / "a.ldac").write_text("2 0:1 1:2\n")
    (tmp_path / "a.vocab").write_text(content)
    assert list(dt.Corpus.from_count_file(tmp_path / "a.ldac", [1]).vocabulary) == ["tax", "dam"]
    (tmp_path / "a.vocab").write_text("Begriff\ntax\ndam\n")
    with pytest.raises(InputError, match="3 lines for 2 words"):
        dt.Corpus.from_count_file(tmp_path / "a.ldac", [1])
