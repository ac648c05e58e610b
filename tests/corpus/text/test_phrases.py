from itertools import pairwise

from tests.corpus.helpers import (
    get_word_counts,
    read_texts,
)


def test_phrases_are_joined_but_not_across_punctuation():
    filler_words = [f"w{a}{b}" for a in "abcdefgh" for b in "abcdefgh"]
    texts = [f"{a} health care {b}, red. tape" for a, b in pairwise(filler_words)]
    word_counts = get_word_counts(read_texts(*texts, "care", phrases=True, min_documents=1))
    assert (word_counts["health_care"], word_counts["care"], word_counts["red"]) == (63, 1, 63)
