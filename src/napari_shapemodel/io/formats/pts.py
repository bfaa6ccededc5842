"""Point files of VXL, BoneFinder and iBUG, and the unrelated .pts of elastix and IDAV Landmark."""

import re
from pathlib import Path

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io import metadata
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.records import Record, mark_missing, scheme_with_curves
from napari_shapemodel.io.text import count, filled_lines, point_rows, refusal
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.landmarks import Landmarks

SIGNATURE = re.compile(
    r"^[ \t]*n_points[ \t]*:|\A\s*((point|index)\s*\n\s*)?\d+[ \t]*\n", re.IGNORECASE | re.M
)


def read(text: str, path: Path, options: ReadOptions) -> list[Record]:
    text = re.sub(r"(//|#).*", "", text)
    labels: tuple[str, ...] = ()
    if declared := re.search(r"n_points[ \t]*:[ \t]*([^\s{]*)", text, re.IGNORECASE):
        size = count(declared[1], path, text.count("\n", 0, declared.start()) + 1)
        before, _, rest = text.partition("{")
        block, closing, _ = rest.partition("}")
        line = before.count("\n") + 1
        if not closing:
            raise refusal(path, line, "the points are not between braces; copy the whole file again")
    else:
        # A bare count and then the rows, perhaps after one line that names the dialect.
        heads = [(number, head) for number, head in filled_lines(text)[:2] if head.isdigit()]
        if not heads:
            raise refusal(
                path, 1, "there is no count of points; add an n_points line, or choose another file"
            )
        line, size = heads[0][0], count(heads[0][1], path, heads[0][0])
        block = "\n".join(["", *text.split("\n")[line:]])
        label = re.compile(r"^[ \t]*([A-Za-z]\S*)(?=([ \t]+\S+){3}[ \t]*$)", re.MULTILINE)
        labels, block = tuple(match[1] for match in label.finditer(block)), label.sub("", block)
    points = point_rows(block, size, path, line)
    mark_missing(points, options.missing)
    record = Record(
        points, scheme_with_curves(labels if len(labels) == size else size), Frame(), path, unturned=True
    )
    metadata.apply_note_beside(record, block.split)
    return [record]


def render(
    shapes: Landmarks, index: int, path: Path, axis_map: metadata.AxisMap | None
) -> tuple[str, Record]:
    """The text of one specimen, and what reading that text alone would give."""
    if shapes.n_dims != 2:
        raise InputError("A .pts file holds 2D points only; write these as TPS, CSV or .mrk.json.")
    rows = metadata.as_rows(metadata.coordinate_tokens(shapes.points[index], axis_map), 2)
    plain = Record(shapes.points[index], scheme_with_curves(shapes.n_points), Frame(), path)
    return f"version: 1\nn_points: {shapes.n_points}\n{{\n{rows}}}\n", plain
