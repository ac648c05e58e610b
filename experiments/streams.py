"""Synthetic streams with known topics, from a generator that differs from all package models.

Topic shares follow a smooth random curve with abrupt births and deaths. Log word probabilities
follow a Gaussian random walk, and all topics include the same Zipf-distributed background words.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array, vstack

from dyntopics import Corpus


class StreamConfig(NamedTuple):
    topic_count: int = 12
    period_count: int = 16
    documents_per_period: int = 250
    mean_length: int = 65
    vocabulary_size: int = 2000
    has_changes: bool = True
    has_revival: bool = False
    empty_periods: tuple[int, ...] = ()


class SimulatedStream(NamedTuple):
    corpus: Corpus
    shares: np.ndarray
    """True topic shares, of shape (period, topic)."""
    topic_words: np.ndarray
    """Word distributions summed over periods and weighted by share, of shape (topic, word)."""
    events: list[tuple[int, str, int]]


def _sample_lifetimes(
    rng: np.random.Generator, config: StreamConfig
) -> tuple[np.ndarray, list[tuple[int, str, int]]]:
    """Return the (period, topic) alive mask and the true `(topic, kind, period)` events."""
    alive_mask, events = np.ones((config.period_count, config.topic_count), bool), []
    middle = config.period_count // 2
    for topic in range(config.topic_count // 3, config.topic_count * config.has_changes):
        early_period = int(rng.integers(2, middle - 1))
        late_period = int(rng.integers(middle + 1, config.period_count - 2))
        if config.has_revival and topic == config.topic_count - 1:
            alive_mask[early_period + 1 : late_period, topic] = False
            events += [(topic, "death", early_period), (topic, "revival", late_period)]
            continue
        if topic % 3 != 0:
            alive_mask[:early_period, topic] = False
            events.append((topic, "birth", early_period))
        if topic % 3 != 1:
            alive_mask[late_period + 1 :, topic] = False
            events.append((topic, "death", late_period))
    return alive_mask, events


def simulate_stream(config: StreamConfig, seed: int) -> SimulatedStream:
    """Simulate a corpus as specified by `config`, with its true shares, topics and events."""
    rng = np.random.default_rng(seed)
    alive_mask, events = _sample_lifetimes(rng, config)
    curve = gaussian_filter1d(rng.normal(size=alive_mask.shape), 2.0, axis=0) * config.has_changes
    shares = alive_mask * np.exp(rng.normal(0, 0.35, config.topic_count) + curve)
    shares /= shares.sum(1, keepdims=True)

    zipf = 1 / (10 + np.arange(config.vocabulary_size))
    word_probs = (
        0.85 * rng.dirichlet(np.full(config.vocabulary_size, 0.03), config.topic_count)
        + 0.15 * zipf / zipf.sum()
    )
    blocks, times, topic_words = [], [], np.zeros_like(word_probs)
    for period, share in enumerate(shares):
        word_probs = word_probs * np.exp(rng.normal(0, 0.08 * config.has_changes, word_probs.shape))
        word_probs /= word_probs.sum(1, keepdims=True)
        topic_words += share[:, None] * word_probs
        if period not in config.empty_periods:
            mixtures = rng.dirichlet(1.5 * share[share > 0], config.documents_per_period)
            lengths = 3 + rng.poisson(config.mean_length - 3, config.documents_per_period)
            blocks.append(csr_array(rng.multinomial(lengths, mixtures @ word_probs[share > 0])))
            times += [period] * config.documents_per_period
    return SimulatedStream(Corpus.from_counts(vstack(blocks), times), shares, topic_words, events)
