"""The random measures of a DHNGG's top level and of its documents."""

from typing import ClassVar

from dyntopics._utils.validation import validate_bool
from dyntopics.models.hyperparameters import POSITIVE, RIGHT_OPEN_UNIT_INTERVAL, Hyperparameter
from dyntopics.models.parts.protocol import (
    DocumentMeasure,
    Innovation,
    default_to_beta,
    default_to_log_normal,
)


class NGG(Innovation, DocumentMeasure):
    """A normalized generalized gamma process.

    Args:
        discount: Discount (a), in [0, 1). Default: `Beta(1, 4)`.
        mass: Mass (M), positive. Default: `LogNormal(log(3), 1.5)`.
        mass_by_period: Whether a learned `mass` is separate for each period. Valid only for
            `documents`.
    """

    site_names: ClassVar[dict[str, str]] = {"discount": "discount", "mass": "mass"}

    discount: Hyperparameter
    mass: Hyperparameter
    mass_by_period: bool

    def __init__(
        self,
        discount: Hyperparameter | None = None,
        mass: Hyperparameter | None = None,
        mass_by_period: bool = False,
    ) -> None:
        self.discount = self._validate_hyperparameter(
            "discount", RIGHT_OPEN_UNIT_INTERVAL, default_to_beta(discount, 1.0, 4.0)
        )
        self.mass = self._validate_hyperparameter(
            "mass", POSITIVE, default_to_log_normal(mass, 3.0)
        )
        self.mass_by_period = validate_bool("mass_by_period", mass_by_period)


class DP(Innovation, DocumentMeasure):
    """A Dirichlet process: the NGG with a discount of 0.

    Args:
        mass: Concentration (M), positive. Default: `LogNormal(log(3), 1.5)`.
        mass_by_period: Whether a learned `mass` is separate for each period. Valid only for
            `documents`.
    """

    site_names: ClassVar[dict[str, str]] = NGG.site_names

    mass: Hyperparameter
    mass_by_period: bool

    def __init__(self, mass: Hyperparameter | None = None, mass_by_period: bool = False) -> None:
        self.mass = self._validate_hyperparameter(
            "mass", POSITIVE, default_to_log_normal(mass, 3.0)
        )
        self.mass_by_period = validate_bool("mass_by_period", mass_by_period)

    @property
    def discount(self) -> float:
        return 0.0


class Equal(Innovation):
    """A top level with equal jumps for all topics, as in LDA, in place of a random measure."""
