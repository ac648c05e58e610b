"""Validation of user-supplied count matrices."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from dyntopics._utils.errors import InputError

MAX_TOKENS = 2**30
MAX_WORDS = 2_000_000
SHAPE_REMEDY = "Use a matrix of shape (documents, words)."


def as_counts(matrix: Any, parameter: str) -> csr_array:
    """Validate `matrix` and return an `int32` copy in canonical CSR format.

    `parameter` is the parameter name for error messages.
    """
    try:
        array = matrix if issparse(matrix) else np.asarray(matrix)
    except ValueError as error:
        raise InputError(
            f"{parameter} has rows of different lengths.", SHAPE_REMEDY, parameter
        ) from error
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(f"{parameter} is not a numeric matrix.", SHAPE_REMEDY, parameter)
    if array.shape[1] > MAX_WORDS:
        raise InputError(
            f"{parameter} has {array.shape[1]:,} columns, and the limit is {MAX_WORDS:,}.",
            "Remove the rarest words.",
            parameter,
        )
    counts = csr_array(array.astype(np.float64))
    counts.sum_duplicates()
    is_invalid = (
        ~np.isfinite(counts.data) | (counts.data < 0) | (counts.data != counts.data.round())
    )
    if is_invalid.any():
        invalid_count = float(counts.data[is_invalid][0])
        raise InputError(
            f"{parameter} contains {invalid_count}.",
            "Use non-negative integers (counts, not weights such as tf-idf).",
            parameter,
            invalid_count,
        )
    if counts.data.sum() > MAX_TOKENS:
        raise InputError(
            f"{parameter} contains over {MAX_TOKENS:,} tokens.",
            "Use a sample of the documents.",
            parameter,
        )
    counts.eliminate_zeros()
    return counts.astype(np.int32)
