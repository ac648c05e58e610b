"""Measure time, memory and compilations over many updates with vocabulary turnover (Linux)."""

import argparse
import resource
import tempfile
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pandas as pd

import dyntopics as dt
from experiments.timing import measure_seconds

NUM_TOPICS, WORDS_PER_TOPIC, DOCUMENT_LENGTH = 8, 100, 40
NEW_WORDS_PER_TOPIC = 2


def simulate_batch(rng: np.random.Generator, period: int, mean_document_count: int) -> dt.Corpus:
    """Return the documents of `period`; their count is Poisson(`mean_document_count`).

    In every period, each topic replaces its `NEW_WORDS_PER_TOPIC` oldest words with new ones.
    """
    word_ids = NEW_WORDS_PER_TOPIC * period + np.arange(WORDS_PER_TOPIC)
    words = [f"t{topic}w{word_id}" for topic in range(NUM_TOPICS) for word_id in word_ids]
    mixtures = rng.dirichlet(np.full(NUM_TOPICS, 0.2), rng.poisson(mean_document_count))
    word_probs = np.repeat(mixtures, WORDS_PER_TOPIC, axis=1) / WORDS_PER_TOPIC
    counts = rng.multinomial(1 + rng.poisson(DOCUMENT_LENGTH, len(word_probs)), word_probs)
    return dt.Corpus.from_counts(counts, np.full(len(word_probs), period), words)


def get_resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=["PLSA", "DHNGG"], default="PLSA")
    parser.add_argument("--topics", type=int, default=12)
    parser.add_argument("--updates", type=int, default=1000)
    parser.add_argument("--documents", type=int, default=60, help="the mean batch size")
    parser.add_argument("--sweeps", type=int, help="the DHNGG's warm-up and draws, for a short run")
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    rows = []
    compile_events: list[str] = []

    def record_compilation(event: str, duration_secs: float, **_: object) -> None:
        if "backend_compile" in event:
            compile_events.append(event)

    jax.monitoring.register_event_duration_secs_listener(record_compilation)
    config = options.sweeps and dt.MCMC(chains=1, warmup=options.sweeps, draws=options.sweeps)
    monitor = dt.Monitor(getattr(dt, options.model)(options.topics), inference=config)
    for period in range(options.updates):
        compile_events.clear()
        elapsed = measure_seconds(
            partial(monitor.update, simulate_batch(rng, period, options.documents))
        )
        rows.append((elapsed, get_resident_megabytes(), len(compile_events)))
    table = pd.DataFrame(rows, columns=["seconds", "MB", "compilations"])
    deciles = table.groupby(table.index * 10 // len(table))
    print(deciles.agg({"seconds": "median", "MB": "max", "compilations": "sum"}).round(3))
    print("Updates that compiled:", *table.index[table["compilations"] > 0] + 1)
    with tempfile.TemporaryDirectory() as directory:
        monitor.save(path := Path(directory) / "stream")
        print(
            f"{monitor}, {len(monitor.events())} events, {path.stat().st_size / 1e6:.1f} MB saved"
        )


if __name__ == "__main__":
    main()
