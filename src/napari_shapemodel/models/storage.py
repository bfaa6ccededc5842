"""The model file: the fields of a `ShapeModel` as a JSON header and plain arrays."""

from collections.abc import Mapping
from dataclasses import asdict
from os import PathLike
from typing import Any, Literal

import msgspec

from napari_shapemodel.base import store
from napari_shapemodel.base.errors import listed
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.shapes.tangent import TangentSpace

FORMAT_VERSION = 1
_ARRAYS = ("offset", "basis", "filters", "scores", "variances", "autocorrelation")


class _Header(msgspec.Struct):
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


def write_fields(path: str | PathLike[str], model: Mapping[str, Any]) -> None:
    """Write a model's fields to `path`."""
    space = model["space"]
    spelt = {
        "scheme": model["scheme"].to_dict(),
        "frame": asdict(model["frame"]),
        "projection": space.projection,
    }
    header = {name: spelt[name] if name in spelt else model[name] for name in _Header.__struct_fields__}
    arrays = {"mean": space.mean, "measured": space.measured, "noise": space.noise}
    arrays |= {name: model[name] for name in _ARRAYS}
    if model["filters"] is model["basis"]:
        del arrays["filters"]
    store.save(path, "model", FORMAT_VERSION, header, {k: v for k, v in arrays.items() if v is not None})


def read_fields(path: str | PathLike[str]) -> dict[str, Any]:
    """The fields that `write_fields` wrote."""
    return store.load(path, "model", FORMAT_VERSION, _Header, _checked)


def _checked(header: _Header, arrays: store.Arrays) -> dict[str, Any]:
    store.require_arrays(arrays, ["mean", "offset", "basis", "scores", "variances"])
    scheme = Scheme.from_dict(header.scheme)
    shape = (len(scheme.independent), 3 if arrays["mean"].shape[-1:] == (3,) else 2)
    n_modes = arrays["basis"].size // max(shape[0] * shape[1], 1)
    expected = {
        **dict.fromkeys(("mean", "offset"), shape),
        **dict.fromkeys(("measured", "noise"), (*shape, shape[1])),
        **dict.fromkeys(("basis", "filters"), (n_modes, *shape)),
        "scores": (len(header.ids), n_modes),
        "variances": (max(n_modes, arrays["variances"].size),),
        "autocorrelation": (n_modes,),
    }
    wrong = [name for name, array in arrays.items() if array.shape != expected.get(name)]
    if wrong := wrong + ["settings"] * (not {"allow_mirrored", "keep_size"} <= header.settings.keys()):
        raise store.DamageError(f"its {listed(wrong)} are not usable")
    found = msgspec.structs.asdict(header) | {name: arrays.get(name) for name in _ARRAYS}
    space = TangentSpace(arrays["mean"], header.projection, arrays.get("measured"), arrays.get("noise"))
    del found["projection"]
    return found | {"scheme": scheme, "space": space, "filters": arrays.get("filters", arrays["basis"])}
