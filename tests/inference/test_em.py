import numpy as np
import pytest
from numpyro.infer.util import log_density
from scipy.sparse import csr_array

import dyntopics as dt
from dyntopics.inference import em
from dyntopics.inference.em import layout, sharded_matrix
from dyntopics.inference.runtime.executor import Executor
from dyntopics.inference.runtime.padding import create_padding_policy
from dyntopics.models import Design

SMOOTHINGS = [(0.0, 0.0), (0.1, 0.1), (2.0, 0.01)]


@pytest.fixture(params=range(3))
def counts(request, monkeypatch):
    """Return rows from empty to several segments long, spanning several blocks and shards."""
    monkeypatch.setattr(sharded_matrix, "MIN_SHARD_WORK", 1)
    monkeypatch.setitem(layout.FLOATS_PER_STEP, "cpu", 2048)
    rng = np.random.default_rng(request.param)
    rates = rng.gamma(0.5, 10.0**-request.param * 2, (40, 1)) * rng.gamma(1, 1, 90)
    return rng.poisson(rates) * (np.arange(40) != 7)[:, None]


def build_matrix_and_estimate(counts, topics=5):
    counts, executor = csr_array(counts), Executor()
    executor.num_threads = 3
    initial_estimate = em.draw_initial_estimate(np.random.default_rng(1), counts, topics)
    return sharded_matrix.ShardedMatrix(
        counts, topics, create_padding_policy(), executor
    ), initial_estimate


def run_step(matrix, estimate, smoothing):
    next_estimate, objective = matrix.run_step(
        matrix.distribute_parameters(estimate), matrix.distribute_parameters(smoothing)
    )
    return matrix.gather_estimate(next_estimate), objective


def run_reference_em_step(counts, theta, omega, s, r):
    """Apply the paper's E-step and M-step with explicit responsibilities."""
    joint = theta[:, None, :] * omega[None, :, :]
    expected = counts[:, :, None] * joint / joint.sum(2, keepdims=True)
    theta, omega = expected.sum(1) + s, expected.sum(0) + r
    theta[theta.sum(1) == 0] = 1
    return theta / theta.sum(1, keepdims=True), omega / omega.sum(0)


@pytest.mark.parametrize(("s", "r"), SMOOTHINGS)
def test_em_step_matches_reference_equations(counts, s, r):
    matrix, initial_estimate = build_matrix_and_estimate(counts)
    theta, omega = run_reference_em_step(
        counts, *(np.asarray(x, np.float64) for x in initial_estimate), s, r
    )
    actual, _ = run_step(matrix, initial_estimate, em.Smoothing(s, r))
    np.testing.assert_allclose(actual.mixtures, theta, rtol=2e-5)
    np.testing.assert_allclose(actual.topic_words, omega, rtol=2e-5)
    np.testing.assert_allclose(matrix.fold_in(initial_estimate, s, 1), theta, rtol=2e-5)


@pytest.mark.parametrize(("s", "r"), SMOOTHINGS)
def test_objective_is_nondecreasing_and_equals_program_log_density(counts, s, r):
    matrix, next_estimate = build_matrix_and_estimate(counts)
    objectives = []
    for _ in range(60):
        estimate = next_estimate
        next_estimate, objective = run_step(matrix, estimate, em.Smoothing(s, r))
        objectives.append(float(objective))
    assert np.diff(objectives).min() > -2e-6 * abs(objectives[-1])  # float32's rounding
    assert objectives[-1] > objectives[0]

    model = dt.PLSA(5, s, r)
    design = Design(1, counts.shape[1], np.zeros(len(counts), int), counts.sum(1))
    words = np.repeat(np.nonzero(counts)[1], counts[counts > 0])
    sites = {"mixtures": estimate.mixtures, "topic_words": estimate.topic_words.T}
    expected = log_density(model.program, (design, words), {}, sites)[0]
    actual = objectives[-1] + em.compute_prior_constant(
        em.Smoothing(s, r), model.topics, *counts.shape
    )
    assert actual == pytest.approx(float(expected), abs=1e-5 * abs(objectives[-1]) + 0.01)
