"""Run every paper's experiment with `--quick`, and `accelerator` on a small corpus."""

import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

TOPIC_MONITOR_MODULES = ("vocabulary", "smoothing", "recalibration", "order", "threads", "examples")
DHNGG_MODULES = ("likelihood", "power_law", "words", "subsampling")


def run_commands(commands: list[list[str]]) -> None:
    for name, *arguments in commands:
        print(f"== {name}", flush=True)
        sys.argv[1:] = arguments
        import_module(f"experiments.{name}").main()


def main() -> None:
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # compilation dominates these runs
    with (
        tempfile.TemporaryDirectory() as output_directory,
        ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool,
    ):
        dhngg_commands = [
            [f"dhngg.{name}", "--quick", "--out", output_directory] for name in DHNGG_MODULES
        ]
        other_commands = [
            [f"topic_monitor.{name}", "--quick", "--out", output_directory]
            for name in TOPIC_MONITOR_MODULES
        ]
        other_commands.append(["accelerator", "--documents", "2000", "--topics", "8"])
        list(pool.map(run_commands, [dhngg_commands, other_commands]))


if __name__ == "__main__":
    main()
