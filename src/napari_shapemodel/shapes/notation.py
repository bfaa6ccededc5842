"""Points and contours as people type them: "1-40 closed; 41-60, 75 open". Numbers count from 1."""

import re
from collections.abc import Sequence

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.shapes.scheme import Contour, Scheme

_DASH = re.compile(r"\s*(?:[-–—−:]|\.\.)\s*")
_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")
_KIND = re.compile(r"\b(open|closed)\b", re.IGNORECASE)


def parse_points(text: str, scheme: Scheme) -> list[int]:
    """The indices of the points in a list of numbers, ranges and names. A number is always a position.

    >>> parse_points("1, 6-4", Scheme.numbered(6))
    [0, 5, 4, 3]
    """
    names = {name.casefold(): index for index, name in enumerate(scheme.names) if not name.isdecimal()}
    indices: list[int] = []
    for part in filter(None, map(str.strip, text.split(","))):
        if part.casefold() in names:
            indices.append(scheme.index(part) if part in scheme.names else names[part.casefold()])
            continue
        for word in _DASH.sub("-", part).split():
            found = _RANGE.fullmatch(word)
            first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
            if not 1 <= min(first, last) <= max(first, last) <= scheme.n_points:
                raise InputError(
                    f"{part!r} does not name points; give names, or numbers from 1 to {scheme.n_points}, "
                    "with commas between them and a dash for a range."
                )
            step = 1 if last >= first else -1
            indices += range(first - 1, last - 1 + step, step)
    return indices


def parse_contours(text: str, scheme: Scheme) -> list[Contour]:
    """Contours separated by semicolons. "closed" or "open" alone is one contour through all points.

    >>> [len(contour.points) for contour in parse_contours("1-4 closed; 5, 6 open", Scheme.numbered(6))]
    [4, 2]
    """
    contours = []
    for part in filter(None, map(str.strip, text.split(";"))):
        kinds = _KIND.findall(part)
        if len(kinds) != 1:
            raise InputError(
                f"Say whether the contour {part!r} is open or closed, as in '1-40 closed; 41-60 open'."
            )
        points = parse_points(_KIND.sub("", part), scheme) or range(scheme.n_points)
        contours.append(Contour(tuple(points), closed=kinds[0].casefold() == "closed"))
    return contours


def describe_points(indices: Sequence[int]) -> str:
    """The inverse of `parse_points`.

    >>> describe_points([0, 1, 2, 7])
    '1-3, 8'
    """
    runs: list[list[int]] = []
    for index in indices:
        if runs and index == runs[-1][1]:
            runs[-1][1] += 1
        else:
            runs.append([index + 1, index + 1])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def describe_contours(scheme: Scheme) -> str:
    """The inverse of `parse_contours`."""
    return "; ".join(
        f"{describe_points(contour.points)} {'closed' if contour.closed else 'open'}"
        for contour in scheme.contours
    )
