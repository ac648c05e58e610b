"""Backward compatibility: files of every released format must load, and monitors must resume."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dyntopics as dt
from dyntopics._utils import npz
from dyntopics._utils.schema import Schema
from dyntopics.corpus.periods import Timeline
from dyntopics.results import storage as fit_storage
from dyntopics.streaming import storage as monitor_storage
from tests.streaming.batches import get_topic_ids_by_letter, simulate_batch, simulate_text_table

SAVED_DIRECTORY = Path(__file__).parent / "saved"


def assert_matches_saved_table(table, name):
    expected = pd.read_csv(SAVED_DIRECTORY / f"{name}.csv")
    pd.testing.assert_frame_equal(table[expected.columns], expected)


def test_v1_fit_preserves_weights_and_derives_prevalence_from_documents():
    fit = dt.load(SAVED_DIRECTORY / "fit-1.npz")
    assert_matches_saved_table(
        fit.weights().rename(columns={"weight": "share"}).assign(documents=40), "fit-1"
    )
    means = fit.document_topics().groupby(fit.documents()["period"].to_numpy()).mean()
    np.testing.assert_allclose(fit.prevalence()["share"], means.to_numpy().T.ravel(), atol=1e-6)


def test_v2_point_estimate_preserves_prevalence():
    expected = pd.read_csv(SAVED_DIRECTORY / "fit-2.csv")["share"]
    np.testing.assert_allclose(
        dt.load(SAVED_DIRECTORY / "fit-2.npz").prevalence()["share"], expected, 1e-5
    )


@pytest.mark.parametrize("name", ["fit-3", "fit-4", "fit-5", "fit-6"])
def test_saved_fit_preserves_prevalence(name):
    assert_matches_saved_table(dt.load(SAVED_DIRECTORY / f"{name}.npz").prevalence(), name)


@pytest.mark.parametrize("name", ["fit-1", "fit-2", "fit-3", "fit-4", "fit-5", "fit-6"])
def test_saved_fit_loads_and_transforms_new_documents(name, tmp_path):
    fit = dt.load(SAVED_DIRECTORY / f"{name}.npz")
    dt.write_report(fit, tmp_path / "report.html")
    assert set(fit.transform(simulate_batch(1, topics=[2])).idxmax(axis=1)) == {
        get_topic_ids_by_letter(fit)["c"]
    }


@pytest.mark.parametrize(
    "name", sorted(path.stem for path in SAVED_DIRECTORY.glob("*-monitor-*.npz"))
)
def test_saved_monitor_loads_and_accepts_updates(name, tmp_path):
    monitor = dt.load(SAVED_DIRECTORY / f"{name}.npz")
    assert_matches_saved_table(monitor.prevalence(), name)
    topic_ids = get_topic_ids_by_letter(monitor.fit)
    assert get_topic_ids_by_letter(monitor.update(simulate_batch(3))) == topic_ids
    monitor.save(tmp_path / "monitor.npz")
    assert_matches_saved_table(
        dt.load(tmp_path / "monitor.npz").prevalence().query("period < 3"), name
    )


def test_v2_monitor_events_load_with_missing_levels(tmp_path):
    monitor = dt.load(SAVED_DIRECTORY / "dhngg-monitor-2.npz")
    events = monitor.events()
    assert events[["topic", "kind", "period"]].to_numpy().tolist() == [[2, "birth", 2]]
    assert events[["before", "after", "importance"]].isna().all(axis=None)
    dt.write_report(monitor, tmp_path / "report.html")
    assert "Birth in 2" in (tmp_path / "report.html").read_text()


def test_v2_format_preserves_labels_texts_and_metadata():
    for fit in (
        dt.load(SAVED_DIRECTORY / "fit-2.npz"),
        dt.load(SAVED_DIRECTORY / "plsa-monitor-2.npz").fit,
    ):
        assert fit.topics()["label"][0] == "First"
        last_document = fit.documents().iloc[-1]
        assert (last_document["text"], last_document["side"]) == (
            simulate_text_table(2)["text"].iloc[-1],
            "left",
        )


@pytest.mark.parametrize("key", ["source", "estimates", "declaration"])
def test_load_reports_missing_key_as_corruption(tmp_path, key):
    kind, content = npz.read_archive(SAVED_DIRECTORY / "fit-4.npz", {"dyntopics fit": 4})
    del content[key]
    npz.write_archive(tmp_path / "fit.npz", kind, 4, content)
    with pytest.raises(ValueError, match="is damaged"):
        dt.load(tmp_path / "fit.npz")


def test_v4_format_preserves_pending_rows_and_revisions():
    monitor = dt.load(SAVED_DIRECTORY / "plsa-monitor-4.npz")
    assert list(monitor.revisions()["late_documents"]) == [5] * 3
    monitor.update(simulate_batch(9))
    assert monitor.last_update.added == 41


def list_key_paths(path):
    def walk(value, prefix):
        if isinstance(value, dict):
            for key, item in value.items():
                yield (*prefix, key)
                yield from walk(item, (*prefix, key))
        elif isinstance(value, list):
            for item in value:
                yield from walk(item, prefix)

    with np.load(path) as arrays:
        return set(walk(json.loads(arrays["description"].tobytes()), ()))


@pytest.mark.parametrize(
    "path", sorted(SAVED_DIRECTORY.glob("*-6.npz")), ids=lambda path: path.stem
)
def test_current_format_keys_match_released_sample(path, tmp_path):
    dt.load(path).save(tmp_path / "saved.npz")
    assert list_key_paths(tmp_path / "saved.npz") == list_key_paths(path)


def test_every_saved_key_is_documented():
    values = [*vars(fit_storage).values(), *vars(monitor_storage).values()]
    keys = {key for value in values if isinstance(value, Schema) for key in value.fields}
    page = (SAVED_DIRECTORY.parents[1] / "docs/saved-format.md").read_text("utf-8")
    assert keys - set(re.findall(r"`(\w+)`", page)) == {"file_mode"}


def test_schema_rejects_field_without_key():
    with pytest.raises(TypeError, match=r"differ in .*'num_periods'"):
        Schema(Timeline, "unit multiple=units_per_period first=first_ordinal")


def test_loaded_monitor_continues_with_its_saved_heuristics(tmp_path):
    kinds = {monitor_storage.KIND: monitor_storage.VERSION}
    kind, content = npz.read_archive(SAVED_DIRECTORY / "plsa-monitor-5.npz", kinds)
    content["settings"]["heuristics"]["streaming"]["warm_start"]["em_steps"] = 3
    npz.write_archive(tmp_path / "monitor.npz", kind, monitor_storage.VERSION, content)
    fit = dt.load(tmp_path / "monitor.npz").update(simulate_batch(3))
    assert fit.inference.iterations == 3
    assert fit.declaration["heuristics"]["streaming"]["warm_start"]["em_steps"] == 3
