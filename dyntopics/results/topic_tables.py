"""The table with one row per topic."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from dyntopics.corpus.text.preprocessor import match_seeds
from dyntopics.results.summary import Summary
from dyntopics.results.word_tables import find_distinctive_words

LABEL_WORD_COUNT = 3
LISTED_WORD_COUNT = 10


def _assign_seed_lists(summary: Summary, seeds: Any) -> pd.Series:
    """Return the seed lists' names by topic index, matched one-to-one by probability mass."""
    vocabulary = summary.training_data.vocabulary
    seeds = match_seeds(seeds, summary.training_data.preprocessor, vocabulary)
    words = summary.lifetime_words[: len(summary.topic_ids)]
    seed_mass = [words[:, vocabulary.isin(seed_words)].sum(1) for seed_words in seeds.values()]
    seed_indices, topic_indices = linear_sum_assignment(seed_mass, maximize=True)
    return pd.Series(np.array(list(seeds))[seed_indices], topic_indices)


def tabulate_topics(summary: Summary, labels: Mapping[int, str], seeds: Any) -> pd.DataFrame:
    """Return the table of `Fit.topics`, given the user's `labels` and the model's `seeds`."""
    estimates, topic_count = summary.estimates, len(summary.topic_ids)
    periods = summary.training_data.timeline.periods
    ranked_words = find_distinctive_words(summary, LISTED_WORD_COUNT)
    recurrence = estimates.is_in_chain.mean(0)[:topic_count]
    table = pd.DataFrame(
        {
            "topic": summary.topic_ids,
            "label": [
                labels.get(topic, " ".join(words[:LABEL_WORD_COUNT]))
                for topic, words in zip(summary.topic_ids, ranked_words, strict=True)
            ],
            "share": summary.overall_shares[:topic_count],
            "first_period": periods[[lifetime.first_index for lifetime in summary.lifetimes]],
            "last_period": periods[[lifetime.last_index for lifetime in summary.lifetimes]],
            "recurrence": recurrence if estimates.is_posterior else np.nan,
            "words": [" ".join(words) for words in ranked_words],
            "theme": summary.assign_themes(),
        }
    )
    if seeds:
        table = table.assign(seed=_assign_seed_lists(summary, seeds))
    return table.assign(reliable=summary.is_reliable)
