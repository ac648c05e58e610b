"""Top-k selection by partial sort."""

import numpy as np


def find_top_indices(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the `count` highest `scores` along the last axis, highest first."""
    count = min(count, scores.shape[-1])
    if not count:
        return np.zeros(scores.shape, int)
    top_indices = np.sort(np.argpartition(-scores, count - 1)[..., :count])
    order = np.argsort(-np.take_along_axis(scores, top_indices, -1), kind="stable")
    return np.take_along_axis(top_indices, order, -1)
