"""Test scoring of documents that are not in the training corpus."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dyntopics as dt
from tests.streaming.batches import build_corpus, simulate_batch, simulate_text_table


@pytest.fixture(scope="module")
def fit():
    return dt.fit(
        dt.PLSA(5), build_corpus(*(simulate_text_table(year, range(5)) for year in (2000, 2001)))
    )


def test_merged_topics_share_is_the_sum_of_its_members(fit, tmp_path):
    documents = simulate_batch(2001, range(5), seed=1)
    fit.merge([0, 1]).merge([0, 2]).save(tmp_path / "merged.npz")
    merged, shares = dt.load(tmp_path / "merged.npz").transform(documents), fit.transform(documents)
    np.testing.assert_allclose(merged[0], shares[[0, 1, 2]].sum(axis=1), atol=1e-6)
    np.testing.assert_allclose(merged[[3, 4]], shares[[3, 4]], atol=1e-6)


def test_out_of_vocabulary_and_out_of_range_documents_are_flagged(fit):
    rows = pd.DataFrame({"date": [2000, 2000, 1900, 2090], "text": ["aqa", "unseen", "aqa", "aqa"]})
    range_warnings = ["outside the fitted periods"] * 2
    assert list(fit.documents(build_corpus(rows))["warning"]) == [
        "",
        "no known word",
        *range_warnings,
    ]
    with pytest.warns(UserWarning, match="2 documents, the first dated 1900"):
        assert list(fit.transform(build_corpus(rows))[0].isna()) == [False, True, False, False]


def test_transform_rejects_mismatched_time_type():
    integer_time_corpus, date_corpus = (
        build_corpus(simulate_text_table(1), simulate_text_table(2)),
        simulate_batch("2024-01-01"),
    )
    for training, scored in (
        (integer_time_corpus, date_corpus),
        (date_corpus, integer_time_corpus),
    ):
        with pytest.raises(ValueError, match="the model's kind of time"):
            dt.fit(dt.PLSA(3), training).transform(scored)


def test_legacy_fit_keeps_its_tokenizer(fit):
    documents = build_corpus(pd.DataFrame({"date": [1, 1], "text": ["aqa7", "<aqa></aqa>"]}))
    legacy_fit = dt.load(Path(__file__).parents[1] / "saved/fit-2.npz")
    assert list(legacy_fit.documents(documents)["tokens"]) == [1, 2]
    assert list(fit.documents(documents)["tokens"]) == [0, 0]
