from tests.corpus.helpers import (
    read_file,
)


def test_bibtex_accents_and_percent_signs_are_decoded(tmp_path):
    corpus = read_file(tmp_path, '@misc{a, abstract={5% of {\\"o}l \\& gas}, year=2018}', "a.bib")
    assert corpus.excerpts()[0] == "5% of öl & gas"
