"""Real texts with known changes: spliced (synthetic dates), shuffled (no change), or historical."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from dyntopics.corpus.dates import read_times
from dyntopics.corpus.periods import Timeline

PERIOD_COUNT = 20
FREQUENCY_PROFILES = {
    "begin": {None: 0, 0: 1},
    "end": {None: 1, 0: 0},
    "jump": {None: 1, 0: 4},
    "fall": {None: 4, 0: 1},
    "return": {None: 1, 0: 0, 5: 1},
    "burst": {None: 1, 0: 8, 3: 1},
}
"""A subject's relative frequency: initially (`None`), and at each offset from its first change."""
SUBJECT_PROFILE_NAMES = [*list(FREQUENCY_PROFILES)[:4] * 2, "return", "burst"]


class KnownChange(NamedTuple):
    name: str
    is_subject: np.ndarray
    """Boolean mask of the subject's documents."""
    period: int
    """Index of the first period at the new level."""
    sign: int


class Case(NamedTuple):
    table: pd.DataFrame
    """Columns `text` and `period` (a zero-based index)."""
    changes: list[KnownChange]


def read_corpus_table(path: Path, config: dict[str, Any]) -> pl.DataFrame:
    """Read a Parquet or CSV file, and keep the rows that meet the SQL condition `where`."""
    table = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path)
    return table.filter(pl.sql_expr(config["where"])) if "where" in config else table


def _match_texts(table: pl.DataFrame, pattern: str) -> np.ndarray:
    return table["text"].str.contains(f"(?i){pattern}").to_numpy()


def build_spliced_case(
    table: pl.DataFrame, config: dict[str, Any], seed: int, shuffled: bool
) -> Case:
    """Assign random periods; unless `shuffled`, each subject follows a frequency profile.

    Documents that match several subjects are excluded, so that subjects change independently.
    """
    if labels := config.get("labels"):
        table = table.filter(pl.col(labels).list.len() > 0)
        table = table.unique("text", keep="first", maintain_order=True)
        masks = np.array([table[labels].list.contains(x).to_numpy() for x in config["subjects"]])
    else:
        masks = np.array([_match_texts(table, pattern) for pattern in config["subjects"]])
    is_retained = masks.sum(0) <= 1
    rng = np.random.default_rng(seed)
    periods = rng.integers(PERIOD_COUNT, size=is_retained.sum())
    changes = []
    profile_names = [] if shuffled else rng.permutation(SUBJECT_PROFILE_NAMES).tolist()
    for subject, mask, profile_name in zip(
        config["subjects"], masks[:, is_retained], profile_names, strict=False
    ):
        start = int(rng.integers(5, PERIOD_COUNT - 8))
        frequencies = np.full(PERIOD_COUNT, FREQUENCY_PROFILES[profile_name][None])
        for offset, frequency in FREQUENCY_PROFILES[profile_name].items():
            if offset is not None:
                sign = int(np.sign(frequency - frequencies[start + offset]))
                changes.append(
                    KnownChange(f"{subject} ({profile_name})", mask, start + offset, sign)
                )
                frequencies[start + offset :] = frequency
        periods[mask] = rng.choice(PERIOD_COUNT, mask.sum(), p=frequencies / frequencies.sum())
    texts = table["text"].filter(is_retained).to_list()
    return Case(pd.DataFrame({"text": texts, "period": periods}), changes)


def build_historical_case(table: pl.DataFrame, config: dict[str, Any]) -> Case:
    """Return a case with the real dates from `config["start"]` on and `config["changes"]`."""
    times = read_times(table[config["time"]].to_list())
    timeline = Timeline.from_times(times, config["period"])
    origin = timeline.get_period_index(config["start"])
    periods = timeline.compute_period_indices(times) - origin
    table = table.filter(periods >= 0)
    changes = [
        KnownChange(
            f"{change['marker']} {change['period']}",
            _match_texts(table, change["marker"]),
            timeline.get_period_index(change["period"]) - origin,
            change["sign"],
        )
        for change in config["changes"]
    ]
    columns = {"text": table["text"].to_list(), "period": periods[periods >= 0]}
    return Case(pd.DataFrame(columns), changes)
