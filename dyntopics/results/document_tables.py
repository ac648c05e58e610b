"""Tables with one row per document: all documents, and each topic's top documents."""

from typing import Any

import numpy as np
import pandas as pd

from dyntopics._utils.validation import validate_integer
from dyntopics.corpus.columns import join_metadata
from dyntopics.results import ranking
from dyntopics.results.summary import Summary, find_topic_indices
from dyntopics.results.training_data import TrainingData

NO_KNOWN_WORD = "no known word"
OUTSIDE_PERIODS = "outside the fitted periods"


def _build_document_table(
    training_data: TrainingData,
    rows: Any,
    leading_columns: dict[str, Any],
    value_columns: dict[Any, Any],
) -> pd.DataFrame:
    """Return the label, period, time, length, excerpt and metadata of the documents at `rows`.

    `leading_columns` precede `document`, and `value_columns` follow `period`.
    """
    metadata = training_data.metadata.iloc[rows]
    columns = leading_columns | {
        "document": metadata.index,
        "period": training_data.timeline.compute_period_starts(
            training_data.timeline.compute_ordinals(training_data.times[rows])
        ),
        **value_columns,
        "time": training_data.times[rows],
        "tokens": training_data.lengths[rows],
        "text": training_data.excerpts[rows],
    }
    return join_metadata(columns, metadata).reset_index(drop=True)


def tabulate_documents(training_data: TrainingData, mixtures: pd.DataFrame) -> pd.DataFrame:
    """Return the table of `Fit.documents`.

    A document without a known word has no `main_topic`, because its shares are its period's.
    """
    main_topics = pd.Series(mixtures.columns[mixtures.to_numpy().argmax(1)], dtype="Int64")
    is_outside = (training_data.period_indices < 0) | (
        training_data.period_indices >= training_data.timeline.num_periods
    )
    warnings = np.select(
        [training_data.lengths == 0, is_outside], [NO_KNOWN_WORD, OUTSIDE_PERIODS], ""
    )
    columns = {**dict(mixtures.items()), "main_topic": main_topics, "warning": warnings}
    table = _build_document_table(training_data, slice(None), {}, columns)
    return table.assign(main_topic=main_topics.where(training_data.lengths > 0))


def tabulate_top_documents(summary: Summary, count: int, topics: Any, period: Any) -> pd.DataFrame:
    """Return the table of `Fit.top_documents`. A repeated excerpt appears once per topic."""
    training_data, count = summary.training_data, validate_integer("count", count, 1)
    lengths, is_eligible = training_data.lengths, training_data.lengths > 0
    if period is not None:
        is_eligible &= training_data.period_indices == training_data.timeline.get_period_index(
            period
        )
    eligible = np.flatnonzero(is_eligible)
    columns = find_topic_indices(topics, summary.topic_ids)
    config = summary.heuristics.ranking
    half_weight_length = config.half_weight_length_ratio * np.median(lengths)
    length_weights = lengths[eligible] / (lengths[eligible] + half_weight_length)
    scores = summary.estimates.mixtures[eligible].T[columns] * length_weights
    top_rows = eligible[ranking.find_top_indices(scores, config.candidates_per_document * count)]
    candidates = pd.DataFrame(
        {"column": columns.repeat(top_rows.shape[1]), "row": top_rows.ravel()}
    )
    candidates["text"] = training_data.excerpts[candidates["row"]]
    candidates = candidates[~candidates.duplicated(["column", "text"]) | (candidates["text"] == "")]
    candidates = candidates.groupby("column").head(count)
    rows, column = candidates["row"].to_numpy(), candidates["column"].to_numpy()
    key_columns = {
        "topic": summary.topic_ids[column],
        "rank": candidates.groupby("column").cumcount() + 1,
    }
    share = summary.estimates.mixtures[rows, column].astype(float)
    return _build_document_table(training_data, rows, key_columns, {"share": share})
