"""Grand Challenge's "Multiple points" JSON. In CL-Detection a point's third number is its image."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from napari_shapemodel.io.formats.marks import PIXELS, require_some
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.records import PointPairing, Record, mark_missing, scheme_with_curves
from napari_shapemodel.io.text import expecting
from napari_shapemodel.shapes.frame import Frame


def read(document: dict[str, Any], path: Path, options: ReadOptions) -> list[Record]:
    with expecting("Grand Challenge JSON", path):
        entries = document["points"]
        points = np.array([entry["point"] for entry in entries], dtype=float).reshape(len(entries), 3)
        names = [str(entry.get("name", "")) for entry in entries]
        third = points[:, 2]
        # Each name once an image. In a volume, by contrast, the points lie at many depths.
        on_images = bool((third == third.round()).all() and (third >= 0).all()) and (
            len(set(third.tolist())) == 1 or max(Counter(names).values(), default=0) > 1
        )
        if not on_images or options.dims == 3:
            return [Record(points, scheme_with_curves(tuple(names)), Frame(), path)]
        images = defaultdict(list)
        for row, image in enumerate(third.tolist()):
            images[int(image)].append(row)
        records = []
        for image, rows in sorted(images.items()):
            own, labels = points[rows, :2], tuple(names[row] for row in rows)
            mark_missing(own, options.missing)
            scheme, scale = scheme_with_curves(labels), float(entries[rows[0]].get("scale") or np.nan)
            match = PointPairing.SUBSET if scheme.names == labels else PointPairing.ORDER
            records.append(Record(own, scheme, PIXELS, path, id=str(image), scale=scale, match=match))
    return require_some(records, "Grand Challenge", path)
