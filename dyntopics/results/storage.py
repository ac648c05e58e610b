"""The saved form of a fit. docs/saved-format.md describes it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dyntopics._utils.schema import Schema
from dyntopics.corpus.metadata import find_identifying_columns, has_numpy_kind
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.periods import Timeline
from dyntopics.corpus.text.preprocessor import TextPreprocessor
from dyntopics.models.design import RemoteCounts
from dyntopics.results.estimates import Estimates, MergedMembers, Method, StopReason
from dyntopics.results.period_statistics import PeriodStatistics
from dyntopics.results.training_data import Marginals, TrainingData

KIND = "dyntopics fit"
VERSION = 6
TIMELINE = Schema(Timeline, "unit multiple=units_per_period first=first_ordinal size=num_periods")
READ_OPTIONS = Schema(
    ReadOptions,
    "text time period day_first encoding metadata passage_words undated outliers "
    "groups=group_columns retained=legacy_columns",
)
PREPROCESSOR = Schema(
    TextPreprocessor,
    "is_own=has_user_tokens tokenizer pairs=uses_character_bigrams phrases=phrase_pairs "
    "stem=stem_language unstemmed=unstemmed_words rules=rules_version tokenizer_hash",
)
MARGINALS = Schema(
    Marginals, "lengths word_tokens=word_token_counts word_rows=document_frequencies"
)
ESTIMATES = Schema(
    Estimates,
    "method ids=topic_ids shares found=is_in_chain mixtures topic_words blend=knot_weights "
    "traces held_out=held_out_log_likelihoods snapshots objective stop=stop_reason "
    "weights statistics members document_clusters",
)
STATISTICS = Schema(
    PeriodStatistics,
    "row_counts cluster_counts squared_sizes sums cluster_squares cluster_products main_counts "
    "co_occurrence word_rows=document_frequencies "
    "expected_word_rows=expected_document_frequencies",
)
MEMBERS = Schema(MergedMembers, "topic_words prior_weights membership")


def serialize_index(index: pd.Index) -> dict[str, Any]:
    values = index.to_numpy() if index.dtype.kind in "iufM" else index.tolist()
    return {"values": values, "name": None if index.name is None else str(index.name)}


def deserialize_index(serialized: dict[str, Any]) -> pd.Index:
    is_text = isinstance(serialized["values"], list)
    return pd.Index(serialized["values"], dtype=str if is_text else None, name=serialized["name"])


def serialize_matrix(counts: csr_array) -> dict[str, Any]:
    return {"arrays": [counts.data, counts.indices, counts.indptr], "shape": counts.shape}


def deserialize_matrix(serialized: dict[str, Any]) -> csr_array:
    counts = csr_array(tuple(serialized["arrays"]), tuple(serialized["shape"]))
    counts.check_format()
    return counts


def _serialize_column(column: pd.Series) -> Any:
    if has_numpy_kind(column, "biufM"):
        return column.to_numpy()
    if column.dtype == "Int64":
        return {"values": column.to_numpy(np.int64, na_value=0), "mask": column.isna().to_numpy()}
    return column.to_numpy(object, na_value=None).tolist()


def _deserialize_column(serialized: Any) -> pd.Series:
    if isinstance(serialized, dict):
        return pd.Series(pd.arrays.IntegerArray(serialized["values"], serialized["mask"]))
    return pd.Series(serialized, dtype=str if isinstance(serialized, list) else None)


def serialize_columns(metadata: pd.DataFrame) -> list[tuple[str, Any]]:
    """Text is a list, with None where it is missing. Integers with gaps have a mask."""
    return [(str(name), _serialize_column(column)) for name, column in metadata.items()]


def deserialize_columns(serialized: list[tuple[str, Any]], labels: pd.Index) -> pd.DataFrame:
    columns = {name: _deserialize_column(column) for name, column in serialized}
    return pd.DataFrame(columns, pd.RangeIndex(len(labels))).set_axis(labels)


def serialize_preprocessor(preprocessor: TextPreprocessor | None) -> dict[str, Any] | None:
    return PREPROCESSOR.serialize(preprocessor and preprocessor._replace(tokenizer=None))


def deserialize_preprocessor(serialized: dict[str, Any] | None) -> TextPreprocessor | None:
    if serialized is None:
        return None
    phrases = tuple(tuple(map(tuple, pairs)) for pairs in serialized["phrases"])
    tuples = {"phrases": phrases, "unstemmed": tuple(serialized["unstemmed"])}
    return PREPROCESSOR.deserialize({"rules": 1} | serialized | tuples)


def create_empty_descriptions(document_count: int) -> dict[str, Any]:
    """Return the `metadata` and `excerpts` that version 1 lacks."""
    return {"metadata": [], "excerpts": [""] * document_count}


def serialize_fit(
    declaration: dict[str, Any],
    training_data: TrainingData,
    estimates: Estimates,
    topic_labels: dict[int, str],
) -> dict[str, Any]:
    omitted = find_identifying_columns(
        training_data.metadata, training_data.read_options.named_columns
    )
    serialized = {
        "vocabulary": serialize_index(training_data.vocabulary),
        "timeline": TIMELINE.serialize(training_data.timeline),
        "labels": serialize_index(training_data.metadata.index),
        "times": training_data.times,
        "counts": serialize_matrix(training_data.require_counts())
        if training_data.has_counts
        else None,
        "marginals": None
        if training_data.has_counts
        else MARGINALS.serialize(training_data.marginals),
        "held_out": None
        if training_data.held_out is None
        else serialize_matrix(training_data.held_out),
        "metadata": serialize_columns(training_data.metadata.drop(columns=omitted)),
        "excerpts": training_data.excerpts.tolist(),
        "wording": serialize_preprocessor(training_data.preprocessor),
        "elsewhere": list(training_data.remote_counts),
        "read_options": READ_OPTIONS.serialize(training_data.read_options),
    }
    return {
        "declaration": declaration,
        "source": serialized,
        "estimates": ESTIMATES.serialize(estimates)
        | {"statistics": STATISTICS.serialize(estimates.statistics)}
        | {"members": MEMBERS.serialize(estimates.members)},
        "names": list(topic_labels.items()),
    }


def _has_weights_as_shares(model: dict[str, Any], method: Method) -> bool:
    """Return whether `shares` may be the top-level weights, in a fit of version 1 or 2."""
    parts = [model.get(name, "none") for name in ("superposition", "subsampling", "weights")]
    return model["kind"] == "Program" or (method is Method.GIBBS and parts != ["none"] * 3)


def _deserialize_estimates(serialized: dict[str, Any], model: dict[str, Any]) -> Estimates:
    fields: dict[str, Any] = serialized | {"method": Method(serialized["method"])}
    fields["stop"] = fields.get("stop") and StopReason(fields["stop"])
    for key, schema in (("statistics", STATISTICS), ("members", MEMBERS)):
        fields[key] = fields.get(key) and schema.deserialize(fields[key])
    if "weights" not in fields and _has_weights_as_shares(model, fields["method"]):
        fields["weights"] = fields["shares"]
    return ESTIMATES.deserialize(fields)


def _deserialize_training_data(serialized: dict[str, Any], file_mode: int) -> TrainingData:
    serialized = create_empty_descriptions(len(serialized["times"])) | serialized
    default_options = {"retained": [name for name, _ in serialized["metadata"]]}
    options = serialized.get("read_options", default_options)
    labels = deserialize_index(serialized["labels"])
    return TrainingData(
        vocabulary=deserialize_index(serialized["vocabulary"]),
        timeline=TIMELINE.deserialize(serialized["timeline"]),
        times=serialized["times"],
        counts=deserialize_matrix(serialized["counts"])
        if serialized["counts"]
        else MARGINALS.deserialize(serialized["marginals"]),
        held_out=serialized["held_out"] and deserialize_matrix(serialized["held_out"]),
        metadata=deserialize_columns(serialized["metadata"], labels),
        excerpts=pd.Index(serialized["excerpts"], dtype=str),
        preprocessor=deserialize_preprocessor(serialized.get("wording")),
        remote_counts=RemoteCounts(*serialized.get("elsewhere", ())),
        read_options=READ_OPTIONS.deserialize(options).validate(),
        file_mode=file_mode,
    )


def deserialize_fit(
    content: dict[str, Any], file_mode: int
) -> tuple[dict[str, Any], TrainingData, Estimates, dict[int, str]]:
    """Return the arguments of `Fit`, in order."""
    declaration = content["declaration"]
    training_data = _deserialize_training_data(content["source"], file_mode)
    estimates = _deserialize_estimates(content["estimates"], declaration["model"])
    return declaration, training_data, estimates, dict(content.get("names", []))
