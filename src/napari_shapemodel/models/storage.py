"""The model file."""

from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np

from napari_shapemodel.base import store
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.shapes.tangent import PROJECTIONS, SIZE_AND_SHAPE, TangentSpace

FORMAT_VERSION = 1
_PLAIN = ("method", "settings", "size_unit", "n_factors", "p_value", "noise_source")


def save_model(model: ShapeModel, path: str | PathLike[str]) -> None:
    """Write `model` to `path`."""
    space = model.space
    header = {name: getattr(model, name) for name in _PLAIN} | {
        "scheme": model.scheme.to_dict(),
        "frame": asdict(model.frame),
        "ids": model.ids,
        "projection": space.projection,
    }
    arrays = {
        "mean": space.mean,
        "measured": space.measured,
        "noise": space.noise,
        "offset": model.offset,
        "basis": model.basis,
        "filters": None if model.filters is model.basis else model.filters,
        "scores": model.scores,
        "variances": model.variances,
        "autocorrelation": model.autocorrelation,
    }
    store.save(path, "model", FORMAT_VERSION, header, {k: v for k, v in arrays.items() if v is not None})


def load_model(path: str | PathLike[str]) -> ShapeModel:
    """Read a model that `ShapeModel.save` wrote."""
    return store.load(path, "model", FORMAT_VERSION, _build)


def _build(header: dict[str, Any], arrays: store.Arrays) -> ShapeModel:
    scheme = Scheme.from_dict(header["scheme"])
    shape = (len(scheme.independent), arrays["mean"].shape[1])
    n_modes = len(arrays["basis"])
    expected = {
        **dict.fromkeys(("mean", "offset"), shape),
        **dict.fromkeys(("measured", "noise"), (*shape, shape[1])),
        **dict.fromkeys(("basis", "filters"), (n_modes, *shape)),
        "scores": (len(header["ids"]), n_modes),
        "variances": (max(n_modes, arrays["variances"].size),),
        "autocorrelation": (n_modes,),
    }
    for name, array in arrays.items():
        if array.shape != expected[name] or not np.isfinite(array).all():
            raise ValueError(f"its {name} are not usable")
    if (
        header["projection"] not in (*PROJECTIONS, SIZE_AND_SHAPE)
        or "allow_mirrored" not in header["settings"]
    ):
        raise ValueError("its settings are not usable")
    return ShapeModel(
        **{name: header[name] for name in _PLAIN},
        scheme=scheme,
        frame=Frame(**header["frame"]),
        ids=tuple(header["ids"]),
        space=TangentSpace(arrays["mean"], header["projection"], arrays.get("measured"), arrays.get("noise")),
        offset=arrays["offset"],
        basis=arrays["basis"],
        filters=arrays.get("filters", arrays["basis"]),
        scores=arrays["scores"],
        variances=arrays["variances"],
        autocorrelation=arrays.get("autocorrelation"),
    )
