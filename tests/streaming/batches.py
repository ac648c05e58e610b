"""Raw-text batches with known topics. The words of topic `k` start with `LETTERS[k]`."""

from string import ascii_lowercase

import numpy as np
import pandas as pd

import dyntopics as dt

LETTERS = ascii_lowercase


def simulate_text_table(time, topics=(0, 1, 2), documents=40, seed=0, words=range(12), length=25):
    rng = np.random.default_rng([seed, documents, *map(ord, str(time))])
    topic_vocabularies = np.array([[f"{LETTERS[k]}q{LETTERS[w]}" for w in words] for k in topics])
    texts = []
    for mixture in rng.dirichlet(np.full(len(topics), 0.3), documents):
        assignments = rng.choice(len(topics), length, p=mixture)
        texts.append(
            " ".join(topic_vocabularies[assignments, rng.integers(len(words), size=length)])
        )
    return pd.DataFrame({"date": [time] * documents, "text": pd.Series(texts, dtype=str)})


def build_corpus(*tables, **options):
    return dt.Corpus.from_table(pd.concat(tables, ignore_index=True), **options)


def simulate_batch(*args, **kwargs):
    return build_corpus(simulate_text_table(*args, **kwargs))


def get_topic_ids_by_letter(fit):
    """Return a map from the first letter of each topic's most probable word to the topic ID."""
    return {word[0]: topic for topic, word in fit.topic_words().idxmax(axis=1).items()}


def get_history_tables(monitor):
    return [monitor.topics(), monitor.prevalence(), monitor.events(), monitor.threads()]


def assert_same_history(first, second):
    for first_table, second_table in zip(
        get_history_tables(first), get_history_tables(second), strict=True
    ):
        pd.testing.assert_frame_equal(first_table, second_table, check_exact=True)
