"""How much of a fit another seed repeats."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import dyntopics as dt
from dyntopics._utils.vectors import compute_cosine_similarities
from experiments.changes.scores import DATE_TOLERANCE, compute_event_signs

MIN_WORD_COSINE, MIN_TREND_CORRELATION = 0.8, 0.8


def match_topics(fit: dt.Fit, other: dt.Fit) -> dict[int, int]:
    """Match topics one to one by their words, and return the pairs that are similar."""
    words, other_words = (x.topic_words().drop(index=-1, errors="ignore") for x in (fit, other))
    cosines = compute_cosine_similarities(words.to_numpy(), other_words.to_numpy())
    return {
        words.index[row]: other_words.index[column]
        for row, column in zip(*linear_sum_assignment(cosines, maximize=True), strict=True)
        if cosines[row, column] >= MIN_WORD_COSINE
    }


def compute_repeated_shares(fit: dt.Fit, other: dt.Fit, periods: np.ndarray) -> pd.Series:
    """Return the overall share of each topic of `fit` whose words and trend `other` repeats."""
    mixtures = fit.document_topics()
    trends, other_trends = (x.groupby(periods).mean() for x in (mixtures, other.document_topics()))
    repeated_topics = [
        topic
        for topic, match in match_topics(fit, other).items()
        if trends[topic].corr(other_trends[match]) >= MIN_TREND_CORRELATION
    ]
    return mixtures[repeated_topics].mean()


def score_repeatability(fit: dt.Fit, other: dt.Fit, periods: np.ndarray) -> dict[str, float]:
    """Return the fractions of the topics, themes and events of `fit` that `other` repeats."""
    topics, repeated = fit.topics(), compute_repeated_shares(fit, other, periods)
    reliable_topics = topics["topic"][topics["reliable"]]
    reliable_share = fit.document_topics()[reliable_topics].mean().sum()
    events, other_events = (
        table.assign(sign=compute_event_signs(table)) for table in (fit.events(), other.events())
    )
    events = events[events["topic"].isin(reliable_topics)]
    pairs = events.assign(topic=events["topic"].map(match_topics(fit, other))).reset_index()
    pairs = pairs.merge(other_events, on=["topic", "sign"])
    is_near = (pairs["period_x"] - pairs["period_y"]).abs() <= DATE_TOLERANCE
    is_repeated = events.index.isin(pairs["index"][is_near])
    return {
        "topics": repeated.sum(),
        "themes": compute_repeated_shares(fit.themes(), other.themes(), periods).sum(),
        "marked reliable": reliable_share,
        "reliable topics": repeated.filter(reliable_topics).sum() / reliable_share,
        "their events": is_repeated.mean(),
        "reliable events": is_repeated[events["reliable"]].mean(),
    }
