"""Update of the document discount (a) and mass (M), with each `M psi_a(U)` held fixed.

Each sweep takes a slice-sampling step on one of the two. The proposals of the shrinkage procedure
do not depend on the density, so every shard evaluates all of them in one pass, and only the sums
are exchanged.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int
from numpyro.distributions import biject_to

from dyntopics.inference.gibbs.hyperparameter_groups import DISCOUNT, MASS, UpdateGroup
from dyntopics.inference.gibbs.layout import Blocks
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.gibbs.state import DocumentState
from dyntopics.inference.rng.philox import RandomStream
from dyntopics.inference.rng.slice_sampler import constrain_with_log_prior, draw_shrinkage_proposals
from dyntopics.models.distributions.stirling import compute_next_ratios
from dyntopics.models.hyperparameters import HyperparameterValues
from dyntopics.models.priors import get_document_latent

NUM_CANDIDATES = 10


class Candidates(NamedTuple):
    """Slice proposals by name. Axis 0 is the candidate; for a per-period mass, 1 is the period."""

    proposals: HyperparameterValues
    log_margins: HyperparameterValues
    """The log prior ratio minus the log slice height; `-inf` for the hyperparameter that this sweep
    does not update."""


def propose_candidates(
    stream: RandomStream, problem: Problem, hyperparameters: HyperparameterValues
) -> Candidates | None:
    """Return `NUM_CANDIDATES` slice proposals, or `None` if neither `a` nor `M` is learned.

    If both are learned, one is selected uniformly at random and the other keeps its value.
    """
    priors = problem.get_group_priors(UpdateGroup.DOCUMENTS)
    if not priors:
        return None
    selection_stream, *proposal_streams = stream.split(1 + len(priors))
    selected_index = jnp.floor(len(priors) * selection_stream.uniform(()))
    proposals = {}
    log_margins = {}
    for index, (name, prior) in enumerate(priors.items()):
        num_observations = (
            problem.period_document_counts
            if hyperparameters[name].ndim
            else problem.period_document_counts.sum()
        )
        offsets, log_height = draw_shrinkage_proposals(
            proposal_streams[index], num_observations, NUM_CANDIDATES
        )
        unconstrained = biject_to(prior.support).inv(hyperparameters[name])
        constrained, log_prior = constrain_with_log_prior(
            prior, unconstrained + jnp.insert(offsets, 0, 0, axis=0)
        )
        proposals[name] = jnp.where(selected_index == index, constrained[1:], hyperparameters[name])
        log_margins[name] = jnp.where(
            selected_index == index, log_prior[1:] - log_prior[0] - log_height, -jnp.inf
        )
    return Candidates(proposals, log_margins)


def compute_log_ratios(
    candidates: Candidates,
    hyperparameters: HyperparameterValues,
    blocks: Blocks,
    documents: DocumentState,
) -> Array:
    """Return each candidate's log likelihood ratio on one shard, excluding the Stirling numbers.

    With a per-period mass, the documents' terms are summed by period.
    """
    tables = documents.tables.sum(-1)
    current = get_document_latent(hyperparameters, blocks.period_index)

    def compute_log_ratio(proposal: HyperparameterValues) -> Array:
        proposed = get_document_latent(hyperparameters | proposal, blocks.period_index)
        terms = proposed.compute_log_ratio(
            current, documents.laplace_exponent, blocks.length, tables
        )
        terms = jnp.where(blocks.length > 0, terms, 0)
        return (
            blocks.sum_by_period(terms, len(hyperparameters[MASS]))
            if hyperparameters[MASS].ndim
            else terms.sum()
        )

    return jax.vmap(compute_log_ratio)(candidates.proposals)


def _compute_log_stirling_ratios(
    cell_histogram: Int[Array, "tokens tables"], discount: Array, proposed_discounts: Array
) -> Array:
    """Return the change in `sum log S(n, t)` from `discount` to each of `proposed_discounts`.

    `cell_histogram[n, t]` is the number of (document, topic) cells with `n` tokens at `t` tables.
    """
    tail_counts = jax.lax.cumsum(cell_histogram, axis=1, reverse=True) - cell_histogram
    token_counts = jnp.arange(len(cell_histogram))
    all_discounts = jnp.insert(proposed_discounts, 0, discount)

    def add_row(n: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        ratios, num_larger_cells, total = carry
        ratios = jax.vmap(compute_next_ratios, (0, None, 0))(ratios, n, all_discounts)
        change = jnp.where(ratios[0] > 0, jnp.log(ratios[1:] / ratios[0]), 0)
        num_larger_cells -= tail_counts[n, 0]
        one_table_term = num_larger_cells * jnp.log1p(
            (discount - proposed_discounts) / (n - discount)
        )
        return (
            ratios,
            num_larger_cells,
            total + (change * tail_counts[n + 1]).sum(1) + one_table_term,
        )

    max_token_count = jnp.where(
        (proposed_discounts == discount).all(), 0, jnp.max(token_counts * (tail_counts[:, 0] > 0))
    )
    initial_carry = (
        jnp.zeros((len(all_discounts), cell_histogram.shape[1])),
        tail_counts[1:, 0].sum(),
        jnp.zeros_like(proposed_discounts),
    )
    return jax.lax.fori_loop(1, max_token_count, add_row, initial_carry)[2]


def choose_candidates(
    problem: Problem,
    hyperparameters: HyperparameterValues,
    candidates: Candidates,
    log_ratios: Float[Array, "candidate ..."],
    cell_histogram: Int[Array, " kind"],
) -> HyperparameterValues:
    """Return each hyperparameter's first candidate inside the slice, or else its current value.

    `log_ratios` is `compute_log_ratios` summed over the shards. The discount's ratio also includes
    the Stirling numbers, which are computed from `cell_histogram`.
    """
    chosen = {}
    for name, proposals in candidates.proposals.items():
        ratios = log_ratios
        if name == DISCOUNT:
            log_stirling_ratios = _compute_log_stirling_ratios(
                cell_histogram.reshape(-1, problem.table_width), hyperparameters[name], proposals
            )
            ratios = log_ratios.reshape(NUM_CANDIDATES, -1).sum(1) + log_stirling_ratios
        is_in_slice = candidates.log_margins[name] + ratios > 0
        first_in_slice = jnp.take_along_axis(proposals, is_in_slice.argmax(0)[None], 0)[0]
        chosen[name] = jnp.where(is_in_slice.any(0), first_in_slice, hyperparameters[name])
    return chosen
