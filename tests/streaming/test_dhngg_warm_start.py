import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import dyntopics as dt
from dyntopics.corpus.bag import Bag
from dyntopics.models import dhngg
from dyntopics.streaming.warm_start import reservoir
from tests.streaming.batches import (
    LETTERS,
    build_corpus,
    get_topic_ids_by_letter,
    simulate_batch,
    simulate_text_table,
)

CONFIG = dt.MCMC(chains=1, warmup=20, draws=40)


def run_monitor(topics_by_period, model=None, config=CONFIG):
    monitor, updates = dt.Monitor(model or dt.DHNGG(6), window=2, inference=config), []
    for time, topics in enumerate(topics_by_period):
        monitor.update(simulate_batch(time, topics))
        updates.append(monitor.last_update)
    return monitor, updates


def get_events_by_letter(monitor):
    letters = monitor.topics()["label"].str[0]
    return [
        (letters[event.topic], event.kind, event.period) for event in monitor.events().itertuples()
    ]


def test_births_deaths_and_revivals_are_reported_immediately_without_id_reuse():
    topics_by_period = ["abc", "abc", "abcd", "abd", "abd", "abd", "abde", "abcde", "acde", "abcde"]
    monitor, updates = run_monitor(
        [list(map(LETTERS.index, present)) for present in topics_by_period]
    )
    assert get_events_by_letter(monitor) == [
        ("d", "birth", 2),
        ("c", "death", 3),
        ("e", "birth", 6),
        ("c", "revival", 7),  # its slot was released, so it is matched by word distribution
        ("b", "death", 8),
        ("b", "revival", 9),
    ]
    assert sorted(monitor.topics()["label"].str[0]) == list("abcde")
    assert "cqa" not in monitor.top_words(12, period=3)["word"].tolist()
    assert "2: topic 3 is born (dq" in str(updates[2])
    assert [len(update.events) for update in updates] == [0, 0, 1, 1, 0, 0, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("model", "config"), [(dt.DHNGG(6), CONFIG), (dt.PLSA(3), None)], ids=["dhngg", "plsa"]
)
def test_rise_is_reported_once_and_shares_equal_mean_mixture(model, config):
    monitor = dt.Monitor(model, window=2, inference=config)
    for time in range(8):
        rising_topic_rows = simulate_text_table(time, [2], documents=5 if time < 5 else 20)
        fit = monitor.update(
            build_corpus(
                simulate_text_table(time, [0, 1], documents=55 if time < 5 else 40),
                rising_topic_rows,
            )
        )
    assert [event for event in get_events_by_letter(monitor) if event[0] == "c"] == [
        ("c", "rise", 6)
    ]
    # The rise is detected in period 6, and its date interval locates it in period 5.
    event = monitor.events().query("kind == 'rise'").iloc[0]
    assert (event["before"], event["after"]) == pytest.approx((5 / 60, 20 / 60), abs=0.05)
    assert (event["earliest"], event["latest"]) == (5, 5)
    latest = monitor.prevalence().query("period == 7")
    np.testing.assert_allclose(latest["share"], fit.document_topics()[-60:].mean(), atol=1e-6)
    assert latest.set_index("topic")["main_share"][event["topic"]] == pytest.approx(20 / 60)


def test_automatic_max_topics_grows_with_window_and_preserves_ids(monkeypatch):
    monkeypatch.setattr(dhngg, "AUTO_TOPICS_MULTIPLE", 6)
    monkeypatch.setattr(dhngg, "TOPICS_PER_SQRT_DOCUMENT_COUNT", 1)
    monitor = dt.Monitor(dt.HDP(innovation=dt.DP(1.0)), window=1, inference=CONFIG)
    fits = [
        monitor.update(simulate_batch(time, documents=size))
        for time, size in enumerate([40, 120, 40])
    ]
    assert [fit.model.max_topics for fit in fits] == [6, 12, 12]
    assert get_topic_ids_by_letter(fits[0]) == get_topic_ids_by_letter(fits[2])


def test_stationary_stream_has_no_events_and_forecast_covers_true_shares():
    monitor, _ = run_monitor([(0, 1, 2)] * 10)
    assert monitor.events().empty
    assert len(monitor.topics()) == 3
    forecast = monitor.forecast().query("topic >= 0")
    latest = monitor.prevalence().query("topic >= 0 and period == 9")
    assert ((forecast["lower"] < 1 / 3) & (forecast["upper"] > 1 / 3)).all()
    assert (forecast["upper"] - forecast["lower"]).mean() > (
        latest["upper"] - latest["lower"]
    ).mean()


def test_single_document_causes_no_death_and_is_assigned_to_existing_topic():
    monitor, _ = run_monitor([(0, 1, 2)] * 2)
    ids = get_topic_ids_by_letter(monitor.fit)
    fit = monitor.update(simulate_batch(5, topics=[1], documents=1), accept_gaps=True)
    assert monitor.events().empty
    assert fit.document_topics().iloc[0].idxmax() == ids["b"]
    widths = monitor.prevalence().eval("width = upper - lower").groupby("period")["width"].mean()
    assert widths[1] < widths[2] < widths[4]


def test_new_topic_at_full_capacity_displaces_topic_without_death_event():
    monitor, _ = run_monitor([range(5)] * 5)
    assert len(monitor.topics()) == 5
    monitor.update(
        build_corpus(
            simulate_text_table(5, range(5), documents=25),
            simulate_text_table(5, [5], documents=45),
        )
    )
    assert get_events_by_letter(monitor) == [("f", "birth", 5)]
    assert len(monitor.last_update.displaced) == 1
    assert monitor.topics()["status"].value_counts().to_dict() == {"alive": 5, "displaced": 1}


@pytest.mark.parametrize(
    "model",
    [dt.LDA(3), dt.HDP(5, words=dt.Words(seeds={"second": ["bqa", "unseen"]}))],
    ids=["lda", "seeded"],
)
def test_monitor_supports_model_variants_with_multiple_chains(model):
    monitor, _ = run_monitor([(0, 1, 2)] * 2, model, dt.MCMC(chains=2, warmup=10, draws=10))
    assert set(get_topic_ids_by_letter(monitor.fit)) == set("abc")
    assert monitor.fit.to_arviz().posterior["share"].shape[:3] == (2, 10, 2)


def test_reservoir_is_bounded_favors_recent_tokens_and_retains_unused_topic():
    rng, token_reservoir = np.random.default_rng(0), reservoir.create_empty_reservoir(2)
    for time in range(30):
        expired_tokens = Bag(csr_array([[400], [100 * (time == 0)]]), pd.Index([f"word{time}"]))
        token_reservoir = reservoir.add_tokens(rng, token_reservoir, expired_tokens, 1000)
    assert token_reservoir.counts.sum(axis=1) == pytest.approx([1000, 100], rel=0.06)
    assert len(token_reservoir.words) < 25
    history_counts = reservoir.as_history_counts(token_reservoir, pd.Index(["word29", "other"]))
    assert history_counts.counts.tolist() == [
        [400, 0],
        [0, 0],
        [token_reservoir.counts[[0]].sum() - 400, 100],
    ]
    assert history_counts.num_pooled_words == len(token_reservoir.words) - 1
