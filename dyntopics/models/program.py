"""Lookup and validation of the NumPyro program of a `model` argument."""

import inspect
from collections.abc import Callable
from typing import Any

from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.messages import Argument, Message


def get_program(model: Any) -> Callable[..., Any]:
    """Return `model.program`, or `model` itself if it has no such attribute.

    Raise `InputError` if `model` is a class or an uncalled preset, or if the program does not
    accept `(design, words)`.
    """
    program = getattr(model, "program", model)
    is_preset = inspect.isfunction(model) and str(model.__module__).startswith("dyntopics.")
    if inspect.isclass(model) or is_preset:
        problem = Message("{} is {}, which has not been called.", Argument("model"), model.__name__)
        raise InputError(problem, f"Use {model.__name__}().", "model", model)
    try:
        inspect.signature(program).bind("design", "words")
    except (TypeError, ValueError) as error:  # ValueError: a built-in function without a signature
        remedy = (
            "Use a model such as dt.DHNGG() or dt.PLSA(), "
            "or a NumPyro program that takes (design, words)."
        )
        raise create_argument_error("model", model, remedy) from error
    return program
