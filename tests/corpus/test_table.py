import csv
import json
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dyntopics as dt
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.table import read_table
from tests.corpus.helpers import (
    list_documents,
)

TEXT_FRAGMENTS = [*'",;\t|\n ', '""', "dam", "été", "河流", "2020-01-01", "=1", "NA", "\\", "#"]


def write_table(rng, rows, directory):
    if rng.random() < 0.2:
        (path := directory / "table.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return path
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])
    with (path := directory / "table.csv").open("w", encoding=encoding, newline="") as file:
        file.write(rng.choice(["", "A title\n\n", "Export, 2024\n"]))
        writer = csv.DictWriter(
            file,
            rng.permutation(list(rows[0])).tolist(),
            delimiter=str(rng.choice(list(",;\t|"))),
            lineterminator=str(rng.choice(["\n", "\r\n"])),
            quoting=int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        )
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.parametrize(
    "times",
    [
        pd.PeriodIndex(["2020", "2021"], freq="Y"),
        [datetime(year, 1, 1, tzinfo=timezone(timedelta(hours=5.5))) for year in (2020, 2021)],
        pd.array([date(2020, 1, 1), date(2021, 1, 1)], pd.ArrowDtype(pa.date32())),
    ],
)
@pytest.mark.parametrize("is_file", [False, True])
def test_arrow_columns_preserve_times_and_tokens(tmp_path, times, is_file):
    tokens = pd.array([["New York", "C++"], None], pd.ArrowDtype(pa.list_(pa.string())))
    table = pd.DataFrame({"date": times, "text": tokens})
    if is_file:
        table.to_parquet(table := tmp_path / "a.parquet")
    corpus = dt.Corpus.from_table(table)
    assert list_documents(corpus) == [("2020-01-01", "New York C++"), ("2021-01-01", "")]
    assert list(corpus.vocabulary) == ["C++", "New York"]


def test_polars_dataframe_preserves_nullable_integers():
    table = pl.DataFrame({"date": [1, 2], "text": ["dam", None], "to": [2**62 + 1, None]})
    assert dt.Corpus.from_table(table.lazy()).metadata["to"].tolist() == [2**62 + 1, pd.NA]


@pytest.mark.parametrize("seed", range(10))
def test_written_tables_round_trip(tmp_path, seed):
    rng = np.random.default_rng(seed)
    for _ in range(15):
        rows = [
            {
                "date": f"2020-01-{rng.integers(1, 29):02}",
                "text": "".join(rng.choice(TEXT_FRAGMENTS, rng.integers(8))),
                "side": "x" + "".join(rng.choice(TEXT_FRAGMENTS, rng.integers(3))),
            }
            for _ in range(rng.integers(1, 8))
        ]
        table = read_table(write_table(rng, rows, tmp_path), ReadOptions())
        texts = [text.lstrip(" ") for text in table.texts]
        parsed_rows = zip(table.times.astype(str), texts, table.metadata["side"], strict=True)
        assert list(parsed_rows) == [(x["date"], x["text"].lstrip(" "), x["side"]) for x in rows]
