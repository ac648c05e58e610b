"""The parts of the training corpus that a fit retains."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus import Corpus
from dyntopics.corpus.bag import Bag
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.periods import Timeline
from dyntopics.corpus.text.preprocessor import TextPreprocessor
from dyntopics.models.design import NO_REMOTE_COUNTS, RemoteCounts


class Marginals(NamedTuple):
    """The marginal totals of the count matrix, which do not reveal any document's words."""

    lengths: np.ndarray
    """The token count of each document."""
    word_token_counts: np.ndarray
    """The token count of each word."""
    document_frequencies: np.ndarray
    """The document frequency of each word."""


@dataclass(frozen=True, eq=False)
class TrainingData:
    vocabulary: pd.Index
    timeline: Timeline
    times: np.ndarray
    counts: csr_array | Marginals
    """Only the marginals, in a fit saved with `documents=False`."""
    held_out: csr_array | None
    metadata: pd.DataFrame
    excerpts: pd.Index
    preprocessor: TextPreprocessor | None
    remote_counts: RemoteCounts = NO_REMOTE_COUNTS
    read_options: ReadOptions = field(default_factory=ReadOptions)
    file_mode: int = 0o666
    """The most permissive mode of an output file that quotes the documents. It is not saved."""

    @classmethod
    def from_corpus(cls, corpus: Corpus, held_out: csr_array | None) -> "TrainingData":
        return cls(
            vocabulary=corpus.vocabulary,
            timeline=corpus.timeline,
            times=corpus.times,
            counts=corpus.counts,
            held_out=held_out,
            metadata=corpus.metadata,
            excerpts=corpus.excerpts(),
            preprocessor=corpus.preprocessor,
            read_options=corpus.provenance.read_options,
            file_mode=corpus.provenance.file_mode,
        )

    @cached_property
    def period_indices(self) -> np.ndarray:
        """The period index of each document."""
        return self.timeline.compute_period_indices(self.times)

    @property
    def has_counts(self) -> bool:
        return not isinstance(self.counts, Marginals)

    def require_counts(self) -> csr_array:
        if isinstance(self.counts, Marginals):
            raise InputError(
                Message(
                    "This method needs the documents' word counts, but the fit was saved with {}.",
                    Argument("documents", False),
                ),
                Message("Use a fit that was saved with {}.", Argument("documents", True)),
            )
        return self.counts

    @cached_property
    def marginals(self) -> Marginals:
        if isinstance(counts := self.counts, Marginals):
            return counts
        return Marginals(counts.sum(axis=1), counts.sum(axis=0), (counts > 0).sum(axis=0))

    @property
    def lengths(self) -> np.ndarray:
        return self.marginals.lengths

    @property
    def period_document_counts(self) -> np.ndarray:
        """The document count of each period, including `remote_counts`."""
        return (
            np.bincount(self.period_indices, minlength=self.timeline.num_periods)
            + self.remote_counts.period_document_counts
        )

    @property
    def period_token_counts(self) -> np.ndarray:
        """The token count of each period, including `remote_counts`."""
        local_tokens = np.bincount(self.period_indices, self.lengths, self.timeline.num_periods)
        return (local_tokens + self.remote_counts.period_token_counts).astype(np.int64)

    def encode_row_labels(self) -> np.ndarray:
        """Return an integer code per row, which the passages of one document share."""
        return pd.factorize(self.metadata.index, use_na_sentinel=False)[0]

    def build_corpus(self, counts: csr_array) -> Corpus:
        """Return a corpus with the same times, periods and metadata, and new word `counts`."""
        bag = Bag(counts, self.vocabulary)
        return Corpus(counts, self.vocabulary, self.times, self.timeline, self.metadata, bag)

    def anonymize(self) -> "TrainingData":
        """Return a copy without row labels, excerpts, metadata, word counts or exact times of day.

        Row labels become integer codes, so that the passages of a document remain one cluster.
        """
        labels = pd.Index(self.encode_row_labels())
        times, held_out = self.times, self.held_out
        if times.dtype.kind == "M":
            unit = "h" if self.timeline.unit == "hour" else "D"
            times = times.astype(f"datetime64[{unit}]").astype(times.dtype)
        return replace(
            self,
            times=times,
            counts=self.marginals,
            held_out=None if held_out is None else csr_array(held_out.sum(axis=1)[:, None]),
            metadata=pd.DataFrame(index=labels),
            excerpts=self.excerpts.str[:0],
        )
