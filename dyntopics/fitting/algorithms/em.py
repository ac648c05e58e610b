"""Point estimation by EM, with restarts and a stopping criterion."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from dyntopics._utils.errors import NumericalError
from dyntopics.fitting.alignment.across_chains import Run, pool_runs
from dyntopics.fitting.alignment.within_chain import DrawTotals
from dyntopics.fitting.fit_request import FitRequest
from dyntopics.fitting.initialization import collapsed_gibbs
from dyntopics.fitting.initialization.initial_topics import initialize_topics
from dyntopics.fitting.initialization.topic_search import SWEEP_WORK
from dyntopics.fitting.workers import Job, run_jobs
from dyntopics.heuristics.fitting import EMHeuristics
from dyntopics.inference import em
from dyntopics.inference.configs import MAP, MCMC
from dyntopics.inference.em.layout import MIN_CAPACITY
from dyntopics.inference.em.sharded_matrix import ShardedMatrix
from dyntopics.inference.held_out import (
    compute_document_log_likelihoods,
    compute_word_probabilities,
)
from dyntopics.inference.runtime.padding import pad_rows
from dyntopics.models import DHNGG, PLSA
from dyntopics.models.knots import select_knots
from dyntopics.results.estimates import Estimates, Method, StopReason
from dyntopics.results.period_statistics import sum_by_index

TYPICAL_STEPS = 100
"""The length of a run in units of the progress bar."""

InitialState = tuple[em.Estimate, em.Smoothing]


class EMRun(NamedTuple):
    """The result of one EM restart. `stop_reason` is the reason why it stopped."""

    estimate: em.Estimate
    smoothing: em.Smoothing
    objectives: list[float]
    """The objective at the initial estimate and after each step."""
    stop_reason: StopReason


class EMWarmStart(Protocol):
    """An earlier fit from which EM starts. Its topics keep their indices."""

    def initialize_estimate(
        self, model: PLSA, config: MAP, request: FitRequest, restart_index: int
    ) -> em.Estimate | None:
        """Return the initial estimate of a restart, or None for a random one."""


class StoppingCriterion(NamedTuple):
    """Decides from the objective after each step so far whether EM stops."""

    config: MAP
    token_count: int
    heuristics: EMHeuristics

    def _compute_relative_gain(self, objectives: list[float]) -> float:
        """Return the recent mean gain per plain step and token, divided by `config.tolerance`."""
        steps = self.heuristics.averaging_steps
        gain = objectives[-1] - objectives[-1 - steps]
        plain_steps = steps * self.heuristics.momentum_speedup
        return gain / (plain_steps * self.config.tolerance * self.token_count)

    def get_stop_reason(self, objectives: list[float]) -> StopReason | None:
        """Return the reason to stop, or None to continue."""
        step_count = len(objectives)
        if not np.isfinite(objectives[-1]):
            raise NumericalError("EM left the range of float32.", "Use less extreme smoothing.")
        if self.config.iterations is not None:
            return StopReason.ITERATIONS if step_count == self.config.iterations else None
        if step_count >= self.heuristics.min_steps and self._compute_relative_gain(objectives) < 1:
            return StopReason.CONVERGED
        return StopReason.STEP_LIMIT if step_count == self.heuristics.max_steps else None

    def estimate_progress(self, objectives: list[float]) -> float:
        """Return the estimated fraction of the run that is complete, for the progress bar.

        After the first steps, the gain per step decays about as `1 / step_count**2`.
        """
        if self.config.iterations is not None:
            return len(objectives) / self.config.iterations
        if len(objectives) < self.heuristics.min_steps:
            return len(objectives) / TYPICAL_STEPS
        return max(self._compute_relative_gain(objectives), 1) ** -0.5


def _iterate_steps(
    matrix: ShardedMatrix,
    estimate: em.Estimate,
    smoothing: em.Smoothing,
    heuristics: EMHeuristics,
    use_momentum: bool,
) -> Iterator[tuple[em.Estimate, float]]:
    """Yield the estimate after each EM step, and the objective at the start of that step.

    With `use_momentum`, later steps start from an extrapolation of the last two estimates, as in
    Nesterov's method. If that lowers the objective, the step is discarded and the momentum restarts
    from 0, so the yielded objectives never fall.
    """
    for _ in range(heuristics.plain_steps) if use_momentum else itertools.count():
        estimate, objective = matrix.run_step(estimate, smoothing)
        yield estimate, objective
    previous, step_count, objective = estimate, 0, -np.inf
    while True:
        momentum = step_count / (step_count + heuristics.momentum_delay)
        start = matrix.extrapolate(estimate, previous, momentum)
        proposal, start_objective = matrix.run_step(start, smoothing)
        if step_count and not start_objective >= objective:
            step_count = 0
            continue
        previous, estimate, objective = estimate, proposal, start_objective
        step_count += 1
        yield estimate, objective


def _run_best_restart(
    init_fn: Callable[[int], Job[InitialState]],
    topics: int,
    config: MAP,
    request: FitRequest,
    init_work: float,
) -> EMRun:
    """Run `config.restarts` restarts of EM, and return the one with the highest final objective.

    `init_fn(restart_index)` gives the initial estimate and smoothing. `init_work` is its cost in
    units of the progress bar.
    """
    thread_count = request.executor.allocate_threads(config.restarts)
    heuristics = request.heuristics.fitting.em
    criterion = StoppingCriterion(config, request.token_count, heuristics)
    matrix = ShardedMatrix(request.corpus.counts, topics, request.padding, request.executor)

    def run(restart_index: int) -> Job[EMRun]:
        initial_state = yield from init_fn(restart_index)
        estimate, smoothing = map(matrix.distribute_parameters, initial_state)
        objectives = []
        progress = 0.0
        stop_reason = None
        steps = _iterate_steps(matrix, estimate, smoothing, heuristics, config.iterations is None)
        while not stop_reason:
            estimate, objective = next(steps)
            objectives.append(objective)
            stop_reason = criterion.get_stop_reason(objectives)
            previous_progress = progress
            progress = 1 if stop_reason else max(progress, criterion.estimate_progress(objectives))
            yield TYPICAL_STEPS * (progress - previous_progress)
        host_estimate = matrix.gather_estimate(estimate)
        _, objective = matrix.run_step(estimate, smoothing)
        return EMRun(host_estimate, initial_state[1], [*objectives, objective], stop_reason)

    jobs = [run(restart_index) for restart_index in range(config.restarts)]
    em_runs = run_jobs(
        jobs, config.restarts * (init_work + TYPICAL_STEPS), request.progress, thread_count
    )
    return max(em_runs, key=lambda run: run.objectives[-1])


def _score_held_out(request: FitRequest, estimate: em.Estimate) -> np.ndarray | None:
    """Return each document's held-out log likelihood, or None without held-out tokens."""
    design, padding, word_probabilities = (
        request.design,
        request.padding.create_namespace("held-out"),
        [],
    )
    shards = request.build_held_out_segments(estimate.mixtures.shape[1])
    for segments in shards:
        row_capacity, word_capacity = (
            padding.get_capacity(name, len(x), MIN_CAPACITY)
            for name, x in estimate._asdict().items()
        )
        arrays = (
            pad_rows(estimate.mixtures, row_capacity),
            pad_rows(estimate.topic_words, word_capacity)[None],
        )
        time_args = select_knots(None, design), np.zeros(row_capacity, np.int32)
        word_probabilities.append(
            request.executor.run(compute_word_probabilities, segments, *arrays, *time_args)
        )
    return compute_document_log_likelihoods(shards, word_probabilities, estimate.mixtures.sum(1))


def _build_estimates(
    em_run: EMRun,
    request: FitRequest,
    is_parametric: bool,
    method: Method,
    slots: np.ndarray | None = None,
) -> Estimates:
    design = request.design
    mixtures, topic_words = em_run.estimate
    knots = select_knots(None, design)
    shares = sum_by_index(design.document_frame, mixtures, design.frames)
    shares = request.executor.hosts.all_reduce(shares.astype(np.float32))
    totals = DrawTotals.from_batch(shares[None], mixtures, topic_words[None], knots, design)
    document_strength = np.broadcast_to(em_run.smoothing.documents, mixtures.shape)[:1].sum(1)
    run = Run(
        totals,
        {"document_strength": document_strength},
        _score_held_out(request, em_run.estimate),
        None,
    )
    estimates = pool_runs(
        [run], knots, design, is_parametric, method, request.heuristics.fitting.alignment, slots
    )
    return estimates._replace(objective=np.array(em_run.objectives), stop_reason=em_run.stop_reason)


def fit_plsa_em(
    model: PLSA, config: MAP, request: FitRequest, warm_start: EMWarmStart | None = None
) -> tuple[Estimates, None]:
    """Fit PLSA by EM, from `warm_start` or from random estimates."""
    design = request.design
    smoothing = em.Smoothing(*model.resolve_smoothing(design))

    def initialize_restart(restart_index: int) -> Job[InitialState]:
        yield 0
        estimate = None
        if warm_start:
            estimate = warm_start.initialize_estimate(model, config, request, restart_index)
        if estimate is None:
            rng = request.create_rng(restart_index)
            estimate = em.draw_initial_estimate(rng, request.corpus.counts, model.topics)
        return estimate, smoothing

    best_run = _run_best_restart(initialize_restart, model.topics, config, request, 0)
    objectives = [
        objective
        + em.compute_prior_constant(
            smoothing, model.topics, design.document_count, design.vocabulary_size
        )
        for objective in best_run.objectives
    ]
    slots = np.arange(model.topics) if warm_start else None
    best_run = best_run._replace(objectives=objectives)
    return _build_estimates(best_run, request, True, Method.EM, slots), None


def fit_dhngg_em(model: DHNGG, config: MAP, request: FitRequest) -> tuple[Estimates, None]:
    """Approximate the DHNGG by EM with static words and Dirichlet documents.

    The DHNGG's joint density has no mode, so EM starts from the result of `initialize_topics`, and
    uses the priors of that collapsed model.
    """
    problem, layout = request.build_gibbs_inputs(model)

    def initialize_restart(restart_index: int) -> Job[InitialState]:
        collapsed_state = yield from initialize_topics(
            problem, layout.shards, request, restart_index, MCMC.rough_sweeps, None
        )
        smoothed_counts, topic_totals = request.executor.run(
            collapsed_gibbs.smooth_word_counts, problem, collapsed_state.word_counts
        )
        topic_sizes = np.sum(np.asarray(collapsed_state.word_counts), 0)
        # Mask the slots that the topic search emptied, or EM would refill them with noise.
        is_active = (
            topic_sizes >= request.heuristics.fitting.em.empty_slot_threshold * topic_sizes.mean()
        ) | model.is_parametric
        weights = np.asarray(collapsed_state.prior.weights)[request.design.document_frame]
        document_prior = float(collapsed_state.prior.mass) * weights * is_active
        mixtures = (
            layout.gather_documents([shard_state.counts for shard_state in collapsed_state.shards])
            * is_active
            + document_prior
        )
        topic_words = np.divide(smoothed_counts, topic_totals)[: request.design.vocabulary_size]
        estimate = em.Estimate(mixtures / mixtures.sum(1, keepdims=True), topic_words)
        return estimate, em.Smoothing(document_prior, problem.search_heuristics.word_smoothing)

    best_run = _run_best_restart(
        initialize_restart, model.slot_count, config, request, SWEEP_WORK * MCMC.rough_sweeps
    )
    return _build_estimates(best_run, request, model.is_parametric, Method.APPROXIMATE_EM), None
