"""Fit the default model to real texts with known changes, and score its trends and events.

CONFIG is a TOML file like those in this directory. With `subjects`, documents are assigned
synthetic dates, so any unmatched event is a false positive. With `changes`, the dates are real
and unmatched events may be real too, so only the number of detected changes is a valid score.
"""

import argparse
import tomllib
from itertools import permutations
from pathlib import Path
from typing import Any

import pandas as pd

import dyntopics as dt
from experiments.changes import cases, scores
from experiments.changes.repeatability import score_repeatability
from experiments.timing import time_call


def fit_case(case: cases.Case, seed: int, saved_path: Path | None) -> tuple[dt.Fit, float]:
    """Return a fit of `case` and the seconds from its texts to its events.

    `saved_path`, if set, is a cache of the fit. A cached fit has NaN seconds.
    """

    def fit_and_find_events() -> dt.Fit:
        fit = dt.fit(dt.DHNGG(), dt.Corpus.from_table(case.table, time="period"), seed=seed)
        fit.events()
        return fit

    if saved_path and saved_path.exists():
        fit = dt.load(saved_path)
        assert isinstance(fit, dt.Fit)
        return fit, float("nan")
    fit, seconds = time_call(fit_and_find_events)
    if saved_path:
        fit.save(saved_path)
    return fit, seconds


def score_fit(case: cases.Case, fit: dt.Fit) -> dict[str, Any]:
    mixtures = fit.document_topics().drop(columns=-1)
    return (
        {"topics": mixtures.shape[1]}
        | scores.score_trends(case, fit.prevalence(), mixtures)
        | scores.score_events(case, fit.events(), mixtures)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a Parquet or CSV file with a column named text")
    parser.add_argument("config", type=Path)
    parser.add_argument("--shuffled", action="store_true", help="random dates, and no change")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--fits", type=Path, help="a directory in which to save and reuse fits")
    options, rows, fits = parser.parse_args(), {}, {}
    config = tomllib.loads(options.config.read_text("utf-8"))
    table = cases.read_corpus_table(options.corpus, config)
    if "changes" in config and options.shuffled:
        parser.error("--shuffled needs a config with subjects")
    mode = "history" if "changes" in config else "shuffled" if options.shuffled else "spliced"
    for seed in options.seeds:
        if mode == "history":
            case = cases.build_historical_case(table, config)
        else:
            case = cases.build_spliced_case(table, config, seed, options.shuffled)
        saved_path = options.fits and options.fits / f"{mode}-{options.config.stem}-{seed}.npz"
        fits[seed], seconds = fit_case(case, seed, saved_path)
        rows[seed] = {"seconds": seconds} | score_fit(case, fits[seed])
    results = pd.DataFrame.from_dict(rows, orient="index").rename_axis("seed")
    results = results.drop(columns=[] if mode == "spliced" else "F1")
    results = pd.concat([results, results.mean(numeric_only=True).to_frame("mean").T])
    print(results.to_string(float_format="{:.3g}".format, na_rep=""))
    if mode == "history" and len(fits) > 1:
        periods = case.table["period"].to_numpy()
        pairs = [score_repeatability(*pair, periods) for pair in permutations(fits.values(), 2)]
        print("\nRepeated by another seed:")
        print(pd.DataFrame(pairs).agg(["mean", "min"]).round(2).to_string())


if __name__ == "__main__":
    main()
