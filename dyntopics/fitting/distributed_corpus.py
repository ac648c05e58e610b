"""Multi-host corpora: hosts share a vocabulary and timeline, but hold only local documents."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus.bag import Bag
from dyntopics.corpus.periods import Timeline
from dyntopics.fitting.fit_request import FitRequest
from dyntopics.models.design import RemoteCounts


def _select_local_documents(request: FitRequest) -> FitRequest:
    hosts = request.executor.hosts
    rows = np.arange(hosts.rank, len(request.corpus), hosts.size)
    held_out = None if request.held_out is None else request.held_out[rows]
    return replace(request, corpus=request.corpus.subset(rows), held_out=held_out)


def _align_corpora(request: FitRequest) -> FitRequest:
    """Reindex the local corpus on the union of all hosts' vocabularies and period ranges."""
    corpus, hosts = request.corpus, request.executor.hosts
    has_learned_terms = bool(
        corpus.preprocessor
        and (corpus.preprocessor.stem_language or corpus.preprocessor.phrase_pairs)
    )
    gathered = hosts.all_gather_json(
        [asdict(corpus.timeline), corpus.vocabulary.tolist(), has_learned_terms]
    )
    timelines = [Timeline(**timeline) for timeline, _, _ in gathered]
    if len({(timeline.unit, timeline.units_per_period) for timeline in timelines}) > 1:
        raise InputError(
            "The processes chose different periods.",
            Message("Pass the same {} to all of them.", Argument("period")),
            "period",
        )
    vocabulary = pd.Index(
        [word for _, host_vocabulary, _ in gathered for word in host_vocabulary], dtype=str
    ).unique()
    if any(
        has_learned_terms and len(host_vocabulary) < len(vocabulary)
        for _, host_vocabulary, has_learned_terms in gathered
    ):
        raise InputError(
            "Stems and phrases would differ between the processes' documents.",
            "Give every process the whole corpus, or tokens that you have prepared.",
            "corpus",
        )
    period_range = (
        min(host_timeline.first_ordinal for host_timeline in timelines),
        max(host_timeline.last_ordinal for host_timeline in timelines),
    )
    held_out = request.held_out
    aligned = replace(
        corpus,
        counts=corpus.unpruned_bag.reindex_counts(vocabulary),
        vocabulary=vocabulary,
        timeline=corpus.timeline.with_ordinal_range(*period_range),
    )
    held_out = (
        None if held_out is None else Bag(held_out, corpus.vocabulary).reindex_counts(vocabulary)
    )
    return replace(request, corpus=aligned, held_out=held_out)


def distribute_corpus(request: FitRequest) -> FitRequest:
    """Return `request` with this host's documents, and the other hosts' sizes in `remote_counts`.

    If every host was given the same corpus, its documents are partitioned round-robin. Otherwise
    each host's corpus is its partition.
    """
    hosts = request.executor.hosts
    if hosts.size == 1:
        return request
    calls, digests = zip(
        *hosts.all_gather_json([request.serialized_call, request.digest]), strict=True
    )
    if len(set(calls)) > 1:
        raise InputError(
            "The processes differ in their model, inference configuration, seed, checkpointing "
            "or release.",
            "Start them all with the same ones.",
        )
    if 1 < len(set(digests)) < hosts.size:
        raise InputError(
            "Some processes have the same documents.",
            "Give each one a separate partition, or each one the whole corpus.",
            "corpus",
        )
    request = (
        _select_local_documents(request) if len(set(digests)) == 1 else _align_corpora(request)
    )
    design = request.design
    host_sizes = hosts.all_gather_json(
        [
            design.period_document_counts.tolist(),
            design.period_token_counts.tolist(),
            design.max_document_length,
        ]
    )
    if not all(max_length for _, _, max_length in host_sizes):
        raise InputError("A process has no document with a word.", "Use fewer processes.", "corpus")
    document_counts, token_counts, max_length = zip(
        *host_sizes[: hosts.rank], *host_sizes[hosts.rank + 1 :], strict=True
    )
    return replace(
        request,
        remote_counts=RemoteCounts(
            np.sum(document_counts, 0), np.sum(token_counts, 0), max(max_length)
        ),
    )
