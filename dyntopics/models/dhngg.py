"""The DHNGG model (Chen, Ding and Buntine) and its presets DHDP, HDP and LDA."""

import math
from dataclasses import replace
from typing import Any, Literal

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import ArrayLike

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.validation import validate_choice, validate_integer
from dyntopics.models import dhngg_program
from dyntopics.models.design import Design
from dyntopics.models.hyperparameters import (
    MAX_TOPICS,
    Hyperparameter,
    sample_hyperparameters,
    select_priors,
)
from dyntopics.models.knots import select_knots
from dyntopics.models.parts import (
    DP,
    NGG,
    ROLES,
    Bernoulli,
    Births,
    DirichletDrift,
    Dormancy,
    Equal,
    GammaDrift,
    Words,
)
from dyntopics.models.priors import compute_base_measure_terms, mix_with_background

AUTO_TOPICS_MULTIPLE, MAX_AUTO_TOPICS = 32, 256
TOPICS_PER_SQRT_DOCUMENT_COUNT = 2
"""Automatic `max_topics` per square root of the document count.

A lower value merges small subjects into one topic. A higher one splits subjects until their changes
are indistinguishable from noise.
"""
MIN_AUTO_KNOTS, MAX_AUTO_KNOTS, AUTO_WORD_DISTRIBUTIONS = 2, 8, 384
"""`AUTO_WORD_DISTRIBUTIONS` is the target for `max_topics * knots` under `knots="auto"`.

Fine-grained topics capture the same changes as word drift at a much lower cost.
"""

type MaxTopics = int | Literal["auto"]


def choose_topic_count(document_count: int) -> int:
    """Return the automatic `max_topics` for `document_count` documents."""
    step_count = round(
        TOPICS_PER_SQRT_DOCUMENT_COUNT * math.sqrt(document_count) / AUTO_TOPICS_MULTIPLE
    )
    return min(max(step_count, 1) * AUTO_TOPICS_MULTIPLE, MAX_AUTO_TOPICS)


class DHNGG(eqx.Module):
    """The dependent hierarchical normalized generalized gamma process.

    A part set to `None` is omitted from the model.

    Args:
        max_topics: Number of atoms (K) in the truncation, over all periods. "auto" chooses from 32
            to 256 by the number of documents; see `resolve_sizes`.
        innovation: Top-level random measure that gives the topics' jumps.
        superposition: Prior on topic births. With `None`, all topics start in the first period.
        subsampling: Prior on topic deaths and revivals. With `None`, no topic dies.
        weights: Prior on the drift of topic weights. With `None`, each topic's jump is constant.
        words: Prior on the topics' word distributions.
        transition: Point transition of the word distributions. With `None`, they are constant.
        documents: Random measure that gives each document's topic mixture.
    """

    max_topics: MaxTopics = "auto"
    innovation: NGG | DP | Equal = eqx.field(default_factory=NGG)
    superposition: Births | None = eqx.field(default_factory=Births)
    subsampling: Bernoulli | Dormancy | None = eqx.field(default_factory=Bernoulli)
    weights: GammaDrift | None = eqx.field(default_factory=GammaDrift)
    words: Words = eqx.field(default_factory=Words)
    transition: DirichletDrift | None = eqx.field(default_factory=DirichletDrift)
    documents: NGG | DP = eqx.field(default_factory=NGG)

    def __post_init__(self) -> None:
        if self.max_topics != "auto":
            self.max_topics = validate_integer("max_topics", self.max_topics, 1, MAX_TOPICS)
        for name, role in ROLES.items():
            role.validate_part(name, getattr(self, name))
        if getattr(self.innovation, "mass_by_period", False):
            raise InputError(
                "mass_by_period is valid only for the documents part, not for innovation.",
                "Use Births(rate) to set the innovation mass of the later periods.",
                "innovation",
                self.innovation,
            )
        num_seed_lists = len(self.words.seeds)
        if self.max_topics != "auto" and num_seed_lists > self.max_topics:
            remedy = f"Use at least {num_seed_lists}, the number of lists of seed words."
            raise create_argument_error("max_topics", self.max_topics, remedy)

    def resolve_sizes(self, document_count: int, min_topics: int = 0) -> "DHNGG":
        """Return a copy with integers in place of `max_topics="auto"` and `knots="auto"`.

        Args:
            document_count: Number of documents. An automatic `max_topics` is
                `2 sqrt(document_count)`, rounded to a multiple of 32, from 32 to 256.
            min_topics: Lower bound on an automatic `max_topics`. Twice the number of seed lists is
                also a lower bound.
        """
        max_topics, transition = self.max_topics, self.transition
        if max_topics == "auto":
            max_topics = choose_topic_count(document_count)
            max_topics = min(max(max_topics, min_topics, 2 * len(self.words.seeds)), MAX_TOPICS)
        if transition and transition.knots == "auto":
            num_knots = min(
                max(AUTO_WORD_DISTRIBUTIONS // max_topics, MIN_AUTO_KNOTS), MAX_AUTO_KNOTS
            )
            transition = replace(transition, knots=num_knots)
        return replace(self, max_topics=max_topics, transition=transition)

    def replace_seeds(self, seeds: dict[str, tuple[str, ...]]) -> "DHNGG":
        """Return a copy whose `words.seeds` is `seeds`."""
        return replace(self, words=replace(self.words, seeds=seeds))

    @property
    def slot_count(self) -> int:
        """Return `max_topics`, which must not be "auto": call `resolve_sizes` first."""
        assert self.max_topics != "auto"
        return self.max_topics

    @property
    def is_parametric(self) -> bool:
        """Return whether `innovation` is `Equal`: exactly `max_topics` topics, with equal jumps."""
        return isinstance(self.innovation, Equal)

    @property
    def has_time_varying_weights(self) -> bool:
        """Return whether the topic weights can differ between periods."""
        return any((self.superposition, self.subsampling, self.weights))

    def get_hyperparameters(self) -> dict[str, Hyperparameter]:
        """Return each hyperparameter's fixed value or prior, keyed by its NumPyro site name."""
        hyperparameters: dict[str, Hyperparameter] = {}
        for name, role in ROLES.items():
            hyperparameters |= role.get_hyperparameters(getattr(self, name))
            # Site order determines seeded prior draws: `seed_weight` follows the innovation.
            if name == "innovation" and "seed_weight" in hyperparameters:
                hyperparameters["seed_weight"] = hyperparameters.pop("seed_weight")
        return hyperparameters

    def get_hyperparameter_shapes(self, num_periods: int) -> dict[str, tuple[int, ...]]:
        """Return the shapes of the learned non-scalar hyperparameters, by site name."""
        is_learned = "document_mass" in select_priors(self.get_hyperparameters())
        return (
            {"document_mass": (num_periods,)}
            if self.documents.mass_by_period and is_learned
            else {}
        )

    def build_seed_distributions(self, design: Design) -> np.ndarray | None:
        """Return the seed word distributions as a (word, topic) array, or `None` without seeds.

        Column `k` is uniform over the words of seed list `k`. Columns of unseeded topics are 0.
        """
        if not self.words.seeds:
            return None
        word_to_index = {word: index for index, word in enumerate(design.vocabulary)}
        seeds = np.zeros((design.vocabulary_size, self.slot_count), np.float32)
        for topic_index, words in enumerate(self.words.seeds.values()):
            word_indices = {
                word_to_index[validate_choice(word, word_to_index, "in the vocabulary", "seeds")]
                for word in words
            }
            seeds[list(word_indices), topic_index] = 1 / len(word_indices)
        return seeds

    def program(self, design: Design, words: ArrayLike | None = None) -> None:
        """Run the NumPyro program of the model.

        Args:
            design: Periods, document lengths and vocabulary size of the corpus.
            words: Vocabulary index of each token, in document order. If `None`, they are sampled.
        """
        resolved = self.resolve_sizes(design.document_count)
        hyperparameters = sample_hyperparameters(
            self.get_hyperparameters(), self.get_hyperparameter_shapes(design.frames)
        )
        knots = select_knots(resolved.transition, design)
        base = dhngg_program.sample_base(self.words.learn_base, design)
        base_measures = sum(
            compute_base_measure_terms(
                hyperparameters, base, resolved.build_seed_distributions(design)
            ),
            jnp.zeros(()),
        ).T
        innovations = dhngg_program.sample_innovations(
            hyperparameters, resolved.slot_count, base_measures, design
        )
        foreground_words = dhngg_program.sample_word_drift(
            hyperparameters, innovations, base_measures, knots
        )
        topic_words = numpyro.deterministic(
            "topic_words", mix_with_background(hyperparameters, foreground_words, base)
        )
        weights = dhngg_program.sample_weights(
            hyperparameters, innovations, self.weights is not None, design
        )
        dhngg_program.sample_documents(hyperparameters, weights, topic_words, knots, design, words)


def DHDP(max_topics: MaxTopics = "auto", **parts: Any) -> DHNGG:  # noqa: N802
    """Return a DHNGG with Dirichlet processes at the top level and the document level.

    Args:
        max_topics: Number of atoms in the truncation, or "auto"; see `DHNGG`.
        **parts: Keyword arguments of `DHNGG`, which override the preset.
    """
    preset_parts: dict[str, Any] = {"innovation": DP(), "documents": DP()}
    return DHNGG(max_topics, **(preset_parts | parts))


def HDP(max_topics: MaxTopics = "auto", **parts: Any) -> DHNGG:  # noqa: N802
    """Return a hierarchical Dirichlet process: topic weights and words are constant over time.

    Args:
        max_topics: Number of atoms in the truncation, or "auto"; see `DHNGG`.
        **parts: Keyword arguments of `DHNGG`, which override the preset.
    """
    preset_parts: dict[str, Any] = dict.fromkeys(
        ("superposition", "subsampling", "weights", "transition")
    )
    preset_parts["words"] = Words(background=0)
    return DHDP(max_topics, **(preset_parts | parts))


def LDA(topics: int = 10, **parts: Any) -> DHNGG:  # noqa: N802
    """Return latent Dirichlet allocation with symmetric priors and learned concentrations.

    Args:
        topics: Number of topics.
        **parts: Keyword arguments of `DHNGG` other than `max_topics`, which override the preset.
    """
    preset_parts: dict[str, Any] = {
        "innovation": Equal(),
        "words": Words(learn_base=False, background=0),
    }
    return HDP(validate_integer("topics", topics, 1, MAX_TOPICS), **(preset_parts | parts))
