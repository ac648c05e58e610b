"""Figure 1: topic shares by rank under the NGG and the DP, and topics that rise late."""

import argparse
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
from scipy.stats import linregress

import dyntopics as dt
from dyntopics.models import generalised_gamma_jumps
from experiments import papers, protocol
from experiments.dhngg import fitting

PRIORS = {"NGG prior, a = 0.5": (0.5, 1.0), "DP prior": (0.0, 20.0)}
"""Each prior's (discount, mass). With discount `a > 0`, weights decay as `rank ** (-1 / a)`."""
PRIOR_ATOMS, PRIOR_DRAWS = 4096, 50


def plot_late_topics(options: argparse.Namespace) -> dt.Plot:
    """Plot the topic that best matches `--words` and the two others with most relative growth."""
    fit = fitting.fit_model(options, papers.load_model("dhngg"), fitting.read_dated_corpus(options))
    shares = fit.prevalence().pivot(index="period", columns="topic", values="share")
    third = max(len(shares) // 3, 1)
    query_topic = fit.find_topics(options.words)["topic"][0]
    growth = (shares.tail(third).mean() / shares.head(third).mean()).drop([-1, query_topic])
    return dt.plot_trends(fit, [query_topic, *growth.nlargest(2).index], columns=3)


def estimate_prior_weights(discount: float, mass: float, weight_count: int) -> np.ndarray:
    """Return the geometric means, over prior draws, of the `weight_count` largest weights."""
    arrivals = np.random.default_rng(0).uniform(0, PRIOR_ATOMS, (PRIOR_DRAWS, PRIOR_ATOMS))
    jumps = generalised_gamma_jumps(jax.numpy.asarray(arrivals), discount, mass)
    log_weights = jax.nn.log_softmax(jumps.sample(jax.random.key(0)))
    return np.exp(np.sort(log_weights).mean(0))[::-1][:weight_count]


def build_rank_table(name: str, shares: np.ndarray) -> pd.DataFrame:
    """Return `shares` by rank, with statistics of power-law and exponential regressions."""
    rank = np.arange(1, len(shares) + 1)
    power, exponential = (linregress(x, np.log(shares)) for x in (np.log(rank), rank))
    fit_statistics = {
        "power": power.slope,
        "R2 of a power law": power.rvalue**2,
        "R2 of an exponential": exponential.rvalue**2,
    }
    return pd.DataFrame({"model": name, "rank": rank, "share": shares} | fit_statistics)


def main() -> None:
    parser = fitting.create_parser(__doc__)
    parser.add_argument("--pool", type=int, default=128, help="max_topics of the rank-share fits")
    parser.add_argument(
        "--words", nargs="+", default=["software"], help="the query for a topic that rises late"
    )
    options = papers.parse_options(parser, topics=6, pool=6, words=["eqaa"])
    late_plot = plot_late_topics(options)
    papers.save_result(options, "late-topics", late_plot.figure, late_plot.table)

    corpus = protocol.load_split(options).training
    options.topics = options.pool
    tables = [
        build_rank_table(name, estimate_prior_weights(discount, mass, options.pool))
        for name, (discount, mass) in PRIORS.items()
    ]
    for name in ("poster-dhngg", "poster-dhdp"):
        model = papers.load_model(name)
        model = model if options.quick else replace(model, transition=dt.DirichletDrift(knots=2))
        fit = fitting.fit_model(options, model, corpus)
        shares = fit.topics()["share"].to_numpy()
        tables.append(build_rank_table(name, shares).assign(**fitting.compute_mean_discounts(fit)))
    table = pd.concat(tables)
    figure = papers.plot_lines(table, "rank", ["share"], "model", xscale="log", yscale="log")
    papers.save_result(options, "power-law", figure, table)


if __name__ == "__main__":
    main()
