"""Morphologika text: sections named in square brackets."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.records import Record, mark_missing
from napari_shapemodel.io.tables.cells import covariate
from napari_shapemodel.io.tables.grid import Grid
from napari_shapemodel.io.text import count, filled_lines, point_rows, refusal
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.scheme import Scheme

SIGNATURE = re.compile(r"^[ \t]*\[ *(individuals|landmarks|rawpoints) *\]", re.IGNORECASE | re.MULTILINE)

_Sections = dict[str, tuple[int, str]]


def read(text: str, path: Path, options: ReadOptions) -> list[Record]:
    before, *parts = re.split(r"\n[ \t]*\[([A-Za-z ]+)\]", "\n" + re.sub(r"\n[ \t]*'.*", "\n", text))
    line, sections = before.count("\n") + 1, _Sections()
    for name, block in zip(parts[::2], parts[1::2], strict=True):
        sections[name.strip().lower()] = line, block
        line += block.count("\n") + 1
    for name in ("individuals", "landmarks", "dimensions", "rawpoints"):
        if name not in sections:
            raise refusal(
                path, line - 1, f"there is no [{name}] section; add it, or copy the whole file again"
            )
    n_shapes, n_points, n_dims = (
        count(sections[name][1].strip(), path, sections[name][0])
        for name in ("individuals", "landmarks", "dimensions")
    )
    line, block = sections["rawpoints"]
    points = point_rows(block, n_shapes * n_points, path, line)
    if points.shape[1] != n_dims or not points.size:
        raise refusal(
            path, line, f"no points of {n_dims} coordinates follow; correct [dimensions] or the points"
        )
    mark_missing(points, options.missing)
    scheme = replace(Scheme.numbered(n_points), edges=_wireframe(sections, path))
    names = _one_each(sections, "names", n_shapes, path) or [""] * n_shapes
    columns, frame = _covariates(sections, n_shapes, path), Frame(y_up=True)
    return [
        Record(shape, scheme, frame, path, id=names[row], covariates={k: v[row] for k, v in columns.items()})
        for row, shape in enumerate(points.reshape(n_shapes, n_points, n_dims))
    ]


def _one_each(sections: _Sections, name: str, n_shapes: int, path: Path) -> list[str]:
    line, block = sections.get(name, (0, ""))
    rows = [row for _, row in filled_lines(block)]
    if len(rows) not in (0, n_shapes):
        raise refusal(path, line, f"[{name}] has {len(rows)} lines for {n_shapes} individuals; give one each")
    return rows


def _covariates(sections: _Sections, n_shapes: int, path: Path) -> dict[str, list[float | str]]:
    columns: dict[str, list[float | str]] = {}
    if rows := _one_each(sections, "labelvalues", n_shapes, path):
        labels = sections.get("labels", (0, ""))[1].split()
        cells = [row.split("\t" if "\t" in row else None, max(len(labels) - 1, 0)) for row in rows]
        padded = [row + [""] * (len(labels) - len(row)) for row in cells]
        grid = Grid(np.strings.strip(np.array(padded, dtype="T")), np.zeros(n_shapes, dtype=int), path)
        columns = {label: covariate(grid, column).tolist() for column, label in enumerate(labels)}
    words = sections.get("groups", (0, ""))[1].split()  # each group's name, then its size
    sizes = [int(word) for word in words[1::2] if word.isdecimal() and len(word) < 10]
    if sum(sizes) == n_shapes and 2 * len(sizes) == len(words):
        columns["group"] = np.repeat(words[::2], sizes).tolist()
    return columns


def _wireframe(sections: _Sections, path: Path) -> tuple[tuple[int, int], ...]:
    first_line, block = sections.get("wireframe", (0, ""))
    pairs = [
        [count(word, path, first_line + at - 1) for word in row.split()] for at, row in filled_lines(block)
    ]
    return tuple((pair[0] - 1, pair[1] - 1) for pair in pairs if len(pair) == 2)
