"""The paper's protocol: stemming, stop-word removal, yearly batches and ten topics."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import dyntopics as dt
from experiments import papers, protocol
from experiments.protocol import Split

WINDOWS = (1, 2)
METHODS = ("adaptive", "independent")


def create_parser(description: str | None) -> argparse.ArgumentParser:
    argument_parser = papers.create_parser(description, repeats=50)
    argument_parser.add_argument("--time", default="year", help="the column of years")
    return argument_parser


def read_corpus(options: argparse.Namespace, min_documents: int = 1) -> dt.Corpus:
    """Read the stemmed corpus.

    No rare word is pruned by default, because a monitor itself retains only the words that occur
    in at least two documents of its window.
    """
    read_options: dict[str, Any] = {"time": options.time, "min_documents": min_documents}
    corpus = dt.Corpus.from_table(options.corpus, stem=True, **read_options)
    return dt.Corpus.from_counts(corpus.counts, corpus.times, corpus.vocabulary)


def iterate_batches(corpus: dt.Corpus, held_out: Any = None) -> Iterator[Split]:
    """Yield one `Split` per distinct time, in chronological order."""
    split = Split(corpus, 0 * corpus.counts if held_out is None else held_out)
    for time in np.unique(corpus.times):
        yield protocol.select_documents(split, np.flatnonzero(corpus.times == time))


def create_monitor(
    method: str, window: int, steps: int, seed: int, topic_count: int = 10
) -> dt.Monitor:
    """Return a PLSA monitor. The "independent" `method` uses the best of three restarts."""
    is_adaptive = method == "adaptive"
    model = replace(papers.load_model("map-plsa"), topics=topic_count)
    config = replace(
        papers.load_inference_config("stream-map"),
        iterations=steps,
        restarts=1 if is_adaptive else 3,
    )
    return dt.Monitor(model, window=window, inference=config, seed=seed, adaptive=is_adaptive)
