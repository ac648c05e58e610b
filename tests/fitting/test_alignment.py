import numpy as np
import pytest

from dyntopics.fitting.alignment.across_chains import Run, pool_runs
from dyntopics.fitting.alignment.within_chain import DrawTotals
from dyntopics.heuristics.fitting import AlignmentHeuristics
from dyntopics.models import Design
from dyntopics.models.knots import select_knots

DESIGN = Design(1, 5, np.zeros(1, int), np.ones(1, int))
KNOTS = select_knots(None, DESIGN)


def build_totals(words, shares):
    """Return the totals of one draw in which slot `k` has all its mass on word `words[k]`."""
    shares = np.array([shares])
    return DrawTotals.from_batch(shares[None], shares, np.eye(5)[None, :, words], KNOTS, DESIGN)


def pool_chains(*chains):
    runs = [
        Run(totals, {"word_log_likelihood": np.array([-index])}, None, None)
        for index, totals in enumerate(chains)
    ]
    return pool_runs(runs, KNOTS, DESIGN, False, "sampling", AlignmentHeuristics())


def test_chain_alignment_is_invariant_to_topic_order():
    pooled = pool_chains(
        build_totals([0, 1, 2], [0.2, 0.5, 0.3]), build_totals([2, 0, 1], [0.3, 0.1, 0.6])
    )
    assert pooled.topic_words[0].argmax(0)[:3].tolist() == [1, 2, 0]
    np.testing.assert_allclose(pooled.mixtures[0], [0.55, 0.3, 0.15, 0], atol=1e-6)


def test_topics_that_do_not_match_are_never_pooled():
    pooled = pool_chains(build_totals([0, 1], [0.6, 0.4]), build_totals([0, 4], [0.6, 0.4]))
    assert pooled.is_in_chain[:, :2].tolist() == [[True, True], [True, False]]
    assert pooled.topic_words[0, 4, :2].sum() == 0
    np.testing.assert_allclose(pooled.shares[1, 0, 0], [0.6, 0, 0.4])
    means = [draws.mean() for draws in pooled.pool_draws(pooled.shares)]
    np.testing.assert_allclose(means, [0.6, 0.4, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("other_shares", "is_pooled"),
    [
        ([0.03, 0.08, 0.12, 0.35], True),
        ([0.3, 0.1, 0.05, 0.02], False),
        ([0.06, 0.15, 0.3, 0.9], False),
    ],
    ids=["similar trend", "reversed trend", "triple share"],
)
def test_topics_with_equal_words_are_pooled_only_if_trends_agree(other_shares, is_pooled):
    design = Design(4, 5, np.arange(4), np.ones(4, int))
    knots = select_knots(None, design)
    runs = []
    for series in np.array([[0.02, 0.05, 0.1, 0.3], other_shares]):
        shares = np.stack([series, 1 - series], 1)
        words = np.eye(5)[None, :, :2].repeat(knots.compute_interpolation_matrix().shape[1], 0)
        totals = DrawTotals.from_batch(shares[None], shares, words, knots, design)
        runs.append(Run(totals, {}, None, None))
    pooled = pool_runs(runs, knots, design, False, "sampling", AlignmentHeuristics())
    assert pooled.is_in_chain[:, 1].tolist() == [True, is_pooled]
    np.testing.assert_allclose(
        pooled.shares[1, 0, :, 1], np.multiply(other_shares, is_pooled), 1e-6
    )
    np.testing.assert_allclose(pooled.shares.sum(-1), 1, 1e-6)


def test_a_slot_that_is_reused_within_a_chain_starts_a_new_topic():
    concatenated = build_totals([0, 1], [0.6, 0.4]).concatenate(
        build_totals([3, 0], [0.3, 0.7]), AlignmentHeuristics()
    )
    np.testing.assert_allclose(concatenated.shares[:, 0], [[0.6, 0.4, 0, 0], [0.7, 0, 0.3, 0]])


def test_tiny_topics_are_pooled_as_the_remainder():
    pooled = pool_chains(build_totals([0, 1, 2], [0.001, 0.997, 0.002]))
    assert pooled.topic_ids.tolist() == [0, -1]
    assert pooled.shares[0, 0, 0, -1] == pytest.approx(0.003)
