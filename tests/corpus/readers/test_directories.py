from datetime import date

import pytest

import dyntopics as dt
from dyntopics._utils.errors import InputError
from tests.corpus.helpers import (
    ROWS,
    assert_expected_corpus,
)


def test_front_matter_provides_date_and_metadata(tmp_path):
    posts = {
        "_index.md": '+++\ntitle = "Posts"\n+++\n',
        "a.md": "---\nDate: 2018-03-14 09:00\nauthor: Kim\ntags: [x, y]\n---\nriver {% raw %}dam",
        "b.md": '+++\npath = "2019/03/14/b"\nauthor = "Lee"\n+++\ntram',
        "c.markdown": "+++\ndate = 2020-03-14\n+++\nfare",
        "2021-03-14-d.md": "---\nschool\n---\nexam",
    }
    for name, content in posts.items():
        (tmp_path / name).write_text(content)
    corpus = dt.Corpus.from_table(tmp_path, period="year")
    assert corpus.frames.tolist() == [3, 0, 1, 2]
    assert list(corpus.vocabulary) == ["dam", "exam", "fare", "river", "school", "tram"]
    assert corpus.metadata.loc["a.md", ["author", "tags"]].tolist() == ["Kim", "x, y"]


@pytest.mark.parametrize("layout", ["{:%Y-%m-%d}-speech.txt", "{:%Y/%m/%d}.txt", "a_{:%Y%m%d}.TXT"])
def test_directory_dates_are_parsed_from_paths(tmp_path, layout):
    for day, text, _ in ROWS.to_numpy():
        path = tmp_path / layout.format(date.fromisoformat(day))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-16")
    assert_expected_corpus(dt.Corpus.from_table(tmp_path, period="year"))
    (tmp_path / "notes.txt").write_text("undated")
    with pytest.raises(InputError, match=r"missing .*notes\.txt"):
        dt.Corpus.from_table(tmp_path)
