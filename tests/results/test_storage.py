"""Test what a saved fit contains."""

import numpy as np
import pandas as pd
import pytest

import dyntopics as dt
from dyntopics.results.estimates import Method, StopReason
from tests.results.fit_factory import build_fit
from tests.streaming.batches import simulate_text_table


@pytest.fixture(scope="module")
def rows():
    rows = pd.concat([simulate_text_table(2000), simulate_text_table(2001)], ignore_index=True)
    return rows.assign(
        text=rows["text"] + " write to secret@example.org",
        party=["left", "right"] * 40,
        sender=[f"secret{row % 4}@example.org" for row in range(80)],
        customer=[f"secret-{row}" for row in range(80)],
    )


@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize("metadata", [None, ["party", "sender"]])
def test_identifying_columns_are_saved_only_when_named(rows, tmp_path, is_stream, metadata):
    corpus = dt.Corpus.from_table(rows, metadata=metadata)
    result = dt.Monitor(dt.PLSA(3)) if is_stream else dt.fit(dt.PLSA(3), corpus)
    fit = result.update(corpus) if is_stream else result
    result.save(path := tmp_path / "model.npz")
    loaded = dt.load(path).fit if is_stream else dt.load(path)
    assert list(loaded.training_data.metadata) == (metadata or ["party"])
    assert (b"secret" in path.read_bytes()) == bool(metadata)
    pd.testing.assert_frame_equal(loaded.group_shares("party"), fit.group_shares("party"))


def test_save_without_documents_preserves_tables_and_omits_document_data(rows, tmp_path):
    corpus = dt.Corpus.from_table(rows.set_index("customer"), passage_words=10)
    training, held_out = corpus.split()
    fit = dt.fit(dt.PLSA(3), training, held_out=held_out)
    fit.save(path := tmp_path / "model.npz", documents=False)
    assert b"secret" not in path.read_bytes()
    with np.load(path) as arrays:
        assert not {training.counts.nnz, held_out.nnz} & {x.size for x in arrays.values()}
    loaded = dt.load(path)
    for name in ("topics", "prevalence", "events"):
        pd.testing.assert_frame_equal(getattr(loaded, name)(), getattr(fit, name)())
    pd.testing.assert_frame_equal(loaded.transform(corpus), fit.transform(corpus))
    assert loaded.held_out_perplexity == fit.held_out_perplexity
    assert list(dt.compare({"whole": fit, "anonymized": loaded})["difference"]) == [0, 0]
    assert len(loaded.top_words(3, period=2000)) == 9
    dt.write_report(loaded, tmp_path / "report.html")
    with pytest.raises(ValueError, match="documents=False"):
        loaded.scores()


def test_load_converts_method_and_stop_reason_to_enums(tmp_path):
    build_fit(np.eye(2), [0, 1]).save(tmp_path / "fit.npz")
    estimates = dt.load(tmp_path / "fit.npz").estimates
    assert estimates.method is Method.EM
    assert estimates.stop_reason is StopReason.CONVERGED
