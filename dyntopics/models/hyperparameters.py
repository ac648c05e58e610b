"""Validation and sampling of hyperparameters, each a fixed number or a NumPyro prior."""

import math
from dataclasses import dataclass
from numbers import Real

import jax.numpy as jnp
import numpyro
from jaxtyping import Array
from numpyro.distributions import Distribution

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.messages import Argument, Message

type Hyperparameter = float | Distribution
HyperparameterValues = dict[str, Array]
"""The current value of every hyperparameter, keyed by its NumPyro site name."""

MAX_TOPICS = 2048


@dataclass(frozen=True)
class Range:
    """The interval of valid values of a hyperparameter, from 0 to `upper_bound`.

    Args:
        description: The interval in words, for error messages.
        highest: Upper bound.
        has_zero: Whether 0 is included.
        has_highest: Whether `upper_bound` is included.
    """

    description: str
    upper_bound: float = math.inf
    includes_zero: bool = False
    includes_upper_bound: bool = False

    def validate_number(self, name: str, value: object) -> float:
        """Return `value` as a float, or raise an `InputError` unless it is in the range."""
        if isinstance(value, Real) and not isinstance(value, bool):
            number = float(value)
            is_valid_endpoint = (
                self.includes_zero
                if number == 0
                else self.includes_upper_bound and number == self.upper_bound
            )
            if 0 < number < self.upper_bound or is_valid_endpoint:
                return number
        raise create_argument_error(name, value, f"Use a number {self.description}.")

    def validate_hyperparameter(self, name: str, value: object) -> Hyperparameter:
        """Return `value` if it is a number in the range or a continuous scalar prior.

        The support of the prior must lie within the range.
        """
        if not isinstance(value, Distribution):
            return self.validate_number(name, value)
        lower_bound = getattr(value.support, "lower_bound", -math.inf)
        upper_bound = getattr(value.support, "upper_bound", math.inf)
        if value.shape() or value.is_discrete or lower_bound < 0 or upper_bound > self.upper_bound:
            raise InputError(
                Message("{} has an invalid {} prior.", Argument(name), type(value).__name__),
                f"Use a continuous prior on one number {self.description}.",
                name,
                value,
            )
        return value


POSITIVE = Range("above 0")
NON_NEGATIVE = Range("of 0 or more", includes_zero=True)
RIGHT_OPEN_UNIT_INTERVAL = Range(
    "from 0 up to, but not including, 1", upper_bound=1, includes_zero=True
)
OPEN_UNIT_INTERVAL = Range("between 0 and 1", upper_bound=1)
LEFT_OPEN_UNIT_INTERVAL = Range("above 0 and at most 1", upper_bound=1, includes_upper_bound=True)


def select_priors(hyperparameters: dict[str, Hyperparameter]) -> dict[str, Distribution]:
    """Return the priors of the learned hyperparameters, keyed by site name."""
    return {
        name: prior for name, prior in hyperparameters.items() if isinstance(prior, Distribution)
    }


def sample_hyperparameters(
    hyperparameters: dict[str, Hyperparameter], shapes: dict[str, tuple[int, ...]]
) -> HyperparameterValues:
    """Return all hyperparameter values, sampling each learned one at its NumPyro site.

    `shapes` gives the shapes of the non-scalar sites.
    """
    values = {}
    for name, value in hyperparameters.items():
        if isinstance(value, Distribution):
            value = numpyro.sample(name, value.expand(shapes.get(name, ())).to_event())
        values[name] = jnp.asarray(value)
    return values
