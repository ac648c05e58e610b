"""Test admission of small, late and duplicate batches, and reuse of the first batch's options."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dyntopics as dt
from tests.streaming.batches import build_corpus, simulate_batch, simulate_text_table

pytestmark = pytest.mark.filterwarnings("ignore::dyntopics.streaming.update.IrregularBatch")


def run_monitor(*batches, window=2, **options):
    monitor = dt.Monitor(dt.PLSA(3), window=window, **options)
    for documents in batches:
        monitor.update(documents)
    return monitor


def count_documents_by_period(monitor):
    return monitor.prevalence().groupby("period")["documents"].max().tolist()


def save_and_load(monitor, tmp_path):
    monitor.save(tmp_path / "stream.npz")
    return dt.load(tmp_path / "stream.npz")


@pytest.mark.parametrize("window", [1, 2, 6])
@pytest.mark.parametrize("time", [2003, 2025, 20226])
@pytest.mark.parametrize("row_count", [1, 4])
def test_small_batch_does_not_advance_window(tmp_path, window, time, row_count):
    monitor = run_monitor(simulate_batch(2000), simulate_batch(2001), window=window)
    monitor.update(simulate_batch(time, documents=row_count))
    assert list(monitor.last_update.held_back) == list(range(row_count))
    monitor = save_and_load(monitor, tmp_path)
    for later_batch in (
        simulate_batch(2001, seed=1),
        simulate_batch(2002),
        simulate_batch(2002, seed=1),
        simulate_batch(2003),
    ):
        monitor.update(later_batch)
    assert count_documents_by_period(monitor) == [40, 80, 80, 40 + row_count * (time == 2003)]


def test_deferred_rows_are_admitted_at_min_count_or_with_accept_gaps():
    monitors = [run_monitor(simulate_batch(0), simulate_batch(5, documents=4)) for _ in range(2)]
    monitors[0].update(simulate_batch(5, documents=8))
    monitors[1].update(simulate_batch(5, documents=4), accept_gaps=True)
    assert [count_documents_by_period(monitor)[-1] for monitor in monitors] == [12, 4]


def test_sparse_stream_advances_at_its_own_interval():
    monitor = run_monitor(
        build_corpus(*(simulate_text_table(year, documents=1) for year in range(1900, 1940, 4)))
    )
    monitor.update(simulate_batch(1940, documents=1))
    assert sum(count_documents_by_period(monitor)) == 11


def test_full_batch_with_implausible_year_is_rejected():
    with pytest.raises(ValueError, match=r"2202 is 180 periods after.*accept_gaps"):
        run_monitor(simulate_batch(2022), simulate_batch(2202))


def test_late_rows_are_admitted_before_window_advances_and_reported_as_revisions(tmp_path):
    monitor = run_monitor(simulate_batch(0), simulate_batch(1))
    published = monitor.prevalence().query("period == 0")
    monitor.update(
        build_corpus(
            simulate_text_table(0, topics=[0], seed=1), simulate_text_table(2, documents=1)
        )
    )
    assert (monitor.last_update.added, len(monitor.last_update.too_late)) == (41, 0)
    pd.testing.assert_frame_equal(monitor.prevalence().query("period == 0"), published)
    revisions = save_and_load(monitor, tmp_path).revisions()
    assert revisions[["period", "documents", "late_documents"]].iloc[0].tolist() == [0, 80, 40]
    assert revisions["share"].max() > 0.55 > published["share"].max()


@pytest.mark.parametrize(
    ("change", "is_repeated"),
    [
        ({}, True),
        ({"likes": 7}, True),
        ({"text": "edited words"}, True),
        ({"id": "b"}, False),
        ({"id": "b", "date": "2024-01-01 10:00"}, False),
        ({"text": "other words", "date": "2024-01-01 10:00"}, False),
        ({"id": None, "date": "2024-01-01 10:00"}, False),
    ],
)
def test_duplicate_detection_depends_on_row_identity(tmp_path, change, is_repeated):
    row = {"id": "a", "date": "2024-01-01 09:00", "text": "thanks again", "likes": 1}
    monitor = save_and_load(run_monitor(build_corpus(pd.DataFrame([row]))), tmp_path)
    monitor.update(build_corpus(pd.DataFrame([row | change])))
    assert (monitor.last_update.added, len(monitor.last_update.repeated)) == (
        not is_repeated,
        is_repeated,
    )


def test_ids_reused_across_files_are_not_duplicates():
    monitor = run_monitor(
        *(build_corpus(simulate_text_table(0, seed=n).assign(id=range(40))) for n in (0, 1))
    )
    assert count_documents_by_period(monitor) == [80]


def test_duplicates_are_detected_after_leaving_window():
    documents = build_corpus(*map(simulate_text_table, range(4)))
    update = run_monitor(documents, documents).last_update
    assert (len(update.repeated), len(update.too_late)) == (160, 0)


def test_legacy_format_monitor_detects_duplicates():
    monitor = dt.load(Path(__file__).parents[1] / "saved/plsa-monitor-2.npz")
    monitor.update(simulate_batch(2))
    assert len(monitor.last_update.repeated) == 40


def test_first_batch_options_apply_to_later_batches(tmp_path):
    def build_rows(time):
        return simulate_text_table(time, length=40).assign(party="left", region="north")

    options = {"drop": ["aqa"], "metadata": ["party"], "max_words": 20, "passage_words": 20}
    monitor = save_and_load(run_monitor(build_corpus(build_rows(0), **options)), tmp_path)
    fit = monitor.update(build_corpus(build_rows(1)))
    assert len(fit.topic_words().columns) == 20
    assert "aqa" not in fit.topic_words()
    assert list(fit.training_data.metadata) == ["party", "passage"]
    assert count_documents_by_period(monitor) == [80, 80]
    assert fit.document_topics().index.nunique() == 80


def test_read_corpus_keeps_the_columns_and_the_day_order(tmp_path):
    def build_rows(time):
        return simulate_text_table(time).set_axis(["day", "body"], axis=1)

    first = dt.Corpus.from_table(build_rows("02/01/2020"), "body", "day", day_first=True)
    monitor = save_and_load(run_monitor(first), tmp_path)
    assert monitor.read_corpus(build_rows("03/01/2020")).times[0] == np.datetime64("2020-01-03")


@pytest.mark.parametrize("first", [None, str.split])
def test_update_rejects_different_tokenizer(tmp_path, first):
    monitor = save_and_load(
        run_monitor(build_corpus(simulate_text_table(0), tokenizer=first)), tmp_path
    )
    with pytest.raises(ValueError, match="tokenizer="):
        monitor.update(
            build_corpus(simulate_text_table(1), tokenizer=lambda text: text.upper().split())
        )
    monitor.update(
        build_corpus(simulate_text_table(1), tokenizer=first and (lambda text: text.split()))
    )
    assert count_documents_by_period(monitor) == [40, 40]


def test_metadata_columns_are_case_insensitive_and_optional():
    tables = (
        simulate_text_table(0).assign(party=1),
        simulate_text_table(1),
        simulate_text_table(2).assign(Party=2),
    )
    shares = run_monitor(*map(build_corpus, tables), window=3).fit.group_shares("party")
    assert shares.query("topic == 0")[["group", "documents"]].to_numpy().tolist() == [
        [1, 40],
        [2, 40],
    ]


def test_subset_keeps_its_labels():
    fit = run_monitor(simulate_batch(0).subset(np.arange(10, 30))).fit
    assert list(fit.document_topics().index) == list(range(10, 30))
