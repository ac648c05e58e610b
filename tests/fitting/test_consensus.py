import jax
import numpy as np
import pytest
from numpyro.distributions import LogNormal, Uniform
from scipy.stats import binomtest, chisquare

import dyntopics as dt
from dyntopics.fitting.fit_request import FitRequest
from dyntopics.fitting.initialization import warp_lda
from dyntopics.fitting.initialization.collapsed_gibbs import Prior
from dyntopics.fitting.initialization.consensus import combine_runs
from dyntopics.fitting.initialization.fragments import merge_fragments
from dyntopics.fitting.initialization.gibbs_state import initialize_hyperparameters
from dyntopics.fitting.initialization.initial_topics import initialize_topics
from dyntopics.fitting.initialization.split_prune import Counts, TokenSample
from dyntopics.fitting.workers import run_jobs
from dyntopics.heuristics.fitting import ConsensusHeuristics
from dyntopics.inference.runtime.executor import Executor
from tests.support import SIGNIFICANCE_LEVEL, simulate_planted_corpus

ROW_COUNT, PSEUDO_COUNT = 20_000, 0.5
ROW_TOPICS = np.array([0, 0, 0, 1, 2], np.int32)
INVERSE_TOTALS = np.array([1, 0.5, 2, 1], np.float32)


def visit_identical_rows(first_proposals):
    """Visit rows with `ROW_TOPICS`. Each token's second proposal repeats its first."""
    row_length, token_count = len(ROW_TOPICS), ROW_COUNT * len(ROW_TOPICS)
    order = warp_lda.TokenOrder(
        np.arange(token_count) // row_length,
        np.arange(ROW_COUNT) * row_length,
        np.full(ROW_COUNT, row_length),
        np.arange(token_count),
        np.uint8(1),
    )
    packed = np.tile(ROW_TOPICS | first_proposals << 2 | first_proposals << 4, ROW_COUNT)
    uniforms = list(np.random.default_rng(0).random((4, token_count), np.float32))
    packed, _ = jax.jit(warp_lda._visit_rows)(uniforms, order, packed, PSEUDO_COUNT, INVERSE_TOTALS)
    return np.asarray(packed).reshape(ROW_COUNT, row_length)


def count_other_tokens(token_index):
    return np.bincount(np.delete(ROW_TOPICS, token_index), minlength=4) + PSEUDO_COUNT


@pytest.mark.parametrize("offset", [2, 4])
def test_proposals_follow_the_smoothed_counts_of_the_other_tokens(offset):
    proposals = warp_lda.unpack_topics(visit_identical_rows(ROW_TOPICS), 4, offset)
    for token_index, column in enumerate(proposals.T):
        expected = count_other_tokens(token_index) / count_other_tokens(token_index).sum()
        result = chisquare(np.bincount(column, minlength=4), ROW_COUNT * expected)
        assert result.pvalue > SIGNIFICANCE_LEVEL / 10


def test_acceptance_rate_is_the_metropolis_hastings_ratio():
    proposals = np.array([1, 2, 3, 3, 3], np.int32)
    topics = warp_lda.unpack_topics(visit_identical_rows(proposals), 4)
    for token_index, (topic, proposal) in enumerate(zip(ROW_TOPICS, proposals, strict=True)):
        weights = count_other_tokens(token_index) * INVERSE_TOTALS
        expected = 1 - (1 - min(weights[proposal] / weights[topic], 1)) ** 2
        accepted_count = int((topics[:, token_index] == proposal).sum())
        assert binomtest(accepted_count, ROW_COUNT, expected).pvalue > SIGNIFICANCE_LEVEL / 5


@pytest.mark.parametrize("topic_count", [1, 2, 3, 1024, 1025, 2048])
def test_packed_topics_fit_in_int32_and_round_trip(topic_count):
    packed = warp_lda.pack_topics(np.arange(topic_count), topic_count)
    assert packed.max() < 2**31
    for offset in warp_lda._get_bit_offsets(topic_count):
        assert warp_lda.unpack_topics(packed, topic_count, offset).tolist() == [*range(topic_count)]


def test_layout_orders_are_inverse_permutations_grouped_by_row():
    tokens = TokenSample(*np.random.default_rng(0).integers([[30], [7]], size=(2, 500)))
    (by_document, by_word), positions = warp_lda.build_warp_layout(tokens)
    assert by_document.row[positions].tolist() == tokens.document.tolist()
    assert by_word.row[by_word.to_other_order][positions].tolist() == tokens.word.tolist()
    round_trip = by_document.to_other_order[by_word.to_other_order]
    assert round_trip.tolist() == [*range(len(round_trip))]


def test_search_recovers_topics_of_very_short_texts_under_a_high_cap():
    corpus, _ = simulate_planted_corpus(
        np.full((1, 12), 1 / 12), documents_per_period=4000, document_length=4
    )
    request = FitRequest(corpus)
    problem, layout = request.build_gibbs_inputs(dt.HDP(128))
    [state] = run_jobs([initialize_topics(problem, layout.shards, request, 0, 300, None)], 0, False)
    word_counts = np.asarray(state.word_counts)[: len(corpus.vocabulary)]
    counts = word_counts.reshape(12, -1, 128).sum(1)
    assert len(set(counts.argmax(1))) == 12
    assert counts.max(1).sum() > 0.8 * counts.sum()


def test_consensus_is_more_accurate_than_any_run():
    rng, true_topics = np.random.default_rng(0), np.arange(6000) % 5
    words = 20 * true_topics + rng.integers(20, size=6000)
    runs = [
        rng.permutation(8)[
            np.where(rng.random(6000) < 0.3, rng.integers(5, size=6000), true_topics)
        ]
        for _ in range(6)
    ]

    def compute_accuracy(topics):
        return np.bincount(8 * true_topics + topics, minlength=40).reshape(5, 8).max(1).sum() / 6000

    slots = combine_runs(rng, words, runs, 8, ConsensusHeuristics())
    assert len(set(slots)) == 5
    assert max(map(compute_accuracy, runs)) < 0.8 < 0.96 < compute_accuracy(slots)


@pytest.mark.parametrize(
    ("prior", "expected"), [(None, 120), (LogNormal(np.log(5000), 0.1), 5000), (Uniform(1, 3), 2)]
)
@pytest.mark.filterwarnings("ignore:Out-of-support values")
def test_initial_hyperparameter_yields_to_an_informative_prior(prior, expected):
    request = FitRequest(simulate_planted_corpus(np.ones((1, 1)))[0])
    problem, _ = request.build_gibbs_inputs(dt.HDP(2, words=dt.Words(prior)))
    values = initialize_hyperparameters(problem, Prior(np.ones((1, 2)), np.float32(1)))
    assert values["word_concentration"] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("shared_fraction", [0.5, 0.67], ids=["cosine 0.5", "cosine 0.73"])
@pytest.mark.parametrize(("is_stable", "expected_count"), [(True, 3), (False, 2)])
def test_similar_subjects_stay_apart_only_if_the_runs_separate_them(
    is_stable, expected_count, shared_fraction
):
    rng, subjects = np.random.default_rng(0), np.arange(9000) % 3
    is_shared_word = (subjects < 2) & (rng.random(9000) < shared_fraction)
    words = 20 * np.where(is_shared_word, 3, subjects) + rng.integers(20, size=9000)
    runs = [
        subjects if is_stable else np.where(subjects < 2, rng.integers(2, size=9000), 2)
        for _ in range(6)
    ]
    assert len(set(combine_runs(rng, words, runs, 4, ConsensusHeuristics()))) == expected_count


@pytest.mark.parametrize(("subject_weight", "expected_count"), [(0, 2), (0.5, 7)])
def test_similar_topics_merge_only_if_they_are_fragments(subject_weight, expected_count):
    """Six topics share their words, apart from `subject_weight`. A seventh is unrelated."""
    rng, documents = np.random.default_rng(0), np.arange(12_000) // 20
    topics = documents % 7
    is_specific = (topics == 6) | (rng.random(12_000) < subject_weight)
    words = 200 * np.where(is_specific, topics, 7) + rng.integers(200, size=12_000)
    tokens, is_validation = TokenSample(documents, words), rng.random(12_000) < 0.2
    merged = merge_fragments(
        Counts(np.full((600, 8), 0.01), np.full((1600, 1), 0.05, np.float32), Executor()),
        tokens.select_rows(~is_validation),
        topics[~is_validation],
        tokens.select_rows(is_validation),
        ConsensusHeuristics(),
    )
    assert len(set(merged)) == expected_count
