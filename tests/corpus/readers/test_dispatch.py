import gzip

import numpy as np
import polars as pl
import pytest

import dyntopics as dt
from dyntopics._utils.errors import InputError
from tests.corpus.helpers import (
    EXPECTED_CORPUS,
    ROWS,
    TABLE,
    assert_expected_corpus,
    assert_file_matches_table,
    list_documents,
    read_file,
    write_workbook,
)

WRITERS = {
    "t.xlsx": lambda path: write_workbook(path, "Data"),
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(ROWS.to_csv(index=False).encode())),
    "t.json": lambda path: ROWS.to_json(path, orient="records"),
    "t.jsonl": lambda path: ROWS.to_json(path, orient="records", lines=True),
    "t.parquet": lambda path: pl.DataFrame(ROWS.to_dict("list")).write_parquet(path),
}


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("PT\tAB\tPY\nJ\triver dam\t2018\t\nJ\ttram fare\t2019\t\n", {"text": "AB", "time": "PY"}),
        ("date\ttext\n2018\triver\t\tdam\n2019\ttram fare\n", {}),
        ('date,"long\ntext"\n2018,river dam\n2019,tram fare\n', {"text": "long text"}),
        ("7|2018|river dam\n8|2019|tram fare\n", {"text": 3, "time": 2}),
        ("My title\nYear;Body\n2018;river dam\n2019;tram fare\n", {"text": "2", "time": "1"}),
        ("date,a,b\n2018,river,dam\n2019,,tram fare\n", {"text": ["a", "b"]}),
        ("date,text\n2018,river dam\nn.d.,lost\n2019,tram fare\n", {"undated": "drop"}),
        (
            "TY  - JOUR\nTI  - river\nAB  - dam\nPY  - 2018/03/14/\nER  - \n\n"
            "TY  - BOOK\nN2  - tram\n  fare\nY1  - 2019///\n",
            {},
        ),
        (
            "FN Export\nVR 1.0\nPT J\nAU One, A\n   Two, B\nAB river\n   dam\nPY 2018\nER\n\n"
            "PT J\nAB tram fare\nPY 2019\nER\n\nEF\n",
            {"text": "AB", "time": "PY"},
        ),
        (
            "% Encoding: UTF-8\n@article{a, Title={{river}}, abstract={\\emph{dam}}, year=2018}\n"
            '@book{a, title="tram fare", date={2019-05}}\n',
            {},
        ),
    ],
)
def test_export_formats_parse_to_expected_documents(tmp_path, content, options):
    corpus = read_file(tmp_path, content, **options)
    assert list_documents(corpus) == [("2018", "river dam"), ("2019", "tram fare")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("7|2018-01-01|river\n8|2019-01-01|tram\n", "no header.*3: 'river'"),
        ("Download\n\n1 of 2 DOCUMENTS\n\nMarch 3, 2012\n\nriver\n\nLENGTH: 20\n", "not a table"),
        ("@article{a, title={open\n@book{b, year=2000}\n", "line 1 is not BibTeX"),
        ("TY  - JOUR\nPY  - 2018\nTY  - JOUR\nPY  - 2019\nER  - \n", "does not end with an ER"),
        ("date,text\n2018,a\n,b\n", "row 3: ''.*undated='drop'"),
        (
            ("date,text\n" + "2018,café déjà\n" * 60).encode() + b"2019,caf\xe9\n",
            "Line 62 .* utf-8",
        ),
    ],
)
def test_unreadable_file_error_gives_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_file(tmp_path, content)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        (
            "a.jsonl",
            '{"date": 1, "text": ' + "9" * 5000 + "}",
            {},
            "line 1 has an oversized integer",
        ),
        ("a.csv", "date,text\n1,dam\n", {"encoding": "undefined"}, "encoding is 'undefined'"),
    ],
    ids=["integer", "encoding"],
)
def test_library_error_is_converted_to_input_error(tmp_path, name, content, options, message):
    with pytest.raises(InputError, match=message):
        read_file(tmp_path, content, name, **options)


def test_parquet_and_json_lines_match_dataframe(tmp_path):
    pl.DataFrame(TABLE.to_dict("list")).with_columns(pl.col("date").str.to_date()).write_parquet(
        tmp_path / "t.parquet"
    )
    TABLE.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    assert_file_matches_table(tmp_path / "t.parquet")
    assert_file_matches_table(str(tmp_path / "t.jsonl"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "date,body\n2020,x\n", "no column 'text'. Use one of: 'date', 'body'"),
        ("t.csv", "", "no column 'text'"),
        ("t.csv", "date,text,text\n2020,x,y\n", "2 columns are named 'text'"),
        ("t.csv", "title\ndate,text,by\n2020,a, b,c\n", "Line 3 has 4 fields"),
        ("t.csv", 'date,text\n2020,"open\nand a "b" c\n', "quote .* line 2 is not closed"),
        ("t.parquet", "date,text\n", "t.parquet cannot be read"),
        ("t.xlsx", "", "t.xlsx cannot be read"),
    ],
)
def test_invalid_file_error_gives_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        dt.Corpus.from_table(tmp_path / name)


@pytest.mark.parametrize("name", WRITERS)
def test_table_file_preserves_words_dates_and_metadata(tmp_path, name):
    WRITERS[name](tmp_path / name)
    corpus = dt.Corpus.from_table(tmp_path / name, period="year")
    assert_expected_corpus(corpus)
    np.testing.assert_array_equal(corpus.times, EXPECTED_CORPUS.times)
    assert corpus.metadata.to_dict("list") == {"party": ["left", "right", "left"]}


def test_invalid_date_error_gives_file_row_number(tmp_path):
    (tmp_path / "t.csv").write_text("Title\n\ndate,text\n2020-01-01,one\n\nsoon,two\n")
    with pytest.raises(InputError, match="row 6: 'soon'"):
        dt.Corpus.from_table(tmp_path / "t.csv")
