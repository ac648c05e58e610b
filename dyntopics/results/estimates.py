"""`Estimates`: the arrays that every inference method returns and every table is built from."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from dyntopics.results.period_statistics import PeriodStatistics

BAND_NAMES = ("share", "lower", "upper")
SAMPLER_STATISTICS = (
    "truncation_loss",
    "document_strength",
    "lp",
    "diverging",
    "energy",
    "n_steps",
)


class Method(StrEnum):
    """An inference method. The values are saved, and are shown to the user."""

    GIBBS = "exact Gibbs sampling"
    NUTS = "NUTS"
    SVI = "SVI"
    EM = "EM"
    APPROXIMATE_EM = "an EM approximation (static words, Dirichlet documents)"
    GRADIENT_ASCENT = "gradient ascent to the posterior mode"


class StopReason(StrEnum):
    """The reason that an optimizer terminated. The values are saved."""

    CONVERGED = "converged"
    ITERATIONS = "iterations"
    """It ran the requested number of iterations."""
    STEP_LIMIT = "step limit"
    """It reached the maximum number of steps without converging."""


class MergedMembers(NamedTuple):
    """The topics before any merge. Fold-in runs on these, then sums the shares by `membership`."""

    topic_words: np.ndarray
    """Knot x word x member."""
    prior_weights: np.ndarray
    """Period x member."""
    membership: np.ndarray
    """Member x merged topic: a 0/1 indicator matrix."""


class Estimates(NamedTuple):
    """Posterior draws or a point estimate.

    Every topic axis lists the reported topics, followed by the remainder if there is one.
    """

    method: Method
    topic_ids: np.ndarray
    """Each topic's id in the tables; -1 for the remainder."""
    shares: np.ndarray
    """Chain x draw x period x topic: the mean mixture of the period's documents.

    A chain's remainder is the sum of its unreported topics. A topic has a share of 0 in a chain
    that does not contain it; a merged topic has the sum over the members that the chain contains.
    """
    is_in_chain: np.ndarray
    """Chain x topic: whether the chain contributes to the topic's pooled estimates."""
    mixtures: np.ndarray
    """Document x topic."""
    topic_words: np.ndarray
    """Knot x word x topic."""
    knot_weights: np.ndarray
    """Period x knot: the weights that interpolate `topic_words` at each period."""
    traces: dict[str, np.ndarray]
    """Chain x draw (x period), for each quantity that is invariant to label switching."""
    held_out_log_likelihoods: np.ndarray | None
    """Chain x document: the log likelihood of the held-out tokens."""
    snapshots: list[dict[str, np.ndarray]]
    """Each chain's last draw of `topic_words`, with `counts` or `mixtures`, in its slot order."""
    objective: np.ndarray | None = None
    """For a point estimate: the objective at initialization and after each iteration."""
    stop_reason: StopReason | None = None
    """For a point estimate: the reason that the optimizer terminated."""
    weights: np.ndarray | None = None
    """The top-level weights, with the shape of `shares`, if the model has them."""
    statistics: PeriodStatistics | None = None
    """The statistics of all hosts' documents, in a multi-host fit."""
    members: MergedMembers | None = None
    """The unmerged topics; None unless topics have been merged."""
    document_clusters: np.ndarray | None = None
    """For each reported topic, the cluster of documents that gives its default theme, if any."""

    @property
    def is_posterior(self) -> bool:
        return self.stop_reason is None

    @property
    def has_independent_chains(self) -> bool:
        """Whether there are two or more MCMC chains, so that topics' reliability is checked."""
        return self.is_posterior and self.method != Method.SVI and len(self.shares) > 1

    @property
    def topic_count(self) -> int:
        """The number of reported topics, excluding the remainder."""
        return self.shares.shape[-1] - self.has_remainder

    @property
    def has_remainder(self) -> bool:
        return bool(self.topic_ids[-1] < 0)

    @property
    def has_dynamic_words(self) -> bool:
        return bool(np.ptp(self.knot_weights, axis=0).any())

    def pool_draws(self, values: np.ndarray) -> list[np.ndarray]:
        """Return one array (draw x period) per topic of `values`, which is `shares` or `weights`.

        A topic's draws are pooled over the chains that contain it, and rescaled so that the topics'
        means sum to 1 in each period.
        """
        draws = [
            np.concatenate(values[..., topic][chain_mask], dtype=np.float64)
            for topic, chain_mask in enumerate(self.is_in_chain.T)
        ]
        total = np.sum([topic_draws.mean(0) for topic_draws in draws], axis=0)
        return [topic_draws / total for topic_draws in draws]

    def select_periods(self, period_indices: slice | np.ndarray) -> "Estimates":
        """Return the estimates restricted to the selected periods."""
        traces = {
            name: trace[:, :, period_indices] if trace.ndim == 3 else trace
            for name, trace in self.traces.items()
        }
        weights = None if self.weights is None else self.weights[:, :, period_indices]
        return self._replace(
            shares=self.shares[:, :, period_indices],
            weights=weights,
            knot_weights=self.knot_weights[period_indices],
            traces=traces,
        )

    def relabel_topics(self, ids: np.ndarray) -> "Estimates":
        """Return the estimates with the reported topics relabeled as `ids`, and sorted by id."""
        order = np.append(np.argsort(ids), [-1] * self.has_remainder).astype(int)
        return self._replace(
            topic_ids=np.append(ids, self.topic_ids[len(ids) :])[order],
            shares=self.shares[..., order],
            is_in_chain=self.is_in_chain[..., order],
            mixtures=self.mixtures[..., order],
            topic_words=self.topic_words[..., order],
            weights=None if self.weights is None else self.weights[..., order],
        )
