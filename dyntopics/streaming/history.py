"""Per-period records of the results that a monitor has reported."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from dyntopics._utils.vectors import compute_cosine_similarities
from dyntopics.results import ranking
from dyntopics.results.estimates import BAND_NAMES


class PeriodRecord(NamedTuple):
    """The results of one period with documents. Arrays are flat, so that records concatenate."""

    period: int
    document_count: int
    ids: np.ndarray
    """The topic ids, and -1 for the remainder if there is one."""
    bands: np.ndarray
    """Shape (band, id): the share and its lower and upper bounds."""
    forecast: np.ndarray
    """The same bands, forecast for the next period."""
    vocabulary: np.ndarray
    """The bytes of a JSON list of the words stored for any of the period's topics."""
    words: np.ndarray
    """Shape (topic, rank): indices into `vocabulary`."""
    word_probs: np.ndarray
    """Shape (topic, rank): the probabilities of `words`."""
    best_matches: np.ndarray
    """For each topic of the previous record, the id of its most similar topic in this one."""
    cosines: np.ndarray
    """Shape (2, previous topic): the similarity to the same id, then to the best match."""
    main_shares: np.ndarray
    """Aligned with `ids`. NaN for a period without tokens or saved in format version 1 or 2."""

    @classmethod
    def from_results(
        cls,
        period: int,
        documents: int,
        ids: np.ndarray,
        bands: np.ndarray,
        main_shares: np.ndarray,
        words: pd.DataFrame,
        matches: tuple[np.ndarray, np.ndarray],
        max_words: int,
    ) -> "PeriodRecord":
        """Build a record that stores the `max_words` most probable words of each topic.

        `bands` has shape (band, 2, id), for this period and the next. `words` is a topic x word
        table, and `matches` is the result of `match_topics`.
        """
        word_probs = np.nan_to_num(words.to_numpy())
        top_indices = ranking.find_top_indices(word_probs, max_words)
        unique_indices, word_indices = np.unique(top_indices, return_inverse=True)
        vocabulary = np.frombuffer(
            json.dumps(words.columns[unique_indices].tolist()).encode(), np.uint8
        )
        best_matches, cosines = matches
        return cls(
            period=period,
            document_count=documents,
            ids=ids.flatten(),
            bands=bands[:, 0].flatten(),
            forecast=bands[:, 1].flatten(),
            vocabulary=vocabulary,
            words=word_indices.astype(np.int32).flatten(),
            word_probs=np.take_along_axis(word_probs, top_indices, 1).astype(np.float32).flatten(),
            best_matches=best_matches,
            cosines=cosines.flatten(),
            main_shares=main_shares.flatten(),
        )

    @property
    def topic_ids(self) -> np.ndarray:
        return self.ids[self.ids >= 0]

    def get_document_shares(self, topic_ids: np.ndarray) -> np.ndarray:
        """Return the shares of `topic_ids`, or NaN where none was estimated from documents."""
        shares = np.where(np.isnan(self.main_shares), np.nan, self.bands[: len(self.ids)])
        return np.append(shares, np.nan)[pd.Index(self.ids).get_indexer(pd.Index(topic_ids))]

    def tabulate_topic_words(self) -> pd.DataFrame:
        vocabulary = pd.Index(json.loads(self.vocabulary.tobytes()), dtype=str)
        table, shape = np.zeros((len(self.topic_ids), len(vocabulary))), (len(self.topic_ids), -1)
        np.put_along_axis(table, self.words.reshape(shape), self.word_probs.reshape(shape), 1)
        table[~table.any(1)] = np.nan
        return pd.DataFrame(table, pd.Index(self.topic_ids, name="topic"), vocabulary)

    def get_top_words(self, count: int) -> dict[str, np.ndarray]:
        """Return the columns of a table of each topic's `count` most probable words."""
        vocabulary = np.array(json.loads(self.vocabulary.tobytes()), object)
        words, word_probs = (
            x.reshape(len(self.topic_ids), -1)[:, :count] for x in (self.words, self.word_probs)
        )
        rows, ranks = np.nonzero(word_probs)
        return {
            "topic": self.topic_ids[rows],
            "period": np.full(len(rows), self.period),
            "rank": ranks + 1,
            "word": vocabulary[words[rows, ranks]],
            "probability": word_probs[rows, ranks].astype(float),
        }

    def extrapolate_forecast(self, periods: int) -> np.ndarray:
        """Return the forecast bands at a horizon of `periods`.

        Intervals widen by `sqrt(periods)`, as for a random walk.
        """
        bands = self.forecast.reshape(len(BAND_NAMES), -1)
        return np.clip(bands[0] + (bands - bands[0]) * np.sqrt(periods), 0, 1)


class Revision(NamedTuple):
    """A closed period's shares, re-estimated with its late documents."""

    period: int
    documents: int
    late_documents: int
    ids: list[int]
    shares: list[float]


def match_topics(before: pd.DataFrame | None, after: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Match each topic of `before` to its most cosine-similar topic of `after`.

    Both are topic x word tables, and a word missing from one has probability 0 there. Returns the
    `best_matches` and `cosines` of a `PeriodRecord`.
    """
    if before is None:
        return np.zeros(0, np.int64), np.zeros(0)
    aligned_before, aligned_after = before.align(after, axis=1, fill_value=0)
    cosines = compute_cosine_similarities(aligned_before.to_numpy(), aligned_after.to_numpy())
    same_id_indices = after.index.get_indexer(before.index)
    same_id_cosines = np.where(
        same_id_indices < 0, np.nan, cosines[np.arange(len(same_id_indices)), same_id_indices]
    )
    return after.index.to_numpy()[cosines.argmax(1)], np.stack([same_id_cosines, cosines.max(1)])
