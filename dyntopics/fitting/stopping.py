"""The test of whether a chain's shares are steady enough for it to stop."""

import numpy as np

from dyntopics.fitting.alignment.across_chains import normalize_axis
from dyntopics.fitting.alignment.within_chain import DrawTotals
from dyntopics.fitting.fit_request import FitRequest
from dyntopics.results.agreement import subtract_halves


def compute_steady_fraction(totals: DrawTotals, request: FitRequest) -> float:
    """Return the fraction of the corpus whose shares agree between the halves of the draws.

    The tolerance is a multiple of a share's standard error from the sampling of documents, which a
    longer chain cannot reduce. For a share `s` of `n` documents, its square is `d s (1 - s) / n`,
    where the dispersion `d` is the topic's variance over all documents relative to the maximum.
    All hosts get the same result.
    """
    document_counts = request.design.period_document_counts[:, None]
    squares = (normalize_axis(totals.mixtures, 1) ** 2).sum(0)
    mean_squares = request.executor.hosts.all_reduce(squares) / document_counts.sum()
    shares = totals.shares.mean(0, np.float64)
    masses = shares * document_counts / document_counts.sum()
    means = masses.sum(0)
    dispersions = (mean_squares - means**2).clip(0) / (means * (1 - means)).clip(1e-12)
    errors = np.sqrt(dispersions * (shares * (1 - shares)).clip(0) / document_counts.clip(1))
    tolerances = request.heuristics.fitting.stopping.max_standard_errors * errors
    return float(masses.sum(where=np.abs(subtract_halves(totals.shares, 0)) <= tolerances))
