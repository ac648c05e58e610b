"""Estimation of a fit's memory use, and the check against the free memory."""

from typing import Any

import psutil

from dyntopics._utils.cgroups import read_free_memory
from dyntopics._utils.errors import InputError
from dyntopics._utils.messages import Argument, Message
from dyntopics.corpus import Corpus
from dyntopics.fitting.schedule import choose_batch_schedule
from dyntopics.heuristics.fitting import FittingHeuristics
from dyntopics.inference.configs import MAP, MCMC, NUTS, SVI, InferenceConfig
from dyntopics.inference.gibbs.problem import INITIAL_TABLE_WIDTH
from dyntopics.models import DHNGG, DTM, NGG

GIBBS_COMPILER_BYTES, COMPILER_BYTES = 700e6, 150e6
# Measured bytes per token, or per element of each kind of array, as (shared, per chain).
BYTES_PER_ELEMENT = {
    MCMC: {"tokens": (12, 8), "documents": (16, 48), "words": (14, 30), "draws": (32, 28)},
    MAP: {"tokens": (40, 4), "documents": (30, 20), "words": (40, 20), "draws": (30, 0)},
    SVI: {"tokens": (60, 0), "documents": (120, 0), "words": (90, 0), "draws": (30, 0)},
    NUTS: {"tokens": (60, 0), "documents": (250, 10), "words": (250, 10), "draws": (16, 14)},
}
STIRLING_TABLE_BYTES = 17, 11
"""Bytes (shared, per chain) per cell of the Stirling table: one row per token of a document."""
EVENT_TABLE_BYTES, MAX_EVENT_TABLE_BYTES = 12_000, 250e6
"""Bytes for event detection per topic and period, and their upper bound: it runs in chunks."""
SEARCH_TOKEN_COPIES = 4
CONSENSUS_PAIR_BYTES = 16
"""Bytes per chain for each pair of topics that the consensus clustering compares."""
REMEDIES = {
    "compiler": "Use the PLSA model, which needs less, or close other programs.",
    "tokens": "Use a sample of the documents, or fewer chains.",
    "documents": "Use fewer topics, fewer chains, or a sample of the documents.",
    "words": Message(
        "Use fewer topics, a lower {}, or fewer knots or periods.", Argument("max_words")
    ),
    "length": Message(
        "Use {} to cut the longest documents, or documents=DP().", Argument("passage_words")
    ),
    "draws": Message("Use a longer {}, fewer draws, or fewer topics.", Argument("period")),
}


def estimate_bytes(
    model: Any, config: InferenceConfig, corpus: Corpus, heuristics: FittingHeuristics
) -> dict[str, float]:
    """Return the estimated bytes of each component, keyed like `REMEDIES`.

    A user-defined NumPyro program is assumed to have ten static topics.
    """
    token_count, num_periods = int(corpus.counts.sum()), corpus.timeline.num_periods
    if isinstance(model, DHNGG):
        model = model.resolve_sizes(len(corpus))
    num_topics = getattr(model, "max_topics", getattr(model, "topics", 10))
    num_knots = num_periods if isinstance(model, DTM) else 1
    if isinstance(model, DHNGG) and model.transition and isinstance(config, MCMC):
        declared_knots = model.transition.knots
        num_knots = (
            min(declared_knots, num_periods) if isinstance(declared_knots, int) else num_periods
        )
    num_draws = (
        choose_batch_schedule(config, token_count, len(corpus), num_topics, heuristics).draws
        if isinstance(config, MCMC)
        else getattr(config, "draws", 1)
    )
    num_chains = getattr(config, "chains", getattr(config, "restarts", 1))
    uses_topic_search = isinstance(model, DHNGG) or isinstance(config, MCMC)
    element_counts = {
        "tokens": token_count
        + SEARCH_TOKEN_COPIES * min(token_count, heuristics.search.max_tokens) * uses_topic_search,
        "documents": len(corpus) * num_topics,
        "words": num_knots * len(corpus.vocabulary) * num_topics,
        "draws": num_draws * num_periods * num_topics,
    }
    costs = BYTES_PER_ELEMENT[
        SVI if isinstance(model, DTM) and isinstance(config, MAP) else type(config)
    ]
    component_bytes = {
        name: element_counts[name] * (shared + num_chains * per_chain)
        for name, (shared, per_chain) in costs.items()
    }
    component_bytes["draws"] += min(
        num_periods * num_topics * EVENT_TABLE_BYTES, MAX_EVENT_TABLE_BYTES
    )
    if isinstance(model, DHNGG) and not model.is_parametric:
        pair_count = (heuristics.consensus.count_runs(num_topics) * num_topics) ** 2
        component_bytes["words"] += num_chains * pair_count * CONSENSUS_PAIR_BYTES
    if isinstance(model, DHNGG) and isinstance(model.documents, NGG) and isinstance(config, MCMC):
        row_count = 2 ** int(corpus.lengths.max(initial=1) - 1).bit_length()
        shared, per_chain = STIRLING_TABLE_BYTES
        component_bytes["length"] = (
            row_count * INITIAL_TABLE_WIDTH * (shared + num_chains * per_chain)
        )
    return component_bytes | {
        "compiler": GIBBS_COMPILER_BYTES if uses_topic_search else COMPILER_BYTES
    }


def get_free_bytes() -> int:
    """Return the smaller of the machine's available memory and the cgroup's free memory."""
    return int(min(psutil.virtual_memory().available, read_free_memory()))


def require_memory(component_bytes: dict[str, float]) -> None:
    """Raise `InputError` if the sum of `component_bytes` exceeds the free memory."""
    if (required := sum(component_bytes.values())) > (free := get_free_bytes()):
        raise InputError(
            f"This fit needs about {required / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            "free.",
            REMEDIES[max(component_bytes, key=component_bytes.__getitem__)],
        )
