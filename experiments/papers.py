"""Shared options, model loading, parallel runs and output for the papers' experiments."""

import argparse
import multiprocessing
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import style
from matplotlib.figure import Figure

import dyntopics as dt
from dyntopics.inference.runtime.devices import count_cores

REPOSITORY_ROOT = Path(__file__).parents[1]


def load_model(name: str) -> Any:
    """Return the model declared in `models/<name>.toml`."""
    return dt.read_model(REPOSITORY_ROOT / "models" / f"{name}.toml")


def load_inference_config(name: str) -> Any:
    """Return the inference config declared in `inference/<name>.toml`."""
    return dt.read_inference(REPOSITORY_ROOT / "inference" / f"{name}.toml")


def simulate_table() -> pd.DataFrame:
    """Return the `--quick` corpus: four years of five topics, one with a rising share."""
    rng, rows = np.random.default_rng(0), []
    words = np.array(
        [[f"{prefix}q{letter}{letter}" for letter in ascii_lowercase] for prefix in "abcde"]
    )
    zipf_weights = np.reciprocal(np.arange(1.0, words.shape[1] + 1))
    for year in np.repeat(np.arange(2000, 2004), 40):
        mixture = rng.dirichlet([0.3] * 4 + [0.05 + 0.3 * (year - 2000)])
        word_indices = (
            rng.choice(5, 30, p=mixture),
            rng.choice(len(zipf_weights), 30, p=zipf_weights / zipf_weights.sum()),
        )
        rows.append((year, " ".join(words[word_indices])))
    return pd.DataFrame(rows, columns=["year", "text"])


def create_parser(description: str | None, repeats: int) -> argparse.ArgumentParser:
    """Return a parser of the shared options, with `repeats` as the default of `--repeats`."""
    argument_parser = argparse.ArgumentParser(description=description)
    source_group = argument_parser.add_mutually_exclusive_group(required=True)
    source_group.add_argument("corpus", nargs="?", help="a table with a column named text")
    source_group.add_argument("--quick", action="store_true", help="a short run on simulated texts")
    argument_parser.add_argument("--repeats", type=int, default=repeats)
    argument_parser.add_argument("--out", type=Path, default=Path("experiment-results"))
    return argument_parser


def parse_options(parser: argparse.ArgumentParser, **quick_overrides: Any) -> argparse.Namespace:
    """Parse the command line.

    With `--quick`, use simulated texts and two repeats, then apply `quick_overrides`.
    """
    options = parser.parse_args()
    if options.quick:
        vars(options).update({"corpus": simulate_table(), "repeats": 2} | quick_overrides)
    return options


def run_cases(
    run_case: Callable[..., Iterable[dict[str, Any]]],
    cases: Iterable[Any],
    options: argparse.Namespace,
) -> pd.DataFrame:
    """Return a table of the rows that `run_case` returns for each of `cases`.

    Cases run in a pool with one process per core, or in this process with `--quick`.
    """
    with ProcessPoolExecutor(count_cores(), multiprocessing.get_context("spawn")) as pool:
        results = (map if options.quick else pool.map)(run_case, cases)
        return pd.DataFrame([row for rows in results for row in rows])


def plot_lines(
    table: pd.DataFrame,
    x_column: str,
    y_columns: list[str],
    line_column: str,
    panel_column: str | None = None,
    **axes_options: Any,
) -> Figure:
    """Plot a line per `line_column` value, in a panel per y column and `panel_column` value.

    A column named "spread of <y>" gives the error bars of column `<y>`.
    """
    panel_groups = list(table.groupby(panel_column)) if panel_column else [(None, table)]
    with style.context({"font.size": 8, "axes.spines.top": False, "axes.spines.right": False}):
        panel_count = len(y_columns) * len(panel_groups)
        figure = Figure((min(4.2 * panel_count, 7), 2.7), layout="constrained")
        panels = iter(np.ravel(figure.subplots(1, panel_count)))
        for y_column in y_columns:
            for value, panel_rows in panel_groups:
                axes = next(panels)
                for name, line_rows in panel_rows.groupby(line_column):
                    errors = line_rows.get(f"spread of {y_column}")
                    axes.errorbar(
                        line_rows[x_column],
                        line_rows[y_column],
                        errors,
                        fmt="o-",
                        markersize=2.5,
                        label=str(name),
                    )
                axes.set(
                    xlabel=x_column,
                    ylabel=y_column,
                    title=f"{panel_column} {value}" if panel_column else "",
                    **axes_options,
                )
                for plot_axis in (axes.xaxis, axes.yaxis):
                    if plot_axis.get_scale() == "log":  # the default log-scale labels use mathtext
                        plot_axis.set_major_formatter("{x:g}")
                        plot_axis.set_minor_formatter("")
        axes.legend(title=line_column, frameon=False)
    return figure


def save_result(
    options: argparse.Namespace, name: str, figure: Figure, table: pd.DataFrame
) -> None:
    """Save `figure` and `table` as `name` in the `--out` directory, and print `table`."""
    if table.empty or not np.isfinite(table.select_dtypes("number")).any(axis=None):
        raise RuntimeError(f"The table of experiment {name!r} has no finite value.")
    dt.Plot(figure, table).save(options.out / f"{name}.png")
    print(table.to_string(index=False, max_rows=80, float_format="{:.4g}".format), flush=True)
