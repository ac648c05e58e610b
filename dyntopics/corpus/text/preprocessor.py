"""`TextPreprocessor`: the rules that convert texts to word counts, reusable on later texts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.validation import validate_bool, validate_choice
from dyntopics.corpus.bag import Bag
from dyntopics.corpus.identity import hash_texts
from dyntopics.corpus.metadata import replace_surrogates
from dyntopics.corpus.text import phrases, scripts
from dyntopics.corpus.text.phrases import WordPairs
from dyntopics.corpus.text.pruning import Pruning
from dyntopics.corpus.text.stop_words import detect_language, expand_language_code
from dyntopics.corpus.text.tokenizer import (
    CURRENT_RULES_VERSION,
    Tokens,
    convert_token_lists,
    normalize_words,
    tokenize_texts,
)
from dyntopics.corpus.text_libraries import Stemmer, pl

Tokenizer = Callable[[str], Iterable[str]]
NO_WORDS = pd.Index([], dtype=str)
LANGUAGES_WITHOUT_STOP_WORDS = {
    "eo": "esperanto", "et": "estonian", "eu": "basque", "ga": "irish", "hy": "armenian",
    "lt": "lithuanian", "ne": "nepali", "sr": "serbian", "ta": "tamil", "yi": "yiddish",
}  # fmt: skip
"""Languages that have a stemmer but no stop word list, by two-letter code."""
PROBE_TEXT = (
    "The Rivers aren't rising: 12 well-known H1N1 cases, #health|C++;a/b_c @desk\tCafé. "
    "https://example.org/x Правительство 河流治理取得进展 学校の先生 ประเทศไทย"
)


def _hash_tokenizer(tokenizer: Tokenizer) -> str:
    try:
        tokens = list(tokenizer(PROBE_TEXT))
    except Exception as error:  # the tokenizer may accept only a specific input format
        tokens = [type(error).__name__]
    return f"{hash_texts([ascii(tokens)])[0]:016x}"


def _resolve_stem_language(name: str) -> str:
    """Return the name of the Snowball stemmer for a language's English name or two-letter code."""
    language = LANGUAGES_WITHOUT_STOP_WORDS.get(name.lower()) or expand_language_code(name)
    return validate_choice(language, Stemmer.algorithms(), "a language with a stemmer", "stem")


class TextPreprocessor(NamedTuple):
    """The tokenization, phrase and stemming rules that were fitted to a corpus."""

    has_user_tokens: bool = False
    """Whether the user supplied the tokens, through `tokenizer` or as lists."""
    tokenizer: Tokenizer | None = None
    """The user's tokenizer, which is never serialized."""
    uses_character_bigrams: bool = False
    """Whether Chinese and Japanese text is split into character bigrams."""
    phrase_pairs: tuple[WordPairs, ...] = ()
    """The word pairs to join, for each round of phrase detection."""
    stem_language: str | None = None
    """The stemmer's language."""
    unstemmed_words: tuple[str, ...] = ()
    """Stop words. They are not stemmed, so that they do not merge with words of the same stem."""
    rules_version: int = CURRENT_RULES_VERSION
    """The version of the built-in tokenizer."""
    tokenizer_hash: str | None = None
    """The hash of `tokenizer(PROBE_TEXT)`, which identifies the tokenizer after loading."""

    @classmethod
    def fit(
        cls,
        texts: pl.Series,
        pruning: Pruning,
        tokenizer: Tokenizer | None,
        with_phrases: bool,
        stem: bool | str,
    ) -> tuple[TextPreprocessor, Pruning, Bag]:
        """Fit a preprocessor to `texts`.

        Return it, `pruning` with any detected language, and the unpruned counts of `texts`.
        """
        if not (tokenizer is None or callable(tokenizer)):
            raise create_argument_error(
                "tokenizer", tokenizer, "Use a function from a text to its list of tokens."
            )
        has_user_tokens = tokenizer is not None or texts.dtype == pl.List
        preprocessor = cls(
            has_user_tokens, tokenizer, tokenizer_hash=tokenizer and _hash_tokenizer(tokenizer)
        )
        tokens = preprocessor._tokenize(texts, validate_bool("phrases", with_phrases))
        if not preprocessor.has_user_tokens and scripts.needs_character_bigrams(tokens):
            preprocessor = preprocessor._replace(uses_character_bigrams=True)
            tokens = scripts.split_character_bigrams(tokens)
        word_counts = np.bincount(tokens.ids, minlength=len(tokens.words))
        is_word = preprocessor._compute_word_mask(tokens)
        language = pruning.language or detect_language(
            pd.Series(word_counts, tokens.words)[is_word]
        )
        if pruning.should_detect_language:
            pruning = pruning._replace(language=language)
        needs_stop_words = with_phrases or stem
        stop_words = (
            pruning.find_stop_words(preprocessor._count_tokens(tokens, NO_WORDS))
            if needs_stop_words
            else ()
        )
        for _ in range(phrases.DETECTION_ROUNDS * with_phrases):
            pairs = phrases.find_pairs(tokens, stop_words)
            preprocessor = preprocessor._replace(phrase_pairs=(*preprocessor.phrase_pairs, pairs))
            tokens = phrases.join_pairs(tokens, pairs)
        if stem:
            stem_language = stem if isinstance(stem, str) else language or "english"
            preprocessor = preprocessor._replace(
                stem_language=_resolve_stem_language(stem_language),
                unstemmed_words=tuple(sorted(stop_words)),
            )
        return preprocessor, pruning, preprocessor._count_tokens(tokens, NO_WORDS)

    def count_words(self, texts: pl.Series, known_words: pd.Index) -> Bag:
        """Return the unpruned counts of `texts`.

        A stem shared with one of `known_words` is represented by that word.
        """
        tokens = self._tokenize(texts, bool(self.phrase_pairs))
        if self.uses_character_bigrams:
            tokens = scripts.split_character_bigrams(tokens)
        for pairs in self.phrase_pairs:
            tokens = phrases.join_pairs(tokens, pairs)
        return self._count_tokens(tokens, known_words)

    def match_word(self, word: str, vocabulary: pd.Index) -> str:
        """Return the entry of `vocabulary` that `word` would be counted as in a text.

        If there is none, return `word` normalized as by the built-in tokenizer, or unchanged if the
        user supplied the tokens.
        """
        if word in vocabulary:
            return word
        [surface_form] = normalize_words(["_".join(word.split())])
        if surface_form not in vocabulary and self.stem_language:
            bag = self._count_tokens(convert_token_lists(pl.Series([[surface_form]])), vocabulary)
            surface_form = next(iter(bag.words), surface_form)
        return word if self.has_user_tokens and surface_form not in vocabulary else surface_form

    def _tokenize(self, texts: pl.Series, with_breaks: bool) -> Tokens:
        if texts.dtype == pl.List:
            return convert_token_lists(texts)
        if self.tokenizer:
            return convert_token_lists(as_token_lists(map(self.tokenizer, texts)))
        return tokenize_texts(texts, with_breaks, self.rules_version)

    def _compute_word_mask(self, tokens: Tokens) -> np.ndarray:
        """Return a mask over `tokens.words` that is False for phrase breaks.

        The built-in tokenizer's words have at least two characters; shorter tokens are breaks.
        """
        return (tokens.words.str.len_chars() > 1).to_numpy() | self.has_user_tokens

    def _count_tokens(self, tokens: Tokens, known_words: pd.Index) -> Bag:
        """Count the words in `tokens`, merging those with the same stem if stemming is enabled.

        A stem is represented by its form in `known_words`, or else by its most frequent form.
        """
        if not (is_word := self._compute_word_mask(tokens)).all():
            tokens = tokens.drop_tokens(~is_word[tokens.ids])
        bag = tokens.to_bag()
        if self.stem_language is None:
            return bag
        stemmer = Stemmer.Stemmer(self.stem_language, 0)
        unstemmed = set(self.unstemmed_words)

        def stem_word(word: str) -> str:
            return f" {word}" if word in unstemmed else stemmer.stemWord(word)

        words_by_ascending_count = bag.count_tokens_by_word().sort_values(kind="stable").index
        surface_forms = {
            stem_word(word): word for word in [*words_by_ascending_count, *known_words]
        }
        return bag.rename_words(
            pd.Index([surface_forms[stem_word(word)] for word in bag.words], dtype=str)
        )


def as_token_lists(documents: Iterable[Iterable[str] | None]) -> pl.Series:
    """Validate each document's tokens and return them as a series of string lists."""
    if not isinstance(documents, Iterable):
        raise create_argument_error("tokens", documents, "Use a list of strings for each document.")
    token_lists = []
    for row, tokens in enumerate(documents, 1):
        token_list = list(tokens) if isinstance(tokens, Iterable) else []
        if isinstance(tokens, str) or not all(isinstance(token, str) for token in token_list):
            raise InputError(
                f"The tokens of row {row} are {repr(tokens)[:40]}.",
                "Use a list of strings.",
                "tokens",
                tokens,
            )
        token_lists.append(list(map(replace_surrogates, token_list)))
    return pl.Series(token_lists, dtype=pl.List(pl.String))


def match_seeds(
    seeds: Mapping[str, Iterable[str]], preprocessor: TextPreprocessor | None, vocabulary: pd.Index
) -> dict[str, tuple[str, ...]]:
    """Return `seeds` with each word as `preprocessor` would count it in a text."""
    return {
        name: tuple(
            preprocessor.match_word(word, vocabulary) if preprocessor else word for word in words
        )
        for name, words in seeds.items()
    }
