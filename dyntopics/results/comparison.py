"""Comparison of fits by their log likelihood of the same held-out tokens."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.messages import Argument, Message
from dyntopics.results.fit import Fit
from dyntopics.results.training_data import TrainingData


def _estimate_per_token_mean(values: np.ndarray, tokens: np.ndarray) -> tuple[float, float]:
    """Return `sum(values) / sum(tokens)` and its standard error, clustered by document."""
    mean = values.sum() / tokens.sum()
    document_count = np.count_nonzero(tokens)
    sum_of_squares = (
        ((values - mean * tokens) ** 2).sum() * document_count / max(document_count - 1, 1)
    )
    return mean, np.sqrt(sum_of_squares) / tokens.sum()


def _has_same_held_out(first: TrainingData, second: TrainingData) -> bool:
    """A fit saved with `documents=False` has only each document's number of held-out tokens."""
    if first.held_out is None or second.held_out is None:
        return False
    if not first.vocabulary.equals(second.vocabulary):
        return False
    if not np.array_equal(first.held_out.sum(axis=1), second.held_out.sum(axis=1)):
        return False
    return not (first.has_counts and second.has_counts and (first.held_out != second.held_out).nnz)


def compare(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """Rank fits by held-out log likelihood per token, best first.

    Args:
        fits: Fits by name, all with the same vocabulary and the same `held_out` tokens.

    Returns:
        A table indexed by name, with the columns `perplexity`, `log_likelihood` (per token), its
        `standard_error`, `difference` (from the best fit's `log_likelihood`) and
        `difference_error`. The last is a standard error paired by document, and is therefore much
        smaller than that of either log likelihood.
    """
    if (
        not isinstance(fits, Mapping)
        or not fits
        or not all(isinstance(fit, Fit) for fit in fits.values())
    ):
        remedy = 'Pass named fits, as in dt.compare({"static": a, "drift": b}).'
        raise create_argument_error("fits", fits, remedy)
    reference, log_likelihoods = next(iter(fits.values())).training_data, {}
    for name, fit in fits.items():
        held_out = fit.training_data.held_out
        if held_out is None or fit.estimates.held_out_log_likelihoods is None:
            remedy = Message("Fit it again with {}.", Argument("held_out"))
            raise InputError(f"The fit {name!r} has no held-out score.", remedy, "fits", name)
        if not _has_same_held_out(fit.training_data, reference):
            remedy = Message("Pass the same {} to every fit.", Argument("held_out"))
            raise InputError(
                f"The fit {name!r} was scored on other tokens than the first.", remedy, "fits", name
            )
        log_likelihoods[name] = fit.estimates.held_out_log_likelihoods.mean(0)
        token_counts = held_out.sum(axis=1)
    ranked_names = sorted(log_likelihoods, key=lambda name: -log_likelihoods[name].sum())
    rows = []
    for name in ranked_names:
        mean, standard_error = _estimate_per_token_mean(log_likelihoods[name], token_counts)
        differences = log_likelihoods[name] - log_likelihoods[ranked_names[0]]
        difference, difference_error = _estimate_per_token_mean(differences, token_counts)
        rows.append(
            {
                "perplexity": fits[name].held_out_perplexity,
                "log_likelihood": mean,
                "standard_error": standard_error,
                "difference": difference,
                "difference_error": difference_error,
            }
        )
    return pd.DataFrame(rows, pd.Index(ranked_names, name="fit"))
