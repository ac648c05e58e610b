"""Phrase detection: collocations of adjacent words are joined with an underscore."""

from collections.abc import Collection

import numpy as np

from dyntopics.corpus.text.tokenizer import Tokens
from dyntopics.corpus.text_libraries import pl

DETECTION_ROUNDS = 2
"""The second round joins phrases to words, and to each other."""
MIN_NPMI = 0.5
MIN_PAIR_COUNT = 10
MIN_PAIR_DOCUMENTS = 5

WordPairs = tuple[tuple[str, str], ...]


def _encode_bigrams(tokens: Tokens) -> np.ndarray:
    """Return `id * len(words) + next_id` for each token, or -1 for a document's last token."""
    codes = tokens.ids.astype(np.int64) * len(tokens.words) + np.roll(tokens.ids, -1)
    codes[tokens.ends[tokens.ends > 0] - 1] = -1
    return codes


def find_pairs(tokens: Tokens, stop_words: Collection[str]) -> WordPairs:
    """Return the bigrams of content words with high normalized pointwise mutual information.

    `NPMI(a, b) = log(p(a, b) / (p(a) p(b))) / -log p(a, b)` must be at least `MIN_NPMI`. The two
    words must differ, and the bigram must occur at least `MIN_PAIR_COUNT` times and in at least
    `MIN_PAIR_DOCUMENTS` documents.
    """
    words = tokens.words
    is_content = (~words.is_in(list(stop_words)) & (words.str.len_chars() > 1)).to_numpy()
    codes = _encode_bigrams(tokens)
    is_eligible = is_content[tokens.ids]
    positions = np.flatnonzero(is_eligible & np.roll(is_eligible, -1) & (codes >= 0))
    bigram_counts = (
        pl.DataFrame(
            {"code": codes[positions], "row": np.searchsorted(tokens.ends, positions, "right")}
        )
        .group_by("code")
        .agg(pl.len(), pl.col("row").n_unique())
        .filter(pl.col("len") >= MIN_PAIR_COUNT, pl.col("row") >= MIN_PAIR_DOCUMENTS)
    )
    first, second = np.divmod(bigram_counts["code"].to_numpy(), max(len(words), 1))
    eligible_count = is_eligible.sum()
    word_probs = np.bincount(tokens.ids) / max(eligible_count, 1)
    bigram_probs = bigram_counts["len"].to_numpy() / eligible_count
    npmi = np.log(bigram_probs / (word_probs[first] * word_probs[second])) / -np.log(bigram_probs)
    is_phrase = (npmi >= MIN_NPMI) & (first != second)
    return tuple(
        sorted(zip(words.gather(first[is_phrase]), words.gather(second[is_phrase]), strict=True))
    )


def join_pairs(tokens: Tokens, pairs: WordPairs) -> Tokens:
    """Replace each occurrence of a pair `(a, b)` by the token `a_b`.

    Of two overlapping occurrences, the earlier is joined.
    """
    word_ids = {word: index for index, word in enumerate(tokens.words)}
    word_count = len(tokens.words)
    phrase_by_code = {
        word_ids[a] * word_count + word_ids[b]: f"{a}_{b}"
        for a, b in pairs
        if a in word_ids and b in word_ids
    }
    phrase_codes = np.array(sorted(phrase_by_code), np.int64)
    codes = _encode_bigrams(tokens)
    starts = np.flatnonzero(pl.Series(codes).is_in(phrase_codes.tolist()).to_numpy())
    run_start = np.maximum.accumulate(np.where(np.diff(starts, prepend=-2) > 1, starts, 0))
    starts = starts[(starts - run_start) % 2 == 0]
    phrase_ids = np.array(
        [
            word_ids.setdefault(phrase_by_code[code], len(word_ids))
            for code in sorted(phrase_by_code)
        ],
        np.int32,
    )
    ids = tokens.ids.copy()
    is_second = np.zeros(len(codes), bool)
    ids[starts] = phrase_ids[np.searchsorted(phrase_codes, codes[starts])]
    is_second[starts + 1] = True
    return Tokens(ids, tokens.ends, pl.Series(list(word_ids), dtype=pl.String)).drop_tokens(
        is_second
    )
