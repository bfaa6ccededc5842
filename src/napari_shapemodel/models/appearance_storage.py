"""The appearance model's file: its two shape models, its template and the modes that it keeps."""

from collections.abc import Mapping
from os import PathLike
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from napari_shapemodel.base import store
from napari_shapemodel.base.errors import listed
from napari_shapemodel.models import storage
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.models.pca import Components
from napari_shapemodel.models.warp import Mesh, Patch, Template

KIND, FORMAT_VERSION = "model of appearance", 1
_SHAPE_MODELS = ("reference", "shape_model")
_Positive = Annotated[float, msgspec.Meta(gt=0)]


class _Header(msgspec.Struct):
    method: Literal["pca", "rmaf"]
    weight: _Positive
    step: _Positive
    n_factors: int
    p_value: float | None
    reference: storage.ModelHeader
    shape_model: storage.ModelHeader


def write_fields(path: str | PathLike[str], model: Mapping[str, Any], keep_ids: bool) -> None:
    """Write the fields of an `AppearanceModel` to `path`."""
    parts, template, count = model["parts"], model["template"], model["n_modes"]
    header = {"method": model["method"], "weight": model["weight"], "step": float(template.step)}
    header |= {"n_factors": parts.n_factors, "p_value": parts.p_value}
    arrays = {
        "mean_texture": model["mean_texture"],
        "modes": parts.modes[:count],
        "scores": parts.scores[:, :count],
        "variances": parts.variances,
        "vertices": template.mesh.rest,
        "triangles": template.mesh.triangles,
        "vertex_weights": template.mesh.weights,
        "inside": ~np.isnan(template.patch.pixels),
        "origin": template.patch.origin,
        "owners": template.owners,
    }
    if parts.autocorrelation is not None:
        arrays |= {"filters": parts.filters[:count], "autocorrelation": parts.autocorrelation[:count]}
    for name in _SHAPE_MODELS:
        header[name], own = storage.packed(model[name].stored_fields(keep_ids))
        arrays |= {f"{name}.{key}": array for key, array in own.items()}
    store.save(path, KIND, FORMAT_VERSION, header, arrays)


def read_fields(path: str | PathLike[str]) -> dict[str, Any]:
    """The arguments of the `AppearanceModel` that `write_fields` wrote."""
    return store.load(path, KIND, FORMAT_VERSION, _Header, _unpacked)


def _unpacked(header: _Header, stored: store.Arrays) -> dict[str, Any]:
    models = {
        name: ShapeModel(**storage.unpacked(getattr(header, name), _under(name, stored)))
        for name in _SHAPE_MODELS
    }
    arrays = _under("", stored)
    _check(arrays, models["shape_model"])
    mesh = Mesh(models["shape_model"].mean, arrays["vertices"], arrays["triangles"], arrays["vertex_weights"])
    patch = Patch(np.where(arrays["inside"], 0.0, np.nan), arrays["origin"], header.step)
    parts = Components(
        arrays["modes"],
        arrays.get("filters", arrays["modes"]),
        arrays["scores"],
        arrays["variances"],
        arrays.get("autocorrelation"),
        header.n_factors,
        header.p_value,
    )
    return {
        **models,
        "method": header.method,
        "specimens": None,
        "template": Template(mesh, patch, arrays["owners"]),
        "mean_texture": arrays["mean_texture"],
        "weight": header.weight,
        "parts": parts,
        "n_modes": len(parts.modes),
    }


def _under(prefix: str, arrays: store.Arrays) -> store.Arrays:
    return {
        key.rpartition(".")[2]: array for key, array in arrays.items() if key.rpartition(".")[0] == prefix
    }


def _check(arrays: store.Arrays, shape_model: ShapeModel) -> None:
    needed = "mean_texture modes scores variances vertices triangles vertex_weights inside origin owners"
    store.require_arrays(arrays, needed.split())
    n_pixels, n_vertices = np.count_nonzero(arrays["inside"]), arrays["vertices"].size // 2
    n_modes, n_triangles = (
        arrays["scores"].size // max(len(shape_model.ids), 1),
        arrays["triangles"].size // 3,
    )
    expected = {
        **dict.fromkeys(("mean_texture", "owners"), (n_pixels,)),
        **dict.fromkeys(("modes", "filters"), (n_modes, shape_model.n_modes + n_pixels)),
        "scores": (len(shape_model.ids), n_modes),
        "variances": (max(n_modes, arrays["variances"].size),),
        "autocorrelation": (n_modes,),
        "vertices": (n_vertices, 2),
        "triangles": (n_triangles, 3),
        "vertex_weights": (n_vertices, shape_model.scheme.n_points),
        "inside": (*arrays["inside"].shape, 0, 0)[:2],
        "origin": (2,),
    }
    wrong = [name for name, array in arrays.items() if array.shape != expected.get(name)]
    for name, count in (("triangles", n_vertices), ("owners", n_triangles)):
        if arrays[name].dtype.kind not in "iu" or not ((arrays[name] >= 0) & (arrays[name] < count)).all():
            wrong.append(name)
    if wrong:
        raise store.DamageError(f"its {listed(wrong)} are not usable")
