"""Fitting any NumPyro program with NumPyro's SVI or NUTS."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import Array, PRNGKeyArray
from numpyro import handlers
from numpyro.infer import Trace_ELBO, autoguide, init_to_uniform

from dyntopics._utils.errors import InputError, NumericalError
from dyntopics.fitting.algorithms.program_sites import (
    Program,
    check_sites,
    read_sites,
    summarize_sites,
)
from dyntopics.fitting.alignment.across_chains import pool_runs
from dyntopics.fitting.chains import run_chain
from dyntopics.fitting.fit_request import FitRequest, RandomPurpose
from dyntopics.fitting.schedule import Schedule
from dyntopics.fitting.workers import Job, run_jobs
from dyntopics.inference.configs import MAP, NUTS, SVI
from dyntopics.inference.draw_summary import DrawSums
from dyntopics.models import Design, get_program
from dyntopics.models.knots import Knots
from dyntopics.results.estimates import Estimates, Method, StopReason


def _create_document_plate(design: Design, words: Array) -> numpyro.plate:
    return design.documents()


def _block_other_sites(program: Program, names: list[str]) -> Program:
    """Return `program` with only its plates and the sites in `names` visible, for a sub-guide."""

    def is_hidden(site: dict[str, Any]) -> bool:
        return site["type"] != "plate" and site["name"] not in names

    return handlers.block(handlers.seed(program, 0), is_hidden)


class ProgramSampler(ABC):
    """A `Sampler` whose state is that of a NumPyro inference algorithm.

    Subclasses define how to initialize the state, update it, and read latent values from it.
    """

    def __init__(self, program: Program, request: FitRequest, warmup: int, draws: int) -> None:
        self.program = program
        heuristics = request.heuristics.fitting
        self.init_strategy = init_to_uniform(radius=heuristics.program.initial_radius)
        self.schedule = Schedule(warmup, draws, 1, heuristics.schedule.draws_per_batch)
        self.request = request
        self.words = request.executor.device_put(request.token_words)
        self.sites = check_sites(program, request.design, self.words)
        period_count = request.design.frames
        self.knots = Knots.from_positions(
            np.arange(period_count if self.sites.has_dynamic_words else 1), period_count
        )
        self.held_out = request.build_held_out_segments(self.sites.topic_count)
        self._summarize_jitted = jax.jit(self._summarize_state)

    @abstractmethod
    def initialize_state(self, key: Array) -> Any: ...

    @abstractmethod
    def update_state(self, state: Any, is_retained: bool) -> Any: ...

    @abstractmethod
    def get_latents(
        self, key: PRNGKeyArray, state: Any
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """Return the program's latent values at `state`, and the sampler's diagnostics."""

    def initialize_chain(self, chain: int) -> Job[Any]:
        yield 0
        return self.initialize_state(
            jax.random.key_data(self.request.derive_key(chain, RandomPurpose.INITIALIZATION))
        )

    def restore_state(self, leaves: list[Any]) -> Any:
        treedef = jax.tree.structure(self.initialize_state(jax.random.PRNGKey(0)))
        return jax.tree.unflatten(treedef, self.request.executor.device_put(leaves))

    def gather_mixtures(self, sums: DrawSums) -> np.ndarray:
        return np.asarray(sums.mixtures[0])

    def run_step(self, key: PRNGKeyArray, state: Any, is_retained: bool) -> tuple[Any, Any]:
        state = jax.block_until_ready(self.update_state(state, is_retained))
        if not is_retained:
            return state, None
        draw, sums = self._summarize_jitted(key, state, self.words, self.held_out)
        if not np.isfinite(draw.scalars["word_log_likelihood"]):
            raise NumericalError(
                "The program's log likelihood is not finite.",
                "Check that every word has a positive probability; for SVI, lower learning_rate.",
            )
        return state, (draw, sums)

    def take_snapshot(self, state: Any) -> dict[str, Any]:
        _, sums = self._summarize_jitted(
            self.request.derive_key(), state, self.words, self.held_out
        )
        return {"mixtures": sums.mixtures[0], "topic_words": sums.topic_words}

    def _summarize_state(self, key: PRNGKeyArray, state: Any, words: Array, held_out: Any) -> Any:
        latents, diagnostics = self.get_latents(key, state)
        sites = read_sites(self.program, latents, self.request.design, words)
        draw, sums = summarize_sites(sites, self.request.design, self.knots, held_out)
        return draw._replace(scalars=draw.scalars | diagnostics), sums


class SVISampler(ProgramSampler):
    """SVI as a `Sampler`: warmup steps optimize the guide, and retained steps draw from it.

    Global sites with more than `config.point_above` elements, or all sites if `all_points`, get
    point estimates (`AutoDelta`). The others get a mean-field normal guide (`AutoNormal`).
    """

    def __init__(
        self, program: Program, config: SVI, request: FitRequest, all_points: bool = False
    ) -> None:
        super().__init__(program, request, config.steps, config.draws)
        document_count = len(request.corpus)
        batch_size = config.batch_size or max(
            document_count * request.heuristics.fitting.program.tokens_per_batch // len(self.words),
            1,
        )
        self.minibatch_design = replace(request.design, batch_size=min(batch_size, document_count))
        self.config, site_sizes = config, self.sites.global_site_sizes
        self.point_sites = [
            name for name, size in site_sizes.items() if all_points or size > config.point_above
        ]
        self.point_sites += self.sites.document_sites * all_points
        self._initialize = jax.jit(lambda key, words: self._build_svi(key, words)[1])
        self._update = jax.jit(
            lambda state, words: self._build_svi(jax.random.PRNGKey(0), words)[0].update(
                state, self.minibatch_design, words
            )[0]
        )

    def _build_svi(self, key: Array, words: Array) -> tuple[numpyro.infer.SVI, Any]:
        """Return a new, initialized `SVI` and its initial state. Call this only under `jit`.

        An eager initialization compiles hundreds of operations one by one. A traced one leaves
        tracers in the guide, so each jitted function builds its own; XLA drops an unused state.
        """
        guide = autoguide.AutoGuideList(self.program, create_plates=_create_document_plate)
        latent_sites = (*self.sites.global_site_sizes, *self.sites.document_sites)
        for guide_class, site_names in (
            (autoguide.AutoDelta, self.point_sites),
            (autoguide.AutoNormal, [name for name in latent_sites if name not in self.point_sites]),
        ):
            if site_names:
                guide.append(
                    guide_class(
                        _block_other_sites(self.program, site_names),
                        init_loc_fn=self.init_strategy,
                        create_plates=_create_document_plate,
                    )
                )

        def compute_step_size(step: Array) -> Array:
            return self.config.learning_rate * jnp.cos(jnp.pi / 2 * step / self.config.steps) ** 2

        optimizer = numpyro.optim.Adam(compute_step_size)
        svi = numpyro.infer.SVI(self.program, guide, optimizer, Trace_ELBO())
        return svi, svi.init(key, self.minibatch_design, words)

    def initialize_state(self, key: Array) -> Any:
        # An update commits its result to the device, and would be compiled again for that.
        return self.request.executor.device_put(self._initialize(key, self.words))

    def update_state(self, state: Any, is_retained: bool) -> Any:
        return state if is_retained else self._update(state, self.words)

    def get_latents(
        self, key: PRNGKeyArray, state: Any
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        svi, _ = self._build_svi(jax.random.PRNGKey(0), self.words)
        parameters = svi.get_params(state)
        guide = handlers.substitute(handlers.seed(svi.guide, key), parameters)
        return parameters | guide(self.request.design, self.words), {}


class NUTSSampler(ProgramSampler):
    def __init__(self, program: Program, config: NUTS, request: FitRequest) -> None:
        super().__init__(program, request, config.warmup, config.draws)
        self.arguments = (request.design, self.words)
        self.nuts = numpyro.infer.NUTS(
            program, max_tree_depth=config.max_tree_depth, init_strategy=self.init_strategy
        )
        self._sample = jax.jit(lambda state: self.nuts.sample(state, self.arguments, {}))

    def initialize_state(self, key: Array) -> Any:
        return self.nuts.init(key, self.schedule.warmup, None, self.arguments, {})

    def update_state(self, state: Any, is_retained: bool) -> Any:
        return self._sample(state)

    def get_latents(
        self, key: PRNGKeyArray, state: Any
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        diagnostics = {
            "diverging": state.diverging,
            "energy": state.energy,
            "n_steps": state.num_steps,
        }
        return self.nuts.postprocess_fn(self.arguments, {})(state.z), diagnostics


def _hash_program(program: Program, request: FitRequest) -> str:
    """Return a SHA-256 of the lowered computation of `program`'s densities and site values.

    The lowered text includes every constant that the program uses.
    """

    def trace_sites(key: PRNGKeyArray, words: Array) -> Any:
        sites = handlers.trace(handlers.seed(program, key)).get_trace(request.design, words)
        samples = {name: site for name, site in sites.items() if site["type"] == "sample"}
        densities = [
            site["fn"].log_prob(site["value"]) * (1 if site["scale"] is None else site["scale"])
            for site in samples.values()
        ]
        return densities, {name: site["value"] for name, site in sites.items()}

    lowered = jax.jit(trace_sites).lower(request.derive_key(), request.token_words)
    return hashlib.sha256(lowered.as_text().encode()).hexdigest()


def run_program(
    model: Any, config: SVI | NUTS | MAP, request: FitRequest
) -> tuple[Estimates, None]:
    """Fit the NumPyro program of `model` by NUTS, SVI, or gradient ascent for a `MAP` config."""
    if request.executor.hosts.size > 1:
        raise InputError(
            "SVI and NUTS run on one host.",
            "On several, use EM or Gibbs sampling.",
            "inference",
            config,
        )
    program, chain_count = get_program(model), 1
    if request.checkpoint_directory:
        request = replace(
            request, declaration=request.declaration | {"code": _hash_program(program, request)}
        )
    sampler: ProgramSampler
    if isinstance(config, NUTS):
        sampler = NUTSSampler(program, config, request)
        chain_count = config.chains
        method = Method.NUTS
    elif isinstance(config, SVI):
        sampler, method = SVISampler(program, config, request), Method.SVI
    else:
        svi_config = SVI(config.iterations or SVI.steps, len(request.corpus), draws=1)
        sampler = SVISampler(program, svi_config, request, all_points=True)
        chain_count, method = config.restarts, Method.GRADIENT_ASCENT
    # NumPyro's handler stack is global, so the chains cannot run in parallel threads.
    jobs = [run_chain(sampler, request, chain_index) for chain_index in range(chain_count)]
    runs = run_jobs(jobs, chain_count * sampler.schedule.step_count, request.progress)
    if isinstance(config, MAP):
        runs = [max(runs, key=lambda run: run.traces["lp"][0])]
    estimates = pool_runs(
        runs, sampler.knots, request.design, True, method, request.heuristics.fitting.alignment
    )
    return estimates._replace(
        stop_reason=StopReason.ITERATIONS if isinstance(config, MAP) else None
    ), None
