import numpy as np
import pytest

import dyntopics as dt
from dyntopics.inference.gibbs.hyperparameter_groups import UpdateGroup
from dyntopics.inference.gibbs.problem import Problem
from dyntopics.inference.runtime.padding import PaddingPolicy

DESIGN = dt.Design(2, 3, np.array([0, 1]), np.array([2, 3]))


def test_groups_partition_the_sites():
    model = dt.DHNGG(subsampling=dt.Dormancy(), words=dt.Words(seeds={"economy": ["tax"]}))
    site_names = [name for group in UpdateGroup for name in group.get_site_names(model)]
    assert sorted(site_names) == sorted(model.get_hyperparameters())


def test_learned_site_without_an_update_is_rejected(monkeypatch):
    monkeypatch.setattr(dt.DP, "site_names", {"discount": "discount", "mass": "scale"})
    with pytest.raises(NotImplementedError, match="document_scale"):
        Problem.build(dt.LDA(2), DESIGN, PaddingPolicy(), "cpu")
