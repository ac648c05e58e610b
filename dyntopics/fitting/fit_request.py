"""The validated inputs of a fit, and the values that the algorithms derive from them."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray
from scipy.sparse import csr_array

from dyntopics import __version__
from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, Message
from dyntopics._utils.validation import validate_integer
from dyntopics.corpus import Corpus
from dyntopics.corpus.corpus import as_corpus
from dyntopics.corpus.counts import as_counts
from dyntopics.heuristics import Heuristics
from dyntopics.inference.em.layout import Segments, build_segments
from dyntopics.inference.gibbs.layout import Layout, build_layout
from dyntopics.inference.gibbs.problem import HistoryCounts, Problem
from dyntopics.inference.runtime.executor import Executor
from dyntopics.inference.runtime.padding import PaddingPolicy, create_padding_policy
from dyntopics.models import DHNGG, Design
from dyntopics.models.design import NO_REMOTE_COUNTS, RemoteCounts


class RandomPurpose(IntEnum):
    """The element of a random stream's path that follows the chain index."""

    INITIALIZATION = 0
    SWEEP = 1
    RESERVOIR = 2
    FOLD_IN = 3
    LIFETIMES = 4
    FOREGROUND = 5


@dataclass(frozen=True)
class FitRequest:
    """The data, seed and runtime options that are passed to every fitting algorithm."""

    corpus: Corpus
    held_out: csr_array | None = None
    seed: int = 0
    progress: bool | None = None
    checkpoint_directory: Path | None = None
    declaration: dict[str, Any] = field(default_factory=dict)
    padding: PaddingPolicy = field(default_factory=create_padding_policy)
    forecast_period_count: int = 0
    """The number of periods at the end of the corpus's timeline that are in the future."""
    executor: Executor = field(default_factory=Executor)
    remote_counts: RemoteCounts = NO_REMOTE_COUNTS
    heuristics: Heuristics = field(default_factory=Heuristics)

    @classmethod
    def from_arguments(
        cls, corpus: Corpus, held_out: Any = None, seed: int = 0, **fields: Any
    ) -> "FitRequest":
        """Validate `corpus`, `held_out` and `seed`, and build a request with the other `fields`."""
        _validate_corpus(corpus)
        held_out_counts = None if held_out is None else validate_held_out(held_out, corpus)
        return cls(corpus, held_out_counts, validate_integer("seed", seed, 0), **fields)

    @cached_property
    def design(self) -> Design:
        return Design(
            frames=self.corpus.timeline.num_periods,
            vocabulary_size=len(self.corpus.vocabulary),
            document_frame=self.corpus.frames,
            document_length=self.corpus.lengths,
            vocabulary=self.corpus.vocabulary.tolist(),
            ahead=self.forecast_period_count,
            elsewhere=self.remote_counts,
        )

    @property
    def token_count(self) -> int:
        """The number of tokens over all hosts."""
        return self.design.token_count

    @property
    def token_words(self) -> np.ndarray:
        """Return the vocabulary index of every token, ordered by document."""
        return np.repeat(self.corpus.counts.indices.astype(np.int32), self.corpus.counts.data)

    @property
    def serialized_call(self) -> str:
        """Return the version, declaration, seed and checkpointing flag as JSON."""
        return json.dumps(
            [__version__, self.declaration, self.seed, bool(self.checkpoint_directory)]
        )

    @cached_property
    def digest(self) -> str:
        """Return the SHA-256 of the vocabulary, document periods, counts and held-out counts."""
        digest = hashlib.sha256(json.dumps(self.design.vocabulary).encode())
        arrays = [self.design.document_frame + self.corpus.timeline.first_ordinal]
        for counts in (self.corpus.counts, self.held_out):
            arrays += [] if counts is None else [counts.indptr, counts.indices, counts.data]
        for array in arrays:
            digest.update(array.astype(np.int64).tobytes())
        return digest.hexdigest()

    @property
    def fingerprint(self) -> str:
        """Return a string that identifies every input that can affect the draws."""
        executor, period_token_counts = self.executor, self.design.period_token_counts.tolist()
        return repr(
            [
                self.serialized_call,
                self.digest,
                executor.platform,
                len(executor.devices),
                executor.hosts,
                period_token_counts,
            ]
        )

    def build_gibbs_inputs(
        self, model: DHNGG, history_counts: HistoryCounts | None = None
    ) -> tuple[Problem, Layout]:
        """Build the Gibbs sampler's `Problem` and token `Layout` on the executor's devices."""

        def build(padding: PaddingPolicy) -> tuple[Problem, Layout]:
            problem = Problem.build(
                model, self.design, padding, self.executor.platform, history_counts
            )
            problem = replace(problem, search_heuristics=self.heuristics.fitting.search)
            return self.executor.device_put(problem), build_layout(
                self.design, self.token_words, padding, self.executor
            )

        return self.padding.build_with_joint_resize(build)

    def build_held_out_segments(self, topics: int) -> list[Segments]:
        """Return the held-out tokens as a single shard, or `[]` if `held_out` is None."""
        padding = self.padding.create_namespace("held-out")
        return (
            []
            if self.held_out is None
            else build_segments([self.held_out], topics, padding, self.executor)
        )

    def create_rng(self, *path: int) -> np.random.Generator:
        """Return a NumPy generator for host-side draws, determined by `seed` and `path`."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=path))

    def derive_key(self, *path: int) -> PRNGKeyArray:
        """Return the PRNG key for `path`, which identifies one step of one run.

        The key depends only on `seed` and `path`, not on earlier steps.
        """
        key_data: Any = np.random.SeedSequence(self.seed, spawn_key=path).generate_state(2)
        return jax.random.wrap_key_data(key_data, impl="philox4x32")


def _validate_corpus(corpus: Corpus) -> None:
    if not len(as_corpus(corpus)):
        raise InputError("The corpus is empty: it has no documents.", "Add at least one.", "corpus")
    if corpus.counts.nnz:
        return
    if corpus.unpruned_bag.counts.nnz:
        arguments = Argument("min_documents"), Argument("max_share"), Argument("stop_words", None)
        raise InputError(
            "The corpus is empty: stop words and pruning left no word.",
            Message("Lower {}, raise {}, or pass {}.", *arguments),
            "corpus",
        )
    raise InputError(
        "The corpus is empty: no document has a word.",
        "Check the text column or the counts.",
        "corpus",
    )


def validate_held_out(held_out: Any, corpus: Corpus) -> csr_array:
    """Return `held_out` as sparse counts; raise if it is empty or not shaped like `corpus`."""
    counts = as_counts(held_out, "held_out")
    if counts.shape != corpus.counts.shape or not counts.nnz:
        raise InputError(
            f"held_out has shape {counts.shape} and {counts.sum():,} tokens; it needs the corpus's "
            f"shape, {corpus.counts.shape}, and some tokens.",
            "Use the pair that corpus.split() returns.",
            "held_out",
        )
    return counts
