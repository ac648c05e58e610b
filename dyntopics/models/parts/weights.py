"""The prior on the drift of the topics' weights between periods."""

from typing import ClassVar

from dyntopics.models.hyperparameters import (
    POSITIVE,
    RIGHT_OPEN_UNIT_INTERVAL,
    Hyperparameter,
)
from dyntopics.models.parts.protocol import (
    WeightDrift,
    default_to_beta,
    default_to_log_normal,
)


class GammaDrift(WeightDrift):
    """Weight drift: each topic's jump is multiplied by a factor (g) with mean 1.

    The factor follows a gamma Markov chain over the periods `m`:

        g_m ~ Gamma(kappa (1 - rho + rho g_(m-1)), rate = kappa)

    Args:
        concentration: Positive (kappa). A higher value gives smaller steps. Default:
            `LogNormal(log(10), 1.5)`.
        persistence: Lag-one correlation (rho) of the factor, in [0, 1). The default, `Beta(9, 4)`,
            keeps rho away from 1, where factors and jumps are not separately identifiable.
    """

    site_names: ClassVar[dict[str, str]] = {
        "concentration": "weight_concentration",
        "persistence": "weight_persistence",
    }

    concentration: Hyperparameter
    persistence: Hyperparameter

    def __init__(
        self, concentration: Hyperparameter | None = None, persistence: Hyperparameter | None = None
    ) -> None:
        self.concentration = self._validate_hyperparameter(
            "concentration", POSITIVE, default_to_log_normal(concentration, 10.0)
        )
        self.persistence = self._validate_hyperparameter(
            "persistence", RIGHT_OPEN_UNIT_INTERVAL, default_to_beta(persistence, 9.0, 4.0)
        )
