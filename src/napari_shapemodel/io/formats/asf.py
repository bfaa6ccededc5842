"""Shape files of DTU's AAM-API. Coordinates are fractions of the image's width and height."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.pairing import FRACTIONS
from napari_shapemodel.io.records import Record, mark_missing
from napari_shapemodel.io.text import count, filled_lines, number, refusal
from napari_shapemodel.shapes.scheme import Contour, Scheme


def read(text: str, path: Path, options: ReadOptions) -> list[Record]:
    (first_line, declared), *lines = filled_lines(text, "#") or [(1, "")]
    size = count(declared, path, first_line)
    if not size <= len(lines) <= size + 1:
        problem = f"{size} points are declared but {len(lines)} lines follow"
        raise refusal(path, first_line, f"{problem}; correct the count, or copy the whole file again")
    points = np.empty((size, 2))
    paths: dict[str, list[tuple[int, str, str]]] = {}
    for index, (line, row) in enumerate(lines[:size]):
        fields = row.split()
        if len(fields) < 7:
            raise refusal(path, line, "a point lacks some of its seven fields; copy the whole file again")
        points[index] = number(fields[2], path, line), number(fields[3], path, line)
        paths.setdefault(fields[0], []).append((index, fields[4], fields[6]))
    mark_missing(points, options.missing)
    # The type field also holds other flags, so a path is closed if its last point connects to its first.
    contours = tuple(
        Contour(tuple(index for index, _, _ in rows), len(rows) > 2 and rows[-1][2] == rows[0][1])
        for rows in paths.values()
        if len(rows) > 1
    )
    image = lines[size][1] if lines[size:] else ""
    return [Record(points, _scheme(size, contours), FRACTIONS, path, image=image)]


@lru_cache(maxsize=8)
def _scheme(n_points: int, contours: tuple[Contour, ...]) -> Scheme:
    return Scheme.numbered(n_points).with_contours(contours)
