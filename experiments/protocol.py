"""The train/held-out split that all comparisons share, so that all models use the same tokens.

A token is a run of three or more letters. scikit-learn's stop words and words in fewer than
`min_documents` documents are removed, and 20% of the tokens are held out. Documents with fewer
than three training tokens, words with none, and empty periods are dropped, because some baseline
libraries do not accept them.
"""

import argparse
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dyntopics import Corpus
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.periods import Timeline
from dyntopics.corpus.table import read_table


class Split(NamedTuple):
    training: Corpus
    held_out: csr_array


class CorpusConfig(NamedTuple):
    table: Any
    time: str = "year"
    period: str | None = None
    min_documents: int = 10
    last_periods: int | None = None
    tokens: int | None = None
    """If set, sample documents at random to obtain about this many training tokens."""


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    """Add `--topics` and an option for each field of `CorpusConfig` except `table`."""
    parser.add_argument("--time", default="year", help="the column of times")
    parser.add_argument("--period")
    parser.add_argument("--min-documents", type=int, default=10)
    parser.add_argument("--last-periods", type=int, help="the number of final periods to use")
    parser.add_argument("--tokens", type=int, help="the approximate token count of a sample")
    parser.add_argument("--topics", type=int, default=32)


def create_parser(description: str | None) -> argparse.ArgumentParser:
    argument_parser = argparse.ArgumentParser(description=description)
    argument_parser.add_argument("corpus", help="a table with a column named text")
    add_corpus_options(argument_parser)
    return argument_parser


def load_split(options: argparse.Namespace) -> Split:
    """Return the split of the corpus that the command-line `options` specify."""
    read_options = {
        name: getattr(options, name) for name in CorpusConfig._fields if name != "table"
    }
    return build_split(CorpusConfig(options.corpus, **read_options))


def build_split(corpus_config: CorpusConfig) -> Split:
    """Read and tokenize `corpus_config`, and split its tokens into training and held-out counts."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # lazy: timed processes skip it

    texts, times, *_ = read_table(
        corpus_config.table, ReadOptions(time=corpus_config.time, outliers="keep")
    )
    period_indices = Timeline.from_times(times, corpus_config.period).compute_period_indices(times)
    order = np.argsort(period_indices, kind="stable")
    first_period_index = np.unique(period_indices)[-(corpus_config.last_periods or 0) :][0]
    order = order[period_indices[order] >= first_period_index]
    text = texts.gather(order).str.to_lowercase()
    token_lists = text.str.replace_all(r"https?://\S+", " ").str.extract_all(r"\p{L}{3,}")
    token_lists = token_lists.list.filter(~pl.element().is_in(list(ENGLISH_STOP_WORDS)))
    if corpus_config.tokens:
        sample_rate = corpus_config.tokens / 0.8 / float(token_lists.list.len().sum())
        is_sampled = np.random.default_rng(0).random(len(order)) < sample_rate
        order, token_lists = order[is_sampled], token_lists.filter(is_sampled)
    tokens = token_lists.explode(empty_as_null=False)
    vocabulary = tokens.unique().sort()
    word_indices = tokens.cast(pl.Enum(vocabulary)).to_physical().to_numpy()
    document_indices = np.repeat(np.arange(len(token_lists)), token_lists.list.len())

    def count_tokens(token_indices: np.ndarray) -> csr_array:
        coordinates = (document_indices[token_indices], word_indices[token_indices])
        return csr_array(
            (np.ones(len(token_indices), int), coordinates),
            shape=(len(token_lists), len(vocabulary)),
        )

    document_frequencies = (count_tokens(np.arange(len(word_indices))) > 0).sum(axis=0)
    is_frequent = document_frequencies >= corpus_config.min_documents
    retained = np.flatnonzero(is_frequent[word_indices])
    is_held_out = np.random.default_rng(0).random(len(retained)) < 0.2
    training = count_tokens(retained[~is_held_out])
    held_out = count_tokens(retained[is_held_out])
    rows = training.sum(axis=1) >= 3
    columns = training[rows].sum(axis=0) > 0
    dense_periods = np.unique(period_indices[order][rows], return_inverse=True)[1]
    corpus = Corpus.from_counts(
        training[rows][:, columns], dense_periods, vocabulary.filter(columns)
    )
    print(corpus, flush=True)
    return Split(corpus, held_out[rows][:, columns])


def select_documents(split: Split, rows: np.ndarray, times: np.ndarray | None = None) -> Split:
    """Return documents `rows` of `split` as a monitor batch, with new `times` if specified."""
    corpus = split.training
    times = corpus.times[rows] if times is None else times
    return Split(
        Corpus.from_counts(corpus.counts[rows], times, corpus.vocabulary), split.held_out[rows]
    )
