"""Tokenization of scripts that are written without spaces between words."""

import numpy as np

from dyntopics._utils.errors import InputError
from dyntopics.corpus.text.tokenizer import Tokens
from dyntopics.corpus.text_libraries import pl

HAN = r"\p{Han}"
KATAKANA = r"\p{Katakana}ー"
HIRAGANA = r"\p{Hiragana}"
BIGRAM_SCRIPTS = HAN + KATAKANA + HIRAGANA
UNSUPPORTED_SCRIPTS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
PARTICLES = "的了是"
MAX_MEAN_WORD_LENGTH = {BIGRAM_SCRIPTS: 4, UNSUPPORTED_SCRIPTS: 10}
"""In characters. A greater mean token length indicates unsegmented text."""
UNSUPPORTED_SHARE_THRESHOLD = 0.2


def _compute_unsegmented_share(tokens: Tokens, script: str) -> float:
    """Return the fraction of characters in `script`, or 0 if that text is already segmented."""
    script_lengths = tokens.words.str.count_matches(f"[{script}]").to_numpy()
    if not script_lengths.any():
        return 0
    word_counts = np.bincount(tokens.ids, minlength=len(script_lengths))
    if (
        word_counts @ script_lengths
        <= MAX_MEAN_WORD_LENGTH[script] * word_counts[script_lengths > 0].sum()
    ):
        return 0
    return word_counts @ script_lengths / (word_counts @ tokens.words.str.len_chars().to_numpy())


def needs_character_bigrams(tokens: Tokens) -> bool:
    """Return whether `tokens` contain unsegmented Chinese or Japanese.

    Raise `InputError` if at least `UNSUPPORTED_SHARE_THRESHOLD` of the characters are unsegmented
    Thai, Lao, Khmer or Burmese, for which character bigrams are inadequate.
    """
    if _compute_unsegmented_share(tokens, UNSUPPORTED_SCRIPTS) >= UNSUPPORTED_SHARE_THRESHOLD:
        raise InputError(
            "The text is Thai, Lao, Khmer or Burmese, which needs a segmenter.",
            "Insert spaces between its words, or from Python pass tokenizer=, such as "
            "pythainlp.word_tokenize.",
            "tokenizer",
        )
    return _compute_unsegmented_share(tokens, BIGRAM_SCRIPTS) > 0


def split_character_bigrams(tokens: Tokens) -> Tokens:
    """Split Han runs into overlapping bigrams, keeping runs of katakana or other letters whole.

    Hiragana and the most frequent Chinese particles are mostly grammatical, so they act only as
    separators.
    """
    text = pl.col("text")
    run_pattern = (
        f"[{HAN}--{PARTICLES}]{{2,}}|[{KATAKANA}]{{2,}}"
        f"|[^{BIGRAM_SCRIPTS}]{{2,}}|^[^{BIGRAM_SCRIPTS}]$"
    )
    tokens = tokens.substitute_words(
        Tokens.from_expression(tokens.words, text.str.extract_all(run_pattern))
    )
    is_han = tokens.words.str.contains(f"^{HAN}")
    subwords = [
        [word[start : start + 2] for start in range(len(word) - 1)] if is_han_word else [word]
        for word, is_han_word in zip(tokens.words, is_han, strict=True)
    ]
    return tokens.substitute_words(
        Tokens.from_expression(pl.Series(subwords, dtype=pl.List(pl.String)), text)
    )
