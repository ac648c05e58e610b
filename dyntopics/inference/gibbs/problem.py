"""The fixed inputs of the Gibbs sampler: the model, and corpus data that all shards share."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float, Int
from numpyro.distributions import Distribution

from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, Message
from dyntopics.heuristics.fitting import SearchHeuristics
from dyntopics.inference.gibbs.hyperparameter_groups import UpdateGroup, validate_update_coverage
from dyntopics.inference.gibbs.layout import MIN_LENGTH_CAPACITY
from dyntopics.inference.runtime.padding import PaddingPolicy, pad_rows
from dyntopics.models import DHNGG, Design
from dyntopics.models.hyperparameters import select_priors
from dyntopics.models.knots import Knots, select_knots

INITIAL_TABLE_WIDTH = 64
MAX_STIRLING_TABLE_SIZE = 2**26
MAX_TOPIC_WORD_SIZE = 2**30
MIN_WORD_CAPACITY = 512
MIN_TOP_LEVEL_ITERATIONS, MAX_TOP_LEVEL_ITERATIONS = 2, 8
ITERATION_COST_PER_PERIOD, ITERATION_COST_PER_TOKEN = 8000, 0.3
"""In units of topic-word cells. The top level mixes slowly, so each sweep repeats it until it costs
about a quarter of the rest of the sweep."""
MAX_SEATING_CHUNK_SIZE = {"cpu": 2**13}
ACCELERATOR_MAX_SEATING_CHUNK_SIZE = 2**20
TOPICS_PER_CHUNK, MIN_CELLS_FOR_CHUNKING = 16, 100_000
STATIC = {"static": True}


class HistoryCounts(NamedTuple):
    """Token counts of documents that left the window, treated as draws at the first knot."""

    counts: np.ndarray
    """Shape (word, topic). The last row pools all words that are not in the corpus vocabulary."""
    num_pooled_words: int
    """The number of words pooled in the last row."""


class StaticModel:
    """A model as a static `jit` argument: cheap to hash, and compared by structure and values."""

    def __init__(self, model: DHNGG) -> None:
        leaves, structure = jax.tree.flatten(model)
        if any(getattr(leaf, "dtype", None) == np.float64 for leaf in leaves):  # JAX_ENABLE_X64
            leaves = [np.float32(x) if eqx.is_inexact_array(x) else x for x in leaves]
            model = jax.tree.unflatten(structure, leaves)
        self.model = model
        self.key = structure, [np.asarray(x).tolist() if eqx.is_array(x) else x for x in leaves]

    def __hash__(self) -> int:
        return self.model.slot_count

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, StaticModel) and self.key == other.key)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Problem:
    """The model, and the corpus data and array sizes that all shards share."""

    knots: Knots
    seeds: Float[Array, "word topic"] | None
    word_multiplicities: Float[Array, " word"]
    """The number of words per vocabulary entry: 1, 0 for padding, or more for the pooled entry."""
    history_counts: Int[Array, "word topic"] | None
    """The padded `HistoryCounts.counts`. If present, the last vocabulary entry is the pooled one.
    """
    period_document_counts: Float[Array, " period"]
    num_top_level_iterations: Int[Array, ""]
    """The number of top-level iterations per sweep."""
    static_model: StaticModel = field(metadata=STATIC)
    max_document_length: int = field(metadata=STATIC)
    """An upper bound on the document length, in tokens."""
    table_width: int = field(metadata=STATIC)
    """A power of two. A (document, topic) cell can hold up to `table_width - 2` tables."""
    seating_chunk_size: int = field(metadata=STATIC)
    """The chunk size of `draw_tables`: how many of a period's customers are seated at once."""
    num_topic_chunks: int = field(metadata=STATIC)
    """The number of topic chunks in the word update. They run concurrently and each fits in cache.
    """

    search_heuristics: SearchHeuristics = field(default_factory=SearchHeuristics, metadata=STATIC)
    """Read by the approximate sweeps that initialize a chain, never by the exact sampler."""

    @classmethod
    def build(
        cls,
        model: DHNGG,
        design: Design,
        padding: PaddingPolicy,
        platform: str,
        history: HistoryCounts | None = None,
    ) -> "Problem":
        """Return the problem for `model` and `design`, with sizes for `padding` and `platform`."""
        model = model.resolve_sizes(design.document_count)
        validate_update_coverage(model)
        word_capacity = padding.get_capacity(
            "words", design.vocabulary_size + bool(history), MIN_WORD_CAPACITY
        )
        word_multiplicities: Any = pad_rows(
            np.ones(design.vocabulary_size, np.float32), word_capacity
        )
        history_counts: Any = None
        if history:
            word_multiplicities[-1] = history.num_pooled_words
            history_counts = np.vstack(
                [pad_rows(history.counts[:-1], word_capacity - 1), history.counts[-1:]]
            )
        seeds: Any = model.build_seed_distributions(design)
        seeds = None if seeds is None else pad_rows(seeds, word_capacity)
        knots = select_knots(model.transition, design)
        num_tokens = design.token_count
        num_cells = knots.num_knots * model.slot_count * word_capacity
        iteration_cost = (
            ITERATION_COST_PER_PERIOD * design.frames + ITERATION_COST_PER_TOKEN * num_tokens
        )
        seating_chunk_size = 4 ** math.ceil(math.log(max(num_tokens / design.frames / 8, 64), 4))
        max_document_length = padding.get_capacity(
            "longest", design.max_document_length, MIN_LENGTH_CAPACITY, power_of_two=True
        )
        is_chunked = (
            platform == "cpu" and num_cells >= MIN_CELLS_FOR_CHUNKING and model.slot_count > 1
        )
        period_documents: Any = design.period_document_counts.astype(np.float32)
        num_iterations: Any = np.int32(
            np.clip(
                (num_tokens + num_cells) // iteration_cost,
                MIN_TOP_LEVEL_ITERATIONS,
                MAX_TOP_LEVEL_ITERATIONS,
            )
        )
        max_chunk_size = MAX_SEATING_CHUNK_SIZE.get(platform, ACCELERATOR_MAX_SEATING_CHUNK_SIZE)
        return cls(
            knots=knots,
            seeds=seeds,
            word_multiplicities=word_multiplicities,
            history_counts=history_counts,
            period_document_counts=period_documents,
            num_top_level_iterations=num_iterations,
            static_model=StaticModel(model),
            max_document_length=max_document_length,
            table_width=min(INITIAL_TABLE_WIDTH, 2 ** (max_document_length + 1).bit_length()),
            seating_chunk_size=padding.get_tuned_size(
                "queue", min(seating_chunk_size, max_chunk_size)
            ),
            num_topic_chunks=2 * -(-model.slot_count // (2 * TOPICS_PER_CHUNK))
            if is_chunked
            else 1,
        )._validate_sizes()

    def _validate_sizes(self) -> "Problem":
        num_knots, num_words, num_topics = self.word_shape
        if math.prod(self.word_shape) > MAX_TOPIC_WORD_SIZE:
            raise InputError(
                f"The topic-word array ({num_knots:,} knots, {num_words:,} words with padding, "
                f"{num_topics:,} topics) exceeds {MAX_TOPIC_WORD_SIZE:,} elements.",
                Message(
                    "Reduce {}, {} or the number of knots.",
                    Argument("max_topics"),
                    Argument("max_words"),
                ),
            )
        if (
            self.has_discount
            and self.max_document_length * self.table_width > MAX_STIRLING_TABLE_SIZE
        ):
            raise InputError(
                f"A document of over {self.max_document_length // 2:,} tokens is too long for "
                "documents=NGG().",
                "Split it into passages, or use documents=DP(), which has no length limit.",
                "documents",
                self.model.documents,
            )
        return self

    def grow_table_capacity(self) -> "Problem":
        """Return a copy with 4 times the `table_width`."""
        return replace(self, table_width=4 * self.table_width)._validate_sizes()

    @property
    def model(self) -> DHNGG:
        return self.static_model.model

    @property
    def num_periods(self) -> int:
        return len(self.period_document_counts)

    @property
    def word_shape(self) -> tuple[int, int, int]:
        return self.knots.num_knots, len(self.word_multiplicities), self.model.slot_count

    @property
    def has_discount(self) -> bool:
        discount = self.model.documents.discount
        return isinstance(discount, Distribution) or discount > 0

    def get_priors(self, *names: str) -> dict[str, Distribution]:
        """Return the priors of those hyperparameters in `names` that are learned."""
        return {
            name: prior
            for name, prior in select_priors(self.model.get_hyperparameters()).items()
            if name in names
        }

    def get_group_priors(self, group: UpdateGroup) -> dict[str, Distribution]:
        """Return the priors of the learned hyperparameters in `group`, in site order."""
        return self.get_priors(*group.get_site_names(self.model))
