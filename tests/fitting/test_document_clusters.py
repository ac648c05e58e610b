import numpy as np
import pytest
from scipy.sparse import csr_array

import dyntopics as dt
from dyntopics.fitting.document_clusters import assign_topics_to_clusters, cluster_documents
from dyntopics.heuristics.results import RelationHeuristics
from tests.support import simulate_planted_corpus

SUBJECTS = np.arange(400) % 4


@pytest.fixture(scope="module")
def counts():
    word_probs = (np.kron(np.eye(4), np.ones(10)) + 0.1) / 14
    return csr_array(np.random.default_rng(0).multinomial(20, word_probs[SUBJECTS]))


def test_document_clusters_recover_subjects(counts):
    confusion = np.bincount(4 * SUBJECTS + cluster_documents(counts, 4, 20), minlength=16)
    assert confusion.reshape(4, 4).max(0).sum() > 0.97 * len(SUBJECTS)


@pytest.mark.parametrize("seed", range(3))
def test_topics_that_split_one_subject_get_one_cluster(counts, seed):
    mixtures = np.eye(12)[3 * SUBJECTS + np.random.default_rng(seed).integers(3, size=400)]
    with_empty_rows = counts.multiply(np.arange(400)[:, None] % 7 > 0).tocsr()
    heuristics = RelationHeuristics(max_clustered_documents=150)
    clusters = assign_topics_to_clusters(with_empty_rows, mixtures, 4, heuristics).reshape(4, 3)
    assert sorted(clusters.tolist()) == [[cluster] * 3 for cluster in range(4)]


def test_identical_documents_form_one_cluster():
    assert len(set(cluster_documents(csr_array(np.ones((5, 2), int)), 14, 20))) == 1


def test_default_themes_are_saved_and_nest_in_fewer_themes(tmp_path):
    corpus, _ = simulate_planted_corpus(np.full((3, 20), 0.05), documents_per_period=100)
    fit = dt.fit(dt.PLSA(48), corpus, dt.MAP(20))
    themes = fit.summary.assign_themes()
    pairs = set(zip(themes, fit.estimates.document_clusters, strict=True))
    assert len(pairs) == len(set(themes)) == len(set(fit.estimates.document_clusters))
    assert len(set(zip(themes, fit.summary.assign_themes(5), strict=True))) == len(set(themes))
    assert [len(fit.themes(count).topics()) for count in (5, 30)] == [5, 30]
    assert len(set(fit.merge([0, 1]).topics()["theme"])) >= len(set(themes)) - 1
    fit.save(tmp_path / "fit.npz", documents=False)
    assert dt.load(tmp_path / "fit.npz").summary.assign_themes().tolist() == themes.tolist()
