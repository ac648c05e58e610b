"""Benchmarks of corpus reading, an EM step and a Gibbs sweep, excluding compilation."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

import dyntopics as dt
from dyntopics.fitting.algorithms.gibbs import GibbsSampler
from dyntopics.fitting.fit_request import FitRequest
from dyntopics.fitting.workers import run_jobs
from dyntopics.inference.gibbs import documents
from dyntopics.inference.runtime.compilation import kernel_context
from dyntopics.inference.runtime.devices import count_cores
from experiments import peers
from experiments.benchmark.corpora import Corpora, Rows
from experiments.timing import measure_seconds

SWEEPS_BEFORE_TIMING = 15


def benchmark_reading(corpora: Corpora) -> Rows:
    """Time reading and counting (seconds). CountVectorizer receives texts already in memory."""
    from sklearn.feature_extraction.text import CountVectorizer

    for name in ("sigir", "un"):
        path = corpora.get_config(name).table
        vectorizer = CountVectorizer(stop_words="english", min_df=5)
        sklearn_time = measure_seconds(
            partial(vectorizer.fit_transform, pl.read_parquet(path)["text"].to_list()), 2
        )
        dyntopics_time = measure_seconds(
            partial(dt.Corpus.from_table, path, time="year"), repeats=2
        )
        yield {
            "corpus": name,
            "dyntopics": dyntopics_time,
            "scikit-learn": sklearn_time,
            "ratio": sklearn_time / dyntopics_time,
        }


def _time_em_steps(corpus: dt.Corpus, topic_count: int) -> dict[str, float]:
    """Return each library's milliseconds per EM step.

    The time of a one-step run is subtracted from that of a longer run to cancel fixed costs.
    """
    from sklearn.decomposition import NMF

    counts = csr_matrix(corpus.counts, dtype=np.float32)
    nmf = partial(NMF, topic_count, solver="mu", beta_loss="kullback-leibler", init="random", tol=0)
    base_steps = 2 + 10**8 // (counts.nnz * topic_count * 4)
    runs: dict[str, tuple[Callable[[int], Any], int]] = {
        "dyntopics": (
            lambda n: dt.fit(dt.PLSA(topic_count), corpus, dt.MAP(iterations=n)),
            12 * base_steps,
        ),
        "scikit-learn": (lambda n: nmf(max_iter=n).fit(counts), base_steps),
    }
    times = {}
    for name, (run, steps) in runs.items():
        one_step_time = measure_seconds(partial(run, 1), repeats=2)
        times[name] = (
            1e3 * (measure_seconds(partial(run, steps + 1), repeats=2) - one_step_time) / steps
        )
    return times


def benchmark_em_step(corpora: Corpora) -> Rows:
    """Time an EM step (milliseconds), and report the speedup over scikit-learn."""
    for name, topic_count in [*product(("tweets", "icml"), (10, 48, 256)), ("reuters", 48)]:
        with warnings.catch_warnings(action="ignore"):  # short runs cause convergence warnings
            times = _time_em_steps(corpora[name].training, topic_count)
        ratio = times["scikit-learn"] / times["dyntopics"]
        yield {"corpus": name, "topics": topic_count} | times | {"ratio": ratio}


def time_sweep(corpus: dt.Corpus, topic_count: int) -> dict[str, float]:
    """Return the seconds of one chain's exact DHNGG sweep and of its document stage."""
    request = FitRequest(corpus)
    sampler = GibbsSampler(
        dt.DHNGG(topic_count), dt.MCMC(rough_sweeps=SWEEPS_BEFORE_TIMING), request
    )
    with kernel_context():
        [state] = run_jobs([sampler.initialize_chain(0)], total_work=0, progress=False)
        executor = request.executor
        key = request.derive_key()
        chain, _ = state
        constants = executor.run(documents.build_sweep_constants, key, sampler.problem, chain.state)
        document_stage = partial(
            executor.map_reduce,
            documents.update_documents,
            documents.create_zero_statistics,
            (sampler.problem, key, chain.state, constants),
            sampler.layout.shards,
            chain.documents,
        )
        full_sweep = partial(sampler.run_step, key, state, is_retained=False)
        return {
            "documents": measure_seconds(document_stage, repeats=3),
            "whole sweep": measure_seconds(full_sweep, repeats=3),
        }


def benchmark_sweeps(corpora: Corpora) -> Rows:
    """Measure Gibbs throughput at 32 topics (million tokens per second)."""
    for name in ("icml", "un", "tweets"):
        corpus = corpora[name].training
        baseline = peers.build_tomotopy_model(corpus, "LDAModel", 32)
        with warnings.catch_warnings(action="ignore"):
            baseline.train(SWEEPS_BEFORE_TIMING, workers=count_cores())
            baseline_time = measure_seconds(partial(baseline.train, 5, workers=count_cores())) / 5
        times = time_sweep(corpus, 32) | {"tomotopy LDA": baseline_time}
        yield {"corpus": name} | {
            label: corpus.counts.sum() / 1e6 / elapsed for label, elapsed in times.items()
        }
