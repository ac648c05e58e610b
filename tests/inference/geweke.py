"""Geweke joint-distribution test of the Gibbs sampler against prior draws of the NumPyro program.

Independent chains start from prior draws and alternate a Gibbs sweep with resampling the words
from the program. A correct sweep preserves the joint distribution, so each statistic's change
from start to end has mean zero. Its standard error needs no autocorrelation estimate, because
the chains are independent.
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import handlers
from scipy.stats import norm

from dyntopics.inference import gibbs
from dyntopics.inference.gibbs.layout import build_layout
from dyntopics.inference.gibbs.problem import HistoryCounts, Problem
from dyntopics.inference.gibbs.state import Atoms, Chain, DocumentState, GlobalState
from dyntopics.inference.runtime.executor import InlineExecutor
from dyntopics.inference.runtime.padding import PaddingPolicy
from dyntopics.models import Design
from dyntopics.models.distributions.seating import Seating
from dyntopics.models.distributions.special_functions import expm1_over, log_expm1
from dyntopics.models.hyperparameters import select_priors
from dyntopics.models.priors import get_document_latent, get_document_mass

FALSE_ALARM_RATE = 1e-3
ROUNDING_ERROR, MIN_RELATIVE_MOVEMENT = 1e-5, 0.05
# Period 2 is empty, one document is empty, and three knots are unevenly spaced.
DESIGN = Design(
    6, 4, np.array([0, 1, 1, 3, 4, 5, 0, 5]), np.array([7, 9, 1, 5, 0, 3, 4, 2]), "abcd"
)
NUM_DOCUMENTS = len(DESIGN.document_length)
VOCABULARY_SIZE = DESIGN.vocabulary_size
HISTORY_TOKENS_PER_TOPIC = 6
NUM_TOKENS = int(DESIGN.document_length.sum())


class SmallPaddingPolicy(PaddingPolicy):
    def get_capacity(self, name, required_size, min_size=1, power_of_two=False):
        return required_size + 2 * (name != "longest")

    def get_tuned_size(self, name, optimum):
        return 2 if name == "lanes" else optimum


class GewekeHarness:
    """Converts between the program's sample sites and the sampler's state.

    If `is_sharded`, there are two shards and two topic chunks, arrays are padded, and topics have
    history counts. Outside a sweep, `DocumentState` is in corpus order and covers all hosts.
    """

    def __init__(self, model, is_sharded, executor):
        self.model = model
        self.executor = executor
        padding = SmallPaddingPolicy() if is_sharded else PaddingPolicy()
        history_counts = HistoryCounts(
            np.zeros((VOCABULARY_SIZE + 1, model.max_topics), np.int32), 0
        )
        problem = Problem.build(
            model, DESIGN, padding, "cpu", history_counts if is_sharded else None
        )
        self.problem = executor.device_put(replace(problem, num_topic_chunks=1 + is_sharded))
        self.rows = np.arange(executor.hosts.rank, NUM_DOCUMENTS, executor.hosts.size)
        self.tokens = np.flatnonzero(np.isin(DESIGN.token_document, self.rows))
        host_design = Design(
            6, VOCABULARY_SIZE, DESIGN.document_frame[self.rows], DESIGN.document_length[self.rows]
        )
        layout = build_layout(
            host_design, np.zeros(len(self.tokens), int), padding, executor, 1 + is_sharded
        )
        self.shards = executor.device_put(layout.shards)
        self.token_indices = layout.compute_token_indices()
        self.lane_rows = np.stack([blocks.document_index for blocks in self.shards])
        self.lane_indices = np.argsort(self.lane_rows.ravel())[-len(self.rows) :]

    def pad_vocabulary(self, array, axis=0):
        widths = [(0, 0)] * array.ndim
        widths[axis] = (0, len(self.problem.word_multiplicities) - VOCABULARY_SIZE)
        return jnp.pad(array, widths)

    def run_program(self, key, site_values=None):
        program = handlers.substitute(
            handlers.seed(self.model.program, key), data=site_values or {}
        )
        return {
            name: site["value"] for name, site in handlers.trace(program).get_trace(DESIGN).items()
        }

    def scatter_tokens(self, array, fill):
        shape = (len(self.shards), *self.shards[0].words.shape)
        padded = jnp.full(np.prod(shape), fill).at[self.token_indices].set(array[self.tokens])
        return padded.reshape(shape)

    def scatter_documents(self, array):
        is_padding = (self.lane_rows < 0).reshape(self.lane_rows.shape + (1,) * (array.ndim - 1))
        return jnp.where(
            is_padding, array.dtype.type(array.ndim == 1), array[self.rows[self.lane_rows]]
        )

    def sample_prior(self, key):
        sites = self.run_program(key)
        hyperparameters = {
            name: jnp.asarray(sites.get(name, value), float)
            for name, value in self.model.get_hyperparameters().items()
        }
        factors = sites.get("log_factors", jnp.zeros_like(sites["weights"]))
        uniform = jnp.full(DESIGN.vocabulary_size, -np.log(DESIGN.vocabulary_size), float)
        foreground_words = [
            sites[f"log_words_{knot}"].T for knot in range(self.problem.knots.num_knots)
        ]
        log_jumps = sites.get("log_jumps", jnp.zeros(self.model.max_topics))
        state = GlobalState(
            hyperparameters,
            Atoms(log_jumps, sites["alive"], factors),
            self.pad_vocabulary(jnp.exp(sites.get("log_base", uniform))),
            self.pad_vocabulary(jnp.exp(jnp.stack(foreground_words)), axis=1),
        )
        counts, tables, log_latent = Seating.unpack(sites["seating"])
        exponent = expm1_over(hyperparameters["document_discount"], jax.nn.softplus(log_latent))
        exponent *= get_document_mass(hyperparameters, DESIGN.document_frame)
        return state, DocumentState(sites["topics"], counts, tables, exponent), sites["words"]

    def build_sweep_inputs(self, key, state, documents, words):
        """Return the arguments of `gibbs.run_sweep`: key, problem, shards and chain."""
        problem, (sweep_key, history_key) = self.problem, jax.random.split(key)
        if problem.history_counts is not None:
            logits = jnp.log(state.foreground_words[0])
            shape = (HISTORY_TOKENS_PER_TOPIC, self.model.max_topics)
            drawn = jax.random.categorical(history_key, logits, axis=0, shape=shape)
            counts = jax.nn.one_hot(drawn, len(logits), dtype=jnp.int32, axis=1).sum(0)
            problem = replace(problem, history_counts=counts)
        shards = [
            x._replace(words=shard_words)
            for x, shard_words in zip(self.shards, self.scatter_tokens(words, -1), strict=True)
        ]
        topics = self.scatter_tokens(documents.topics, 0).astype(jnp.int16)
        shard_states = list(map(DocumentState, topics, *map(self.scatter_documents, documents[1:])))
        return sweep_key, problem, shards, Chain(state, shard_states)

    def gather_documents(self, shard_states):
        """Return the `DocumentState` in corpus order, with zeros for other hosts' documents."""
        topics, *rest = jax.tree.map(lambda *arrays: jnp.concatenate(arrays), *shard_states)
        topics = jnp.zeros(NUM_TOKENS, int).at[self.tokens].set(topics.ravel()[self.token_indices])
        document_arrays = (x.reshape(-1, *x.shape[2:])[self.lane_indices] for x in rest)
        return DocumentState(
            topics,
            *(
                jnp.zeros((NUM_DOCUMENTS, *x.shape[1:]), x.dtype).at[self.rows].set(x)
                for x in document_arrays
            ),
        )

    def resample_words(self, key, state, topics):
        site_values = {
            f"log_words_{i}": jnp.log(x[:VOCABULARY_SIZE].T)
            for i, x in enumerate(state.foreground_words)
        }
        site_values |= state.hyperparameters | {
            "log_base": jnp.log(state.base_measure[:VOCABULARY_SIZE]),
            "topics": topics,
        }
        return self.run_program(key, site_values)["words"]

    def run_step(self, keys, current):
        executor = self.executor
        key, problem, shards, (state, shard_states) = executor.run(
            self.build_sweep_inputs, keys[0], *current
        )
        if not isinstance(executor, InlineExecutor):
            shards = executor.distribute_shards(shards)
            shard_states = executor.distribute_shards(shard_states)
        (state, shard_states), _ = gibbs.run_sweep(
            key, problem, shards, Chain(state, shard_states), executor
        )
        shard_states = (
            shard_states
            if isinstance(executor, InlineExecutor)
            else executor.device_put(shard_states)
        )
        documents = executor.hosts.all_reduce(executor.run(self.gather_documents, shard_states))
        return state, documents, executor.run(self.resample_words, keys[1], state, documents.topics)

    def stack_statistics(self, start, end):
        return jax.tree.map(
            jnp.append, self.compute_statistics(*start), self.compute_statistics(*end)
        )

    def compute_statistics(self, state, documents, words):
        topics, counts, tables, exponent = documents
        atoms = state.atoms
        hyperparameters = state.hyperparameters
        topic_words = state.foreground_words
        latent = get_document_latent(hyperparameters, DESIGN.document_frame)
        log_latent = log_expm1(latent.compute_log1p_latent(exponent))
        weights = atoms.weights
        token_period = DESIGN.document_frame[DESIGN.token_document]
        is_nonempty = DESIGN.document_length > 0

        statistics = {
            "tables": tables.sum(),
            "cells": (counts > 0).sum(),
            "topics in use": (counts.sum(0) > 0).sum(),
            "tokens on atom 0": counts[:, 0].sum(),
            "equal adjacent topics": (topics[1:] == topics[:-1]).sum(),
            "latent": jnp.arcsinh(log_latent[is_nonempty]).mean(),
            "latent of one word": jnp.arcsinh(log_latent[2]),
            "birth": atoms.alive.argmax(0).sum(),
            "alive": atoms.alive.sum(),
            "revivals": (atoms.alive[1:] > atoms.alive[:-1]).sum(),
            "alive in the empty period": atoms.alive[2].sum(),
            "jumps": jnp.arcsinh(atoms.log_jumps).mean(),
            "largest jump": jnp.arcsinh(atoms.log_jumps.max()),
            "factors": jnp.arcsinh(atoms.log_factors).mean(),
            "first factors": jnp.arcsinh(atoms.log_factors[0]).mean(),
            "factor steps": jnp.arcsinh(jnp.abs(jnp.diff(atoms.log_factors, axis=0))).mean(),
            "weight of tokens": weights[token_period, topics].mean(),
            "weights squared": (weights**2).sum(),
            "base squared": (state.base_measure**2).sum(),
            "words on base": (topic_words * state.base_measure[:, None]).sum(),
            "first words squared": (topic_words[0] ** 2).sum(),
            "last words squared": (topic_words[-1] ** 2).sum(),
            "seed words": topic_words[:, :2, 0].sum(),
            "base of words": state.base_measure[words].mean(),
            "word steps": (jnp.diff(topic_words, axis=0) ** 2).sum(),
            "fit at first knot": topic_words[0, words, topics].mean(),
            "fit at last knot": topic_words[-1, words, topics].mean(),
        }
        pairs = {
            "innovation": "jumps", "birth": "birth", "survival": "alive", "revival": "revivals",
            "document": "tables", "weight": "factor steps", "word": "last words squared",
            "seed": "seed words",
        }  # fmt: skip
        for name, prior in select_priors(self.model.get_hyperparameters()).items():
            standardized = (hyperparameters[name] - prior.mean) / jnp.sqrt(prior.variance)
            statistics[name] = standardized.mean()
            statistics[f"{name} squared"] = (standardized**2).mean()
            statistics[f"{name} with its variables"] = (
                standardized.ravel()[0] * statistics[pairs[name.split("_")[0]]]
            )
        return {name: jnp.asarray(value, float) for name, value in statistics.items()}


def compute_z_scores(model, is_sharded=False, executor=None, chains=2500, sweeps=8, seed=0):
    """For each statistic that varies, return its mean change over its standard error.

    A sweep that changes nothing also preserves the distribution. So a statistic that varies under
    the prior but does not move gets an infinite score.

    If `executor` is None, the test is one compiled program; otherwise it runs as a fit does.
    """
    harness = GewekeHarness(model, is_sharded or bool(executor), executor or InlineExecutor())
    keys = jax.random.split(jax.random.key(seed, impl="philox4x32"), (chains, sweeps + 1, 2))

    def run_traced_chain(keys):
        start = harness.sample_prior(keys[0, 0])
        end, _ = jax.lax.scan(
            lambda carry, keys: (harness.run_step(keys, carry), None), start, keys[1:]
        )
        return harness.stack_statistics(start, end)

    def run_executor_chain(keys):
        start = end = executor.device_put(executor.run(harness.sample_prior, keys[0, 0]))
        for step_keys in keys[1:]:
            end = harness.run_step(step_keys, end)
        return jax.device_get(executor.run(harness.stack_statistics, start, end))

    if executor:
        pairs = jax.tree.map(lambda *arrays: np.stack(arrays), *map(run_executor_chain, keys))
    else:
        options = {"xla_backend_optimization_level": 1}  # compilation dominates
        run_chains = jax.jit(lambda x: jax.lax.map(run_traced_chain, x), compiler_options=options)
        pairs = run_chains(keys)
    scores = {}
    for name, pair in pairs.items():
        start, end = np.asarray(pair, np.float64).T
        assert np.isfinite([start, end]).all()
        if start.std() > ROUNDING_ERROR * (1 + np.abs(start).max()):
            change = end - start
            has_moved = change.std() > MIN_RELATIVE_MOVEMENT * start.std()
            scores[name] = change.mean() / change.std() * np.sqrt(chains) if has_moved else np.inf
        elif not np.allclose(end, start, ROUNDING_ERROR, ROUNDING_ERROR):  # a constant has changed
            scores[name] = np.inf
    return scores


def select_significant_scores(scores):
    critical_value = norm.isf(FALSE_ALARM_RATE / 2 / len(scores))
    return {name: round(score, 1) for name, score in scores.items() if abs(score) > critical_value}
