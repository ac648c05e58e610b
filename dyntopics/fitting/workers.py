"""Concurrent execution of chains or restarts, with one shared progress bar."""

import sys
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from threading import Event, Lock

from tqdm import tqdm

from dyntopics.inference.runtime.compilation import bind_jax_context

type Job[Result] = Generator[float, None, Result]
"""A generator that yields progress increments and returns its result."""


def create_progress_bar(total_work: float, enabled: bool | None) -> tqdm:
    """Return a progress bar. If `enabled` is None, show it only in terminals and notebooks."""
    if enabled is None:
        enabled = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    bar_format = "{l_bar}{bar}| {elapsed} elapsed, {remaining} remaining"
    return tqdm(
        total=total_work, desc="Fitting", bar_format=bar_format, disable=not enabled, smoothing=0.05
    )


def run_jobs[Result](
    jobs: Sequence[Job[Result]],
    total_work: float,
    progress: bool | None,
    threads: int = 1,
) -> list[Result]:
    """Run `jobs` in a thread pool, and return their results in order.

    `total_work` is the total of the progress bar, which grows if the jobs exceed it. An exception
    or Ctrl-C cancels every job at its next `yield`.
    """
    stop_event, lock = Event(), Lock()

    def run_job(job: Job[Result]) -> Result:
        while not stop_event.is_set():
            try:
                done = next(job)
            except StopIteration as stop_iteration:
                return stop_iteration.value
            with lock:
                bar.total = max(bar.total, bar.n + done)
                bar.update(done)
        job.close()
        raise CancelledError

    with (
        create_progress_bar(total_work, progress) as bar,
        ThreadPoolExecutor(threads) as pool,
    ):
        try:
            futures = [pool.submit(bind_jax_context(run_job), job) for job in jobs]
            running = set(futures)
            while running:  # poll, because a signal may be delivered to another thread
                done, running = wait(running, 0.1, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        finally:
            stop_event.set()
    return [future.result() for future in futures]
