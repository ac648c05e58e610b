"""The base classes of the parts, and the role that each has in a DHNGG."""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import ClassVar, NamedTuple

import equinox as eqx
from numpyro.distributions import Beta, LogNormal

from dyntopics._utils.errors import InputError, add_error_context, create_argument_error
from dyntopics.models.hyperparameters import Hyperparameter, Range


class Part(eqx.Module):
    """A component of a DHNGG. Its base class, one of those below, determines its role."""

    site_names: ClassVar[dict[str, str]] = {}
    """The NumPyro site of each hyperparameter attribute, without the role's `site_prefix`."""

    def get_hyperparameters(self) -> dict[str, Hyperparameter]:
        """Return each hyperparameter's fixed value or prior, keyed by its name in `site_names`."""
        return {site: getattr(self, attribute) for attribute, site in self.site_names.items()}

    def _validate_hyperparameter(
        self, name: str, valid_range: Range, value: object
    ) -> Hyperparameter:
        try:
            return valid_range.validate_hyperparameter(name, value)
        except InputError as error:
            raise add_error_context(error, type(self).__name__) from None


class Innovation(Part):
    """The top-level measure that gives the topics' jumps."""


class Superposition(Part):
    """A prior on topic births."""


class Subsampling(Part):
    """A prior on topic deaths and revivals."""


class WeightDrift(Part):
    """A prior on the drift of topic weights."""


class WordPrior(Part):
    """A prior on the topics' word distributions at the first knot."""


class PointTransition(Part):
    """A prior on the word distributions at each later knot."""


class DocumentMeasure(Part):
    """The random measure that gives each document's topic mixture."""


class Role(NamedTuple):
    """The parts that one field of `DHNGG` accepts, and how their sites are named.

    Args:
        base_class: The direct base class of the accepted parts.
        is_optional: Whether the field can be `None`.
        site_prefix: Prefix of the part's site names, for parts that have several roles.
        defaults: The fixed values of sites that the part does not declare, or that remain when the
            field is `None`.
    """

    base_class: type[Part]
    is_optional: bool = False
    site_prefix: str = ""
    defaults: Mapping[str, float] = MappingProxyType({})

    def get_part_types(self) -> list[type[Part]]:
        """Return the parts of this package that have the role.

        Other subclasses are excluded, because the Gibbs sampler would ignore what they override.
        """
        subclasses = self.base_class.__subclasses__()
        return [x for x in subclasses if x.__module__.startswith(f"{__package__}.")]

    def validate_part(self, parameter: str, part: object) -> None:
        """Raise an `InputError` unless `part`, the value of `parameter`, can have the role."""
        part_types = self.get_part_types()
        if type(part) in part_types or (part is None and self.is_optional):
            return
        choices = [f"{x.__name__}(...)" for x in part_types] + ["None"] * self.is_optional
        raise create_argument_error(parameter, part, f"Use {' or '.join(choices)}.")

    def get_hyperparameters(self, part: Part | None) -> dict[str, Hyperparameter]:
        """Return the `defaults` updated with the hyperparameters of `part`, keyed by site name."""
        declared = {} if part is None else part.get_hyperparameters()
        return {**self.defaults, **{self.site_prefix + name: x for name, x in declared.items()}}


ROLES = {
    "superposition": Role(Superposition, is_optional=True, defaults={"birth_rate": 0.0}),
    "subsampling": Role(Subsampling, is_optional=True, defaults={"survival": 1.0, "revival": 0.0}),
    "words": Role(WordPrior),
    "documents": Role(DocumentMeasure, site_prefix="document_"),
    "innovation": Role(Innovation, site_prefix="innovation_"),
    "weights": Role(WeightDrift, is_optional=True),
    "transition": Role(PointTransition, is_optional=True),
}
"""The role of each field of `DHNGG`. Sites are sampled in this order, so it affects the draws."""


def default_to_log_normal(
    hyperparameter: Hyperparameter | None, median: float, log_scale: float = 1.5
) -> Hyperparameter:
    """Return `hyperparameter`, or `LogNormal(log(median), log_scale)` if it is `None`."""
    return LogNormal(math.log(median), log_scale) if hyperparameter is None else hyperparameter


def default_to_beta(
    hyperparameter: Hyperparameter | None, alpha: float, beta: float
) -> Hyperparameter:
    """Return `hyperparameter`, or `Beta(alpha, beta)` if it is `None`."""
    return Beta(alpha, beta) if hyperparameter is None else hyperparameter
