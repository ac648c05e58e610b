"""Fixture data and functions shared by the corpus tests."""

from datetime import date

import numpy as np
import pandas as pd
import xlsxwriter

import dyntopics as dt


def count_words(text, **options):
    corpus = dt.Corpus.from_table(pd.DataFrame({"text": [text], "date": [2000]}), **options)
    return dict(zip(corpus.vocabulary, corpus.counts.toarray()[0], strict=True))


def read_file(tmp_path, content, name="table.txt", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return dt.Corpus.from_table(tmp_path / name, **options)


def list_documents(corpus):
    return list(zip(corpus.times.astype(str), corpus.excerpts(), strict=True))


TABLE = pd.DataFrame(
    {
        "date": ["2020-01-15", "2021-06-30", "2020-12-01"],
        "text": ['Le café était "fermé"; déjà,\nà côté de l\'école', "null", "élève préféré | été"],
    }
)


def assert_file_matches_table(path):
    actual = dt.Corpus.from_table(path, period="year")
    expected = dt.Corpus.from_table(TABLE, period="year")
    assert list(actual.vocabulary) == list(expected.vocabulary)
    assert actual.counts.toarray().tolist() == expected.counts.toarray().tolist()
    assert actual.frames.tolist() == [0, 1, 0]


ROWS = pd.DataFrame(
    {
        "date": ["2020-01-31", "2021-06-01", "2021-12-25"],
        "text": ["café taxes taxes", "naïve budget", "taxes budget señor"],
        "party": ["left", "right", "left"],
    }
)


EXPECTED_CORPUS = dt.Corpus.from_table(ROWS, period="year")


def assert_expected_corpus(corpus):
    assert list(corpus.vocabulary) == list(EXPECTED_CORPUS.vocabulary)
    np.testing.assert_array_equal(corpus.counts.toarray(), EXPECTED_CORPUS.counts.toarray())
    np.testing.assert_array_equal(corpus.frames, EXPECTED_CORPUS.frames)


def write_workbook(path, *sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as workbook:
        workbook.add_worksheet("Notes").write(0, 0, "Nothing here")
        for name in sheets:
            sheet = workbook.add_worksheet(name)
            sheet.write(0, 1, "A title")
            sheet.write_row(2, 1, [" Date", "TEXT", "party"])
            for row, (day, *other_cells) in enumerate(ROWS.to_numpy()):
                sheet.write_row(3 + 2 * row, 1, [date.fromisoformat(day), *other_cells])
    return path


def read_corpus(times, **options):
    return dt.Corpus.from_table(pd.DataFrame({"date": times, "text": "dam"}), **options)


def read_texts(*texts, **options):
    return dt.Corpus.from_table(pd.DataFrame({"text": texts, "date": 1}), **options)


def get_word_counts(corpus):
    return dict(zip(corpus.vocabulary, corpus.counts.sum(axis=0), strict=True))
