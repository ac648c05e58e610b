"""Compare the poster's DHNGG and DHDP on a corpus simulated from the DHNGG prior.

This measures the benefit of an NGG when the model is correctly specified.
"""

import argparse
from dataclasses import replace
from typing import Any

import dyntopics as dt
from experiments import papers
from experiments.dhngg.fitting import compute_mean_discounts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--discount", type=float, default=0.5, help="the true document discount")
    parser.add_argument("--static", action="store_true", help="disable word drift")
    options = parser.parse_args()
    overrides: dict[str, Any] = {"transition": None} if options.static else {}
    true_model = replace(
        papers.load_model("poster-dhngg"),
        innovation=dt.NGG(discount=0.2, mass=3.0),
        words=dt.Words(concentration=50.0, learn_base=False, background=0),
        transition=dt.DirichletDrift(knots="all", stability=500.0, reversion=0.2),
        documents=dt.NGG(discount=options.discount, mass=1.0),
    )
    corpus = dt.simulate(
        replace(true_model, **overrides), periods=8, documents=140, length=100, vocabulary=1500
    )
    training, held_out = corpus.split()
    for name in ("poster-dhngg", "poster-dhdp"):
        model = replace(papers.load_model(name), **overrides)
        fit = dt.fit(model, training, papers.load_inference_config("short-mcmc"), held_out=held_out)
        print(f"{name}: {fit.held_out_perplexity:.1f}", compute_mean_discounts(fit), flush=True)


if __name__ == "__main__":
    main()
