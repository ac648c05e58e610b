"""The chain loop shared by all samplers: warmup, accumulation of draws, and checkpointing."""

from functools import partial
from typing import Any, Protocol

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from dyntopics.fitting.alignment.across_chains import Run
from dyntopics.fitting.alignment.within_chain import DrawTotals
from dyntopics.fitting.checkpoints import Checkpoint, Progress
from dyntopics.fitting.fit_request import FitRequest, RandomPurpose
from dyntopics.fitting.schedule import Schedule
from dyntopics.fitting.stopping import compute_steady_fraction
from dyntopics.fitting.workers import Job
from dyntopics.inference.draw_summary import DrawSummary, DrawSums
from dyntopics.inference.em.layout import Segments
from dyntopics.inference.held_out import compute_document_log_likelihoods
from dyntopics.inference.runtime.executor import add_trees
from dyntopics.models.knots import Knots


class Sampler(Protocol):
    """The interface that `run_chain` requires of a sampler. Its state is a pytree of arrays."""

    schedule: Schedule
    knots: Knots
    held_out: list[Segments]
    """The held-out tokens of each shard, indexed by that shard's document rows."""

    def initialize_chain(self, chain: int) -> Job[Any]: ...

    def restore_state(self, leaves: list[Any]) -> Any:
        """Return the state whose pytree leaves are `leaves`, as read from a checkpoint."""

    def run_step(self, key: PRNGKeyArray, state: Any, is_retained: bool) -> tuple[Any, Any]:
        """Take one step, and return `(state, (DrawSummary, DrawSums) if is_retained else None)`."""

    def gather_mixtures(self, sums: DrawSums) -> np.ndarray:
        """Return `sums.mixtures` as one host array, in corpus order."""

    def take_snapshot(self, state: Any) -> dict[str, Any]:
        """Return one joint draw of `topic_words` and of the documents' `counts` or `mixtures`."""


def _accumulate_draws(
    progress: Progress,
    draws: list[DrawSummary],
    sums: DrawSums,
    sampler: Sampler,
    request: FitRequest,
) -> Progress:
    """Return `progress` with a batch of `draws` and their `sums` added to it."""
    shares, weights, traces = jax.tree.map(lambda *values: np.array(values), *jax.device_get(draws))
    mixtures, held_out = sampler.gather_mixtures(sums), jax.device_get(sums.held_out)
    topic_words = np.asarray(sums.topic_words)
    totals = DrawTotals.from_batch(
        shares, mixtures, topic_words, sampler.knots, request.design, weights
    )
    if progress.totals is not None:
        totals = progress.totals.concatenate(totals, request.heuristics.fitting.alignment)
        traces = {name: np.concatenate([progress.traces[name], traces[name]]) for name in traces}
        held_out = jax.tree.map(np.add, progress.held_out, held_out)
    return progress._replace(totals=totals, traces=traces, held_out=held_out)


def _run_steps(
    sampler: Sampler,
    request: FitRequest,
    chain: int,
    schedule: Schedule,
    checkpoint: Checkpoint,
    progress: Progress,
) -> Job[Progress]:
    """Run the steps of `schedule` that follow `progress`."""
    accumulate = partial(request.executor.run, add_trees, donate_argnums=(0,))
    draws, sums = [], None
    for step in range(progress.step, schedule.step_count):
        state, retained = sampler.run_step(
            request.derive_key(chain, RandomPurpose.SWEEP, step),
            progress.state,
            schedule.is_retained(step),
        )
        progress = progress._replace(step=step + 1, state=state)
        if retained is not None:
            draws.append(retained[0])
            sums = retained[1] if sums is None else jax.tree.map(accumulate, sums, retained[1])
            if len(draws) == schedule.draws_per_batch or step + 1 == schedule.step_count:
                progress = _accumulate_draws(progress, draws, sums, sampler, request)
                draws, sums = [], None
        if not draws:
            checkpoint.record_progress(progress)
        yield 1
    return progress


def run_chain(
    sampler: Sampler,
    request: FitRequest,
    chain: int,
    start_work: float = 0,
    keep_state: bool = False,
) -> Job[Run]:
    """Run chain number `chain`, resuming from its checkpoint if there is one.

    While the schedule can be extended, draws that are not steady become part of the warmup.

    Yields progress increments: 1 per step. `start_work` is the progress that
    `sampler.initialize_chain` yields in total; a resumed chain reports it at once. The result has
    the `final_state` only if `keep_state`.
    """
    schedule = sampler.schedule
    min_steady_fraction = request.heuristics.fitting.stopping.min_steady_fraction
    with Checkpoint(request, chain) as checkpoint:
        progress = checkpoint.restore(sampler.restore_state)
        if progress is None:
            progress = Progress(0, (yield from sampler.initialize_chain(chain)), None, {}, None)
        else:
            yield start_work + progress.step
        while schedule.step_count < progress.step:
            schedule = schedule.extend()
        while True:
            progress = yield from _run_steps(
                sampler, request, chain, schedule, checkpoint, progress
            )
            assert progress.totals is not None
            if not schedule.can_extend or (
                compute_steady_fraction(progress.totals, request) >= min_steady_fraction
            ):
                break
            schedule = schedule.extend()
            progress = Progress(progress.step, progress.state, None, {}, None)

    mixture_totals = progress.totals.mixtures.sum(1)
    log_likelihoods = compute_document_log_likelihoods(
        sampler.held_out, progress.held_out, mixture_totals
    )
    snapshot = jax.device_get(sampler.take_snapshot(progress.state))
    return Run(
        progress.totals,
        progress.traces,
        log_likelihoods,
        snapshot,
        progress.state if keep_state else None,
    )
