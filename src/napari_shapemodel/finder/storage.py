"""Finders on disk. Format version 1 holds weights and summary statistics, and nothing of any one image."""

from collections.abc import Callable
from dataclasses import fields
from hashlib import sha256
from os import PathLike
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base import store
from napari_shapemodel.finder.asm import ActiveShape
from napari_shapemodel.finder.cascade import Cascade
from napari_shapemodel.finder.detector import Detector
from napari_shapemodel.finder.error_model import ErrorModel
from napari_shapemodel.finder.experts import Experts
from napari_shapemodel.finder.finder import Finder
from napari_shapemodel.finder.locator import Locator
from napari_shapemodel.finder.prior import NormalisedPrior
from napari_shapemodel.models.posterior import ShapePrior
from napari_shapemodel.shapes.scheme import Scheme

_KIND, _VERSION = "finder", 1
_Part = TypeVar("_Part")


def save_finder(finder: Finder, path: str | PathLike[str]) -> None:
    store.save(path, _KIND, _VERSION, _settings(finder), _arrays(finder))


def read_finder(path: str | PathLike[str]) -> Finder:
    return store.load(path, _KIND, _VERSION, _build)


def digest(finder: Finder) -> str:
    """A name for what a finder has learnt, which saving and loading keep."""
    return sha256(b"".join(array.tobytes() for array in _arrays(finder).values())).hexdigest()


def _settings(finder: Finder) -> dict[str, Any]:
    error_model = finder.error_model
    return {
        "method": finder.method,
        "scheme": finder.scheme.to_dict(),
        "n_images": finder.n_images,
        "sides": finder.sides,
        "match": error_model.match,
        "error": None if np.isnan(error_model.error) else error_model.error,
        "unit": error_model.unit,
    }


def _arrays(finder: Finder) -> dict[str, NDArray[Any]]:
    locator = finder.locator
    parts: dict[str, Any] = {
        "finder": finder,
        "prior": locator.prior.gaussian,
        "detector": locator.detector,
        "refiner": locator.refiner,
        "judge": locator.scorer,
        "calibration": finder.error_model,
    }
    if isinstance(locator.refiner, Cascade):
        parts |= {f"stage{number}": stage for number, stage in enumerate(locator.refiner.stages)}
    return {
        f"{name}.{field.name}": value
        for name, part in parts.items()
        for field in fields(part)
        if isinstance(value := getattr(part, field.name), np.ndarray)
    }


def _build(settings: dict[str, Any], arrays: store.Arrays) -> Finder:
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("some of its numbers are not finite")

    def part(make: Callable[..., _Part], name: str, **others: Any) -> _Part:
        own = {key.partition(".")[2]: array for key, array in arrays.items() if key.startswith(f"{name}.")}
        return make(**own, **others)

    refiner: Cascade | ActiveShape
    if settings["method"] == "asm":
        refiner = part(ActiveShape, "refiner")
    else:
        stages = [part(Experts, f"stage{number}") for number in range(len(arrays["refiner.reaches"]))]
        refiner = part(Cascade, "refiner", stages=stages)
    error = np.nan if settings["error"] is None else float(settings["error"])
    finder = part(
        Finder,
        "finder",
        scheme=Scheme.from_dict(settings["scheme"]),
        n_images=int(settings["n_images"]),
        sides=tuple(map(bool, settings["sides"])),
        locator=Locator(
            NormalisedPrior(part(ShapePrior, "prior")),
            part(Detector, "detector"),
            refiner,
            part(Experts, "judge"),
        ),
        error_model=part(
            ErrorModel,
            "calibration",
            match=float(settings["match"]),
            error=error,
            unit=str(settings["unit"]),
        ),
    )
    # Arrays that do not fit each other fail here, where the file can be named.
    start = np.full((finder.scheme.n_points, 2), np.nan)
    start[finder.columns] = 32 + 10 * finder.locator.prior.gaussian.mean
    finder.find(np.zeros((64, 64)), start=start)
    finder.locator.detector.check()
    return finder
