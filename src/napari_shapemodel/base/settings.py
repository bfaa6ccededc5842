"""Fields of the frozen settings classes. The command makes its flags from them, so this imports no numpy."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, field, fields
from typing import Any, TypeVar

from napari_shapemodel.base.errors import require_choice

_Settings = TypeVar("_Settings")


def setting(
    default: Any, help: str, *flags: str, metavar: str | None = None, methods: Sequence[str] = ()
) -> Any:
    """A field with its line of help, any flags other than its own name, and the only `methods` it suits."""
    return field(
        default=default, metadata={"help": help, "flags": flags, "metavar": metavar, "methods": methods}
    )


def built(kind: type[_Settings], options: Mapping[str, Any]) -> _Settings:
    """Settings from a caller's keyword arguments, refusing those that it does not have."""
    for name in options:
        require_choice("option", name, names_of(kind))
    return kind(**options)


def names_of(kind: Any) -> list[str]:
    """The options of a settings class."""
    return [each.name for each in fields(kind)]


def changed(settings: Any) -> list[str]:
    """The options that are not at their defaults."""
    values = ((each, getattr(settings, each.name)) for each in fields(settings))
    return [
        each.name
        for each, value in values
        if (
            value is not None
            if each.default is None
            else bool(value)
            if each.default is MISSING
            else value != each.default
        )
    ]
