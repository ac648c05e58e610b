"""Time a monitor's updates, and compare a warm-started DHNGG update with a fit from scratch.

The corpus's last documents are partitioned into periods of equal size. Compare times after
compilation: the first updates include it, and the fits from scratch follow a warmup fit.
"""

from functools import partial

import numpy as np

import dyntopics as dt
from experiments import protocol
from experiments.timing import measure_seconds, time_call


def run_monitor(
    split: protocol.Split, monitor: dt.Monitor, period_count: int, batch_size: int
) -> dt.Fit:
    """Update `monitor` once per period, print each update's duration, and return the last fit."""
    batches = np.arange(len(split.training))[-period_count * batch_size :].reshape(period_count, -1)
    durations = []
    for period, rows in enumerate(batches):
        batch = protocol.select_documents(split, rows, np.full(len(rows), period))
        durations.append(
            measure_seconds(partial(monitor.update, batch.training, held_out=batch.held_out))
        )
    assert monitor.fit is not None
    print(
        f"{monitor}: {monitor.fit.held_out_perplexity:.1f}; seconds:",
        *np.round(durations, 2),
        flush=True,
    )
    return monitor.fit


def main() -> None:
    parser = protocol.create_parser(__doc__)
    parser.add_argument("--periods", type=int, default=6)
    parser.add_argument("--documents", type=int, default=1000, help="in each period")
    parser.add_argument("--window", type=int, default=2)
    options = parser.parse_args()
    split = protocol.load_split(options)
    run_monitor(
        split,
        dt.Monitor(dt.PLSA(options.topics), window=options.window),
        options.periods,
        options.documents,
    )
    model = dt.DHNGG(options.topics)
    monitor = dt.Monitor(model, window=options.window)
    window_data = run_monitor(split, monitor, options.periods, options.documents).training_data
    fit_from_scratch = partial(
        dt.fit, model, window_data.build_corpus(window_data.counts), held_out=window_data.held_out
    )
    fit_from_scratch(dt.MCMC(warmup=1, draws=2, rough_sweeps=30))
    for config in (dt.MCMC(warmup=100, draws=50), dt.MCMC()):
        fit, elapsed = time_call(partial(fit_from_scratch, config))
        perplexity = fit.held_out_perplexity
        print(
            f"From scratch, draws={config.draws}: {perplexity:.1f} in {elapsed:.1f} s", flush=True
        )


if __name__ == "__main__":
    main()
