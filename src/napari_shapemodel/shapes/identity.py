"""Which shapes are not independent of each other, and folds that keep them together."""

import numpy as np

from napari_shapemodel.base.arrays import Ints
from napari_shapemodel.shapes.landmarks import Landmarks

SUBJECT_COLUMNS = ("subject", "patient", "individual", "participant")


def subject_column(shapes: Landmarks) -> str | None:
    """The covariate that by its name says whose each shape is, such as "subject" or "Patient ID"."""
    for name in shapes.covariates:
        if name.casefold().removesuffix("id").strip(" _-.") in SUBJECT_COLUMNS:
            return name
    return None


def subject_numbers(shapes: Landmarks, subject: str | None = None) -> Ints:
    """(n_shapes,) A number, from 0 in order of appearance, shared by the shapes of one subject.

    Shapes are of one subject if they are repeated annotations of one image, or agree in the column
    `subject`, which is by default the `subject_column`. An empty cell agrees with nothing. A default
    column with one value throughout is ignored: the study is then about that subject's shapes.

    >>> subject_numbers(Landmarks(np.zeros((4, 3, 2)), covariates={"Patient": ["b", "a", "", "b"]}))
    array([0, 1, 2, 0])
    """
    links = [] if shapes.repeats is None else [shapes.repeats]
    if name := subject or subject_column(shapes):
        values = shapes.covariate(name)
        codes: Ints = np.unique(values, return_inverse=True, equal_nan=False)[1]
        if subject or codes.any():
            links.append(np.where(values.astype(str) == "", len(shapes) + np.arange(len(shapes)), codes))
    first = np.arange(len(shapes))
    while True:
        before = first
        for codes in links:
            lowest = np.full(codes.max() + 1, len(shapes))
            np.minimum.at(lowest, codes, first)
            first = lowest[codes]
        if (first == before).all():
            return np.unique(first, return_inverse=True)[1]


def group_folds(subjects: Ints, n_folds: int, seed: int = 0) -> Ints:
    """(n_shapes,) The fold of each shape, with whole subjects dealt out at random."""
    n_subjects = int(subjects.max()) + 1
    if n_folds >= n_subjects:
        return subjects
    return (np.random.default_rng(seed).permutation(n_subjects) % n_folds)[subjects]
