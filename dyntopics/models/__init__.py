"""Model declarations, their NumPyro programs, and random measures."""

from dyntopics.models.design import Design
from dyntopics.models.dhngg import DHDP, DHNGG, HDP, LDA
from dyntopics.models.dtm import DTM
from dyntopics.models.measures import (
    Measure,
    generalised_gamma_jumps,
    point_transition,
    subsample,
    superpose,
)
from dyntopics.models.parts import (
    DP,
    NGG,
    Bernoulli,
    Births,
    DirichletDrift,
    Dormancy,
    Equal,
    GammaDrift,
    Words,
)
from dyntopics.models.plsa import PLSA
from dyntopics.models.program import get_program
from dyntopics.models.word_likelihood import sample_words

Model = DHNGG | PLSA | DTM

__all__ = [
    "DHDP",
    "DHNGG",
    "DP",
    "DTM",
    "HDP",
    "LDA",
    "NGG",
    "PLSA",
    "Bernoulli",
    "Births",
    "Design",
    "DirichletDrift",
    "Dormancy",
    "Equal",
    "GammaDrift",
    "Measure",
    "Model",
    "Words",
    "generalised_gamma_jumps",
    "get_program",
    "point_transition",
    "sample_words",
    "subsample",
    "superpose",
]
