"""Options and fitting functions shared by the poster's experiments."""

import argparse
from dataclasses import replace
from typing import Any

import dyntopics as dt
from experiments import papers, protocol


def create_parser(description: str | None, repeats: int = 1) -> argparse.ArgumentParser:
    argument_parser = papers.create_parser(description, repeats)
    protocol.add_corpus_options(argument_parser)
    return argument_parser


def fit_model(
    options: argparse.Namespace, model: Any, corpus: dt.Corpus, **fit_kwargs: Any
) -> dt.Fit:
    """Fit `model` with `--topics` as its topic count or limit: SVI for a DTM, otherwise MCMC."""
    if isinstance(model, dt.DTM):
        overrides: dict[str, Any] = {"steps": 20, "draws": 2} if options.quick else {}
        config = replace(papers.load_inference_config("svi"), **overrides)
        return dt.fit(replace(model, topics=options.topics), corpus, config, **fit_kwargs)
    config = (
        dt.MCMC(chains=1, warmup=5, draws=10, rough_sweeps=20)
        if options.quick
        else papers.load_inference_config("short-mcmc")
    )
    return dt.fit(replace(model, max_topics=options.topics), corpus, config, **fit_kwargs)


def compute_mean_discounts(fit: dt.Fit) -> dict[str, float]:
    """Return the posterior means of the learned discounts. Discount 0 is a Dirichlet process."""
    draws = fit.to_arviz().posterior
    names = ("innovation_discount", "document_discount")
    return {name: float(draws[name].mean()) for name in names if name in draws}


def read_dated_corpus(options: argparse.Namespace) -> dt.Corpus:
    """Read the corpus with its original periods and no held-out tokens."""
    read_options = {name: getattr(options, name) for name in ("time", "period", "min_documents")}
    return dt.Corpus.from_table(options.corpus, **read_options)
