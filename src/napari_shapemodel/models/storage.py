"""The model file: the fields of a `ShapeModel` as a JSON header and plain arrays.

Format 2 added the sliding and the calibration. A model of format 1 has neither, and so scores as it did.
"""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from os import PathLike
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np

from napari_shapemodel.base import store
from napari_shapemodel.base.errors import listed
from napari_shapemodel.models.calibration import MisfitScale
from napari_shapemodel.models.reference import Sliding
from napari_shapemodel.shapes.contours.sliding import Target
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.shapes.tangent import TangentSpace

FORMAT_VERSION = 2
_ARRAYS = ("offset", "basis", "filters", "scores", "variances", "autocorrelation")
_Value = TypeVar("_Value")


class ModelHeader(msgspec.Struct):
    method: Literal["pca", "qmaf", "rmaf", "weighted"]
    settings: dict[str, str | bool | int | float | None]
    size_unit: str
    n_factors: int
    p_value: float | None
    noise_source: Literal["repeats", "residuals"] | None
    ids: tuple[str, ...]
    frame: Frame
    scheme: dict[str, Any]
    projection: Literal["partial", "full", "size"]
    sliding: Literal["normal", "bending", "even"] | None = None
    n_left_out: Annotated[int, msgspec.Meta(ge=2)] | None = None


def write_fields(path: str | PathLike[str], model: Mapping[str, Any]) -> None:
    """Write a model's `stored_fields` to `path`."""
    store.save(path, "model", FORMAT_VERSION, *packed(model))


def read_fields(path: str | PathLike[str]) -> dict[str, Any]:
    """The arguments of the `ShapeModel` that `write_fields` wrote."""
    return store.load(path, "model", FORMAT_VERSION, ModelHeader, unpacked)


def packed(model: Mapping[str, Any]) -> tuple[dict[str, Any], store.Arrays]:
    """A model's `stored_fields` as a header and arrays."""
    space, sliding, calibration = model["space"], model["sliding"], model["calibration"]
    spelt = {
        "scheme": model["scheme"].to_dict(),
        "frame": asdict(model["frame"]),
        "projection": space.projection,
        "sliding": sliding and sliding.criterion,
        "n_left_out": calibration and calibration.n_left_out,
    }
    header = {name: spelt[name] if name in spelt else model[name] for name in ModelHeader.__struct_fields__}
    arrays = {
        "mean": space.mean,
        "measured": space.measured,
        "noise": space.noise,
        "sliding_target": sliding and np.array(sliding.target),
        "left_out_misfit": calibration and np.array([calibration.mean, calibration.sd]),
        **{name: model[name] for name in _ARRAYS},
    }
    if model["filters"] is model["basis"]:
        del arrays["filters"]
    return header, {name: array for name, array in arrays.items() if array is not None}


def unpacked(header: ModelHeader, arrays: store.Arrays) -> dict[str, Any]:
    """The arguments of the `ShapeModel` that was `packed`, checked."""
    optional = {"sliding_target": header.sliding, "left_out_misfit": header.n_left_out}
    store.require_arrays(
        arrays, ["mean", "offset", "basis", "scores", "variances", *filter(optional.get, optional)]
    )
    scheme = Scheme.from_dict(header.scheme)
    shape = (len(scheme.independent), 3 if arrays["mean"].shape[-1:] == (3,) else 2)
    n_modes = arrays["basis"].size // max(shape[0] * shape[1], 1)
    expected = {
        **dict.fromkeys(("mean", "offset"), shape),
        "sliding_target": (2, *shape),
        **dict.fromkeys(("measured", "noise"), (*shape, shape[1])),
        **dict.fromkeys(("basis", "filters"), (n_modes, *shape)),
        "scores": (len(header.ids), n_modes),
        "variances": (max(n_modes, arrays["variances"].size),),
        "autocorrelation": (n_modes,),
        "left_out_misfit": (2, max(np.size(arrays.get("left_out_misfit", ())) // 2, 1)),
    }
    wrong = [name for name, array in arrays.items() if array.shape != expected.get(name)]
    if wrong := wrong + ["settings"] * (not {"allow_mirrored", "keep_size"} <= header.settings.keys()):
        raise store.DamageError(f"its {listed(wrong)} are not usable")
    found: dict[str, Any] = {**msgspec.structs.asdict(header), **{name: arrays.get(name) for name in _ARRAYS}}
    space = TangentSpace(arrays["mean"], found.pop("projection"), arrays.get("measured"), arrays.get("noise"))
    if criterion := found.pop("sliding"):
        found["find_sliding"] = partial(_known, Sliding(criterion, Target(*arrays["sliding_target"])))
    if count := found.pop("n_left_out"):
        mean, sd = arrays["left_out_misfit"]
        found["find_calibration"] = partial(_known, MisfitScale(mean, sd, count))
    return found | {"scheme": scheme, "space": space, "filters": arrays.get("filters", arrays["basis"])}


def _known(value: _Value) -> _Value:
    return value
