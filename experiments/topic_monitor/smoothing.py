"""Figure 5: held-out perplexity of MAP-PLSA on all documents, by smoothing parameters s and r."""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import dyntopics as dt
from experiments import papers
from experiments.topic_monitor import stream


def run_replicate(corpus: dt.Corpus, grid: list[float], seed: int) -> list[dict[str, Any]]:
    training, held_out = corpus.split(seed=seed)
    rows = []
    for s, r in product(grid, grid):
        model = replace(
            papers.load_model("map-plsa"), topics=10, document_smoothing=s, word_smoothing=r
        )
        fit = dt.fit(model, training, held_out=held_out, seed=seed)
        rows.append({"s": s, "r": r, "perplexity": fit.held_out_perplexity})
    return rows


def main() -> None:
    parser = stream.create_parser(__doc__)
    parser.add_argument("--grid", type=float, nargs="+", default=[0.01, 0.1, 1, 10, 100])
    options = papers.parse_options(parser, grid=[0.1, 1])
    run_seed = partial(run_replicate, stream.read_corpus(options, min_documents=2), options.grid)
    scores = papers.run_cases(run_seed, range(options.repeats), options)
    table = (
        scores.groupby(["s", "r"])["perplexity"].agg(perplexity="mean", error="sem").reset_index()
    )
    plotted = table[table["r"] <= 1]  # as in the paper; r > 1 has much higher perplexity
    figure = papers.plot_lines(plotted, "s", ["perplexity"], "r", xscale="log")
    papers.save_result(options, "smoothing", figure, table)


if __name__ == "__main__":
    main()
