"""Fitting the DHNGG family by Gibbs sampling."""

import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Protocol

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from dyntopics._utils.errors import InputError, NumericalError
from dyntopics.fitting.alignment.across_chains import Run, find_best_run, pool_runs
from dyntopics.fitting.chains import run_chain
from dyntopics.fitting.fit_request import FitRequest
from dyntopics.fitting.initialization import collapsed_gibbs, gibbs_state
from dyntopics.fitting.initialization.collapsed_gibbs import CollapsedState
from dyntopics.fitting.initialization.initial_topics import initialize_topics
from dyntopics.fitting.initialization.lifetimes import initialize_lifetimes
from dyntopics.fitting.initialization.topic_search import SWEEP_WORK
from dyntopics.fitting.schedule import choose_batch_schedule
from dyntopics.fitting.workers import Job, run_jobs
from dyntopics.inference import gibbs
from dyntopics.inference.configs import MCMC
from dyntopics.inference.draw_summary import DrawSums, summarize_draw
from dyntopics.inference.em.layout import Segments, build_segments
from dyntopics.inference.gibbs.problem import HistoryCounts
from dyntopics.inference.gibbs.state import Atoms, Chain, DocumentState, GlobalState
from dyntopics.inference.runtime.compilation import bind_jax_context
from dyntopics.models import DHNGG, PLSA
from dyntopics.models.hyperparameters import HyperparameterValues
from dyntopics.results.estimates import Estimates, Method

ChainState = tuple[Chain, Any]
"""A `Chain` and its current `table_width`, which grows when a sweep overflows it."""


def _get_topic_words(state: GlobalState) -> Any:
    return state.topic_words


class GibbsSampler:
    """The `Sampler` that runs exact Gibbs sweeps of a DHNGG."""

    def __init__(
        self,
        model: DHNGG,
        config: MCMC,
        request: FitRequest,
        history_counts: HistoryCounts | None = None,
    ) -> None:
        self.config, self.request, self.executor = config, request, request.executor
        self.problem, self.layout = request.build_gibbs_inputs(model, history_counts)
        model = self.problem.model
        self.schedule = choose_batch_schedule(
            config,
            request.token_count,
            request.design.document_count,
            model.slot_count,
            request.heuristics.fitting,
        )
        self.knots = jax.device_get(self.problem.knots)
        self.held_out_by_lane: list[Segments] = []
        self.held_out: list[Segments] = []
        if request.held_out is not None:
            shard_rows = [np.ravel(blocks.document_index) for blocks in self.layout.shards]
            shard_counts = [
                request.held_out[row_indices].multiply(row_indices[:, None] >= 0).tocsr()
                for row_indices in shard_rows
            ]
            for counts in shard_counts:
                counts.eliminate_zeros()
            self.held_out_by_lane = build_segments(
                shard_counts,
                model.slot_count,
                request.padding.create_namespace("held-out"),
                self.executor,
            )
            self.held_out = [
                segments._replace(row=row_indices[np.asarray(segments.row)].clip(0))
                for segments, row_indices in zip(self.held_out_by_lane, shard_rows, strict=True)
            ]

    def initialize_chain(self, chain: int) -> Job[ChainState]:
        """Run the topic search, and return the initial state of chain `chain`."""
        problem, shards = self.problem, self.layout.shards
        collapsed_state = yield from initialize_topics(
            problem, shards, self.request, chain, self.config.rough_sweeps, self.config.start_topics
        )
        return self.build_initial_state(collapsed_state, chain)

    def build_initial_state(
        self,
        collapsed_state: CollapsedState,
        chain_index: int,
        values: HyperparameterValues | None = None,
    ) -> ChainState:
        """Return the exact sampler's initial state, converted from `collapsed_state`.

        If topics have lifetimes but constant weights, the lifetimes are initialized first.
        """
        problem, shards = self.problem, self.layout.shards
        if problem.model.has_time_varying_weights and not problem.model.weights:
            collapsed_state = initialize_lifetimes(
                problem, shards, collapsed_state, self.request, chain_index
            )
        return gibbs_state.initialize_chain(
            problem, shards, collapsed_state, self.executor, values
        ), problem.table_width

    def precompile(self) -> None:
        """Run a discarded sweep of one shard, to compile the kernels during initialization."""
        problem = self.problem
        shards = self.layout.shards[:1]
        executor = self.executor.to_single_host()
        topics = executor.distribute_shards(
            [np.asarray(shards[0].words).astype(np.int16) % problem.model.slot_count]
        )
        collapsed_state = collapsed_gibbs.assign_topics(problem, shards, topics, 1.0, executor)
        chain = gibbs_state.initialize_chain(problem, shards, collapsed_state, executor)
        sweep_result = gibbs.run_sweep(self.request.derive_key(), problem, shards, chain, executor)
        summarize_draw(problem, shards, *sweep_result, self.held_out_by_lane[:1], executor)

    def restore_state(self, leaves: list[Any]) -> ChainState:
        """Return the `ChainState` with the pytree leaves `leaves`, placed on the devices."""
        leaf: Any = 0
        hyperparameters = dict.fromkeys(self.problem.model.get_hyperparameters(), leaf)
        shard_count = len(self.layout.shards)
        state = GlobalState(hyperparameters, Atoms(leaf, leaf, leaf), leaf, leaf)
        treedef = jax.tree.structure((Chain(state, [DocumentState(*[leaf] * 4)] * shard_count), 0))
        (state, documents), table_width = jax.tree.unflatten(treedef, leaves)
        return Chain(
            self.executor.device_put(state), self.executor.distribute_shards(documents)
        ), table_width

    def run_step(
        self, key: PRNGKeyArray, state: ChainState, is_retained: bool
    ) -> tuple[ChainState, Any]:
        """Run one sweep, and return the new state and, if `is_retained`, the summary of its draw.

        A sweep that overflows `table_width` is repeated with the same `key` and a larger width.
        """
        problem, shards = replace(self.problem, table_width=int(state[1])), self.layout.shards
        chain, info = gibbs.run_sweep(key, problem, shards, state[0], self.executor)
        while info.overflow_count:
            problem = problem.grow_table_capacity()
            chain, info = gibbs.run_sweep(key, problem, shards, state[0], self.executor)
        if not np.isfinite(float(info.totals.log_likelihood)):
            raise NumericalError(
                "The sampler left the range of float32.",
                "Use less extreme hyperparameters or priors.",
            )
        if self.executor.hosts.size > 1:
            self._check_hosts_agree(chain.state)
        draw_summary = (
            summarize_draw(problem, shards, chain, info, self.held_out_by_lane, self.executor)
            if is_retained
            else None
        )
        return (chain, problem.table_width), draw_summary

    def gather_mixtures(self, sums: DrawSums) -> np.ndarray:
        """Return the summed mixtures in corpus order."""
        return self.layout.gather_documents(sums.mixtures)

    def take_snapshot(self, state: ChainState) -> dict[str, Any]:
        """Return the document-topic counts and the topic-word distributions of `state`."""
        counts = self.layout.gather_documents(
            [shard_state.counts for shard_state in state[0].documents]
        )
        topic_words = np.asarray(self.executor.run(_get_topic_words, state[0].state))
        return {
            "counts": counts,
            "topic_words": topic_words[:, : self.request.design.vocabulary_size],
        }

    def summarize_best_run(self, best_run: Run) -> tuple[np.ndarray | None, Any]:
        """Return the slots to report and the state from which a later fit can start.

        This sampler retains no state, and leaves the choice of slots to `pool_runs`.
        """
        return None, None

    def _check_hosts_agree(self, state: GlobalState) -> None:
        """Raise `InputError` if a checksum of `state` differs between hosts.

        Each host draws the global state itself from the same statistics and keys, so the copies
        must be identical.
        """
        arrays = jax.tree.leaves(state._replace(foreground_words=state.foreground_words[-1].max(0)))
        checksum = zlib.crc32(b"".join(np.asarray(array).tobytes() for array in arrays))
        if np.ptp(self.executor.hosts.all_gather(np.array(checksum, np.uint32))):
            raise InputError(
                "The hosts round differently.", "Use the same hardware and JAX on all."
            )


class GibbsWarmStart(Protocol):
    """An earlier fit from which the chains start."""

    def create_sampler(self, model: DHNGG, config: MCMC, request: FitRequest) -> GibbsSampler: ...


def fit_gibbs(
    model: DHNGG | PLSA, config: MCMC, request: FitRequest, warm_start: GibbsWarmStart | None = None
) -> tuple[Estimates, Any]:
    """Run `config.chains` Gibbs chains and pool them. A PLSA model is sampled as LDA."""
    if isinstance(model, PLSA):
        model = model.to_lda(request.design)
    sampler = (warm_start.create_sampler if warm_start else GibbsSampler)(model, config, request)
    init_work = SWEEP_WORK * config.rough_sweeps
    jobs = [
        run_chain(sampler, request, chain_index, init_work, keep_state=bool(warm_start))
        for chain_index in range(config.chains)
    ]
    total_work = config.chains * (init_work + sampler.schedule.step_count)
    with ThreadPoolExecutor(1) as thread_pool:
        precompilation = thread_pool.submit(bind_jax_context(sampler.precompile))
        runs = run_jobs(
            jobs, total_work, request.progress, request.executor.allocate_threads(config.chains)
        )
    precompilation.result()
    slots, next_state = sampler.summarize_best_run(runs[find_best_run(runs)])
    alignment = request.heuristics.fitting.alignment
    estimates = pool_runs(
        runs, sampler.knots, request.design, model.is_parametric, Method.GIBBS, alignment, slots
    )
    return estimates, next_state
