"""Timing a fit in a new process."""

import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import dyntopics as dt
from dyntopics.models.dhngg import MaxTopics
from experiments.protocol import Split


def get_peak_gigabytes() -> float:
    """Return this process's peak resident set size in gigabytes."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024e-9


def _call_with_cache(cache_directory: str, function: Callable[..., Any], *arguments: Any) -> Any:
    os.environ["XDG_CACHE_HOME"] = cache_directory
    return function(*arguments)


def call_in_new_process(
    function: Callable[..., Any], *arguments: Any, cache_directory: str | None = None
) -> Any:
    """Return `function(*arguments)`, evaluated in a newly spawned process.

    `cache_directory` holds the compilation cache; the default is an empty one.
    """
    with (
        tempfile.TemporaryDirectory() as empty_directory,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return pool.submit(
            _call_with_cache, cache_directory or empty_directory, function, *arguments
        ).result()


def measure_fit(
    split: Split, topic_count: MaxTopics, config: Any, save_path: Path | None = None
) -> dict[str, Any]:
    """Fit the default DHNGG; return its perplexity, wall time, CPU utilization and peak memory.

    The time covers `dt.fit`, including compilation but excluding imports. The fit is written to
    `save_path`, if specified.
    """
    fit = dt.fit  # resolve the lazy import before timing
    model = dt.DHNGG(topic_count)
    start_time = time.perf_counter()
    start_cpu_time = time.process_time()
    result = fit(model, split.training, config, held_out=split.held_out)
    elapsed = time.perf_counter() - start_time
    peak_memory = get_peak_gigabytes()
    cpu_utilization = (time.process_time() - start_cpu_time) / elapsed
    if save_path:
        result.save(save_path)
    return {
        "topics": result.estimates.topic_count,
        "perplexity": result.held_out_perplexity,
        "seconds": elapsed,
        "cores": cpu_utilization,
        "GB": peak_memory,
    }
