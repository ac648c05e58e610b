import numpy as np
import pytest
from scipy.io import mmwrite
from scipy.sparse import coo_array

import dyntopics as dt
from dyntopics._utils.errors import InputError
from tests.corpus.helpers import (
    EXPECTED_CORPUS,
    assert_expected_corpus,
)


def format_ldac(counts):
    rows = ([f"{word}:{n}" for word, n in enumerate(row) if n] for row in counts)
    return "".join(f"{len(cells)} {' '.join(cells)}\n" for cells in rows)


@pytest.mark.parametrize("name", ["t.ldac", "docword.t.txt", "t.mm", "by-word.mtx", "t-mult.dat"])
def test_count_file_formats_match_expected_corpus(tmp_path, name):
    path, counts, times = tmp_path / name, EXPECTED_CORPUS.counts.toarray(), tmp_path / "times.txt"
    times.write_text("year\n2020\n2021\n2021\n")
    vocabulary_filename = {"docword.t.txt": "vocab.t.txt"}.get(name, f"{name}.vocab")
    (tmp_path / vocabulary_filename).write_text("\n".join(EXPECTED_CORPUS.vocabulary), "utf-8")
    if name.startswith("docword"):
        cells = [f"{row + 1} {word + 1} {counts[row, word]}" for row, word in np.argwhere(counts)]
        path.write_text("\n".join(map(str, [*counts.shape, len(cells), *cells])))
    elif name.endswith(("mm", "mtx")):
        with path.open("wb") as file:
            mmwrite(file, coo_array(counts.T if name.endswith("mtx") else counts))
    else:
        path.write_text(format_ldac(counts))
    (tmp_path / "t-seq.dat").write_text("2\n1\n2\n")
    assert_expected_corpus(dt.Corpus.from_count_file(path, None if name.endswith("dat") else times))


@pytest.mark.parametrize(
    ("content", "times", "message"),
    [
        ("2 0:1\n", [1], "t.ldac: Line 1 is not LDA-C"),
        ("1 0:1\n", [1, 2], "a time for each document"),
        ("1 0:1\n", None, "contains no times"),
        ("1 999999999:1\n", [1], "at most 2,000,000 words"),
    ],
)
def test_invalid_count_file_error_gives_cause(tmp_path, content, times, message):
    (tmp_path / "t.ldac").write_text(content)
    with pytest.raises(InputError, match=message):
        dt.Corpus.from_count_file(tmp_path / "t.ldac", times)


def test_matrix_market_accepts_unterminated_line_and_rejects_nul(tmp_path):
    header = "%%MatrixMarket matrix coordinate real general\n1 2 1\n"
    (path := tmp_path / "t.mm").write_text(f"{header}1 2 3 ")
    assert dt.Corpus.from_count_file(path, [1]).counts.toarray().tolist() == [[0, 3]]
    path.write_text(f"{header}1 2 3\0\n")
    with pytest.raises(InputError, match=r"t\.mm: Line 3 contains a NUL"):
        dt.Corpus.from_count_file(path, [1])
