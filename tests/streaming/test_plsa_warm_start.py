import numpy as np
import pytest

import dyntopics as dt
from dyntopics.fitting.fit_request import FitRequest
from dyntopics.inference.runtime.padding import PaddingPolicy
from dyntopics.streaming.warm_start.plsa import adapt_estimate
from tests.streaming.batches import (
    LETTERS,
    build_corpus,
    get_topic_ids_by_letter,
    simulate_batch,
    simulate_text_table,
)


def normalize(values, axis):
    return values / values.sum(axis, keepdims=True)


def fold_in(counts, columns, smoothing):
    mixtures = np.full((len(counts), columns.shape[1]), 1 / columns.shape[1])
    for _ in range(2000):
        mixtures = normalize(smoothing + mixtures * (counts / (mixtures @ columns.T) @ columns), 1)
    return mixtures


def test_adapt_estimate_matches_float64_reference_implementation():
    model = dt.PLSA(3, document_smoothing=0.3, word_smoothing=0.2)
    monitor = dt.Monitor(model, window=2)
    tables = [simulate_text_table(time, words=range(3 * time, 3 * time + 12)) for time in range(3)]
    monitor.update(build_corpus(*tables[:2]))
    previous_state = monitor.state.window_state
    window = build_corpus(*tables[1:], min_documents=2)
    actual = adapt_estimate(
        model,
        previous_state,
        FitRequest(window, padding=PaddingPolicy({})),
        np.arange(40, 120),
        2000,
        0,
    )

    known_word_counts = window.unpruned_bag.reindex_counts(previous_state.vocabulary).toarray()
    counts = window.counts.toarray()
    theta = np.vstack(
        [
            previous_state.mixtures[40:],
            fold_in(known_word_counts[40:], previous_state.topic_words, 0.3),
        ]
    )
    joint = theta * normalize(known_word_counts.sum(1), 0)[:, None]
    documents_given_topic = normalize(joint, 0)
    previous_topics_given_word = normalize(previous_state.topic_words * joint.sum(0), 1)
    previous_indices = previous_state.vocabulary.get_indexer(window.vocabulary)
    assert (previous_indices < 0).any()
    assert len(previous_state.vocabulary) > (previous_indices >= 0).sum()
    topics_given_word = np.where(
        previous_indices[:, None] < 0,
        fold_in(counts.T, documents_given_topic, 0.2),
        previous_topics_given_word[previous_indices],
    )
    joint = topics_given_word * normalize(counts.sum(0), 0)[:, None]
    np.testing.assert_allclose(actual.topic_words, normalize(joint, 0), atol=1e-5)
    np.testing.assert_allclose(
        actual.mixtures, normalize(documents_given_topic * joint.sum(0), 1), atol=1e-4
    )


def test_topic_index_is_stable_under_complete_vocabulary_replacement():
    monitor = dt.Monitor(dt.PLSA(3), window=1)
    fits = [
        monitor.update(simulate_batch(time, words=range(2 * time, 2 * time + 12)))
        for time in range(7)
    ]
    assert fits[0].training_data.vocabulary.intersection(fits[-1].training_data.vocabulary).empty
    assert len(get_topic_ids_by_letter(fits[0])) == 3
    assert get_topic_ids_by_letter(fits[-1]) == get_topic_ids_by_letter(fits[0])
    assert list(monitor.last_update.new_words) == [f"{k}q{w}" for k in "abc" for w in "wx"]
    assert list(monitor.last_update.dropped_words) == [f"{k}q{w}" for k in "abc" for w in "kl"]
    for time in (0, 3):
        words = monitor.topic_words(time)
        assert {word[2] for word in words} == set(LETTERS[2 * time : 2 * time + 12])
        np.testing.assert_allclose(words, fits[time].topic_words(time)[words.columns], rtol=1e-6)


def test_threads_link_each_topic_to_its_most_similar_successor():
    monitor = dt.Monitor(
        dt.PLSA(3), window=1, inference=dt.MAP(iterations=40, restarts=3), adaptive=False
    )
    fits = [monitor.update(simulate_batch(time, words=range(time, time + 12))) for time in range(6)]
    threads = monitor.threads()
    assert (threads["topic"] != threads["best_match"]).any()
    for row in threads.itertuples():
        current_words, next_words = (
            fits[row.period].topic_words().align(fits[row.next_period].topic_words(), fill_value=0)
        )
        cosines = next_words @ current_words.loc[row.topic] / np.linalg.norm(next_words, axis=1)
        cosines /= np.linalg.norm(current_words.loc[row.topic])
        assert row.best_match == cosines.idxmax()
        assert (row.similarity, row.best_similarity) == pytest.approx(
            (cosines[row.topic], cosines.max())
        )
    median_similarity = threads["best_similarity"].median()
    assert (
        monitor.threads(median_similarity)["best_match"]
        .isna()
        .equals(threads["best_similarity"] < median_similarity)
    )


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("documents", [1, 40])
def test_topics_are_recovered_after_window_with_disjoint_vocabulary(smoothing, documents):
    monitor = dt.Monitor(
        dt.PLSA(3, document_smoothing=smoothing, word_smoothing=smoothing), window=1
    )
    monitor.update(simulate_batch(0, documents=documents))
    for time in (1, 2):
        fit = monitor.update(simulate_batch(time, topics=(4, 5, 6)))
    assert set(get_topic_ids_by_letter(fit)) == set("efg")


def test_recalibration_runs_configured_iteration_count():
    monitor = dt.Monitor(dt.PLSA(3), window=2, inference=dt.MAP(iterations=4))
    fits = [monitor.update(simulate_batch(time)) for time in range(2)]
    assert [len(fit.estimates.objective) for fit in fits] == [5, 5]


def test_predictive_perplexity_scores_only_held_out_half():
    monitor = dt.Monitor(dt.PLSA(3))
    monitor.update(simulate_batch(0, documents=200))
    single_topic_score = monitor.predictive_perplexity(
        simulate_batch(1, topics=[0], words=range(16), documents=200)
    )
    assert single_topic_score.perplexity == pytest.approx(12, rel=0.06)
    assert single_topic_score.unknown_share == pytest.approx(4 / 16, abs=0.02)
    assert single_topic_score.tokens == pytest.approx(200 * 25 * 12 / 16 / 2, rel=0.06)
    # A scored one-token document has no tokens to fold in, so all 36 words are equiprobable.
    single_token_score = monitor.predictive_perplexity(simulate_batch(1, documents=400, length=1))
    assert single_token_score.perplexity == pytest.approx(36, rel=0.06)


def test_unused_plsa_topic_is_not_reported_as_death():
    monitor = dt.Monitor(dt.PLSA(3, document_smoothing=0.01, word_smoothing=1.0), window=1)
    unused_topic = get_topic_ids_by_letter(monitor.update(simulate_batch(0)))["c"]
    fit = monitor.update(simulate_batch(1, topics=[0, 1], length=100))
    assert fit.topics()["share"][unused_topic] < 0.01
    assert set(monitor.events()["kind"]) <= {"rise", "fall"}
