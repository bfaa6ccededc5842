"""COCO keypoints. Each annotation is a specimen."""

from pathlib import Path
from typing import Any

import numpy as np

from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.pairing import stem
from napari_shapemodel.io.records import PointPairing, Record, mark_missing
from napari_shapemodel.io.text import expecting, refusal
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.scheme import Scheme

_FRAME = Frame(unit="px")


def read(document: dict[str, Any], path: Path, options: ReadOptions) -> list[Record]:
    records = []
    with expecting("COCO keypoints", path):
        images = {image["id"]: str(image.get("file_name", "")) for image in document.get("images", ())}
        categories = {category["id"]: category for category in document.get("categories", ())}
        schemes = {
            key: _scheme(category) for key, category in categories.items() if category.get("keypoints")
        }
        for annotation in document["annotations"]:
            if not annotation.get("keypoints") or annotation.get("iscrowd"):
                continue
            keypoints = np.array(annotation["keypoints"], dtype=float).reshape(-1, 3)
            points = np.where(keypoints[:, 2:] > 0, keypoints[:, :2], np.nan)
            mark_missing(points, options.missing)
            category, image = annotation.get("category_id"), images.get(annotation["image_id"], "")
            scheme = schemes.get(category)
            if scheme is None or scheme.n_points != len(points):
                scheme = Scheme.numbered(len(points))
            name = stem(image) or str(annotation["image_id"])
            records.append(
                Record(points, scheme, _FRAME, path, id=name, image=image, match=PointPairing.NAME)
            )
            if len(schemes) > 1:
                records[-1].covariates["category"] = str(categories[category].get("name", category))
    if not records:
        raise refusal(path, None, "no annotation has keypoints; export them as COCO keypoints")
    return records


def _scheme(category: dict[str, Any]) -> Scheme:
    links = [(int(first), int(second)) for first, second in category.get("skeleton") or ()]
    base = 0 if any(0 in link for link in links) else 1
    return Scheme(tuple(category["keypoints"]), edges=tuple((a - base, b - base) for a, b in links))
