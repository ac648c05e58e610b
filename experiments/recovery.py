"""Measure the default DHNGG's recovery of planted topics, events and shares, batch or streaming."""

import argparse
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import dyntopics as dt
from dyntopics.results.diagnosis import compute_rhat_and_ess
from experiments.streams import SimulatedStream, StreamConfig, simulate_stream

MIN_TRUE_RATIO = 1.25
STREAM_CONFIGS = {
    "abstracts": StreamConfig(),
    "short": StreamConfig(mean_length=10, documents_per_period=600),
    "many": StreamConfig(topic_count=24, period_count=20, documents_per_period=200),
    "stationary": StreamConfig(topic_count=8, documents_per_period=100, has_changes=False),
    "revival": StreamConfig(
        topic_count=6,
        documents_per_period=100,
        vocabulary_size=800,
        has_revival=True,
        empty_periods=(7, 8),
    ),
}


def _measure_true_ratio(
    stream: SimulatedStream, topic_matches: dict[int, int], event: Any
) -> float:
    """Return the planted share's largest ratio, in the event's direction, across its interval."""
    planted = [topic for topic, reported in topic_matches.items() if reported == event.topic]
    if not planted:
        return 0
    shares = stream.shares[max(event.earliest - 2, 0) : event.latest + 2, planted[0]] + 1e-9
    shares = shares if event.kind == "rise" else shares[::-1]
    return float((shares / np.minimum.accumulate(shares)).max())


def score_recovery(
    stream: SimulatedStream, result: dt.Fit | dt.Monitor, words: pd.DataFrame
) -> dict[str, object]:
    """Return recovery metrics of `result` against the ground truth in `stream`.

    A topic is recovered if its cosine similarity to its match in `words` is at least 0.8. A birth,
    death or revival is recovered if it is reported within one period of the true event.
    """
    cosine = 1 - cdist(stream.topic_words, words, "cosine")
    topic_matches = {
        planted: reported
        for planted, reported in zip(*linear_sum_assignment(-cosine), strict=True)
        if cosine[planted, reported] >= 0.8
    }
    events = result.events()
    is_level_change = events["kind"].isin(["rise", "fall"])
    ratios = [
        _measure_true_ratio(stream, topic_matches, event)
        for event in events[is_level_change].itertuples()
    ]
    events = events[~is_level_change]
    true_positives = sum(
        events["period"][(events["topic"] == topic_matches.get(topic)) & (events["kind"] == kind)]
        .between(period - 1, period + 1)
        .any()
        for topic, kind, period in stream.events
    )
    table = result.prevalence().pivot(index="period", columns="topic")
    lower, upper = (
        table[bound][list(topic_matches.values())].to_numpy() for bound in ("lower", "upper")
    )
    true_shares = stream.shares[:, list(topic_matches)]
    is_empty = table["documents"][0].to_numpy() == 0
    width = np.nanmean((upper - lower)[:, true_shares.all(0)], axis=1)
    event_count = len(stream.events) + len(events)
    return {
        "found": f"{len(topic_matches)}/{len(cosine)}",
        "extra": cosine.shape[1] - len(topic_matches),
        "events": len(events),
        "F1": 2 * true_positives / event_count if event_count else np.nan,
        "rises and falls": len(ratios),
        "false ones": sum(ratio < MIN_TRUE_RATIO for ratio in ratios),
        "coverage": ((lower <= true_shares) & (true_shares <= upper))[true_shares > 0].mean(),
        "gap width": width[is_empty].mean() / width[~is_empty].mean() if is_empty.any() else np.nan,
    }


def evaluate_batch_fit(stream: SimulatedStream, config: dt.MCMC, seed: int) -> dict[str, object]:
    """Fit the whole corpus; return its metrics and the fraction of R-hats below `max_rhat`."""
    fit = dt.fit(dt.DHNGG(), stream.corpus, config, seed=seed)
    exported = [fit.estimates.shares, *fit.estimates.traces.values()]
    rhat, _ = compute_rhat_and_ess(
        np.concatenate([x.reshape(*x.shape[:2], -1) for x in exported], axis=2)
    )
    converged_fraction = (rhat[~np.isnan(rhat)] < fit.summary.heuristics.diagnosis.max_rhat).mean()
    return score_recovery(stream, fit, fit.topic_words()) | {"R-hat met": converged_fraction}


def evaluate_monitor(stream: SimulatedStream, window: int, seed: int) -> dict[str, object]:
    """Process the corpus with a monitor of `window` periods, and return its metrics."""
    monitor, corpus = dt.Monitor(dt.DHNGG(), window=window, seed=seed), stream.corpus
    monitor.update(corpus)
    shares = monitor.prevalence().pivot(index="topic", columns="period", values="share")
    weighted = [monitor.topic_words(period).mul(shares[period], axis=0) for period in shares]
    words = pd.concat(weighted).groupby("topic").sum().drop(-1)
    return score_recovery(stream, monitor, words.reindex(columns=corpus.vocabulary, fill_value=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=STREAM_CONFIGS, default=list(STREAM_CONFIGS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--chains", type=int, default=dt.MCMC.chains)
    parser.add_argument("--start-topics", type=int)
    parser.add_argument("--window", type=int, help="follow each stream with a monitor")
    options, rows = parser.parse_args(), {}
    config = dt.MCMC(chains=options.chains, start_topics=options.start_topics)
    for name in options.shapes:
        for seed in options.seeds:
            stream = simulate_stream(STREAM_CONFIGS[name], seed)
            window = options.window
            rows[name, seed] = (
                evaluate_monitor(stream, window, seed)
                if window
                else evaluate_batch_fit(stream, config, seed)
            )
    print(pd.DataFrame.from_dict(rows, orient="index").to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
