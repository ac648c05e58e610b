"""The saved form of a monitor. docs/saved-format.md describes it."""

from typing import Any

import numpy as np
import pandas as pd

from dyntopics._utils.schema import Schema
from dyntopics.corpus.bag import Bag
from dyntopics.corpus.metadata import find_identifying_columns, has_contact_details
from dyntopics.corpus.options import ReadOptions
from dyntopics.corpus.text.pruning import Pruning
from dyntopics.declarations import (
    INFERENCE_CONFIGS,
    MODELS,
    deserialize_declaration,
    serialize_declaration,
)
from dyntopics.heuristics import deserialize_heuristics, serialize_heuristics
from dyntopics.models import PLSA
from dyntopics.results import storage
from dyntopics.results.fit import Fit
from dyntopics.results.storage import READ_OPTIONS, TIMELINE, deserialize_index, serialize_index
from dyntopics.streaming.history import PeriodRecord, Revision
from dyntopics.streaming.state import MonitorConfig, MonitorState
from dyntopics.streaming.topic_tracker import StreamEvent, Topic, TopicTracker
from dyntopics.streaming.warm_start.dhngg import DHNGGWindowState
from dyntopics.streaming.warm_start.plsa import PLSAWindowState
from dyntopics.streaming.window import WindowDocuments

KIND = "dyntopics monitor"
VERSION = 6
CONFIG = Schema(
    MonitorConfig, "model window inference seed period adaptive level history_words heuristics"
)
STATE = Schema(
    MonitorState,
    "timeline documents steps=step_count accepted=accepted_count room=padding "
    "carried=window_state fit registry=tracker records past=evicted_sample "
    "closed_words "
    "wording=preprocessor pruning read_options names=labels pending "
    "departed_hashes=evicted_hashes revisions file_mode",
)
"""`file_mode` is not written: it comes from the file's own permissions."""
DOCUMENTS = Schema(
    WindowDocuments,
    "serials=document_ids metadata excerpts times digests=text_hashes row_hashes id_hashes bag "
    "held_out",
)
PRUNING = Schema(
    Pruning,
    "listed=user_stop_words language is_automatic=should_detect_language min_documents "
    "max_share max_words",
)
PLSA_WARM_START = Schema(
    PLSAWindowState, "serials=document_ids vocabulary mixtures topic_words tokens=token_count"
)
DHNGG_WARM_START = Schema(
    DHNGGWindowState,
    "serials=document_ids vocabulary lengths words topics is_own=is_foreground "
    "values=hyperparameters mass slots memory=reservoir",
)
TOPIC = Schema(
    Topic,
    "slot first=first_period last=last_period status use=share_sum "
    "squared_use=squared_share_sum missed=absent_document_count signature label words",
)
EVENT = Schema(StreamEvent, "topic kind period probability before after earliest latest importance")
RECORD = Schema(
    PeriodRecord,
    "period documents=document_count ids bands forecast vocabulary words odds=word_probs "
    "best_matches cosines main_shares",
)
SCALAR_RECORD_KEYS = ("period", "documents")
REVISION = Schema(Revision, "period documents late_documents ids shares")


def _serialize_bag(bag: Bag) -> dict[str, Any]:
    return {"counts": storage.serialize_matrix(bag.counts), "words": serialize_index(bag.words)}


def _deserialize_bag(saved: dict[str, Any]) -> Bag:
    return Bag(storage.deserialize_matrix(saved["counts"]), deserialize_index(saved["words"]))


def _serialize_warm_start(warm_start: PLSAWindowState | DHNGGWindowState) -> dict[str, Any]:
    if isinstance(warm_start, PLSAWindowState):
        saved = PLSA_WARM_START.serialize(warm_start)
    else:
        saved = DHNGG_WARM_START.serialize(warm_start)
        saved["memory"] = _serialize_bag(saved["memory"])
    return saved | {"vocabulary": serialize_index(saved["vocabulary"])}


def _deserialize_warm_start(
    saved: dict[str, Any], is_plsa: bool
) -> PLSAWindowState | DHNGGWindowState:
    saved = saved | {"vocabulary": deserialize_index(saved["vocabulary"])}
    if is_plsa:
        return PLSA_WARM_START.deserialize(saved)
    return DHNGG_WARM_START.deserialize(saved | {"memory": _deserialize_bag(saved["memory"])})


def _serialize_documents(documents: WindowDocuments, omitted: list[str]) -> dict[str, Any]:
    metadata = documents.metadata.drop(columns=omitted, errors="ignore")
    return DOCUMENTS.serialize(documents) | {
        "labels": serialize_index(metadata.index),
        "metadata": storage.serialize_columns(metadata),
        "excerpts": documents.excerpts.tolist(),
        "bag": _serialize_bag(documents.bag),
        "held_out": _serialize_bag(documents.held_out),
    }


def _deserialize_documents(saved: dict[str, Any]) -> WindowDocuments:
    no_hashes = dict.fromkeys(("row_hashes", "id_hashes"), 0 * saved["digests"])  # versions 1 to 3
    saved = storage.create_empty_descriptions(len(saved["times"])) | no_hashes | saved
    saved |= {
        "metadata": storage.deserialize_columns(
            saved["metadata"], deserialize_index(saved["labels"])
        ),
        "excerpts": pd.Index(saved["excerpts"], dtype=str),
        "bag": _deserialize_bag(saved["bag"]),
        "held_out": _deserialize_bag(saved["held_out"]),
    }
    return DOCUMENTS.deserialize(saved)


def _pack_records(records: tuple[PeriodRecord, ...]) -> dict[str, Any]:
    """Return one array for each key, however long the history is."""
    rows = list(map(RECORD.serialize, records))
    columns = {key: [row[key] for row in rows] for key in RECORD.fields if rows}
    return {
        key: np.array(column)
        if key in SCALAR_RECORD_KEYS
        else {"values": np.concatenate(column), "ends": np.cumsum(list(map(len, column)))}
        for key, column in columns.items()
    }


def _unpack_records(packed: dict[str, Any]) -> tuple[PeriodRecord, ...]:
    if packed and "main_shares" not in packed:  # versions 1 and 2
        ids = packed["ids"]
        packed = packed | {"main_shares": ids | {"values": np.full(len(ids["values"]), np.nan)}}
    columns = (
        x.tolist() if key in SCALAR_RECORD_KEYS else np.split(x["values"], x["ends"][:-1])
        for key, x in packed.items()
    )
    rows = zip(*columns, strict=True)
    return tuple(RECORD.deserialize(dict(zip(packed, row, strict=True))) for row in rows)


def _deserialize_event(saved: dict[str, Any]) -> StreamEvent:
    if "before" in saved:
        return EVENT.deserialize(saved)
    keys = ("topic", "kind", "period", "probability")  # versions 1 and 2 have no levels
    return StreamEvent.create_unmeasured(*(saved[key] for key in keys))


def _find_omitted_columns(state: MonitorState) -> list[str]:
    if (documents := state.documents) is None:
        return []
    documents = documents if state.pending is None else documents.concatenate(state.pending)
    named = (state.read_options or ReadOptions()).named_columns
    return find_identifying_columns(documents.metadata, named)


def _deserialize_pruning(content: dict[str, Any]) -> Pruning | None:
    if saved := content.get("pruning"):
        return PRUNING.deserialize(saved | {"listed": tuple(saved["listed"])})
    language = content.get("language")  # all that versions 1 to 3 have
    return Pruning(language=language, should_detect_language=True) if language else None


def _deserialize_read_options(
    content: dict[str, Any], documents: WindowDocuments | None
) -> ReadOptions | None:
    if saved := content.get("read_options"):
        return READ_OPTIONS.deserialize(saved).validate()
    if documents is None:
        return None
    columns = documents.metadata.items()  # of versions 1 to 3
    return ReadOptions(
        legacy_columns=tuple(str(key) for key, x in columns if not has_contact_details(x))
    )


def serialize_monitor(config: MonitorConfig, state: MonitorState) -> dict[str, Any]:
    declarations = {
        "model": serialize_declaration(config.model),
        "inference": serialize_declaration(config.inference),
        "heuristics": serialize_heuristics(config.heuristics),
    }
    deserialize_declaration(declarations["model"], MODELS)  # rejects an unreadable prior
    fit, words, omitted = state.fit, state.closed_words, _find_omitted_columns(state)
    content = STATE.serialize(state)
    del content["file_mode"]
    return content | {
        "settings": CONFIG.serialize(config) | declarations,
        "timeline": TIMELINE.serialize(state.timeline),
        "documents": state.documents and _serialize_documents(state.documents, omitted),
        "pending": state.pending and _serialize_documents(state.pending, omitted),
        "pruning": PRUNING.serialize(state.pruning),
        "read_options": READ_OPTIONS.serialize(state.read_options),
        "revisions": list(map(REVISION.serialize, state.revisions)),
        "carried": state.window_state and _serialize_warm_start(state.window_state),
        "fit": fit
        and storage.serialize_fit(
            fit.declaration, fit.training_data, fit.estimates, fit.topic_labels
        ),
        "registry": {
            "topics": list(map(TOPIC.serialize, state.tracker.topics)),
            "events": list(map(EVENT.serialize, state.tracker.events)),
        },
        "wording": storage.serialize_preprocessor(state.preprocessor),
        "past": _serialize_bag(state.evicted_sample),
        "records": _pack_records(state.records),
        "closed_words": None
        if words is None
        else [words.to_numpy(), serialize_index(words.index), serialize_index(words.columns)],
    }


def deserialize_monitor(
    content: dict[str, Any], file_mode: int
) -> tuple[MonitorConfig, MonitorState]:
    settings, tracker, words = content["settings"], content["registry"], content["closed_words"]
    declarations = {
        "model": deserialize_declaration(settings["model"], MODELS),
        "inference": deserialize_declaration(settings["inference"], INFERENCE_CONFIGS),
        "heuristics": deserialize_heuristics(settings.get("heuristics")),
    }
    config = CONFIG.deserialize(settings | declarations)
    documents = content["documents"] and _deserialize_documents(content["documents"])
    warm_start = content["carried"]
    fields = content | {
        "timeline": TIMELINE.deserialize(content["timeline"]),
        "documents": documents,
        "pending": content.get("pending") and _deserialize_documents(content["pending"]),
        "pruning": _deserialize_pruning(content),
        "read_options": _deserialize_read_options(content, documents),
        "revisions": tuple(map(REVISION.deserialize, content.get("revisions", ()))),
        "carried": warm_start
        and _deserialize_warm_start(warm_start, isinstance(config.model, PLSA)),
        "fit": content["fit"] and Fit(*storage.deserialize_fit(content["fit"], file_mode)),
        "registry": TopicTracker(
            tuple(map(TOPIC.deserialize, tracker["topics"])),
            tuple(map(_deserialize_event, tracker["events"])),
        ),
        "wording": storage.deserialize_preprocessor(content.get("wording")),
        "names": tuple((topic, label) for topic, label in content.get("names", ())),
        "past": _deserialize_bag(content["past"]),
        "records": _unpack_records(content["records"]),
        "closed_words": words and pd.DataFrame(words[0], *map(deserialize_index, words[1:])),
        "file_mode": file_mode,
    }
    return config, STATE.deserialize(fields)
