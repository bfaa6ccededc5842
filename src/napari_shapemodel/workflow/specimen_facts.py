"""What is exported beside each specimen's scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.shapes.identity import STRUCTURE, as_texts
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.procrustes import centre
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.workflow.dataset import Dataset


def specimen_facts(dataset: Dataset, scheme: Scheme) -> dict[str, Any]:
    """Each specimen's subject and side, unless a covariate gives them, and its size over `scheme`."""
    shapes = dataset.shapes
    sizes = centre(shapes.with_scheme(scheme).configurations())[2]
    sizes[shapes.calibrated.any() & ~shapes.calibrated] = np.nan
    facts = {"subject": dataset.specimen_subjects + 1, "side": _sides(shapes)}
    given = set(map(str.casefold, shapes.covariates))
    return {name: facts[name] for name in facts if name not in given} | {size_header(shapes.size_unit): sizes}


def size_header(unit: str) -> str:
    """The header of a column of centroid sizes."""
    return "_".join(filter(None, ("centroid_size", unit)))


def _sides(shapes: Landmarks) -> NDArray[Any]:
    """Left or right where a structure is named so. Otherwise only the reflection is known."""
    named = as_texts(shapes.covariates[STRUCTURE]) if STRUCTURE in shapes.covariates else [""] * len(shapes)
    sides = np.char.lower(named)
    reflection = np.where(shapes.mirrored, "mirrored", "unmirrored")
    return np.where(np.isin(sides, ["left", "right"]), sides, reflection)
