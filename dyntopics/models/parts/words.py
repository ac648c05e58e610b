"""The priors on the topics' word distributions, and on their drift between knots."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

from dyntopics._utils.errors import create_argument_error
from dyntopics._utils.validation import validate_bool, validate_integer
from dyntopics.models.hyperparameters import (
    LEFT_OPEN_UNIT_INTERVAL,
    OPEN_UNIT_INTERVAL,
    POSITIVE,
    RIGHT_OPEN_UNIT_INTERVAL,
    Hyperparameter,
)
from dyntopics.models.parts.protocol import (
    PointTransition,
    WordPrior,
    default_to_beta,
    default_to_log_normal,
)

SEED_EXAMPLE = {"economy": ["tax", "jobs"]}


class DirichletDrift(PointTransition):
    """Point transition: each topic's word distribution (phi) takes a Dirichlet step per knot.

        phi_next ~ Dirichlet(eta ((1 - epsilon) phi_previous + epsilon H))

    Periods between two knots interpolate their word distributions linearly.

    Args:
        knots: Number of knots, at least 2. With "all", or with fewer periods than knots, every
            period is a knot. "auto" gives 8 knots up to 48 topics, and fewer for more topics, down
            to 2.
        stability: Positive (eta). A higher value gives smaller steps. Default:
            `LogNormal(log(2000), 2)`.
        reversion: Rate (epsilon) of reversion to the base measure H, in (0, 1]. Default: `Beta(1,
            4)`.
    """

    site_names: ClassVar[dict[str, str]] = {
        "stability": "word_stability",
        "reversion": "word_reversion",
    }

    knots: int | Literal["all", "auto"]
    stability: Hyperparameter
    reversion: Hyperparameter

    def __init__(
        self,
        knots: int | Literal["all", "auto"] = "auto",
        stability: Hyperparameter | None = None,
        reversion: Hyperparameter | None = None,
    ) -> None:
        is_keyword = knots in ("all", "auto")
        self.knots = knots if is_keyword else validate_integer("knots", knots, 2)
        self.stability = self._validate_hyperparameter(
            "stability", POSITIVE, default_to_log_normal(stability, 2000.0, log_scale=2.0)
        )
        self.reversion = self._validate_hyperparameter(
            "reversion", LEFT_OPEN_UNIT_INTERVAL, default_to_beta(reversion, 1.0, 4.0)
        )


class Words(WordPrior):
    """The prior on a topic's word distribution, `phi ~ Dirichlet(beta H)`.

    Args:
        concentration: Positive (beta). Default: `LogNormal(log(300), 2)`.
        learn_base: Whether the base measure (H), which all topics share, is learned under a flat
            Dirichlet prior. Otherwise it is uniform.
        background: Fraction (b) of every topic's tokens drawn directly from H, in [0, 1). Default:
            `Beta(1, 4)`.
        seeds: Mapping from names to lists of seed words. Each list is assigned one topic.
        seed_weight: Probability that a seeded topic's base measure puts on its seed words in place
            of H, in (0, 1).
    """

    site_names: ClassVar[dict[str, str]] = {
        "concentration": "word_concentration",
        "background": "word_background",
        "seed_weight": "seed_weight",
    }

    concentration: Hyperparameter
    learn_base: bool
    background: Hyperparameter
    seeds: dict[str, tuple[str, ...]]
    seed_weight: Hyperparameter

    def __init__(
        self,
        concentration: Hyperparameter | None = None,
        learn_base: bool = True,
        background: Hyperparameter | None = None,
        seeds: Mapping[str, Sequence[str]] | None = None,
        seed_weight: Hyperparameter = 0.5,
    ) -> None:
        self.concentration = self._validate_hyperparameter(
            "concentration", POSITIVE, default_to_log_normal(concentration, 300.0, log_scale=2.0)
        )
        self.learn_base = validate_bool("learn_base", learn_base)
        self.background = self._validate_hyperparameter(
            "background", RIGHT_OPEN_UNIT_INTERVAL, default_to_beta(background, 1.0, 4.0)
        )
        self.seed_weight = self._validate_hyperparameter(
            "seed_weight", OPEN_UNIT_INTERVAL, seed_weight
        )
        seed_lists = {} if seeds is None else seeds
        if not isinstance(seed_lists, Mapping) or not all(map(_is_word_list, seed_lists.values())):
            remedy = f"Use a mapping from names to lists of words, such as {SEED_EXAMPLE}."
            raise create_argument_error("seeds", seeds, remedy)
        self.seeds = {
            str(name): tuple(map(str, words)) for name, words in sorted(seed_lists.items())
        }

    def get_hyperparameters(self) -> dict[str, Hyperparameter]:
        """Return each hyperparameter by site name, with `seed_weight` only if there are seeds."""
        hyperparameters = super().get_hyperparameters()
        if not self.seeds:
            del hyperparameters[self.site_names["seed_weight"]]
        return hyperparameters


def _is_word_list(words: object) -> bool:
    return isinstance(words, list | tuple) and len(words) > 0
