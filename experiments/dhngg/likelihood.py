"""Table 1: held-out log likelihood of the poster's models, the default DHNGG and the baselines."""

import argparse
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from experiments import papers, peers, protocol
from experiments.dhngg import fitting

PACKAGE_MODELS = ("poster-dhngg", "poster-dhdp", "hdp", "dtm", "dhngg")
BASELINES = ("topica DTM", "tomotopy LDAModel", "tomotopy HDPModel", "tomotopy DTModel")


def run_case(options: argparse.Namespace, split: protocol.Split, case: Any) -> list[dict[str, Any]]:
    name, seed = case
    if name in PACKAGE_MODELS:
        model = papers.load_model(name)
        fit = fitting.fit_model(options, model, split.training, held_out=split.held_out, seed=seed)
        return [
            {"model": name, "perplexity": fit.held_out_perplexity}
            | fitting.compute_mean_discounts(fit)
        ]
    if name.startswith("topica"):
        perplexity = peers.train_topica_dtm(split, options.topics, seed).perplexity
    else:
        class_name = name.split()[1]
        sample_count = peers.LDA_SAMPLE_COUNT if class_name == "LDAModel" else peers.SAMPLE_COUNT
        scores = peers.train_tomotopy(
            split,
            class_name,
            options.topics,
            options.peer_sweeps,
            workers=1,
            seed=seed,
            sample_count=sample_count,
        )
        perplexity = min(scores).perplexity
    return [{"model": name, "perplexity": perplexity}]


def main() -> None:
    parser = fitting.create_parser(__doc__, repeats=3)
    parser.add_argument("--peer-sweeps", type=int, default=1000)
    parser.add_argument(
        "--models",
        nargs="+",
        choices=BASELINES + PACKAGE_MODELS,
        default=BASELINES + PACKAGE_MODELS,
    )
    options = papers.parse_options(parser, topics=6, repeats=1, peer_sweeps=40)
    split = protocol.load_split(options)
    cases = product(options.models, range(1, options.repeats + 1))
    scores = papers.run_cases(partial(run_case, options, split), cases, options)
    by_model = scores.groupby("model", sort=False)
    table = by_model.mean().assign(spread=by_model["perplexity"].std()).reset_index()
    per_token = -np.log(table["perplexity"])
    table["log likelihood"] = per_token * split.held_out.sum()
    if (is_poster := table["model"] == PACKAGE_MODELS[0]).any():
        table["poster-dhngg gains, %"] = 100 * (1 - per_token[is_poster].item() / per_token)
    figure = Figure((6, 3), layout="constrained")
    axes = figure.subplots()
    axes.barh(table["model"], table["perplexity"], xerr=table["spread"].fillna(0))
    axes.set_xlabel("held-out perplexity, and its standard deviation over seeds")
    name = "quick" if options.quick else Path(options.corpus).stem
    papers.save_result(options, f"likelihood-{name}", figure, table)


if __name__ == "__main__":
    main()
