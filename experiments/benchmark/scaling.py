"""Scaling of time and memory, on simulated corpora."""

import os
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

import dyntopics as dt
from dyntopics.fitting.algorithms.gibbs import GibbsSampler
from experiments.benchmark.corpora import Corpora, Rows
from experiments.benchmark.process_timing import call_in_new_process, get_peak_gigabytes
from experiments.timing import time_call

NUM_WORDS, TRUE_TOPIC_COUNT, MEAN_LENGTH, CHUNK_SIZE = 20_000, 30, 100, 5000
CASES = [(2, 32, 30), (10, 32, 30), (50, 32, 30), (2, 128, 30), (2, 32, 480)]
"""Each case is (millions of tokens, topics, periods)."""


def simulate_corpus(token_count: int, period_count: int) -> dt.Corpus:
    """Simulate three-topic documents; each topic is a different permutation of Zipf's law."""
    rng = np.random.default_rng(0)
    permutations = np.array([rng.permutation(NUM_WORDS) for _ in range(TRUE_TOPIC_COUNT)], np.int32)

    def simulate_chunk() -> csr_array:
        rows = np.repeat(
            np.arange(CHUNK_SIZE, dtype=np.int32), 1 + rng.poisson(MEAN_LENGTH - 1, CHUNK_SIZE)
        )
        topics = rng.integers(TRUE_TOPIC_COUNT, size=(CHUNK_SIZE, 3))[
            rows, rng.integers(3, size=len(rows))
        ]
        words = permutations[topics, (NUM_WORDS ** rng.random(len(rows))).astype(int) - 1]
        return csr_array((np.ones(len(rows), np.int32), (rows, words)), (CHUNK_SIZE, NUM_WORDS))

    counts = vstack(
        [simulate_chunk() for _ in range(token_count // (CHUNK_SIZE * MEAN_LENGTH))], "csr"
    )
    return dt.Corpus.from_counts(counts, rng.integers(period_count, size=counts.shape[0]))


def _measure_case(million_tokens: int, topic_count: int, period_count: int) -> dict[str, Any]:
    corpus = simulate_corpus(million_tokens * 10**6, period_count)
    durations = []
    advance = GibbsSampler.run_step

    def time_step(*arguments: Any) -> Any:
        result, elapsed = time_call(lambda: advance(*arguments))
        durations.append(elapsed)
        return result

    GibbsSampler.run_step = time_step  # type: ignore[method-assign,assignment]
    model = dt.DHNGG(topic_count)
    config = dt.MCMC(chains=2, warmup=1, draws=2, rough_sweeps=3)
    dt.fit(model, corpus, config)
    return {
        "seconds a sweep": min(durations),
        "GB": get_peak_gigabytes(),
        "GB estimated": dt.estimate_memory(model, corpus, config) / 1e9,
    }


def benchmark_scaling(corpora: Corpora) -> Rows:
    """Measure two chains that divide the cores. Memory is the process's peak, corpus included."""
    for million_tokens, topic_count, period_count in CASES:
        result = call_in_new_process(
            _measure_case,
            million_tokens,
            topic_count,
            period_count,
            cache_directory=os.environ["XDG_CACHE_HOME"],
        )
        yield {
            "million tokens": million_tokens,
            "topics": topic_count,
            "periods": period_count,
        } | result
