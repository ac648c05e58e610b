"""Vocabulary pruning by stop words and document frequency."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.messages import Argument, Message
from dyntopics._utils.validation import validate_integer
from dyntopics.corpus.bag import Bag
from dyntopics.corpus.counts import MAX_WORDS
from dyntopics.corpus.text.stop_words import (
    find_minority_stop_words,
    load_stop_words,
    resolve_language,
)
from dyntopics.corpus.text.tokenizer import normalize_words

DOCUMENTS_PER_THRESHOLD_STEP = 50
MAX_DEFAULT_MIN_DOCUMENTS = 5


def _list_words(parameter: str, value: Any) -> list[str]:
    """Return `value`, a string or an iterable of strings, as a list."""
    words = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(word, str) for word in words):
        raise create_argument_error(parameter, value, "Use a list of strings.")
    return words


class Pruning(NamedTuple):
    """Vocabulary pruning options. If `min_documents` is None, it depends on the corpus size."""

    user_stop_words: tuple[str, ...] = ()
    """The user-supplied stop words."""
    language: str | None = None
    should_detect_language: bool = False
    """Whether the language is detected. Until detection succeeds, English stop words apply."""
    min_documents: int | None = None
    max_share: float = 1.0
    max_words: int | None = None

    @classmethod
    def from_arguments(
        cls,
        stop_words: str | Iterable[str] | None,
        drop: Iterable[str],
        min_documents: int | None,
        max_share: float,
        max_words: int | None,
    ) -> "Pruning":
        """Validate the pruning arguments of `Corpus.from_table` and return them as a `Pruning`."""
        if not isinstance(max_share, Real) or not 0 < max_share <= 1:
            raise create_argument_error(
                "max_share", max_share, "Use a number above 0 and at most 1."
            )
        user_stop_words, language = _list_words("drop", drop), None
        is_automatic = isinstance(stop_words, str) and stop_words == "auto"
        if not isinstance(stop_words, str):
            user_stop_words += [] if stop_words is None else _list_words("stop_words", stop_words)
        elif not is_automatic:
            language = resolve_language(stop_words)
        return cls(
            tuple(sorted({*user_stop_words, *normalize_words(user_stop_words)})),
            language,
            is_automatic,
            None if min_documents is None else validate_integer("min_documents", min_documents, 1),
            max_share,
            None if max_words is None else validate_integer("max_words", max_words, 1),
        )

    def find_stop_words(self, bag: Bag) -> frozenset[str]:
        """Return the stop words, which in automatic mode cover each language detected in `bag`."""
        language = self.language or ("english" if self.should_detect_language else None)
        stop_words = load_stop_words(language) if language else frozenset()
        minority_words = (
            find_minority_stop_words(bag, stop_words) if self.should_detect_language else ()
        )
        return stop_words.union(minority_words, self.user_stop_words)

    def override_with(self, later: "Pruning") -> "Pruning":
        """Return a stream's pruning, updated with the options that a batch's `later` sets.

        The user-supplied stop words of both are combined.
        """
        has_explicit_language = later.language is not None and not later.should_detect_language
        is_undetected = self.should_detect_language and self.language is None
        return Pruning(
            tuple(sorted({*self.user_stop_words, *later.user_stop_words})),
            later.language if has_explicit_language or is_undetected else self.language,
            self.should_detect_language and not has_explicit_language,
            later.min_documents or self.min_documents,
            later.max_share if later.max_share < 1 else self.max_share,
            later.max_words or self.max_words,
        )

    def select_vocabulary(self, bag: Bag) -> pd.Index:
        """Return the words of `bag` that remain after stop word removal and pruning."""
        document_count = bag.counts.shape[0]
        default_min_documents = min(
            1 + document_count // DOCUMENTS_PER_THRESHOLD_STEP, MAX_DEFAULT_MIN_DOCUMENTS
        )
        document_frequencies = np.bincount(bag.counts.indices, minlength=len(bag.words))
        candidates = np.flatnonzero(
            (document_frequencies >= (self.min_documents or default_min_documents))
            & (document_frequencies <= self.max_share * document_count)
            & ~bag.words.isin(self.find_stop_words(bag))
        )
        by_frequency = np.argsort(-document_frequencies[candidates], kind="stable")
        most_frequent = by_frequency[: self.max_words]
        if len(most_frequent) > MAX_WORDS:
            raise InputError(
                f"The vocabulary has {len(most_frequent):,} words, and the limit is {MAX_WORDS:,}.",
                Message("Raise {}, or set {}.", Argument("min_documents"), Argument("max_words")),
                "max_words",
                self.max_words,
            )
        return bag.words[np.sort(candidates[most_frequent])]
