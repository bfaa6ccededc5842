"""COCO: keypoints, polygons, and points that each are an annotation of their own."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import track
from napari_shapemodel.io import metadata
from napari_shapemodel.io.formats.marks import (
    PIXELS,
    Drawing,
    Form,
    as_structures,
    mark,
    records_on,
    stated_size,
)
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.pairing import header_of, stem, written_names
from napari_shapemodel.io.records import NO_SIZE, PointPairing, Record, mark_missing
from napari_shapemodel.io.remarks import remark
from napari_shapemodel.io.text import expecting, refusal
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.scheme import Scheme

NOTE = "shapemodel"
_VISIBLE = 2
_POINT_BOX = 2.0
"""A box no larger than this, in pixels, stands for a point."""


def read(document: dict[str, Any], path: Path, options: ReadOptions) -> list[Record]:
    records = []
    with expecting("COCO JSON", path):
        images = {image["id"]: image for image in document.get("images", ())}
        categories = {category["id"]: category for category in document.get("categories", ())}
        schemes = {key: _scheme(own) for key, own in categories.items() if own.get("keypoints")}
        annotations = [each for each in document["annotations"] if not each.get("iscrowd")]
        with_keypoints = [each for each in annotations if len(each.get("keypoints") or ()) > 3]
        by_image = defaultdict(list)
        for annotation in with_keypoints or annotations:
            by_image[annotation["image_id"]].append(annotation)
        names = {key: str(own.get("name", key)) for key, own in categories.items()}
        for key, own in track(by_image.items(), "Reading"):
            image = images.get(key, {})
            name, size = str(image.get("file_name", "")), stated_size(image.get("width"), image.get("height"))
            if with_keypoints:
                found = [_keypoints(each, schemes, names, path, options) for each in own]
            else:
                marks = [each for annotation in own for each in _marks(annotation, names)]
                found = records_on(name, marks, path, options)
            for record in found:
                record.id, record.image, record.image_size = stem(name) or str(key), name, size
            for record, annotation in zip(found, own if with_keypoints else (), strict=False):
                if NOTE in annotation:
                    record.image_size = NO_SIZE
                    metadata.apply_note(record, annotation[NOTE], partial(_tokens, annotation))
            records += as_structures(found) if with_keypoints and not found[0].noted else found
    if not records:
        problem = "this COCO file has boxes or masks only"
        raise refusal(
            path, None, f"{problem}; export keypoints or polygons, or export the points as CVAT XML"
        )
    return sorted(records, key=lambda record: record.order)


def _scheme(category: dict[str, Any]) -> Scheme:
    if NOTE in category:
        return metadata.noted_scheme(category[NOTE])
    names = tuple(category["keypoints"])
    links = [(int(link[0]), int(link[1])) for link in category.get("skeleton") or () if len(link) == 2]
    base = 0 if any(0 in link for link in links) else 1
    edges = tuple(
        (a - base, b - base) for a, b in links if base <= min(a, b) <= max(a, b) < len(names) + base
    )
    if len(edges) < len(links):
        remark("Links of the skeleton that name no point were left out.")
    return Scheme(names, edges=edges)


def _keypoints(
    annotation: dict[str, Any],
    schemes: dict[Any, Scheme],
    names: dict[Any, str],
    path: Path,
    options: ReadOptions,
) -> Record:
    keypoints = np.array(annotation["keypoints"], dtype=float).reshape(-1, 3)
    points = np.where(keypoints[:, 2:] > 0, keypoints[:, :2], np.nan)
    mark_missing(points, options.missing)
    category = annotation.get("category_id")
    scheme = schemes.get(category)
    if scheme is None or scheme.n_points != len(points):
        scheme = Scheme.numbered(len(points))
    record = Record(points, scheme, PIXELS, path, match=PointPairing.NAME)
    if len(names) > 1 and category in names:
        record.covariates["category"] = names[category]
    return record


def _tokens(annotation: dict[str, Any]) -> list[str]:
    return [str(value) for at, value in enumerate(annotation["keypoints"]) if at % 3 < 2]


def _marks(annotation: dict[str, Any], names: dict[Any, str]) -> Iterator[Drawing]:
    label = names.get(annotation.get("category_id"), "")
    segmentation, box = annotation.get("segmentation"), annotation.get("bbox") or ()
    if keypoint := annotation.get("keypoints"):
        yield mark(label, keypoint[:2] if keypoint[2:] != [0] else [np.nan] * 2)
    elif segmentation and isinstance(segmentation, list):
        pieces = segmentation if isinstance(segmentation[0], list) else [segmentation]
        largest = max((mark(label, piece, Form.POLYGON) for piece in pieces), key=_extent)
        if pieces[1:]:
            remark("Of an object in several pieces, the largest was taken.")
        is_dot = len(largest.points) > 1 and _extent(largest) <= _POINT_BOX
        yield mark(label, largest.points.mean(axis=0)) if is_dot else largest
    elif len(box) == 4 and max(box[2:]) <= _POINT_BOX:
        yield mark(label, box[:2])


def _extent(polygon: Drawing) -> float:
    return float(np.ptp(polygon.points, axis=0).max()) if len(polygon.points) else 0.0


def write(shapes: Landmarks, path: Path) -> str:
    """One annotation a shape, in the pixels of its upright image, with the box round its points."""
    if shapes.n_dims != 2:
        raise InputError("COCO keypoints are 2D; write these as TPS, CSV or .mrk.json.")
    if (maps := metadata.axis_maps(shapes, y_up=False, unturned=False)) is None:
        raise InputError(
            f"{path.name}: the points need their images to be turned into pixels, but not all were found "
            "with a size and any spacing; name the folder of images, or write TPS or CSV."
        )
    images: dict[object, dict[str, Any]] = {}
    names, annotations = written_names(shapes, path.parent), []
    for index, name in enumerate(track(names, "Writing")):
        key = shapes.images[index] or index
        if key not in images:
            header = header_of(shapes.images[index])
            size = header.shape[::-1] if header else shapes.image_sizes[index]
            stated = {} if np.isnan(size[0]) else {"width": int(size[0]), "height": int(size[1])}
            images[key] = {"id": len(images) + 1, "file_name": name} | stated
        plain = Record(shapes.points[index], shapes.scheme, PIXELS, path, id=stem(name), image=name)
        note = metadata.specimen_note(shapes, index, name, plain, maps[index]) | {"order": index + 1}
        annotations.append(_annotation(shapes, index, images[key]["id"], maps[index], note))
    category = {
        "id": 1,
        "name": "shape",
        "supercategory": "shape",
        "keypoints": shapes.scheme.names,
        "skeleton": (shapes.scheme.neighbours + 1).tolist(),
        NOTE: metadata.scheme_note(shapes.scheme),
    }
    parts = {"info": {NOTE: 1}, "licenses": [], "categories": [category], "images": list(images.values())}
    return json.dumps(parts)[:-1] + ', "annotations": [\n' + ",\n".join(annotations) + "\n]}\n"


def _annotation(
    shapes: Landmarks, index: int, image_id: int, axis_map: metadata.AxisMap | None, note: metadata.Note
) -> str:
    tokens = metadata.coordinate_tokens(shapes.points[index], axis_map, missing="0")
    placed = ~np.isnan(shapes.points[index, :, 0])
    pixels = np.array(tokens, dtype=float).reshape(-1, 2)[placed].clip(-1e100, 1e100)
    box = [*pixels.min(axis=0).tolist(), *np.ptp(pixels, axis=0).tolist()] if placed.any() else [0] * 4
    flags = np.where(shapes.estimated[index], 1, _VISIBLE) * placed
    keypoints = ", ".join(
        f"{x}, {y}, {flag}" for x, y, flag in zip(tokens[::2], tokens[1::2], flags, strict=True)
    )
    facts = {"id": index + 1, "image_id": image_id, "category_id": 1, "iscrowd": 0, "bbox": box}
    facts |= {"area": box[2] * box[3], "num_keypoints": int(placed.sum()), NOTE: note}
    return f'{json.dumps(facts)[:-1]}, "keypoints": [{keypoints}]}}'
