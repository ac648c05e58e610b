"""Table 3 and Figure 9: top words of five index-based threads, and one thread's word trends."""

import dyntopics as dt
from experiments import papers
from experiments.topic_monitor import stream


def main() -> None:
    parser = stream.create_parser(__doc__)
    parser.add_argument("--words", nargs="+", default=["web", "search", "user", "link", "page"])
    options = papers.parse_options(parser, words=["aqaa", "aqbb"])
    monitor = stream.create_monitor("adaptive", window=1, steps=16, seed=0, topic_count=5)
    monitor.update(stream.read_corpus(options))
    words = monitor.top_words(30, "each")
    table = words.groupby(["topic", "period"], as_index=False)["word"].agg(" ".join)
    papers.save_result(options, "five-threads", dt.plot_trends(monitor, columns=3).figure, table)
    top_words = monitor.top_words(100, "each")
    topic = int(
        top_words[top_words["word"] == options.words[0]]
        .groupby("topic")["probability"]
        .sum()
        .idxmax()
    )
    topic_vocabulary = set(top_words["word"][top_words["topic"] == topic])
    word_plot = dt.plot_words(
        monitor, topic, [word for word in options.words if word in topic_vocabulary]
    )
    papers.save_result(options, "thread-words", word_plot.figure, word_plot.table)


if __name__ == "__main__":
    main()
