import pandas as pd

import dyntopics as dt
from tests.corpus.helpers import (
    get_word_counts,
)


def test_passages_preserve_word_counts_and_document_metadata():
    text = " ".join(f"Sentence number {'x' * (n % 7 + 2)} ends here." for n in range(40))
    table = pd.DataFrame({"text": [text, "short"], "date": [1, 2], "by": ["p", "q"]}, ["a", "b"])
    unsplit_corpus, passage_corpus = (
        dt.Corpus.from_table(table, passage_words=n) for n in (None, 50)
    )
    assert get_word_counts(passage_corpus) == get_word_counts(unsplit_corpus)
    assert list(passage_corpus.index) == list("aaaab")
    assert passage_corpus.metadata.to_dict("list") == {
        "by": list("ppppq"),
        "passage": [1, 2, 3, 4, 1],
    }
    assert all(text.startswith("Sentence") for text in passage_corpus.excerpts()[:4])
