"""One exact Gibbs sweep of the truncated DHNGG, composed of the block updates."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray

from dyntopics.inference.gibbs import (
    document_hyperparameters,
    documents,
    word_distributions,
)
from dyntopics.inference.gibbs.layout import Blocks
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.gibbs.state import Atoms, Chain, GlobalState
from dyntopics.inference.gibbs.top_level import update_top_level
from dyntopics.inference.runtime.executor import Executor
from dyntopics.models.hyperparameters import HyperparameterValues


class SweepInfo(NamedTuple):
    """Auxiliary outputs of one sweep."""

    customers: list[Array]
    """The (knot, word, topic) customer counts of the word distributions, one array per topic chunk.
    """
    tables: Int[Array, "period topic"]
    count_terms: list[Array]
    """The argument of `documents.compute_mixture_terms`, one array per shard."""
    totals: documents.DocumentTotals
    overflow_count: Int[Array, ""]
    """If nonzero, a cell overflowed; repeat the sweep on `problem.grow_table_capacity()`."""


def run_sweep(
    key: PRNGKeyArray, problem: Problem, shards: Sequence[Blocks], chain: Chain, executor: Executor
) -> tuple[Chain, SweepInfo]:
    """Run one Gibbs sweep, and return the new chain state and a `SweepInfo`.

    The documents are conditionally independent given the global state. Given their sufficient
    statistics, so are the three parts of that state: the top level, the document hyperparameters
    and the word distributions.
    """
    state = chain.state
    constants = executor.run(documents.build_sweep_constants, key, problem, state)
    shared_args = problem, key, state, constants
    statistics, totals, shard_results = executor.map_reduce(
        documents.update_documents,
        documents.create_zero_statistics,
        shared_args,
        shards,
        chain.documents,
    )
    document_states, count_terms = map(list, zip(*shard_results, strict=True))

    def update_hyperparameters_and_atoms() -> tuple[HyperparameterValues, Atoms]:
        hyperparameters, new_atoms = executor.run(
            update_top_level, key, problem, state, statistics.tables
        )
        if constants.candidates:
            hyperparameters |= executor.run(
                document_hyperparameters.choose_candidates,
                problem,
                state.hyperparameters,
                constants.candidates,
                totals.candidate_log_ratios,
                statistics.cell_histogram,
            )
        return hyperparameters, new_atoms

    run_backward_pass = partial(
        executor.run,
        word_distributions.draw_word_tables,
        key,
        problem,
        state,
        statistics.foreground_counts,
    )
    chunk_calls = (
        partial(run_backward_pass, np.int32(chunk_index))
        for chunk_index in range(problem.num_topic_chunks)
    )
    (hyperparameters, new_atoms), *backward_results = executor.run_concurrently(
        update_hyperparameters_and_atoms, *chunk_calls
    )
    customers, tables = map(list, zip(*backward_results, strict=True))
    word_hyperparameters, base = executor.run(
        word_distributions.update_base_and_hyperparameters,
        key,
        problem,
        state,
        tables,
        statistics.background_counts,
    )
    state = GlobalState(
        state.hyperparameters | word_hyperparameters | hyperparameters,
        new_atoms,
        base,
        state.foreground_words,
    )
    foreground_words = word_distributions.map_topic_chunks(
        word_distributions.draw_words, (key, problem, state), problem, customers, executor
    )
    info = SweepInfo(customers, statistics.tables, count_terms, totals, statistics.overflow_count)
    return Chain(state._replace(foreground_words=foreground_words), document_states), info
