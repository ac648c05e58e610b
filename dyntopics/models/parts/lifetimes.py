"""The priors on the periods in which a topic is born, dies and is revived."""

from typing import ClassVar

from dyntopics.models.hyperparameters import (
    LEFT_OPEN_UNIT_INTERVAL,
    NON_NEGATIVE,
    RIGHT_OPEN_UNIT_INTERVAL,
    Hyperparameter,
)
from dyntopics.models.parts.protocol import (
    Subsampling,
    Superposition,
    default_to_beta,
    default_to_log_normal,
)


class Births(Superposition):
    """Superposition: each period after the first adds an innovation measure of new topics.

    Args:
        rate: Mass of each later innovation relative to the first period's, non-negative. Default:
            `LogNormal(log(0.03), 1.5)`.
    """

    site_names: ClassVar[dict[str, str]] = {"rate": "birth_rate"}

    rate: Hyperparameter

    def __init__(self, rate: Hyperparameter | None = None) -> None:
        self.rate = self._validate_hyperparameter(
            "rate", NON_NEGATIVE, default_to_log_normal(rate, 0.03)
        )


class Bernoulli(Subsampling):
    """Subsampling by one Bernoulli trial per topic and period. A topic's death is permanent.

    Args:
        survival: Probability (q) that a live topic is alive in the next period, in (0, 1]. Default:
            `Beta(9, 1)`.
    """

    site_names: ClassVar[dict[str, str]] = {"survival": "survival"}

    survival: Hyperparameter

    def __init__(self, survival: Hyperparameter | None = None) -> None:
        self.survival = self._validate_hyperparameter(
            "survival", LEFT_OPEN_UNIT_INTERVAL, default_to_beta(survival, 9.0, 1.0)
        )


class Dormancy(Subsampling):
    """Subsampling in which a removed topic is dormant and can be revived.

    Args:
        survival: Probability (q) that a live topic is alive in the next period, in (0, 1]. Default:
            `Beta(9, 1)`.
        revival: Probability that a dormant topic is alive in the next period, in [0, 1). Default:
            `Beta(1, 9)`.
    """

    site_names: ClassVar[dict[str, str]] = {"survival": "survival", "revival": "revival"}

    survival: Hyperparameter
    revival: Hyperparameter

    def __init__(
        self, survival: Hyperparameter | None = None, revival: Hyperparameter | None = None
    ) -> None:
        self.survival = self._validate_hyperparameter(
            "survival", LEFT_OPEN_UNIT_INTERVAL, default_to_beta(survival, 9.0, 1.0)
        )
        self.revival = self._validate_hyperparameter(
            "revival", RIGHT_OPEN_UNIT_INTERVAL, default_to_beta(revival, 1.0, 9.0)
        )
