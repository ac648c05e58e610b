"""The posterior of each topic's level over time, under a hidden Markov model with jumps.

The level is `z = log(1 + odds / offset)` on a grid. From one period to the next it jumps anywhere
with a small probability, and otherwise takes a Gaussian step. A period's share, counted in
independent documents, is negative binomial around the level. docs/mathematics.md has the model.

Arrays run over period, regime, fluctuation, topic and grid, in that order. A component is one pair
of a regime and a fluctuation. The components' prior is fitted to all topics, so a corpus without
changes gets almost no events.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from dyntopics.heuristics.results import ChangePointHeuristics

CHUNK_ELEMENT_COUNT = 2**23


class LevelModel(NamedTuple):
    """The arrays that `config` determines."""

    config: ChangePointHeuristics
    grid: np.ndarray
    """The values of `z`."""
    transitions: np.ndarray
    """Regime x 1 x grid x grid: the transition matrices without a jump."""
    jump_probabilities: np.ndarray
    """By regime."""

    @classmethod
    def from_config(cls, config: ChangePointHeuristics) -> "LevelModel":
        grid = np.linspace(0, config.grid_max, config.grid_size)
        step_scales, jump_probabilities = np.array(config.regimes, np.float32).T
        logits = -0.5 * ((grid - grid[:, None]) / step_scales[:, None, None, None]) ** 2
        transitions = softmax(logits, -1).astype(np.float32)
        transitions[transitions < 1e-12] = 0  # subnormal products are slow
        return cls(config, grid, transitions, jump_probabilities)

    def compute_gamma_shapes(self, mean_shares: np.ndarray) -> np.ndarray:
        """Return the gamma shape of each fluctuation, whose scale shrinks as a share nears 1."""
        scales = (1 - mean_shares).clip(self.config.min_fluctuation_scale)
        return (np.array(self.config.fluctuations)[:, None, None] * scales) ** -2


class ShareSeries(NamedTuple):
    """Shares in the periods that have documents."""

    shares: np.ndarray
    """Period x topic."""
    effective_sizes: np.ndarray
    """Period x topic: the number of single-topic documents that would be as precise."""
    affinities: np.ndarray
    """Topic x topic: the weights with which each topic is pooled with its related topics."""


class LevelPosterior(NamedTuple):
    """One topic's posterior. Arrays have no topic axis."""

    model: LevelModel
    shares: np.ndarray
    effective_sizes: np.ndarray
    """With `shares`, the topic's column of the `ShareSeries`."""
    levels: np.ndarray
    """The share at each point of `model.grid`."""
    component_weights: np.ndarray
    """Regime x fluctuation: the components' posterior probabilities."""
    jump_priors: np.ndarray
    """Period x regime x 1: the prior probability of a jump into each period but the first."""
    likelihoods: np.ndarray
    forward: np.ndarray
    backward: np.ndarray

    def compute_marginals(self) -> np.ndarray:
        """Return the probability of each level in each period, as period x grid."""
        return np.einsum(
            "rf,trfg->tg", self.component_weights, _normalize_grid(self.forward * self.backward)
        )

    def estimate_fluctuations(self, levels: np.ndarray) -> np.ndarray:
        """Return the posterior mean of each period's expected share divided by its level."""
        shapes = self.model.compute_gamma_shapes(self.shares.mean())[:, 0]
        ratios = (shapes + self.effective_sizes * self.shares) / (
            shapes + self.effective_sizes * levels
        )
        return self.component_weights.sum(0) @ ratios

    def compute_change_probability(self, first: int, last: int, change: float) -> float:
        """Return the probability that `z[last] - z[first]` is at least as extreme as `change`."""
        grid = self.model.grid
        components = np.nonzero(self.component_weights > self.model.config.min_component_weight)
        regimes, fluctuations = components
        transitions = self.model.transitions[regimes, 0]
        joint = self.forward[first][components][..., None] * np.eye(len(grid))
        for index in range(first, last):
            joint = _predict_next(joint, transitions, self.jump_priors[index, regimes, None])
            joint *= self.likelihoods[index + 1, 0, fluctuations, None]
            joint /= joint.sum((1, 2), keepdims=True)
        joint *= self.backward[last][components][:, None]
        is_change = (grid - grid[:, None]) / change >= 1
        probabilities = joint[:, is_change].sum(1) / joint.sum((1, 2))
        return float(
            np.average(probabilities, weights=self.component_weights[components]).clip(0, 1)
        )


def compute_typical_share(shares: np.ndarray) -> np.ndarray:
    """Return a topic's share when it is present: the self-weighted mean along the first axis."""
    return (shares**2).sum(0) / np.maximum(shares.sum(0), np.finfo(float).tiny)


def _sum_grid(values: np.ndarray) -> np.ndarray:
    """Sum over the last axis and keep it. For short rows, a product is faster than `sum`."""
    return values @ np.ones((values.shape[-1], 1), values.dtype)


def _normalize_grid(values: np.ndarray) -> np.ndarray:
    return values / _sum_grid(values)


def _predict_next(
    message: np.ndarray, transitions: np.ndarray, jump_prior: np.ndarray
) -> np.ndarray:
    jump_density = jump_prior / message.shape[-1]
    return (1 - jump_prior) * (message @ transitions) + jump_density * _sum_grid(message)


def _filter_forward(
    likelihoods: np.ndarray, transitions: np.ndarray, jump_priors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each period's prediction from the earlier ones, and the log marginal likelihood."""
    shape = len(likelihoods), len(transitions), *likelihoods.shape[2:]
    predictions, log_total = np.empty(shape, np.float32), np.zeros(shape[1:-1])
    predictions[0] = 1 / shape[-1]
    for index, likelihood in enumerate(likelihoods):
        joint = predictions[index] * likelihood
        total = _sum_grid(joint)
        log_total += np.log(total[..., 0])
        if index < len(jump_priors):
            predictions[index + 1] = _predict_next(
                joint / total, transitions, jump_priors[index, ..., None]
            )
    return predictions, log_total


def _fit_component_weights(
    log_likelihoods: np.ndarray, config: ChangePointHeuristics
) -> np.ndarray:
    """Fit the components' prior by EM over all topics, and return each one's posterior weights."""
    joint = likelihoods = np.exp(log_likelihoods - log_likelihoods.max((0, 1)))
    for _ in range(config.component_iteration_count):
        counts = (joint / joint.sum((0, 1))).sum(2, keepdims=True) + config.component_pseudo_count
        joint = counts / counts.sum() * likelihoods
    return joint / joint.sum((0, 1))


class _Smoother:
    """Forward-backward inference for all topics of a series, a chunk of topics at a time.

    `priors` are the jump probabilities, as period x regime x 1 x topic.
    """

    def __init__(self, model: LevelModel, series: ShareSeries, priors: np.ndarray) -> None:
        self.model, self.series, self.priors = model, series, priors
        config = model.config
        period_count, topic_count = series.shares.shape
        typical_shares = compute_typical_share(series.shares).clip(1e-9, config.max_typical_share)
        offsets = config.offset_fraction * (typical_shares / (1 - typical_shares))
        odds = offsets[:, None] * np.expm1(model.grid.clip(config.min_level))
        self.levels = odds / (1 + odds)
        component_shape = len(config.regimes), len(config.fluctuations)
        elements_per_topic = period_count * np.prod(component_shape) * config.grid_size
        chunk_size = max(CHUNK_ELEMENT_COUNT // elements_per_topic, 1)
        starts = range(0, topic_count, chunk_size)
        self.chunks = [slice(start, start + chunk_size) for start in starts]
        self.get_likelihoods = lru_cache(1)(self._compute_likelihoods)
        log_evidence = np.empty((*component_shape, topic_count))
        for chunk in self.chunks:
            likelihoods, log_scales = self.get_likelihoods(chunk)
            _, log_total = _filter_forward(likelihoods, model.transitions, priors[..., chunk])
            log_evidence[..., chunk] = log_scales + log_total
        self.component_weights = _fit_component_weights(log_evidence, config)

    def _compute_likelihoods(self, chunk: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return likelihoods scaled to a maximum of 1, and the log scales summed over periods."""
        shares = self.series.shares[:, None, None, chunk, None]
        effective_sizes = self.series.effective_sizes[:, None, None, chunk, None]
        counts, expected = shares * effective_sizes, self.levels[chunk] * effective_sizes
        shapes = self.model.compute_gamma_shapes(shares.mean(0))
        log_likelihoods = counts * np.log(expected) - (counts + shapes) * np.log(expected + shapes)
        peaks = log_likelihoods.max(-1, keepdims=True)
        scales = peaks + gammaln(counts + shapes) - gammaln(shapes) + shapes * np.log(shapes)
        return np.exp(np.float32(log_likelihoods - peaks).clip(-20)), scales.sum(0)[..., 0]

    def _smooth_chunk(self, chunk: slice) -> tuple[np.ndarray, ...]:
        """Return the likelihoods, the forward predictions and the backward messages."""
        likelihoods, priors = self.get_likelihoods(chunk)[0], self.priors[..., chunk]
        transitions = self.model.transitions
        backward = _filter_forward(likelihoods[::-1], transitions.mT, priors[::-1])[0][::-1]
        return likelihoods, _filter_forward(likelihoods, transitions, priors)[0], backward

    def compute_jump_posteriors(self) -> np.ndarray:
        """Period x topic: the posterior probability of a jump into each period but the first."""
        posteriors = []
        for chunk in self.chunks:
            likelihoods, predictions, backward = (x[1:] for x in self._smooth_chunk(chunk))
            later = likelihoods * backward
            factors = (_sum_grid(later) / _sum_grid(predictions * later))[..., 0] / later.shape[-1]
            jumps = self.priors[..., chunk] * factors
            posteriors.append(np.einsum("rfk,trfk->tk", self.component_weights[..., chunk], jumps))
        return np.float32(np.hstack(posteriors)).clip(max=1)

    def iterate_posteriors(self) -> Iterator[LevelPosterior]:
        for chunk in self.chunks:
            likelihoods, predictions, backward = self._smooth_chunk(chunk)
            forward = _normalize_grid(predictions * likelihoods)
            for index in range(likelihoods.shape[-2]):
                topic = chunk.start + index
                yield LevelPosterior(
                    model=self.model,
                    shares=self.series.shares[:, topic],
                    effective_sizes=self.series.effective_sizes[:, topic],
                    levels=self.levels[topic],
                    component_weights=self.component_weights[..., topic],
                    jump_priors=self.priors[..., topic],
                    likelihoods=likelihoods[..., index, :],
                    forward=forward[..., index, :],
                    backward=backward[..., index, :],
                )


def _pool_related_topics(series: ShareSeries) -> ShareSeries:
    """Return the series of each topic added to its related topics."""
    means = series.shares.mean(0) + 1e-12
    variances = (means / series.effective_sizes) @ series.affinities.T**2
    shares = (series.shares @ series.affinities.T).clip(max=1)
    return ShareSeries(shares, series.affinities @ means / variances, series.affinities)


def infer_levels(series: ShareSeries, config: ChangePointHeuristics) -> Iterator[LevelPosterior]:
    """Yield each topic's posterior.

    A subject that is divided among small topics changes in all of them at once, and too weakly in
    each. So a topic's prior expects jumps where the sum over its related topics has them.
    """
    ones = np.ones_like(series.shares[1:, None, None], np.float32)
    model = LevelModel.from_config(config)
    priors = model.jump_probabilities[:, None, None] * ones
    pooled_smoother = _Smoother(model, _pool_related_topics(series), priors)
    related_jumps = pooled_smoother.compute_jump_posteriors()[:, None, None]
    # The weight is the other topics' part of the pool: a topic alone must not count twice.
    means = series.shares.mean(0) + 1e-12
    coupling = np.float32(1 - means / (series.affinities @ means))
    coupled_priors = (1 - coupling) * priors + coupling * related_jumps
    return _Smoother(model, series, coupled_priors).iterate_posteriors()
