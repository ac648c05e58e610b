"""Run the sections of the benchmark, and print a table for each."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

from experiments.benchmark import baselines, commands, fits, kernels, scaling
from experiments.benchmark.corpora import Corpora

SECTIONS = {
    "reading": kernels.benchmark_reading,
    "em": kernels.benchmark_em_step,
    "sweeps": kernels.benchmark_sweeps,
    "dynamic": baselines.compare_with_dynamic_baselines,
    "lda": baselines.compare_with_lda,
    "reach": baselines.measure_time_to_lda,
    "commands": commands.benchmark_fit_commands,
    "updates": commands.benchmark_update_commands,
    "default": fits.benchmark_default_fit,
    "optimizers": fits.benchmark_optimizers,
    "growth": scaling.benchmark_scaling,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="contains the files listed in corpora.py")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    options = parser.parse_args()
    corpora = Corpora(options.directory)
    with tempfile.TemporaryDirectory() as cache_directory:
        os.environ["XDG_CACHE_HOME"] = cache_directory
        for name in options.only:
            rows = []
            for row in SECTIONS[name](corpora):
                print(row, file=sys.stderr, flush=True)
                rows.append(row)
            formatted_table = pd.DataFrame(rows).to_string(
                index=False, float_format="{:.4g}".format, na_rep=""
            )
            print(f"\n{name}: {SECTIONS[name].__doc__}\n{formatted_table}\n", flush=True)


if __name__ == "__main__":
    main()
