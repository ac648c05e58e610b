"""Validation of scalar arguments that users pass in."""

from collections.abc import Collection
from difflib import get_close_matches
from itertools import islice
from numbers import Integral, Real

from dyntopics._utils.errors import InputError, create_argument_error

MAX_LISTED_CHOICES = 12


def validate_integer(name: str, value: object, minimum: int, maximum: int | None = None) -> int:
    """Return `value` as an `int`, or raise an `InputError` that gives the valid range of `name`."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= minimum and (maximum is None or number <= maximum):
            return number
    allowed = f"of at least {minimum}" if maximum is None else f"from {minimum} to {maximum:,}"
    raise create_argument_error(name, value, f"Use an integer {allowed}.")


def validate_level(level: object) -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise create_argument_error("level", level, "Use a number between 0 and 1, such as 0.9.")
    return float(level)


def validate_bool(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise create_argument_error(name, value, "Use True or False.")
    return value


def validate_choice(
    value: object, choices: Collection[str], description: str, parameter: str | None = None
) -> str:
    """Return `value` if it is in `choices`, or raise an `InputError` with the closest match."""
    if isinstance(value, str) and value in choices:
        return value
    choices_by_lowercase = {choice.lower(): choice for choice in choices}
    if matches := get_close_matches(str(value).lower(), choices_by_lowercase, n=1):
        remedy = f"Did you mean {choices_by_lowercase[matches[0]]!r}?"
    else:
        others = " and others" * (len(choices) > MAX_LISTED_CHOICES)
        remedy = f"Use one of: {', '.join(islice(choices, MAX_LISTED_CHOICES))}{others}."
    raise InputError(f"{value!r} is not {description}.", remedy, parameter, value)
