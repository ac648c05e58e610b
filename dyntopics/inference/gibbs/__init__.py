"""Exact Gibbs sampler for the DHNGG. `sweep` composes the conditionals of the other modules."""

from dyntopics.inference.gibbs.sweep import SweepInfo, run_sweep

__all__ = ["SweepInfo", "run_sweep"]
