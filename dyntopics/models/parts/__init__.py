"""The parts (model components) of a DHNGG.

Each hyperparameter accepts a number, which fixes it, or a NumPyro prior, under which it is learned.
`None` selects a weakly informative default prior.
"""

from dyntopics.models.parts.lifetimes import Bernoulli, Births, Dormancy
from dyntopics.models.parts.measures import DP, NGG, Equal
from dyntopics.models.parts.protocol import ROLES
from dyntopics.models.parts.weights import GammaDrift
from dyntopics.models.parts.words import DirichletDrift, Words

__all__ = [
    "DP",
    "NGG",
    "ROLES",
    "Bernoulli",
    "Births",
    "DirichletDrift",
    "Dormancy",
    "Equal",
    "GammaDrift",
    "Words",
]
