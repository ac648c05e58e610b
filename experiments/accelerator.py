"""Check the kernels on the default device against the CPU, and time them.

Requires only jax, numpyro, equinox, jaxtyping, numpy and scipy.
"""

import argparse
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from scipy.sparse import csr_array

from dyntopics.fitting.initialization import collapsed_gibbs, gibbs_state
from dyntopics.inference import em, gibbs
from dyntopics.inference.em.sharded_matrix import ShardedMatrix
from dyntopics.inference.gibbs import documents
from dyntopics.inference.gibbs.layout import build_layout
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.runtime.executor import Executor
from dyntopics.inference.runtime.padding import PaddingPolicy, create_padding_policy
from dyntopics.models import DHNGG, Design
from experiments.timing import measure_seconds

NUM_WORDS, NUM_PERIODS, TRUE_TOPIC_COUNT = 10_000, 20, 8


def simulate_design(document_count: int) -> tuple[Design, np.ndarray]:
    """Return a design and its word indices: documents of about 100 tokens from two topics each.

    The topics have disjoint vocabularies.
    """
    rng, topic_size = np.random.default_rng(0), NUM_WORDS // TRUE_TOPIC_COUNT
    design = Design(
        NUM_PERIODS,
        NUM_WORDS,
        rng.integers(NUM_PERIODS, size=document_count),
        1 + rng.poisson(99, document_count),
    )
    rows = design.token_document
    topics = rng.integers(TRUE_TOPIC_COUNT, size=(document_count, 2))[
        rows, rng.integers(2, size=len(rows))
    ]
    words = topics * topic_size + (topic_size ** rng.random(len(rows))).astype(int)
    return design, words.astype(np.int32)


def measure_blocking_seconds(function: Callable[[], Any]) -> float:
    """Return the minimum wall time of `function`, including its asynchronous device work."""
    return measure_seconds(lambda: jax.block_until_ready(function()), repeats=4)


class KernelRunner:
    """Gibbs and EM state for one simulated corpus on one executor."""

    def __init__(
        self, design: Design, words: np.ndarray, topic_count: int, executor: Executor
    ) -> None:
        self.executor = executor
        self.key = jax.random.key(0, impl="philox4x32")
        padding = create_padding_policy()
        self.problem = executor.device_put(
            Problem.build(DHNGG(topic_count), design, padding, executor.platform)
        )
        self.shards = build_layout(design, words, padding, executor).shards
        planted = [
            np.int16(np.maximum(x.words, 0) // (NUM_WORDS // TRUE_TOPIC_COUNT)) for x in self.shards
        ]
        collapsed_state = collapsed_gibbs.assign_topics(
            self.problem, self.shards, executor.distribute_shards(planted), 1.0, executor
        )
        collapsed_state = collapsed_gibbs.run_sweep(
            self.key, self.problem, self.shards, collapsed_state, executor
        )
        self.chain = gibbs_state.initialize_chain(
            self.problem, self.shards, collapsed_state, executor
        )
        counts = csr_array((np.ones(len(words), np.int32), (design.token_document, words)))
        self.matrix = ShardedMatrix(counts, topic_count, PaddingPolicy(), executor)
        initial_estimate = em.draw_initial_estimate(np.random.default_rng(0), counts, topic_count)
        self.estimate, self.smoothing = map(
            self.matrix.distribute_parameters, (initial_estimate, em.Smoothing(0.1, 0.1))
        )

    def run_em_step(self) -> float:
        """Run one EM step and return its objective."""
        self.estimate, objective = self.matrix.run_step(self.estimate, self.smoothing)
        return objective

    def run_gibbs_sweep(self) -> list[float]:
        """Run one Gibbs sweep and return its log likelihood and total table count."""
        self.key, key = jax.random.split(self.key)
        self.chain, info = gibbs.run_sweep(
            key, self.problem, self.shards, self.chain, self.executor
        )
        for blocks, shard_state in zip(self.shards, self.chain.documents, strict=True):
            np.testing.assert_array_equal(shard_state.counts.sum(-1), blocks.length)
        return [float(info.totals.log_likelihood), float(info.tables.sum())]

    def run_document_stage(self) -> Any:
        """Run only the document stage of a sweep."""
        state, shard_states = self.chain
        executor = self.executor
        shared_args = (
            self.problem,
            self.key,
            state,
            executor.run(documents.build_sweep_constants, self.key, self.problem, state),
        )
        return executor.map_reduce(
            documents.update_documents,
            documents.create_zero_statistics,
            shared_args,
            self.shards,
            shard_states,
        )


def check_against_cpu(executor: Executor) -> None:
    """Assert that `executor` agrees with the CPU.

    EM must agree up to rounding error. Gibbs sweeps use different random numbers, so their means
    are compared.
    """
    design, words = simulate_design(2000)
    device_run = KernelRunner(design, words, TRUE_TOPIC_COUNT, executor)
    cpu_run = KernelRunner(design, words, TRUE_TOPIC_COUNT, Executor("cpu"))
    objectives, draws = zip(
        *(
            ([run.run_em_step() for _ in range(10)], [run.run_gibbs_sweep() for _ in range(40)])
            for run in (device_run, cpu_run)
        ),
        strict=True,
    )
    np.testing.assert_allclose(objectives[0], objectives[1], rtol=1e-4)
    likelihoods, tables = np.mean(np.array(draws)[:, 20:], axis=1).T
    np.testing.assert_allclose(likelihoods[0], likelihoods[1], rtol=2e-3)
    np.testing.assert_allclose(tables[0], tables[1], rtol=0.05)
    print(
        f"EM and the sampler on {executor.devices[0].device_kind} agree with the CPU.", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=10**6)
    parser.add_argument("--topics", type=int, default=128)
    parser.add_argument("--device")
    options = parser.parse_args()
    check_against_cpu(executor := Executor(options.device))
    design, words = simulate_design(options.documents)
    run = KernelRunner(design, words, options.topics, executor)
    key, chain = run.key, run.chain
    calls = {
        "token sweep": run.run_document_stage,
        "whole sweep": lambda: gibbs.run_sweep(key, run.problem, run.shards, chain, executor),
        "EM step": run.run_em_step,
    }
    for name, call in calls.items():
        throughput = len(words) / measure_blocking_seconds(call) / 1e6
        print(f"{name}: {throughput:,.1f} million tokens a second", flush=True)


if __name__ == "__main__":
    main()
