"""Messages that refer to arguments, which the command line shows as its own options."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self


class Argument(NamedTuple):
    """A parameter of the Python API, and optionally a value to pass for it."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return self.name if self.value is ... else f"{self.name}={self.value!r}"


class Message(str):
    """The string `template.format(*fields)`, which retains its fields for `render_message`.

    `template` must be a literal: users' text goes in `fields`. Concatenation gives a plain string,
    so join messages with an outer one, as in `Message("{} {}", first, second)`.
    """

    template: str
    fields: tuple[Any, ...]

    def __new__(cls, template: str, *fields: Any) -> Self:
        message = super().__new__(cls, template.format(*fields))
        message.template, message.fields = template, fields
        return message

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.template, *self.fields


def render_message(message: Any, format_argument: Callable[[Argument], str]) -> Any:
    """Return `message` with each `Argument` in it, at any depth, spelled by `format_argument`."""
    if isinstance(message, Argument):
        return format_argument(message)
    if not isinstance(message, Message):
        return message
    return message.template.format(*(render_message(x, format_argument) for x in message.fields))
