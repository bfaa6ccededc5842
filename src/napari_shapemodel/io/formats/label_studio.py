"""Label Studio's JSON and JSON-MIN exports. Coordinates are percentages of the image's width and height."""

import re
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from napari_shapemodel.io.formats.marks import (
    PIXELS,
    Drawing,
    Form,
    mark,
    records_on,
    require_some,
    stated_size,
)
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.pairing import FRACTIONS, last_part
from napari_shapemodel.io.radiograph import SUFFIXES
from napari_shapemodel.io.records import Record
from napari_shapemodel.io.text import expecting
from napari_shapemodel.shapes.identity import OBSERVER, SITTING

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def recognises(document: Any) -> bool:
    task = document[0] if isinstance(document, list) and document else document
    if not isinstance(task, dict):
        return False
    full = "data" in task and task.keys() & {"annotations", "completions", "predictions"}
    return bool(full or {"task", "result"} <= task.keys() or "annotation_id" in task)


def read(document: Any, path: Path, options: ReadOptions) -> list[Record]:
    records: list[Record] = []
    sittings: Counter[tuple[str, str]] = Counter()
    with expecting("Label Studio JSON", path):
        for task in document if isinstance(document, list) else [document]:
            data, annotations = _unpacked(task)
            address = _address(data)
            for annotation in annotations:
                if annotation.get("was_cancelled"):
                    continue
                who = annotation.get("completed_by", "")
                observer = str(who.get("id", "") if isinstance(who, dict) else who)
                sittings[address, observer] += 1
                for record in _records(address, annotation["result"], path, options):
                    record.covariates |= {OBSERVER: observer, SITTING: float(sittings[address, observer])}
                    records.append(record)
    for role in (OBSERVER, SITTING):
        if len({record.covariates[role] for record in records}) == 1:
            for record in records:
                del record.covariates[role]
    return require_some(records, "Label Studio", path)


def _unpacked(task: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A task's data and its annotations, from any of the three kinds of export."""
    if "data" in task:
        return task["data"], task.get("annotations") or task.get("completions") or []
    if "result" in task:
        return task["task"]["data"], [task]
    regions = [each for value in task.values() if isinstance(value, list) for each in value]
    result = [region | {"value": region} for region in regions if isinstance(region, dict)]
    return task, [{"completed_by": task.get("annotator", ""), "result": result}]


def _address(data: dict[str, Any]) -> str:
    """The image's path, without the server's query or the prefix that an upload is given."""
    texts = [unquote(value) for value in data.values() if isinstance(value, str)]
    paths = [text.partition("?d=")[2] or text.partition("?")[0] for text in texts]
    address = next((each for each in paths if each.lower().endswith(SUFFIXES)), paths[0] if paths else "")
    return _UPLOAD_PREFIX.sub("", last_part(address)) if "upload/" in address else address


def _records(address: str, result: list[dict[str, Any]], path: Path, options: ReadOptions) -> list[Record]:
    regions = [region for region in result if {"x", "points"} & region.get("value", {}).keys()]
    size = stated_size(
        *(regions[0].get(f"original_{side}") if regions else 0 for side in ("width", "height"))
    )
    factors = np.nan_to_num(size, nan=1.0) / 100
    labels = {region.get("id"): _label(region) for region in result if _label(region)}
    parents = {region.get("parentID") for region in regions}
    marks: dict[object, Drawing] = {}
    for at, region in enumerate(regions):
        value, key = region["value"], region.get("id", at)
        label = _label(region) or (labels.get(key, "") if "id" in region else "")
        group = region.get("parentID") or (key if key in parents else None)
        if "points" in value:
            form = Form.POLYGON if value.get("closed", True) else Form.LINE
            marks[key] = mark(label, np.array(value["points"], float) * factors, form, group)
        elif "height" in value:
            corners = np.cumsum([[value["x"], value["y"]], [value["width"], value["height"]]], axis=0)
            marks[key] = mark(label, corners * factors, Form.BOX, group)
        else:
            marks[key] = mark(label, np.array([value["x"], value["y"]], float) * factors, group=group)
    records = records_on(address, marks.values(), path, options, size)
    for record in records:
        record.frame = FRACTIONS if np.isnan(size[0]) else PIXELS
    return records


def _label(region: dict[str, Any]) -> str:
    lists = (labels for key, labels in region.get("value", {}).items() if key.endswith("labels") and labels)
    return str(next(lists, [""])[0])
