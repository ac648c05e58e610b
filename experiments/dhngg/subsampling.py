"""Figure 3: the effect of the subsampling rate q on the poster's DHNGG."""

import argparse
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import dyntopics as dt
from experiments import papers, protocol
from experiments.dhngg import fitting

SCORE_COLUMNS = ["training log likelihood", "held-out perplexity"]
"""The first is the poster's metric, computed here as the mean `log p(word | topic)` per token."""


def run_case(options: argparse.Namespace, split: protocol.Split, case: Any) -> list[dict[str, Any]]:
    rate, seed = case
    model = replace(papers.load_model("poster-dhngg"), subsampling=dt.Bernoulli(rate))
    fit = fitting.fit_model(options, model, split.training, held_out=split.held_out, seed=seed)
    log_likelihood = float(fit.to_arviz().posterior["word_log_likelihood"].mean())
    return [
        {
            "q": rate,
            "training log likelihood": log_likelihood / split.training.counts.sum(),
            "held-out perplexity": fit.held_out_perplexity,
            "topics": len(fit.topics()),
            "deaths": (fit.events()["kind"] == "death").sum(),
        }
    ]


def main() -> None:
    parser = fitting.create_parser(__doc__, repeats=3)
    parser.add_argument("--rates", type=float, nargs="+", default=[0.1, 0.3, 0.5, 0.7, 0.9, 1.0])
    options = papers.parse_options(parser, topics=6, rates=[0.9])
    cases = product(options.rates, range(options.repeats))
    scores = papers.run_cases(
        partial(run_case, options, protocol.load_split(options)), cases, options
    )
    by_rate = scores.groupby("q")
    table = by_rate.mean().join(by_rate[SCORE_COLUMNS].std().add_prefix("spread of ")).reset_index()
    figure = papers.plot_lines(table.assign(model="poster-dhngg"), "q", SCORE_COLUMNS, "model")
    papers.save_result(options, "subsampling", figure, table)


if __name__ == "__main__":
    main()
