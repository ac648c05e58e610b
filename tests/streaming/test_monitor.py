"""Test the `Monitor` behavior that is common to all supported models."""

import jax
import numpy as np
import pandas as pd
import pytest

import dyntopics as dt
from dyntopics._utils import npz
from dyntopics.streaming import monitor as monitor_module
from dyntopics.streaming import storage
from dyntopics.streaming.update import IrregularBatch
from tests.streaming.batches import (
    LETTERS,
    assert_same_history,
    build_corpus,
    get_topic_ids_by_letter,
    simulate_batch,
    simulate_text_table,
)

SHORT_MCMC = dt.MCMC(chains=1, warmup=5, draws=10)
MONITOR_ARGUMENTS = {"plsa": (dt.PLSA(3), 2, None), "dhngg": (dt.DHNGG(6), 2, SHORT_MCMC)}


@pytest.fixture(params=MONITOR_ARGUMENTS)
def create_monitor(request):
    return lambda **options: dt.Monitor(*MONITOR_ARGUMENTS[request.param], **options)


@pytest.fixture
def plsa_monitor():
    return dt.Monitor(*MONITOR_ARGUMENTS["plsa"])


def build_text_table(time, *lines):
    return pd.DataFrame({"date": time, "text": lines})


def build_irregular_batches():
    return [
        simulate_batch(2000, documents=0),
        build_corpus(build_text_table(2000, "", "the of")),
        simulate_batch(2000, documents=1),
        simulate_batch(2000),
        build_corpus(
            simulate_text_table(2002, documents=5), simulate_text_table(2001, documents=20)
        ),
        simulate_batch(2002, documents=0),
        build_corpus(build_text_table(2003, "wholly unknown", "")),
        build_corpus(build_text_table(2009, "", "and")),
        simulate_batch(2010, documents=1),
        simulate_batch(2014, topics=(4, 5, 6)),
        simulate_batch(2015, documents=5),
    ]


def test_irregular_stream_keeps_all_documents_and_never_changes_closed_periods(
    create_monitor, tmp_path
):
    monitor, resumed, snapshots = create_monitor(), create_monitor(), []
    for documents in build_irregular_batches():
        fit = monitor.update(documents, accept_gaps=True)
        resumed.save(tmp_path / "stream")
        resumed = dt.load(tmp_path / "stream")
        resumed.update(documents, accept_gaps=True)
        assert_same_history(monitor, resumed)
        assert monitor.last_update.added == len(documents)
        tables = monitor.prevalence(), monitor.events()
        for open_period, *old_tables in snapshots:
            for old, new in zip(old_tables, tables, strict=True):
                pd.testing.assert_frame_equal(
                    *(x[x["period"] < open_period] for x in (old, new)), check_exact=True
                )
        if fit is not None:
            snapshots.append((fit.periods[-1], *tables))
            np.testing.assert_allclose(fit.document_topics().sum(axis=1), 1)
            assert len(fit.document_topics()) == len(monitor.state.documents.document_ids)
            assert np.isfinite(fit.topic_words()).all(axis=None)
            assert monitor.forecast()["share"].sum() == pytest.approx(1)
    by_period = monitor.prevalence().groupby("period")
    np.testing.assert_allclose(by_period["share"].sum(), 1)
    expected_counts = {2000: 43, 2001: 20, 2002: 5, 2003: 2, 2009: 2, 2010: 1, 2014: 40, 2015: 5}
    assert (
        by_period["documents"].max().to_dict()
        == dict.fromkeys(range(2000, 2016), 0) | expected_counts
    )


def test_multi_period_batch_equals_one_batch_per_period(create_monitor):
    tables, combined, sequential = (
        [simulate_text_table(time) for time in range(3)],
        create_monitor(),
        create_monitor(),
    )
    combined.update(build_corpus(*tables))
    for period_table in tables:
        sequential.update(build_corpus(period_table))
    assert_same_history(combined, sequential)


def test_ids_are_stable_across_gap_longer_than_window(create_monitor):
    monitor = create_monitor()
    before, after = (
        get_topic_ids_by_letter(monitor.update(simulate_batch(time))) for time in (0, 9)
    )
    assert len(before) == 3
    assert before == after
    assert monitor.events().empty


def test_updates_stop_recompiling_with_varying_batch_size_and_vocabulary(create_monitor):
    monitor, rng, compile_events = create_monitor(), np.random.default_rng(0), []

    def run_updates(times):
        for time in times:
            words = (time + np.arange(rng.integers(10, 14))) % len(LETTERS)
            monitor.update(simulate_batch(time, documents=rng.integers(30, 41), words=words))

    def record_compile_event(event, *_, **__):
        compile_events.extend([event] * ("compile" in event))

    run_updates(range(4))
    jax.monitoring.register_event_duration_secs_listener(record_compile_event)
    try:
        run_updates(range(4, 16))
        assert not compile_events
        jax.jit(lambda x: x + 1)(1)
        assert compile_events
    finally:
        jax.monitoring.unregister_event_duration_listener(record_compile_event)


def test_late_and_duplicate_documents_are_reported(plsa_monitor):
    plsa_monitor.update(build_corpus(*map(simulate_text_table, range(3))))
    closed_prevalence = plsa_monitor.prevalence().query("period < 2")
    mixed_batch = build_corpus(
        simulate_text_table(0, seed=1)[:2],
        simulate_text_table(1, seed=1)[:3],
        simulate_text_table(2)[:1],
        simulate_text_table(2)[:1],
    )
    with pytest.warns(IrregularBatch, match=r"older than the window: 2 documents \(rows 1, 2\)"):
        fit = plsa_monitor.update(mixed_batch)
    update = plsa_monitor.last_update
    assert [list(x) for x in (update.too_late, update.late, update.repeated)] == [
        [0, 1],
        [2, 3, 4],
        [5],
    ]
    assert update.added == 4
    assert list(fit.document_topics().index) == list(range(40, 124))
    pd.testing.assert_frame_equal(plsa_monitor.prevalence().query("period < 2"), closed_prevalence)


def test_duplicate_batch_leaves_fit_unchanged(plsa_monitor):
    original = simulate_batch(0)
    reordered = dt.Corpus.from_counts(
        original.counts[:, ::-1], original.times, original.vocabulary[::-1]
    )
    fit = plsa_monitor.update(
        dt.Corpus.from_counts(original.counts, original.times, original.vocabulary)
    )
    with pytest.warns(IrregularBatch, match="already in the window: 40 documents"):
        assert plsa_monitor.update(reordered) is fit


def test_texts_that_differ_only_in_numbers_are_not_duplicates(plsa_monitor):
    for price in (3, 4):
        plsa_monitor.update(build_corpus(build_text_table(0, f"oil price {price}")))
    assert len(plsa_monitor.fit.document_topics()) == 2


def test_min_document_frequency_is_counted_across_batches(plsa_monitor):
    plsa_monitor.update(
        build_corpus(simulate_text_table(0), build_text_table(0, "lonely the", "paired the"))
    )
    assert not {"lonely", "paired", "the"} & set(plsa_monitor.fit.topic_words())
    plsa_monitor.update(build_corpus(build_text_table(1, "paired")))
    assert list(plsa_monitor.last_update.new_words) == ["paired"]


def test_monitor_period_sets_calendar_and_invalid_times_are_rejected():
    monitor = dt.Monitor(dt.PLSA(3), period="month")
    for day in ("2020-01-05", "2020-01-20", "2020-03-01"):
        monitor.update(simulate_batch(day))
    document_counts = monitor.prevalence().groupby("period")["documents"].max()
    assert document_counts.rename(index=lambda day: str(day.date())).to_dict() == {
        "2020-01-01": 80, "2020-02-01": 0, "2020-03-01": 40
    }  # fmt: skip
    assert set(monitor.forecast()["period"]) == {pd.Timestamp("2020-04-01")}
    with pytest.raises(ValueError, match="2202-04-01 is 2,185 periods after"):
        monitor.update(simulate_batch("2202-04-01"))
    with pytest.raises(ValueError, match="dates throughout"):
        monitor.update(simulate_batch(2021))


def test_failed_update_leaves_state_unchanged(plsa_monitor, monkeypatch):
    reference, original_step = dt.Monitor(*MONITOR_ARGUMENTS["plsa"]), monitor_module.run_step
    for monitor in (plsa_monitor, reference):
        monitor.update(simulate_batch(0))

    def run_failing_step(config, state, new_documents, period, *args):
        return original_step(config, state, new_documents, period, *args) if period < 2 else 1 / 0

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(monitor_module, "run_step", run_failing_step)
        plsa_monitor.update(
            build_corpus(simulate_text_table(1, documents=400), simulate_text_table(2))
        )
    for monitor in (plsa_monitor, reference):
        monitor.update(simulate_batch(1))
    assert_same_history(plsa_monitor, reference)


def test_load_rejects_corrupt_and_newer_version_files(plsa_monitor, tmp_path):
    plsa_monitor.update(simulate_batch(0))
    plsa_monitor.save(path := tmp_path / "stream")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match="is damaged"):
        dt.load(path)
    npz.write_archive(path, storage.KIND, storage.VERSION + 1, {})
    with pytest.raises(ValueError, match="upgrade dyntopics"):
        dt.load(path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((dt.DTM(),), "does not support this model"),
        ((dt.DHNGG(), 2, dt.MAP()), "does not support this inference"),
        ((dt.PLSA(), 0), "window is 0"),
        ((dt.PLSA,), r"PLSA\(\)"),
    ],
)
def test_invalid_monitor_arguments_raise_actionable_errors(arguments, message):
    with pytest.raises(ValueError, match=message):
        dt.Monitor(*arguments)
