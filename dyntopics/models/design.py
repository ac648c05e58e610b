"""The fixed inputs of a NumPyro program: vocabulary size, and document periods and lengths."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import numpyro


class RemoteCounts(NamedTuple):
    """Counts of the documents held by other hosts.

    Args:
        documents: Number of documents in each period.
        tokens: Number of tokens in each period.
        longest: Maximum document length, in tokens.
    """

    period_document_counts: Any = 0
    period_token_counts: Any = 0
    max_document_length: int = 0


NO_REMOTE_COUNTS = RemoteCounts()


@dataclass(frozen=True, eq=False)
class Design:
    """The dimensions of a corpus, without its observed words. Tokens are in document order.

    Args:
        frames: Number of periods.
        vocabulary_size: Number of distinct words.
        document_frame: Period index of each document, from 0.
        document_length: Number of tokens in each document.
        vocabulary: The word at each vocabulary index. Required only by a model that refers to
            specific words, such as seed words.
        batch_size: Documents per minibatch while SVI trains on minibatches, otherwise `None`.
        ahead: Number of trailing periods that are in the future and are to be forecast.
        elsewhere: Counts of the documents held by other hosts.
    """

    frames: int
    vocabulary_size: int
    document_frame: np.ndarray
    document_length: np.ndarray
    vocabulary: Sequence[str] = ()
    batch_size: int | None = None
    ahead: int = 0
    elsewhere: RemoteCounts = NO_REMOTE_COUNTS

    def documents(self) -> numpyro.plate:
        """Return the document plate. Entering it yields the minibatch's document indices."""
        return numpyro.plate("documents", len(self.document_length), self.batch_size)

    @property
    def token_document(self) -> np.ndarray:
        """Return the document index of each token."""
        return np.repeat(np.arange(len(self.document_length)), self.document_length)

    @property
    def period_token_counts(self) -> np.ndarray:
        """Return the number of tokens in each period, over all hosts."""
        local_counts = np.bincount(self.document_frame, self.document_length, minlength=self.frames)
        return local_counts + self.elsewhere.period_token_counts

    @property
    def period_document_counts(self) -> np.ndarray:
        """Return the number of documents in each period, over all hosts."""
        return (
            np.bincount(self.document_frame, minlength=self.frames)
            + self.elsewhere.period_document_counts
        )

    @property
    def document_count(self) -> int:
        """Return the number of documents over all hosts."""
        return int(self.period_document_counts.sum())

    @property
    def token_count(self) -> int:
        """Return the number of tokens over all hosts."""
        return int(self.period_token_counts.sum())

    @property
    def max_document_length(self) -> int:
        """Return the maximum document length over all hosts, in tokens."""
        return max(int(self.document_length.max()), self.elsewhere.max_document_length)
