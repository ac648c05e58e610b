"""Test that a fit's tables use the heuristics in its declaration."""

from dataclasses import replace

import numpy as np
import pytest

import dyntopics as dt
from tests.results.fit_factory import build_fit, draw_mixtures


@pytest.fixture(scope="module")
def fit():
    """Return a fit in which topic 0 is born in period 6, and period 2 has only 10 documents."""
    rng = np.random.default_rng(0)
    times = np.arange(12).repeat(np.where(np.arange(12) == 2, 10, 100))
    shares = np.full((12, 6), 1 / 6)
    shares[:6, 0] = 0
    topic_words = rng.dirichlet(np.full(30, 0.3), 6)
    return build_fit(draw_mixtures(rng, shares, times), times, topic_words=topic_words)


@pytest.mark.parametrize(
    ("overrides", "tabulate"),
    [
        ({"shares": {"min_row_count": 5}}, dt.Fit.prevalence),
        ({"change_points": {"grid_size": 25, "regimes": [[0.1, 0.1]]}}, dt.Fit.events),
        ({"changes": {"min_candidate_ratio": 1000}}, dt.Fit.events),
        ({"events": {"min_duration": 8}}, dt.Fit.events),
        ({"importance": {"top_word_count": 1}}, lambda fit: fit.summary.specificities),
        ({"relations": {"theme_count_factor": 1}}, dt.Fit.topics),
        ({"period_words": {"smoothing_token_count": 0}}, lambda fit: fit.topic_words(7)),
        ({"ranking": {"diversity_word_count": 3}}, dt.Fit.scores),
        ({"fold_in": {"iteration_count": 1}}, lambda fit: fit.transform(fit.simulate())),
    ],
)
def test_saved_heuristics_determine_tables(fit, overrides, tabulate, tmp_path):
    declaration = fit.declaration | {"heuristics": {"results": overrides}}
    replace(fit, declaration=declaration).save(tmp_path / "fit.npz")
    assert not np.array_equal(tabulate(dt.load(tmp_path / "fit.npz")), tabulate(fit))


def test_saved_heuristics_determine_diagnosis(fit):
    shares = np.random.default_rng(0).random((2, 20, 12, 6))
    estimates = fit.estimates._replace(
        shares=shares, is_in_chain=np.ones((2, 6), bool), stop_reason=None
    )
    heuristics = {"results": {"diagnosis": {"max_rhat": 7}}}
    fit = replace(
        fit, declaration=fit.declaration | {"heuristics": heuristics}, estimates=estimates
    )
    assert "R-hat is under 7 for 100%" in str(fit.diagnose())
