"""The errors that a user can correct. Any other exception, except an `OSError`, is a bug."""

from typing import Any

from dyntopics._utils.messages import Argument, Message


class InputError(ValueError):
    """A mistake in an argument or a file. Its message is `problem`, followed by `remedy`.

    Args:
        problem: A sentence that states the cause.
        remedy: A sentence that says how to correct it.
        parameter: The name of the parameter at fault, or None if no single one is.
        value: The value at fault, or None if no single one is.
    """

    def __init__(
        self, problem: str, remedy: str, parameter: str | None = None, value: Any = None
    ) -> None:
        super().__init__(problem, remedy, parameter, value)
        self.problem, self.remedy, self.parameter, self.value = problem, remedy, parameter, value

    def __str__(self) -> Message:
        return Message("{} {}", self.problem, self.remedy)


class NumericalError(InputError, FloatingPointError):
    """A fit whose hyperparameters or priors led to values outside the range of float32."""


def create_argument_error(parameter: str, value: Any, remedy: str) -> InputError:
    """Return the error for an invalid `value` of `parameter`."""
    problem = Message("{} is {!r:.80}.", Argument(parameter), value)
    return InputError(problem, remedy, parameter, value)


def add_error_context(error: InputError, context: str) -> InputError:
    """Return a copy of `error` whose problem starts with `context`, such as a file name."""
    problem = Message("{}: {}", context, error.problem)
    return type(error)(problem, error.remedy, error.parameter, error.value)
