"""`run_inference`, which serves both batch fits and streams, and the `fit` entry point."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus import Corpus
from dyntopics.corpus.corpus import as_corpus
from dyntopics.corpus.text.preprocessor import match_seeds
from dyntopics.declarations import serialize_declaration, serialize_model
from dyntopics.fitting.algorithms.em import fit_dhngg_em, fit_plsa_em
from dyntopics.fitting.algorithms.gibbs import fit_gibbs
from dyntopics.fitting.algorithms.svi_nuts import run_program
from dyntopics.fitting.distributed_corpus import distribute_corpus
from dyntopics.fitting.document_clusters import assign_topics_to_clusters
from dyntopics.fitting.fit_request import FitRequest
from dyntopics.fitting.memory_estimate import estimate_bytes, require_memory
from dyntopics.fitting.termination import handle_sigterm
from dyntopics.heuristics import serialize_heuristics
from dyntopics.heuristics.fitting import FittingHeuristics
from dyntopics.inference.configs import MAP, MCMC, NUTS, SVI, InferenceConfig
from dyntopics.inference.runtime.compilation import kernel_context
from dyntopics.inference.runtime.distributed import Hosts
from dyntopics.inference.runtime.executor import Executor
from dyntopics.models import DHNGG, PLSA, Design, Model, get_program
from dyntopics.results.estimates import Estimates
from dyntopics.results.fit import Fit
from dyntopics.results.period_statistics import PeriodStatistics
from dyntopics.results.training_data import TrainingData

GENERIC_METHODS: dict[type, Any] = {SVI: run_program, NUTS: run_program, MAP: run_program}
METHODS: dict[type, dict[type, Any]] = {
    DHNGG: {MCMC: fit_gibbs, MAP: fit_dhngg_em},
    PLSA: {MAP: fit_plsa_em, MCMC: fit_gibbs, SVI: run_program, NUTS: run_program},
}
"""The algorithm by model type and inference config type. A model's first entry is its default."""


class WarmStart(Protocol):
    """What a fit inherits from an earlier one: also an `EMWarmStart` or a `GibbsWarmStart`."""

    @property
    def is_first(self) -> bool:
        """Whether there is no earlier fit yet, so that the kernels must still be compiled."""

    @property
    def min_topics(self) -> int:
        """The lower bound on an automatic `max_topics`."""


class InferenceResult(NamedTuple):
    declaration: dict[str, Any]
    """The resolved model, the inference configuration, the seed and the heuristics."""
    estimates: Estimates
    state: Any
    """The Gibbs sampler's state for the next `WarmStart`, if it was given one."""


def _resolve_config(model: Any, inference: InferenceConfig | None) -> InferenceConfig:
    """Return `inference`, or the model's default if it is None; raise if it is unsupported."""
    get_program(model)
    methods = METHODS.get(type(model), GENERIC_METHODS)
    config = next(iter(methods))() if inference is None else inference
    if type(config) not in methods:
        supported = " or ".join(f"dt.{config_type.__name__}()" for config_type in methods)
        config_name = (
            f"dt.{type(config).__name__}()" if isinstance(config, InferenceConfig) else repr(config)
        )
        raise InputError(
            f"{serialize_model(model)['kind']} cannot be fitted with {config_name}.",
            f"Use {supported}.",
            "inference",
            config,
        )
    return config


def _resolve_model(model: Any, design: Design, min_topics: int) -> Any:
    """Return `model` with numbers in place of "auto"."""
    if isinstance(model, DHNGG):
        return model.resolve_sizes(design.document_count, min_topics)
    if isinstance(model, PLSA):
        return PLSA(model.topics, *model.resolve_smoothing(design))
    return model


def _build_declaration(model: Any, config: InferenceConfig, request: FitRequest) -> dict[str, Any]:
    return {
        "model": serialize_model(model),
        "inference": serialize_declaration(config),
        "seed": request.seed,
        "heuristics": serialize_heuristics(request.heuristics),
    }


def run_inference(
    model: Any, config: InferenceConfig, request: FitRequest, warm_start: WarmStart | None = None
) -> InferenceResult:
    """Resolve `model` for the corpus, check the memory, and run the algorithm of `config`."""
    corpus, host_count = request.corpus, request.executor.hosts.size
    model = _resolve_model(model, request.design, warm_start.min_topics if warm_start else 0)
    declaration = _build_declaration(model, config, request)
    if isinstance(model, DHNGG):
        seeds = match_seeds(model.words.seeds, corpus.preprocessor, corpus.vocabulary)
        model = model.replace_seeds(seeds)
    required_bytes = estimate_bytes(model, config, corpus, request.heuristics.fitting)
    if warm_start and not warm_start.is_first:
        del required_bytes["compiler"]
    require_memory(required_bytes)
    algorithm = METHODS.get(type(model), GENERIC_METHODS)[type(config)]
    # A compiled NumPyro program embeds corpus data, so it bypasses the compilation cache.
    with (
        nullcontext() if algorithm is run_program else kernel_context(),
        handle_sigterm(host_count)
        if request.checkpoint_directory or host_count > 1
        else nullcontext(),
    ):
        options = {"warm_start": warm_start} if warm_start else {}
        estimates, state = algorithm(model, config, request, **options)
    return InferenceResult(declaration, estimates, state)


def estimate_memory(
    model: Model | Callable[..., Any], corpus: Corpus, inference: InferenceConfig | None = None
) -> int:
    """Estimate the memory that `fit` needs in addition to the corpus.

    `fit` raises `InputError` if the estimate exceeds the free memory.

    Args:
        model: A model such as `DHNGG()`, or a NumPyro program, which is assumed to have ten static
            topics.
        corpus: The training documents.
        inference: The inference configuration. None selects the same default as in `fit`.

    Returns:
        The approximate number of bytes.
    """
    config = _resolve_config(model, inference)
    return int(sum(estimate_bytes(model, config, as_corpus(corpus), FittingHeuristics()).values()))


def fit(
    model: Model | Callable[..., Any],
    corpus: Corpus,
    inference: InferenceConfig | None = None,
    *,
    seed: int = 0,
    held_out: Any = None,
    progress: bool | None = None,
    checkpoint: str | Path | None = None,
    device: Any = None,
) -> Fit:
    """Fit a model or a NumPyro program to `corpus`.

    Args:
        model: A model such as `DHNGG()`, or a NumPyro program `program(design, words=None)`.
        corpus: The training documents.
        inference: `MCMC` or `MAP` for the DHNGG family; `MAP`, `MCMC`, `SVI` or `NUTS` for `PLSA`;
            `SVI`, `NUTS` or `MAP` for any other model. None selects the first of these, with its
            default arguments.
        seed: The random seed, a non-negative integer.
        held_out: Held-out counts with the shape of `corpus.counts`, as from `corpus.split()`. They
            are scored, and never trained on.
        progress: Whether to show a progress bar. None shows it in terminals and notebooks.
        checkpoint: A directory for checkpoints. Repeating an interrupted call resumes from them.
            `MAP` does not support checkpoints.
        device: "cpu", "gpu" or "tpu", optionally with an index as in "gpu:1", or JAX devices. None
            selects all devices of JAX's default backend.

    Returns:
        The fitted model.
    """
    config = _resolve_config(model, inference)
    if checkpoint is not None and isinstance(config, MAP):
        remedy = Message("Omit {}.", Argument("checkpoint"))
        raise InputError("dt.MAP() does not write checkpoints.", remedy, "checkpoint", checkpoint)
    executor = Executor(device, Hosts.from_runtime())
    request = FitRequest.from_arguments(
        corpus,
        held_out,
        seed,
        executor=executor,
        progress=progress,
        checkpoint_directory=None if checkpoint is None else Path(checkpoint).expanduser(),
    )
    request = replace(request, declaration=_build_declaration(model, config, request))
    request = distribute_corpus(request)
    declaration, estimates, _ = run_inference(model, config, request)
    training_data = replace(
        TrainingData.from_corpus(request.corpus, request.held_out),
        remote_counts=request.remote_counts,
    )
    if executor.hosts.size > 1:
        local_statistics = PeriodStatistics.compute(
            training_data, estimates.mixtures, request.heuristics.results.importance
        )
        statistics = executor.hosts.all_reduce(
            [array.astype(np.float32) for array in local_statistics]
        )
        estimates = estimates._replace(statistics=PeriodStatistics(*map(np.float64, statistics)))
    elif estimates.topic_count >= request.heuristics.results.relations.min_clustered_topics:
        clusters = assign_topics_to_clusters(
            request.corpus.counts,
            estimates.mixtures[:, : estimates.topic_count],
            declaration["model"].get("max_topics", estimates.topic_count),
            request.heuristics.results.relations,
        )
        estimates = estimates._replace(document_clusters=clusters)
    return Fit(declaration, training_data, estimates)
