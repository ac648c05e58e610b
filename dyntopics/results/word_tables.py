"""Tables of topic words: top words, rising and falling words, word paths and topic search."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from dyntopics._utils.errors import create_argument_error
from dyntopics._utils.validation import validate_choice, validate_integer
from dyntopics.corpus.text.preprocessor import TextPreprocessor
from dyntopics.results import ranking
from dyntopics.results.interpolation import sum_by_knot
from dyntopics.results.summary import Summary, find_topic_indices

RANKINGS = ("probability", "frex")
DEFAULT_PATH_WORD_COUNT = 6
EPSILON = 1e-30


def find_distinctive_words(summary: Summary, count: int) -> list[pd.Index]:
    """Return each topic's `count` words with the largest terms of `KL(topic || corpus)`."""
    words, topic_count = summary.lifetime_words, len(summary.topic_ids)
    divergence_terms = rel_entr(words, summary.overall_shares @ words + 1e-300) + 1e-9 * words
    return [
        summary.training_data.vocabulary[top_indices]
        for top_indices in ranking.find_top_indices(divergence_terms[:topic_count], count)
    ]


def _evaluate_ecdf(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return each row's empirical CDF, evaluated at that row's `values` at `indices`."""
    rows = zip(np.sort(values), np.take_along_axis(values, indices, 1), strict=True)
    ranks = np.array([row.searchsorted(points, "right") for row, points in rows])
    return ranks.reshape(indices.shape) / values.shape[1]


def _rank_words(
    summary: Summary, words: np.ndarray, topic_count: int, count: int, by: str
) -> dict[str, np.ndarray]:
    """Return the top `count` words of the first `topic_count` rows of `words` (topic x word).

    The result maps "word" (the word indices), "probability" and, if `by` is "frex", "frex" to topic
    x rank arrays. FREX is the harmonic mean of a word's ECDF values by probability and by
    exclusivity, which is its probability divided by the sum over all rows of `words`.
    """
    topic_words, scores = words[:topic_count], {}
    candidate_count = max(count, summary.heuristics.ranking.frex_candidate_count)
    top_indices = ranking.find_top_indices(
        topic_words, count if by == "probability" else candidate_count
    )
    if by == "frex":
        exclusivity = topic_words / (words.sum(0) + EPSILON)
        frex = 2 / (
            1 / _evaluate_ecdf(topic_words, top_indices)
            + 1 / _evaluate_ecdf(exclusivity, top_indices)
        )
        order = ranking.find_top_indices(frex, count)
        top_indices = np.take_along_axis(top_indices, order, 1)
        scores["frex"] = np.take_along_axis(frex, order, 1)
    return {
        "word": top_indices,
        "probability": np.take_along_axis(topic_words, top_indices, 1).astype(float),
        **scores,
    }


def _build_long_table(
    summary: Summary, axes: dict[str, Any], values: dict[str, Any]
) -> pd.DataFrame:
    """Return `values` in long format, with one row per topic, combination of `axes`, and rank."""
    ranks = {"rank": np.arange(values["word"].shape[-1]) + 1}
    axes = {"topic": summary.topic_ids} | axes | ranks
    table = pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)
    table = table.assign(**{name: array.ravel() for name, array in values.items()})
    return table.assign(word=summary.training_data.vocabulary[table["word"]])


def _rank_period_words(summary: Summary, index: int, count: int, by: str) -> dict[str, np.ndarray]:
    """Return the columns of `top_words` for the topics that are present in one period."""
    word_indices, probabilities, is_present = summary.estimate_period_words(index)
    topic_indices = np.flatnonzero(is_present)
    ranked = _rank_words(summary, probabilities[topic_indices], len(topic_indices), count, by)
    rows, ranks = np.nonzero(ranked["probability"])
    return {
        "topic": summary.topic_ids[topic_indices[rows]],
        "period": np.full(len(rows), index),
        "rank": ranks + 1,
        **{name: values[rows, ranks] for name, values in ranked.items()},
    } | {"word": word_indices[ranked["word"][rows, ranks]]}


def expand_period_words(summary: Summary, index: int, columns: slice = slice(None)) -> np.ndarray:
    """Return one period's probabilities (topic x word) over the whole vocabulary.

    `index` is the period index, and `columns` selects the topics. The row of a topic that is absent
    in the period is NaN.
    """
    word_indices, probabilities, is_present = summary.estimate_period_words(index, columns)
    words = np.zeros((len(probabilities), len(summary.training_data.vocabulary)))
    words[:, word_indices] = probabilities
    words[~is_present] = np.nan
    return words


def concatenate_by_topic(parts: list[dict[str, np.ndarray]]) -> pd.DataFrame:
    """Return one table of the columns in `parts`, stably sorted by `topic`."""
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return pd.DataFrame(columns).sort_values("topic", kind="stable", ignore_index=True)


def tabulate_top_words(summary: Summary, count: int, by: str, period: Any) -> pd.DataFrame:
    """Return the table of `Fit.top_words`."""
    count = validate_integer("count", count, 1)
    by = validate_choice(str(by).lower(), RANKINGS, "a ranking", "by")
    if period is None:
        return _build_long_table(
            summary,
            {},
            _rank_words(summary, summary.lifetime_words, len(summary.topic_ids), count, by),
        )
    timeline = summary.training_data.timeline
    is_each = isinstance(period, str) and period == "each"
    period_indices = range(timeline.num_periods) if is_each else [timeline.get_period_index(period)]
    parts = [
        _rank_period_words(summary, period_index, count, by) for period_index in period_indices
    ]
    table = concatenate_by_topic(parts)
    return table.assign(
        period=timeline.periods[table["period"]],
        word=summary.training_data.vocabulary[table["word"]],
    )


def tabulate_word_trends(summary: Summary, count: int) -> pd.DataFrame:
    """Return the table of `Fit.word_trends`.

    Words are ranked by `(late - early) * |log(late / early)|`, which is their signed term of the
    symmetric KL divergence between the early and late word distributions.
    """
    count = validate_integer("count", count, 1)
    usage, config = summary.usage, summary.heuristics.ranking

    def truncate_usage(usage: np.ndarray) -> np.ndarray:
        return np.diff(
            np.minimum(usage.cumsum(0), config.trend_usage_fraction * usage.sum(0)),
            axis=0,
            prepend=0,
        )

    early, late = (
        summary.average_topic_words(weights)[: len(summary.topic_ids)] + EPSILON
        for weights in (truncate_usage(usage), truncate_usage(usage[::-1])[::-1])
    )
    score = (late - early) * np.abs(np.log(late / early))
    top_indices = np.stack(
        [ranking.find_top_indices(score, count), ranking.find_top_indices(-score, count)], axis=1
    )
    values = {"word": top_indices} | {
        name: np.take_along_axis(array[:, None], top_indices, 2)
        for name, array in {"early": early, "late": late, "ratio": late / early}.items()
    }
    table = _build_long_table(summary, {"direction": ["rising", "falling"]}, values)
    ratios = np.where(table["direction"] == "rising", table["ratio"], 1 / table["ratio"])
    has_changed = ratios > config.min_trend_ratio
    return table[has_changed & summary.estimates.has_dynamic_words].reset_index(drop=True)


def _find_word_indices(summary: Summary, words: str | Iterable[str]) -> np.ndarray:
    """Return the distinct vocabulary indices of `words`, given as entries or as surface forms."""
    vocabulary, preprocessor = summary.training_data.vocabulary, summary.training_data.preprocessor

    def find_word_index(word: str) -> int:
        matched_word = (preprocessor or TextPreprocessor(has_user_tokens=True)).match_word(
            word, vocabulary
        )
        return vocabulary.get_indexer(
            pd.Index([validate_choice(matched_word, vocabulary, "in the vocabulary", "words")])
        )[0]

    if isinstance(words, str):
        is_phrase = words in vocabulary or "_".join(words.lower().split()) in vocabulary
        words = [words] if is_phrase else words.split()
    requested = words if isinstance(words, Iterable) else []
    word_indices = pd.unique(np.array([find_word_index(str(word)) for word in requested], int))
    if not len(word_indices):
        raise create_argument_error("words", words, "Use a word, a phrase, or a list of words.")
    return word_indices


def tabulate_word_paths(
    summary: Summary, topic: int, words: str | Iterable[str] | None
) -> pd.DataFrame:
    """Return the table of `Fit.word_paths`."""
    training_data, estimates = summary.training_data, summary.estimates
    [column] = find_topic_indices([topic], summary.topic_ids, "topic")
    if words is None:
        knot_usage = sum_by_knot(estimates.knot_weights, summary.usage[:, column, None])
        discounts = knot_usage**summary.heuristics.ranking.path_usage_exponent
        weighted_words = estimates.topic_words[..., column] * discounts
        word_indices = ranking.find_top_indices(weighted_words.max(0), DEFAULT_PATH_WORD_COUNT)
    else:
        word_indices = _find_word_indices(summary, words)
    period_indices, columns = range(training_data.timeline.num_periods), slice(column, column + 1)
    paths = np.array(
        [expand_period_words(summary, index, columns)[0, word_indices] for index in period_indices]
    )
    return pd.DataFrame(
        {
            "topic": summary.topic_ids[column],
            "word": training_data.vocabulary[word_indices].repeat(len(paths)),
            "period": np.tile(training_data.timeline.periods, len(word_indices)),
            "probability": paths.T.ravel(),
        }
    )


def find_topics(summary: Summary, words: str | Iterable[str], count: int) -> pd.DataFrame:
    """Return the table of `Fit.find_topics`, without the `label` column.

    `match` is the geometric mean of `P(topic | word)` over `words`.
    """
    probabilities = summary.lifetime_words[:, _find_word_indices(summary, words)]
    joint_probabilities = summary.overall_shares[:, None] * probabilities + EPSILON
    match = np.exp(np.log(joint_probabilities / joint_probabilities.sum(0)).mean(1))[
        : len(summary.topic_ids)
    ]
    top_indices = ranking.find_top_indices(match, validate_integer("count", count, 1))
    return pd.DataFrame(
        {
            "topic": summary.topic_ids[top_indices],
            "match": match[top_indices],
            "probability": probabilities[top_indices].sum(1),
        }
    )
