"""Figure 2: rising and falling words in the topics with the largest share-weighted word drift."""

import numpy as np

import dyntopics as dt
from experiments import papers
from experiments.dhngg import fitting


def main() -> None:
    options = papers.parse_options(fitting.create_parser(__doc__), topics=6)
    fit = fitting.fit_model(options, papers.load_model("dhngg"), fitting.read_dated_corpus(options))
    table = fit.word_trends(3)
    topics = fit.topics().set_index("topic")
    table.insert(1, "label", table["topic"].map(topics["label"]))
    divergence = (table["late"] - table["early"]) * np.log(table["ratio"])
    change = divergence.groupby(table["topic"]).sum() * topics["share"]
    topic = int(change.idxmax())
    figure = dt.plot_words(fit, topic, table["word"][table["topic"] == topic]).figure
    papers.save_result(
        options, "moving-words", figure, table[table["topic"].isin(change.nlargest(5).index)]
    )


if __name__ == "__main__":
    main()
