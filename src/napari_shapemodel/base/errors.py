"""Refusals. Each message names the file, line or specimen, and the remedy."""

from collections.abc import Iterable, Sequence


class InputError(ValueError):
    """The base of every refusal."""


class SaveError(InputError):
    """A file could not be written. Whatever was at its path is intact."""


class SpecimenError(InputError):
    """A refusal that leaving out the specimens at `indices` would lift."""

    def __init__(self, message: str, indices: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.indices = tuple(int(index) for index in indices)


class MirroredError(SpecimenError):
    """Some specimens are mirror images of the rest."""


class MissingPointsError(SpecimenError):
    """Some specimens have points that are not placed."""


def listed(names: Sequence[object], most: int = 5) -> str:
    """Quote names for a message, keeping it short.

    >>> listed(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    shown = ", ".join(repr(str(name)) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def require_choice(option: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a `value` of `option` that is not among `choices`."""
    allowed = list(choices)
    if value not in allowed:
        raise InputError(f"There is no {option} {value!r}; choose one of {listed(allowed, len(allowed))}.")
