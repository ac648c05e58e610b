import pandas as pd
import pytest

import dyntopics as dt


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"min_documents": 2}, ["common", "shared"]),
        ({"max_share": 0.7}, ["rare", "shared"]),
        ({"max_words": 1}, ["common"]),
    ],
)
def test_pruning_options_restrict_vocabulary(options, expected):
    texts = ["common shared", "common shared", "common rare rare rare rare"]
    corpus = dt.Corpus.from_table(pd.DataFrame({"text": texts, "date": 1}), **options)
    assert list(corpus.vocabulary) == expected
