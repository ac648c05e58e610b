"""Serialization of models and inference configurations to built-in types and TOML files.

A TOML table's `kind` names its class, and its other keys are that class's arguments. A prior is a
table whose `prior` names a NumPyro distribution. The string "none" omits a model part.
"""

import dataclasses
import inspect
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import equinox as eqx
import numpy as np
from numpyro import distributions

from dyntopics import models
from dyntopics._utils import atomic
from dyntopics._utils.errors import InputError, add_error_context, create_argument_error
from dyntopics._utils.validation import validate_choice
from dyntopics.inference.configs import InferenceConfig
from dyntopics.models.parts import ROLES

MODELS: dict[str, Callable[..., Any]] = {
    name: getattr(models, name) for name in ("DHNGG", "DHDP", "HDP", "LDA", "PLSA", "DTM")
}
INFERENCE_CONFIGS: dict[str, Callable[..., Any]] = {
    kind.__name__: kind for kind in get_args(InferenceConfig)
}
PARTS = {kind.__name__: kind for role in ROLES.values() for kind in role.get_part_types()}
PRIORS = {
    name: kind
    for name, kind in vars(distributions).items()
    if inspect.isclass(kind) and issubclass(kind, distributions.Distribution)
}


def _get_parameter_names(constructor: Callable[..., Any]) -> list[str]:
    if constructor is models.LDA:
        return ["topics", *ROLES]
    if constructor in (models.DHDP, models.HDP):
        constructor = models.DHNGG
    parameters = inspect.signature(
        constructor.__init__ if inspect.isclass(constructor) else constructor
    ).parameters
    return [name for name in parameters if name not in ("self", "validate_args")]


def serialize_declaration(value: Any) -> Any:
    """Serialize a model, part, prior or inference config to dicts, lists, strings and numbers."""
    if isinstance(value, distributions.Distribution):
        names = _get_parameter_names(type(value))
        return {"prior": type(value).__name__} | {
            name: serialize_declaration(getattr(value, name))
            for name in names
            if hasattr(value, name)
        }
    if isinstance(value, eqx.Module):
        fields = (field.name for field in dataclasses.fields(value))
        return {"kind": type(value).__name__} | {
            key: serialize_declaration(getattr(value, key)) for key in fields
        }
    if isinstance(value, dict):
        return {name: list(words) for name, words in value.items()}
    if value is None or isinstance(value, str):
        return value or "none"
    array = np.asarray(value) if eqx.is_array_like(value) else None
    return type(value).__name__ if array is None else array.tolist()


def serialize_model(model: Any) -> dict[str, Any]:
    """Call `serialize_declaration`, except that a user's program is recorded by name only."""
    if isinstance(model, models.Model):
        return serialize_declaration(model)
    return {"kind": "Program", "name": getattr(model, "__qualname__", type(model).__qualname__)}


def deserialize_declaration(data: Any, constructors: dict[str, Any]) -> Any:
    """Invert `serialize_declaration`. `constructors` maps each allowed `kind` to its class."""
    if not isinstance(data, dict):
        return None if data == "none" else data
    tag, constructors = ("prior", PRIORS) if "prior" in data else ("kind", constructors)
    if tag not in data:
        raise InputError(
            f"The table with {', '.join(map(repr, data)) or 'no keys'} has no 'kind'.",
            f"Add a 'kind' ({', '.join(constructors)}), "
            "or a 'prior' that names a NumPyro distribution.",
            "kind",
        )
    name = validate_choice(data[tag], constructors, f"a known {tag}", tag)
    parameter_names = _get_parameter_names(constructors[name])
    arguments = {}
    for key, value in data.items():
        if key != tag:
            validate_choice(key, parameter_names, f"a parameter of {name}", key)
            arguments[key] = value if key == "seeds" else deserialize_declaration(value, PARTS)
    try:
        return constructors[name](**arguments)
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError, AssertionError) as error:
        raise InputError(
            f"{name} cannot be built from {arguments}: {str(error).rstrip('.')}.",
            f"Check its arguments: {', '.join(parameter_names)}.",
            tag,
            name,
        ) from error


def _parse_toml(path: str | Path) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        problem = f"The file is not UTF-8 ({error.reason} at byte {error.start})."
        raise InputError(problem, "Save it as UTF-8.", "path", path) from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{error}.", "Correct the TOML syntax.", "path", path) from error


def _read_declaration(path: str | Path, constructors: dict[str, Any]) -> Any:
    try:
        data = _parse_toml(path)
        if "prior" in data:
            remedy = f"Replace it with a 'kind' ({', '.join(constructors)})."
            raise InputError("The top-level table has a 'prior'.", remedy, "prior", data["prior"])
        return deserialize_declaration(data, constructors)
    except InputError as error:
        # The file's keys are Python names, so the command line must not show them as its options.
        problem, remedy = "".join(error.problem), "".join(error.remedy)
        plain_error = InputError(problem, remedy, error.parameter, error.value)
        raise add_error_context(plain_error, str(path)) from error


def read_model(path: str | Path) -> models.Model:
    """Read a model from a TOML file.

    Args:
        path: A file whose `kind` is DHNGG, DHDP, HDP, LDA, PLSA or DTM.

    Returns:
        The declared model.
    """
    return _read_declaration(path, MODELS)


def read_inference(path: str | Path) -> InferenceConfig:
    """Read an inference configuration from a TOML file.

    Args:
        path: A file whose `kind` is MCMC, MAP, SVI or NUTS.

    Returns:
        The declared configuration.
    """
    return _read_declaration(path, INFERENCE_CONFIGS)


def write_toml(declared: models.Model | InferenceConfig, path: str | Path) -> None:
    """Write a TOML file that `read_model` or `read_inference` can read.

    Args:
        declared: A model or an inference configuration.
        path: The output file, which is replaced atomically.
    """
    import tomli_w  # not installed in accelerator images

    if not isinstance(declared, models.Model | InferenceConfig):
        remedy = "Use a built-in model or an inference configuration, such as dt.DHNGG()."
        raise create_argument_error("declared", declared, remedy)
    data = serialize_declaration(declared)
    deserialize_declaration(data, MODELS | INFERENCE_CONFIGS)  # raises for an unsupported prior
    with atomic.replace_atomically(path) as file:
        tomli_w.dump(data, file)
