"""Which rows of a batch a stream has already received."""

import numpy as np
import pandas as pd

from dyntopics.corpus.identity import convert_times_to_integers
from dyntopics.streaming.window import WindowDocuments

MAX_EVICTED_HASHES = 200_000
"""The number of rows that a stream still recognizes after they have left the window."""


def _match_keys(later: list[np.ndarray], earlier: list[np.ndarray]) -> np.ndarray:
    """Return a mask of the `later` keys that are among the `earlier`, each of which matches once.

    A key is one entry of each array. It never matches if its first entry is 0.
    """

    def enumerate_copies(keys: list[np.ndarray]) -> pd.MultiIndex:
        table = pd.DataFrame(dict(enumerate(keys)))
        return pd.MultiIndex.from_frame(table.assign(copy=table.groupby(list(table)).cumcount()))

    if not (later[0].any() and earlier[0].any()):
        return np.zeros(len(later[0]), bool)
    return enumerate_copies(later).isin(enumerate_copies(earlier)) & (later[0] != 0)


def are_row_numbers(ids: np.ndarray | None) -> bool:
    """Whether `ids` count from 0 or 1, and so may start again in every file."""
    distinct = set() if ids is None else set(ids)
    return any(distinct == set(map(str, range(n, n + len(distinct)))) for n in (0, 1))


def find_duplicates(
    batch: WindowDocuments,
    earlier: WindowDocuments,
    evicted_hashes: np.ndarray,
    has_row_numbers: bool,
) -> np.ndarray:
    """Return a mask of the rows of `batch` that repeat a row of `earlier`, or a departed one.

    A repeat has the same time, text and metadata; or the same id, with the same text or time. If
    the ids are only row numbers, it needs both.
    """
    row_hashes = np.concatenate([earlier.row_hashes, evicted_hashes])
    is_duplicate = _match_keys([batch.row_hashes], [row_hashes])
    later_keys, earlier_keys = (
        [rows.id_hashes, rows.text_hashes, convert_times_to_integers(rows.times, "s")]
        for rows in (batch, earlier)
    )
    for fields in [(0, 1, 2)] if has_row_numbers else [(0, 1), (0, 2)]:
        is_duplicate |= _match_keys(*([x[i] for i in fields] for x in (later_keys, earlier_keys)))
    old_digests = earlier.text_hashes * (
        earlier.row_hashes == 0
    )  # saved with only a text and a day
    return is_duplicate | _match_keys(
        [batch.text_hashes, convert_times_to_integers(batch.times, "D")],
        [old_digests, convert_times_to_integers(earlier.times, "D")],
    )
