"""The Gibbs sampler as a kernel for `numpyro.infer.MCMC`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array
from numpyro.infer.mcmc import MCMCKernel
from numpyro.util import is_prng_key

from dyntopics._utils.errors import create_argument_error
from dyntopics.corpus import Corpus
from dyntopics.fitting.fit_request import FitRequest
from dyntopics.fitting.initialization import collapsed_gibbs, gibbs_state
from dyntopics.inference import gibbs
from dyntopics.inference.configs import MCMC
from dyntopics.inference.draw_summary import compute_label_free_scalars
from dyntopics.inference.gibbs.layout import build_layout
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.gibbs.state import Chain
from dyntopics.inference.runtime.executor import InlineExecutor
from dyntopics.inference.runtime.padding import PaddingPolicy
from dyntopics.models import DHNGG

MAX_TABLE_CELLS = 2**21


class GibbsState(NamedTuple):
    z: dict[str, Array]
    chain: Chain
    is_exact: Array
    """False from the first sweep that overflows the table capacity; `z` is then NaN."""
    rng_key: Array


def _call_in_32_bits(function: Callable[[Any], GibbsState], argument: Any) -> GibbsState:
    """Call `function(argument)` in 32-bit mode, even under JAX_ENABLE_X64.

    In that case `function` is lowered eagerly with `jax.export`, because NumPyro's loop would lower
    it in 64-bit mode.
    """
    if not jax.config.values["jax_enable_x64"]:
        return function(argument)
    shapes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), argument)
    with jax.enable_x64(False):
        exported = jax.export.export(jax.jit(function))(shapes)
    return exported.call(argument)


class GibbsKernel(MCMCKernel):
    """The DHNGG Gibbs sampler as a kernel for `numpyro.infer.MCMC`.

    The samples contain the learned hyperparameters, `weights` (period x slot), and scalars that are
    invariant to label switching. Slots are not aligned between chains.

    Args:
        model: A model of the DHNGG family.
        corpus: The training documents.
        rough_sweeps: The number of approximate collapsed Gibbs sweeps that initialize a chain.
        keep_words: Whether the samples also contain `topic_words`.
    """

    @jax.enable_x64(False)
    def __init__(
        self,
        model: DHNGG,
        corpus: Corpus,
        rough_sweeps: int = MCMC.rough_sweeps,
        keep_words: bool = False,
    ) -> None:
        if not isinstance(model, DHNGG):
            raise create_argument_error(
                "model", model, "GibbsKernel samples the DHNGG family; pass one such as dt.DHNGG()."
            )
        request = FitRequest.from_arguments(corpus)
        self.executor = InlineExecutor()
        problem = self.executor.device_put(
            Problem.build(model, request.design, PaddingPolicy(), self.executor.platform)
        )
        self.shards = build_layout(
            request.design, request.token_words, PaddingPolicy(), self.executor, shard_count=1
        ).shards
        # NumPyro's loop cannot retry a sweep with a larger `table_width`, so it starts large.
        max_length = problem.max_document_length
        width_bits = min(
            (max_length + 1).bit_length(), (MAX_TABLE_CELLS // max_length).bit_length()
        )
        self.problem = replace(problem, table_width=max(problem.table_width, 2**width_bits))
        search = request.heuristics.fitting.search
        self.initial_mass = search.initial_mass_per_topic * problem.model.slot_count
        self.rough_sweeps, self.keep_words = rough_sweeps, keep_words

    @property
    def sample_field(self) -> str:
        return "z"

    def init(self, rng_key: Array, *args: Any, **kwargs: Any) -> GibbsState:
        """Return the initial state for `rng_key`, a key or a batch of keys. Ignore the rest."""
        initialize = (
            self._initialize_state if is_prng_key(rng_key) else jax.vmap(self._initialize_state)
        )
        return _call_in_32_bits(jax.jit(initialize), rng_key)

    def sample(self, state: GibbsState, model_args: Any, model_kwargs: Any) -> GibbsState:
        """Return `state` after one Gibbs sweep. Ignore `model_args` and `model_kwargs`."""
        sweep = self._sweep if is_prng_key(state.rng_key) else jax.vmap(self._sweep)
        return _call_in_32_bits(sweep, state)

    def _initialize_state(self, key: Array) -> GibbsState:
        problem = self.problem
        shards = self.shards
        slot_count = self.problem.model.slot_count
        key, topic_key, sweep_key = jax.random.split(key, 3)

        def sweep(
            index: Array, collapsed_state: collapsed_gibbs.CollapsedState
        ) -> collapsed_gibbs.CollapsedState:
            key = jax.random.fold_in(sweep_key, index)
            return collapsed_gibbs.run_sweep(key, problem, shards, collapsed_state, self.executor)

        assignments = [
            jax.random.randint(topic_key, shards[0].words.shape, 0, slot_count, jnp.int16)
        ]
        collapsed_state = collapsed_gibbs.assign_topics(
            problem, shards, assignments, self.initial_mass, self.executor
        )
        collapsed_state = jax.lax.fori_loop(0, self.rough_sweeps, sweep, collapsed_state)
        chain = gibbs_state.initialize_chain(problem, shards, collapsed_state, self.executor)
        # The initial values of `z` are placeholders: only their shapes are used.
        info = jax.eval_shape(
            lambda: gibbs.run_sweep(key, problem, shards, chain, self.executor)[1]
        )
        return self._build_state(key, chain, jax.tree.map(jnp.ones_like, info), jnp.array(True))

    def _sweep(self, state: GibbsState) -> GibbsState:
        key, sweep_key = jax.random.split(state.rng_key)
        chain, info = gibbs.run_sweep(
            sweep_key, self.problem, self.shards, state.chain, self.executor
        )
        return self._build_state(key, chain, info, state.is_exact & (info.overflow_count == 0))

    def _build_state(
        self, key: Array, chain: Chain, info: gibbs.SweepInfo, is_exact: Array
    ) -> GibbsState:
        z = compute_label_free_scalars(self.problem, chain.state, info) | {
            "weights": chain.state.atoms.weights
        }
        if self.keep_words:
            z["topic_words"] = chain.state.topic_words.swapaxes(1, 2)
        z = {name: jnp.where(is_exact, value, jnp.nan) for name, value in z.items()}
        return GibbsState(z, chain, is_exact, key)
