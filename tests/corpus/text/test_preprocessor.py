import pytest

import dyntopics as dt
from dyntopics._utils.errors import InputError
from tests.corpus.helpers import (
    get_word_counts,
    read_texts,
)


def test_stem_maps_to_most_frequent_surface_form_in_new_documents():
    corpus = read_texts("taxes taxes taxed running", "taxing runs runs", stem=True)
    assert get_word_counts(corpus) == {"runs": 3, "taxes": 4}
    table = dt.fit(dt.PLSA(2), corpus, dt.MAP(2)).documents(read_texts("tax run unheard"))
    assert list(table["tokens"]) == [2]


def test_custom_tokenizer_is_applied_and_required_after_loading(tmp_path):
    corpus = read_texts("#ai|C++|#ai", tokenizer=lambda text: text.split("|"))
    assert get_word_counts(corpus) == {"#ai": 2, "C++": 1}
    fit = dt.fit(dt.PLSA(2), corpus, dt.MAP(2))
    assert list(fit.documents(read_texts("C++|#ai"))["tokens"]) == [2]
    fit.save(tmp_path / "fit.npz")
    with pytest.raises(InputError, match="same tokenizer="):
        dt.load(tmp_path / "fit.npz").transform(read_texts("C++|#ai"))


@pytest.mark.parametrize("language", ["serbian", "sr"])
def test_language_without_stop_words_can_be_stemmed(language):
    assert get_word_counts(read_texts("reka reka reke", stem=language)) == {"reka": 3}
