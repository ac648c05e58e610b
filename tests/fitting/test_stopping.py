from dataclasses import replace

import numpy as np
import pytest

import dyntopics as dt
from dyntopics.fitting import chains
from dyntopics.fitting.algorithms.gibbs import GibbsSampler
from dyntopics.fitting.alignment.within_chain import DrawTotals
from dyntopics.fitting.fit_request import FitRequest
from dyntopics.fitting.schedule import choose_batch_schedule
from dyntopics.fitting.stopping import compute_steady_fraction
from dyntopics.heuristics.fitting import FittingHeuristics
from tests.support import simulate_planted_corpus

MODEL, CONFIG = dt.LDA(32), dt.MCMC(chains=1, rough_sweeps=10)


@pytest.fixture(scope="module")
def corpus():
    return simulate_planted_corpus(np.full((2, 2), 0.5), documents_per_period=100)[0]


@pytest.mark.parametrize(("drift", "expected"), [(0, 1), (0.07, 1), (0.09, 0.5)])
def test_share_is_steady_within_the_sampling_error_of_its_period(corpus, drift, expected):
    # Each document has one of two topics, so a share's standard error is 0.05.
    mixtures = np.eye(3)[np.arange(200) % 2]
    shares = np.tile([0.5, 0.5, 0], (8, 2, 1))
    shares[:, 1, :2] += np.repeat([-0.5, 0.5], 4)[:, None] * [drift, -drift]
    totals = DrawTotals(shares, mixtures, np.zeros(0), np.zeros(0))
    assert compute_steady_fraction(totals, FitRequest(corpus)) == pytest.approx(expected)


def record_steps(monkeypatch, steady_fractions, interrupt_at=None):
    """Return the list that receives each step's `is_retained`."""
    retained, run_step, fractions = [], GibbsSampler.run_step, iter(steady_fractions)

    def record_step(sampler, key, state, is_retained):
        if len(retained) == interrupt_at:
            raise KeyboardInterrupt
        retained.append(is_retained)
        return run_step(sampler, key, state, is_retained)

    monkeypatch.setattr(GibbsSampler, "run_step", record_step)
    monkeypatch.setattr(chains, "compute_steady_fraction", lambda *_: next(fractions))
    return retained


@pytest.mark.parametrize(
    ("config", "fractions", "step_count", "thin"),
    [
        (CONFIG, [1], 32, 1),
        (CONFIG, [0.5, 1], 80, 2),
        (CONFIG, [0.5] * 9, 368, 8),
        (replace(CONFIG, warmup=3), [0.5] * 9, 27, 1),
    ],
)
def test_default_chain_is_extended_until_steady(
    corpus, monkeypatch, config, fractions, step_count, thin
):
    retained = record_steps(monkeypatch, fractions)
    estimates = dt.fit(MODEL, corpus, config).estimates
    assert len(retained) == step_count
    assert set(np.diff(np.flatnonzero(retained)[-24:])) == {thin}
    assert estimates.shares.shape[1] == estimates.traces["word_log_likelihood"].shape[1] == 24


@pytest.mark.parametrize(("interrupt_at", "fractions"), [(32, [0.5, 1]), (33, [1]), (60, [1])])
def test_extended_chain_resumes_from_checkpoint(corpus, tmp_path, interrupt_at, fractions):
    with pytest.MonkeyPatch.context() as patch:
        record_steps(patch, [0.5, 1])
        expected = dt.fit(MODEL, corpus, CONFIG).estimates
    with pytest.MonkeyPatch.context() as patch:
        record_steps(patch, [0.5], interrupt_at)
        with pytest.raises(KeyboardInterrupt):
            dt.fit(MODEL, corpus, CONFIG, checkpoint=tmp_path)
    with pytest.MonkeyPatch.context() as patch:
        retained = record_steps(patch, fractions)
        resumed = dt.fit(MODEL, corpus, CONFIG, checkpoint=tmp_path).estimates
    assert len(retained) <= 48
    np.testing.assert_equal(resumed._asdict(), expected._asdict())


@pytest.mark.parametrize("document_count", [300, 3000, 30_000])
def test_default_chain_does_not_lengthen_with_the_topic_count(document_count):
    step_counts = [
        choose_batch_schedule(
            dt.MCMC(), 80 * document_count, document_count, topic_count, FittingHeuristics()
        ).step_count
        for topic_count in (8, 16, 32, 64, 128, 256, 512)
    ]
    assert step_counts == sorted(step_counts, reverse=True)
    assert step_counts[0] > step_counts[-1] == 32


def test_128_topics_get_the_shortest_chain_below_the_automatic_count():
    schedule = choose_batch_schedule(dt.MCMC(), 600_000, 25_000, 128, FittingHeuristics())
    assert schedule.step_count == 32
