"""Stop word lists, and language detection from word counts."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from dyntopics._utils.validation import validate_choice
from dyntopics.corpus.bag import Bag
from dyntopics.corpus.text_libraries import stop_words as published_lists

BUNDLED_LIST_DIRECTORY = Path(__file__).with_name("function_words")
"""Replacements for published lists that contain nouns such as "research", "estado" and "état"."""
ENGLISH_SHARE_THRESHOLD = 0.25
MIN_STOP_WORD_SHARE = 0.15
MIN_DISTINCT_STOP_WORDS = 5
BUNDLED_LIST_WEIGHT = 1.3
"""Score multiplier: a short bundled list would otherwise lose to a related language's long list."""
MIN_MINORITY_SHARE = 0.01
"""The fraction of all tokens that a minority language's stop words need for it to be detected."""
MIN_HOMOGRAPH_RATE = 0.25
"""The frequency ratio above which a minority language's stop word is kept as a homograph.

For example, "war" is kept if its relative frequency outside the German documents exceeds this
fraction of its relative frequency inside them.
"""
MAX_LANGUAGES = 6


def _list_languages() -> list[str]:
    return sorted(published_lists.AVAILABLE_LANGUAGES)


def expand_language_code(name: str) -> str:
    return published_lists.LANGUAGE_MAPPING.get(name.lower(), name.lower())


def resolve_language(name: str) -> str:
    """Return the canonical language name for an English name or a two-letter code."""
    return validate_choice(
        expand_language_code(name), _list_languages(), "a language with stop words", "stop_words"
    )


def _get_list_path(language: str) -> Path:
    return BUNDLED_LIST_DIRECTORY / f"{language}.txt"


@cache
def load_stop_words(language: str) -> frozenset[str]:
    if _get_list_path(language).exists():
        return frozenset(_get_list_path(language).read_text("utf-8").split())
    return frozenset(word.lower() for word in published_lists.get_stop_words(language))


def _get_score_weight(language: str) -> float:
    return BUNDLED_LIST_WEIGHT if _get_list_path(language).exists() else 1.0


def detect_language(token_counts: pd.Series) -> str | None:
    """Return the language whose stop words cover the most tokens, or None if too few match.

    `token_counts` holds token counts, indexed by word.
    """

    def compute_share(language: str) -> float:
        stop_word_counts = token_counts[token_counts.index.isin(load_stop_words(language))]
        return (
            stop_word_counts.sum() / token_counts.sum()
            if len(stop_word_counts) >= MIN_DISTINCT_STOP_WORDS
            else 0
        )

    if compute_share("english") >= ENGLISH_SHARE_THRESHOLD:
        return "english"
    best_language = max(
        _list_languages(),
        key=lambda name: compute_share(name) * _get_score_weight(name),
    )
    return best_language if compute_share(best_language) >= MIN_STOP_WORD_SHARE else None


def _find_minority_language(shares: pd.Series) -> str | None:
    """Return the language whose stop words have the largest total in `shares`, or None.

    `shares` is each word's fraction of all tokens. The weighted total must reach
    `MIN_MINORITY_SHARE`.
    """
    shares = shares[shares >= MIN_MINORITY_SHARE / 200]
    share_by_word = {
        term: share
        for term, share in zip(shares.index.tolist(), shares.tolist(), strict=True)
        if len(term) > 1
    }
    scores = {}
    for language in _list_languages():
        matches = sorted(
            share_by_word[word] for word in load_stop_words(language) if word in share_by_word
        )
        share_without_top_two = sum(matches[:-2])  # two frequent words may be coincidence
        if (
            len(matches) >= MIN_DISTINCT_STOP_WORDS
            and share_without_top_two >= MIN_MINORITY_SHARE / 2
        ):
            scores[language] = sum(matches) * _get_score_weight(language)
    best_language = max(scores, key=scores.__getitem__, default=None)
    return best_language if best_language and scores[best_language] >= MIN_MINORITY_SHARE else None


def find_minority_stop_words(bag: Bag, stop_words: frozenset[str]) -> set[str]:
    """Return the stop words of the minority languages in `bag`, excluding homographs.

    `stop_words` are those of the main language.
    """
    totals, lengths = bag.count_tokens_by_word(), bag.counts.sum(axis=1)
    is_stop_word, minority_words = bag.words.isin(stop_words), set()
    for _ in range(MAX_LANGUAGES - 1):
        if not (language := _find_minority_language(totals[~is_stop_word] / max(totals.sum(), 1))):
            break
        is_candidate = bag.words.isin(load_stop_words(language)) & ~is_stop_word
        candidate_counts = bag.counts @ is_candidate.astype(int)
        is_in_language = candidate_counts > bag.counts @ is_stop_word.astype(int)
        inside_rates, outside_rates = (
            rows.astype(int) @ bag.counts / max(lengths[rows].sum(), 1)
            for rows in (is_in_language, ~is_in_language)
        )
        is_separate = is_in_language.any() and (
            outside_rates[is_candidate].sum()
            < MIN_HOMOGRAPH_RATE * inside_rates[is_candidate].sum()
        )
        is_homograph = is_separate & (outside_rates > MIN_HOMOGRAPH_RATE * inside_rates)
        minority_words.update(bag.words[np.flatnonzero(is_candidate & ~is_homograph)])
        is_stop_word = is_stop_word | is_candidate
    return minority_words
