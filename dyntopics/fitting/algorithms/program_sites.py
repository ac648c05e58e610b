"""Extraction of topics from a NumPyro program, through its sites `mixtures` and `topic_words`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array
from numpyro import handlers
from numpyro.infer import init_to_feasible

from dyntopics._utils.errors import InputError
from dyntopics.inference.draw_summary import DrawSummary, DrawSums, sum_by_period
from dyntopics.inference.em.layout import Segments
from dyntopics.inference.held_out import compute_word_probabilities
from dyntopics.models import Design
from dyntopics.models.knots import Knots

Program = Callable[..., Any]


class Sites(NamedTuple):
    """A program's topic count, whether its topic words vary by period, and its latent sites."""

    topic_count: int
    has_dynamic_words: bool
    document_sites: list[str]
    """The names of the latent sites inside the `documents` plate."""
    global_site_sizes: dict[str, int]
    """The element count of each other latent site, by name."""


def check_sites(program: Program, design: Design, words: Array) -> Sites:
    """Trace `program` abstractly and return its `Sites`.

    Raise `InputError` if `mixtures` or `topic_words` is missing, or if either of them or the
    optional `shares` has the wrong shape.
    """
    shapes, document_sites, global_site_sizes = {}, [], {}

    def trace_shapes() -> None:
        initialized_program = handlers.substitute(
            handlers.seed(program, 0), substitute_fn=init_to_feasible
        )
        for name, site in handlers.trace(initialized_program).get_trace(design, words).items():
            if name in ("mixtures", "topic_words", "shares"):
                shapes[name] = site["value"].shape
            if site["type"] == "sample" and not site["is_observed"]:
                if any(plate.name == "documents" for plate in site["cond_indep_stack"]):
                    document_sites.append(name)
                else:
                    global_site_sizes[name] = site["value"].size

    jax.eval_shape(trace_shapes)
    topic_shape, period_shape = shapes.get("mixtures", ())[-1:], (design.frames,)
    topic_word_shape = (*topic_shape, design.vocabulary_size)
    if (
        shapes.get("mixtures") != (len(design.document_length), *topic_shape)
        or shapes.get("topic_words") not in (topic_word_shape, period_shape + topic_word_shape)
        or shapes.get("shares") not in (None, period_shape + topic_shape)
    ):
        raise InputError(
            "A program needs the sites 'mixtures' (documents x topics) and 'topic_words' (topics x "
            "words, or periods x topics x words), and may have 'shares' (periods x topics). This "
            f"one has {shapes or 'none of them'}.",
            "Record them with numpyro.deterministic.",
            "model",
        )
    return Sites(
        topic_shape[0], shapes["topic_words"] != topic_word_shape, document_sites, global_site_sizes
    )


def read_sites(
    program: Program, latents: dict[str, Array], design: Design, words: Array
) -> dict[str, Any]:
    """Return the trace of `program` with its latent sites set to `latents`."""
    return handlers.trace(handlers.substitute(program, latents)).get_trace(design, words)


def summarize_sites(
    sites: dict[str, Any], design: Design, knots: Knots, held_out: list[Segments]
) -> tuple[DrawSummary, DrawSums]:
    """Return the `DrawSummary` and `DrawSums` of one draw, from its trace `sites`."""
    mixtures, topic_words = sites["mixtures"]["value"], sites["topic_words"]["value"]
    topic_words = topic_words.reshape(-1, *topic_words.shape[-2:]).swapaxes(1, 2)
    period_indices = jnp.asarray(design.document_frame)
    shares = sum_by_period(mixtures, period_indices, design.frames)
    weights = sites["shares"]["value"] if "shares" in sites else None

    sample_sites = {name: site for name, site in sites.items() if site["type"] == "sample"}
    log_probs = {
        name: site["fn"].log_prob(site["value"]).sum() for name, site in sample_sites.items()
    }
    observed_names = [name for name, site in sample_sites.items() if site["is_observed"]]
    scalars = {
        name: site["value"]
        for name, site in sites.items()
        if site["type"] in ("sample", "deterministic") and not jnp.ndim(site["value"])
    }
    scalars["word_log_likelihood"] = sum(log_probs[name] for name in observed_names)
    scalars["lp"] = sum(log_probs.values())
    held_out_probs = [
        compute_word_probabilities(segments, mixtures, topic_words, knots, period_indices)
        for segments in held_out
    ]
    return DrawSummary(shares, weights, scalars), DrawSums([mixtures], topic_words, held_out_probs)
