"""Cosine similarity and entropy of vectors."""

import numpy as np
from scipy.special import entr

MIN_NORM = 1e-12


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    """Return the rows of `vectors` scaled to unit Euclidean norm. A zero row remains zero."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(MIN_NORM)


def compute_cosine_similarities(first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
    """Return the cosine of each row of `first` with each row of `second` (default: `first`)."""
    unit_rows = normalize_rows(first)
    return unit_rows @ (unit_rows if second is None else normalize_rows(second)).T


def compute_entropy(counts: np.ndarray) -> float:
    """Return the entropy of the vector `counts`. Importing `scipy.stats` for it takes 0.4 s."""
    return float(entr(counts / counts.sum()).sum())
