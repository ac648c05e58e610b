"""Expectation-maximization for MAP-PLSA: the step, and its sparse layout."""

from dyntopics.inference.em.step import (
    Estimate,
    Smoothing,
    compute_prior_constant,
    create_zero_sums,
    draw_initial_estimate,
    extrapolate,
    fold_in,
    update_rows,
    update_words,
)

__all__ = [
    "Estimate",
    "Smoothing",
    "compute_prior_constant",
    "create_zero_sums",
    "draw_initial_estimate",
    "extrapolate",
    "fold_in",
    "update_rows",
    "update_words",
]
