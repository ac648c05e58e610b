import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import dyntopics as dt
from dyntopics._utils.errors import InputError
from tests.corpus.helpers import (
    ROWS,
    assert_expected_corpus,
    read_texts,
)


@pytest.mark.parametrize("dataframe_type", [pd.DataFrame, pl.DataFrame])
def test_from_table_preserves_row_order_empty_documents_and_empty_periods(dataframe_type):
    table = dataframe_type(
        {"Text ": ["late words", None, "the of", "early"], "YEAR": [2003, 2000, 2001, 2000]}
    )
    corpus = dt.Corpus.from_table(table, text="text", time="year")
    assert corpus.lengths.tolist() == [2, 0, 0, 1]
    assert corpus.frames.tolist() == [3, 0, 1, 0]
    assert corpus.periods.tolist() == [2000, 2001, 2002, 2003]


def test_from_counts_preserves_counts_and_does_not_mutate_input():
    input_counts = sparse.coo_matrix(([1, 2, 0], ([0, 0, 1], [2, 2, 0])), shape=(2, 3))
    corpus = dt.Corpus.from_counts(input_counts, time=[5, 4], vocabulary={"b": 2, "the": 0, "X": 1})
    assert corpus.counts.toarray().tolist() == [[0, 0, 3], [0, 0, 0]]
    assert list(corpus.vocabulary) == ["the", "X", "b"]
    assert input_counts.nnz == 3


@pytest.mark.parametrize(
    ("counts", "time", "vocabulary", "message"),
    [
        ([[0.5, 1]], [1], "ab", "contains 0.5. Use non-negative"),
        ([[-1, 1]], [1], "ab", "contains -1.0. Use non-negative"),
        ([[np.nan, 1]], [1], "ab", "contains nan"),
        ([[2**40, 1]], [1], "ab", "Use a sample"),
        ([1, 1], [1], "ab", "not a numeric matrix"),
        ([[1, 1]], [1, 2], "ab", "1 rows .* 2 times"),
        ([[1, 1]], [1], "abc", "2 columns.* 3 words"),
        ([[1, 1]], [1], "aa", "'a' twice"),
    ],
)
def test_from_counts_rejects_invalid_input(counts, time, vocabulary, message):
    with pytest.raises(InputError, match=message):
        dt.Corpus.from_counts(counts, time, vocabulary)


def test_split_partitions_tokens(corpus_and_mixtures):
    corpus = corpus_and_mixtures[0]
    training, held_out = corpus.split(seed=3)
    assert not (training.counts + held_out - corpus.counts).nnz
    assert held_out.sum() / corpus.counts.sum() == pytest.approx(0.2, abs=0.015)
    assert not (corpus.split(seed=3)[1] - held_out).nnz


def test_subset_can_be_empty():
    assert len(dt.Corpus.from_counts([[1, 2]], [2000]).subset([])) == 0


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("text", []), ("text", "body"), ("time", ["a", "b"]), ("time", "day"), ("period", "era"),
        ("undated", "keep"), ("outliers", "skip"), ("encoding", 8), ("max_share", "half"),
        ("stop_words", "klingon"), ("stop_words", [1]), ("drop", None), ("stem", "klingon"),
        ("tokenizer", "split"),
    ],
)  # fmt: skip
def test_from_table_error_has_invalid_parameter_and_value(parameter, value):
    with pytest.raises(InputError) as raised:
        read_texts("dam", **{parameter: value})
    assert (raised.value.parameter, raised.value.value) == (parameter, value)


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("counts", [[1, 2], [3]]),
        ("time", np.ones((2, 2))),
        ("vocabulary", 2),
        ("metadata", {"a": [1], "b": [1, 2]}),
    ],
)
def test_from_counts_converts_library_errors(parameter, value):
    with pytest.raises(InputError) as raised:
        dt.Corpus.from_counts(**{"counts": [[1, 2], [3, 4]], "time": [1, 2], parameter: value})
    assert raised.value.parameter == parameter


@pytest.mark.parametrize(
    ("method", "parameter", "value"),
    [("subset", "rows", [1]), ("split", "seed", -1), ("split", "held_out", "all")],
)
def test_subset_and_split_reject_invalid_arguments(method, parameter, value):
    with pytest.raises(InputError) as raised:
        getattr(read_texts("dam"), method)(**{parameter: value})
    assert raised.value.parameter == parameter


def test_token_lists_are_not_preprocessed():
    assert_expected_corpus(dt.Corpus.from_tokens(ROWS["text"].str.split(), ROWS["date"], "year"))
    assert list(dt.Corpus.from_tokens([["the", "C++", "a"]], [1]).vocabulary) == ["C++", "a", "the"]
    with pytest.raises(InputError, match="row 1"):
        dt.Corpus.from_tokens(["not split"], [1])
