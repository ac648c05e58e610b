"""Figure 6: held-out perplexity of adaptive and independent PLSA, by EM steps m and window l."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

import dyntopics as dt
from experiments import papers
from experiments.topic_monitor import stream


def run_replicate(corpus: dt.Corpus, step_counts: list[int], seed: int) -> list[dict[str, Any]]:
    training, held_out_counts = corpus.split(seed=seed)
    batches = list(stream.iterate_batches(training, held_out_counts))
    rows = []
    for window, method, steps in product(stream.WINDOWS, stream.METHODS, step_counts):
        monitor = stream.create_monitor(method, window, steps, seed)
        fits: list[Any] = [monitor.update(batch, held_out=held_out) for batch, held_out in batches]
        score = np.mean([fit.held_out_perplexity for fit in fits])
        rows.append({"window": window, "method": method, "steps": steps, "perplexity": score})
    return rows


def main() -> None:
    parser = stream.create_parser(__doc__)
    parser.add_argument("--steps", type=int, nargs="+", default=[2**power for power in range(8)])
    options = papers.parse_options(parser, steps=[1, 8])
    run_seed = partial(run_replicate, stream.read_corpus(options), options.steps)
    scores = papers.run_cases(run_seed, range(options.repeats), options)
    by_case = scores.groupby(["window", "method", "steps"])["perplexity"]
    table = by_case.agg(perplexity="mean", error="sem").reset_index()
    figure = papers.plot_lines(table, "steps", ["perplexity"], "method", "window", xscale="log")
    papers.save_result(options, "recalibration", figure, table)


if __name__ == "__main__":
    main()
