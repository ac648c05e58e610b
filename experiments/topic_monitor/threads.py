"""Figure 8: how many best matches keep their topic index, by similarity threshold MinSim."""

from functools import partial
from typing import Any

import numpy as np

import dyntopics as dt
from experiments import papers
from experiments.topic_monitor import stream


def run_replicate(corpus: dt.Corpus, steps: int, seed: int) -> list[dict[str, Any]]:
    rows = []
    for window in stream.WINDOWS:
        monitor = stream.create_monitor("adaptive", window, steps, seed)
        monitor.update(corpus)
        for min_similarity in np.arange(10) / 10:
            links = monitor.threads(min_similarity).dropna(subset="best_match")
            same_index_count = (links["topic"] == links["best_match"]).sum()
            rows.append(
                {
                    "window": window,
                    "MinSim": min_similarity,
                    "matches": len(links),
                    "same": same_index_count,
                }
            )
    return rows


def main() -> None:
    parser = stream.create_parser(__doc__)
    parser.add_argument("--steps", type=int, default=16)
    options = papers.parse_options(parser)
    run_seed = partial(run_replicate, stream.read_corpus(options), options.steps)
    counts = papers.run_cases(run_seed, range(options.repeats), options)
    table = counts.groupby(["window", "MinSim"], as_index=False).mean()
    table["same index, %"] = 100 * table.pop("same") / table["matches"]
    figure = papers.plot_lines(table, "MinSim", ["same index, %", "matches"], "window")
    papers.save_result(options, "threads", figure, table)


if __name__ == "__main__":
    main()
