"""Figure 4: vocabulary size and the numbers of new and dropped words, by window length."""

import pandas as pd

from experiments import papers
from experiments.topic_monitor import stream


def main() -> None:
    options = papers.parse_options(stream.create_parser(__doc__))
    corpus, rows = stream.read_corpus(options), []
    for window in (1, 2, 3, 4):
        monitor = stream.create_monitor("adaptive", window, steps=1, seed=0)
        for batch, _ in stream.iterate_batches(corpus):
            monitor.update(batch)
            assert monitor.fit is not None
            assert monitor.last_update is not None
            vocabulary_size = monitor.fit.topic_words().shape[1]
            new_count = len(monitor.last_update.new_words)
            dropped_count = len(monitor.last_update.dropped_words)
            rows.append((window, batch.times[0], vocabulary_size, new_count, dropped_count))
    table = pd.DataFrame(rows, columns=["window", "year", "words", "new words", "dropped words"])
    figure = papers.plot_lines(table, "year", ["words", "new words"], "window")
    papers.save_result(options, "vocabulary", figure, table)


if __name__ == "__main__":
    main()
