"""Figure 7: predictive perplexity of the next year, in chronological and in permuted order."""

import argparse
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

import dyntopics as dt
from experiments import papers
from experiments.topic_monitor import stream


def permute_times(times: np.ndarray, unit: str, seed: int) -> np.ndarray:
    """Permute `times` across documents, preserving each year's size, or permute whole years."""
    rng = np.random.default_rng(seed)
    years, year_indices = np.unique(times, return_inverse=True)
    return rng.permutation(times) if unit == "documents" else rng.permutation(years)[year_indices]


def run_replicate(
    options: argparse.Namespace, corpus: dt.Corpus, seed: int
) -> list[dict[str, Any]]:
    steps = dict(zip(stream.METHODS, options.steps, strict=True))
    rows = []
    times = permute_times(corpus.times, options.permute, seed)
    permuted = dt.Corpus.from_counts(corpus.counts, times, corpus.vocabulary)
    for order, ordered in {"natural": corpus, "permuted": permuted}.items():
        batches = [batch.training for batch in stream.iterate_batches(ordered)]
        for window, method in product(options.windows, stream.METHODS):
            monitor = stream.create_monitor(method, window, steps[method], seed)
            scores = []
            for batch, next_batch in pairwise(batches):
                monitor.update(batch)
                scores.append(monitor.predictive_perplexity(next_batch, seed).perplexity)
            case = {"window": window, "method": method, "order": order}
            rows.append(case | {"perplexity": np.mean(scores)})
    return rows


def main() -> None:
    parser = stream.create_parser(__doc__)
    parser.add_argument("--steps", type=int, nargs=2, default=[8, 128], help="for each method")
    parser.add_argument("--windows", type=int, nargs="+", default=stream.WINDOWS)
    parser.add_argument("--permute", choices=["documents", "years"], default="documents")
    options = papers.parse_options(parser)
    run_seed = partial(run_replicate, options, stream.read_corpus(options))
    scores = papers.run_cases(run_seed, range(options.repeats), options)
    rows = []
    for case, case_scores in scores.groupby(["window", "method"]):
        natural, permuted = (x["perplexity"] for _, x in case_scores.groupby("order"))
        test = ttest_ind(natural, permuted, equal_var=False)
        rows.append((*case, natural.mean(), permuted.mean(), test.statistic, test.pvalue))
    table = pd.DataFrame(rows, columns=["window", "method", "natural", "permuted", "t", "p"])
    means = scores.groupby(["window", "method", "order"], as_index=False).mean()
    figure = papers.plot_lines(means, "order", ["perplexity"], "method", "window", xlim=(-0.3, 1.3))
    papers.save_result(options, "order", figure, table)


if __name__ == "__main__":
    main()
