"""Benchmarks of whole command-line processes, from the input file to the report."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import dyntopics as dt
from dyntopics.inference.runtime.devices import count_cores
from experiments import peers
from experiments.benchmark.corpora import Corpora, Rows
from experiments.timing import measure_seconds

UPDATE_COUNT, DOCUMENTS_PER_UPDATE = 4, 1000


def time_command(cache_directory: Path, *arguments: Any) -> float:
    """Return the seconds of `dyntopics *arguments`, with its cache in `cache_directory`."""
    command = [sys.executable, "-m", "dyntopics", *map(str, arguments)]
    environment = os.environ | {"XDG_CACHE_HOME": str(cache_directory)}
    return measure_seconds(
        partial(subprocess.run, command, check=True, capture_output=True, env=environment)
    )


def benchmark_fit_commands(corpora: Corpora) -> Rows:
    """Time default commands with an empty and a warm cache, beside 1,000 sweeps of LDA."""
    path = corpora.get_config("sigir").table
    commands = {
        "--help": ["--help"],
        "fit": ["fit", path, "--time", "year"],
        "fit --model plsa": ["fit", path, "--time", "year", "--model", "plsa"],
        "demo": ["demo"],
    }
    for label, arguments in commands.items():
        with tempfile.TemporaryDirectory() as name:
            yield {"command": label} | {
                state: time_command(Path(name, "cache"), *arguments, "--out", Path(name, state))
                for state in ("cold", "warm")
            }
    corpus = dt.Corpus.from_table(path, time="year")
    topic_count = dt.DHNGG().resolve_sizes(len(corpus)).slot_count
    baseline = peers.build_tomotopy_model(corpus, "LDAModel", topic_count)
    seconds = measure_seconds(partial(baseline.train, 1000, workers=count_cores()))
    yield {"command": "tomotopy, training alone", "cold": seconds}


def benchmark_update_commands(corpora: Corpora) -> Rows:
    """Time the command that starts a stream, and each update of 1,000 abstracts."""
    table = pl.read_parquet(corpora.get_config("neurips").table, columns=["text", "year"])
    years = table["year"].unique().sort().tail(UPDATE_COUNT + 1)
    for model in ("plsa", "dhngg"):
        with tempfile.TemporaryDirectory() as name:
            cache, stream = Path(name, "cache"), Path(name, "stream")
            paths = [Path(name, f"{year}.csv") for year in years]
            for year, path in zip(years, paths, strict=True):
                table.filter(year=year).head(DOCUMENTS_PER_UPDATE).write_csv(path)
            options = "--time", "year", "--window", 2, "--model", model, "--out", stream
            yield {"model": model, "fit": time_command(cache, "fit", paths[0], *options)} | {
                f"update {number}": time_command(cache, "update", stream, path)
                for number, path in enumerate(paths[1:], 1)
            }
