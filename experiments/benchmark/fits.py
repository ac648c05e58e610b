"""Benchmarks of complete fits and of operations on their results."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import dyntopics as dt
from experiments.benchmark.corpora import Corpora, Rows
from experiments.benchmark.process_timing import call_in_new_process, measure_fit
from experiments.timing import measure_seconds

TABLE_METHODS = (
    "topics",
    "prevalence",
    "events",
    "topic_words",
    "document_topics",
    "documents",
    "top_documents",
    "word_trends",
    "topic_scores",
    "scores",
    "calendar",
    "diagnose",
)


DEFAULT_FIT_CASES = [
    ("sigir", "auto"),
    ("sotu", 192),
    ("sotu", 1000),
    ("neurips", "auto"),
]


def _time_operations(path: Path, corpus: dt.Corpus) -> dict[str, float]:
    """Time each operation on a newly loaded copy of the fit saved at `path`."""
    groups = np.arange(len(corpus)) % 5
    report_path = path.with_suffix(".html")
    tables: list[Any] = [lambda fit, name=name: getattr(fit, name)() for name in TABLE_METHODS]
    tables += [
        lambda fit: fit.top_words(by="frex", period="each"),
        lambda fit: fit.group_shares(groups, by_period=True),
    ]
    other_calls = {
        "transform": lambda fit: fit.transform(corpus),
        "save": lambda fit: fit.save(path.with_name("copy.npz")),
        "to_arviz": lambda fit: fit.to_arviz(),
        "report": lambda fit: dt.write_report(fit, report_path),
    }
    return {
        "slowest table": max(measure_seconds(partial(table, dt.load(path))) for table in tables),
        "load": measure_seconds(partial(dt.load, path)),
        **{
            name: measure_seconds(partial(call, dt.load(path)))
            for name, call in other_calls.items()
        },
        "report MB": report_path.stat().st_size / 1e6,
    }


def benchmark_default_fit(corpora: Corpora) -> Rows:
    """Time a fit in a new process, then the operations on its result (seconds)."""
    for name, topic_count in DEFAULT_FIT_CASES:
        with tempfile.TemporaryDirectory() as directory:
            path, row = Path(directory, "fit.npz"), {"corpus": name, "max_topics": topic_count}
            row |= call_in_new_process(measure_fit, corpora[name], topic_count, None, path)
            yield row | _time_operations(path, corpora[name].training)


def _time_plsa(corpus: dt.Corpus, topic_count: int, config: Any) -> float:
    return measure_seconds(partial(dt.fit, dt.PLSA(topic_count), corpus, config))


def benchmark_optimizers(corpora: Corpora) -> Rows:
    """Time PLSA in a new process with an empty cache: EM to convergence, and 100 steps of SVI."""
    for name in ("sigir", "icml"):
        time_plsa = partial(call_in_new_process, _time_plsa, corpora[name].training)
        yield {
            "corpus": name,
            "EM, 48 topics": time_plsa(48, dt.MAP()),
            "SVI, 32 topics": time_plsa(32, dt.SVI(steps=100, draws=10)),
        }
