"""Procrustes ANOVA and regression (Goodall 1991), tested by permuting residuals (Freedman and Lane 1983)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import nan
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.base.groups import group_means
from napari_shapemodel.base.progress import track
from napari_shapemodel.base.text import data_frame
from napari_shapemodel.shapes.alignment import Alignment
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.procrustes import similarity
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.stats.design import Term, design_blocks, evaluate

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_PERMUTATIONS = 1_000_000


@dataclass(frozen=True)
class AnovaRow:
    """One line of the table.

    Attributes
    ----------
    term : str
        Its name.
    df : int
        Degrees of freedom.
    ss : float
        The sequential sum of squares.
    r_squared : float
        Its share of the total sum of squares.
    f, p : float
        The F ratio and its permutation p-value; NaN for residuals and the total.
    """

    term: str
    df: int
    ss: float
    r_squared: float
    f: float = nan
    p: float = nan

    @property
    def ms(self) -> float:
        """The mean square."""
        return self.ss / self.df


@dataclass(frozen=True, eq=False)
class Effect:
    """What one variable does to shape, taken alone.

    Attributes
    ----------
    name : str
        The variable.
    is_trend : bool
        Whether it is a number, and not a set of groups.
    labels : tuple of str
        The groups, or the lowest and highest value of a trend.
    shapes : ndarray, (n_labels, n_points, n_dims)
        The group means or the fitted shapes, in the frame of `mean`.
    mean : ndarray, (n_points, n_dims)
        Of all the specimens.
    scheme : Scheme
        The points' names, contours and kinds.
    frame : Frame
        How the axes point.
    """

    name: str
    is_trend: bool
    labels: tuple[str, ...]
    shapes: Floats
    mean: Floats
    scheme: Scheme
    frame: Frame

    def magnified(self, factor: float) -> Floats:
        """Exaggerate the effect.

        Parameters
        ----------
        factor : float
            What to multiply the differences from the mean by.

        Returns
        -------
        ndarray, (n_labels, n_points, n_dims)
            In the frame of `mean`.
        """
        return self.mean + factor * (self.shapes - self.mean)

    def on(self, shapes: Landmarks, index: int, factor: float = 1.0) -> Floats:
        """Place the `magnified` shapes on one specimen, for drawing on its image.

        Parameters
        ----------
        shapes : Landmarks
            The specimens.
        index : int
            Which of the `shapes`, from 0.
        factor : float
            What to multiply the differences from the mean by.

        Returns
        -------
        ndarray, (n_labels, n_points, n_dims)
            In its pose and its numbers.
        """
        specimen = shapes.select([index])
        pose = similarity(self.mean, specimen.corrected()[0])
        return np.asarray(pose(self.magnified(factor)) / specimen.corrections()[0])


@dataclass(frozen=True, eq=False)
class Anova:
    """The result of `anova`. `result["age"]` is that term's row.

    Attributes
    ----------
    rows : tuple of AnovaRow
        The terms with their sequential sums of squares, the residuals and the total.
    effects : Mapping[str, Effect]
        By variable.
    n_shapes, n_subjects : int
        How many were tested, after averaging.
    permutations : int
        How many shuffles gave the p-values.
    left_out : tuple of str
        The ids of the shapes that lack a value.
    """

    rows: tuple[AnovaRow, ...]
    effects: Mapping[str, Effect]
    n_shapes: int
    n_subjects: int
    permutations: int
    left_out: tuple[str, ...]

    def __getitem__(self, term: str) -> AnovaRow:
        return {row.term: row for row in self.rows}[term]

    @property
    def table(self) -> "DataFrame":
        """The rows, with the columns term, df, ss, ms, r_squared, f and p."""
        names = ("term", "df", "ss", "ms", "r_squared", "f", "p")
        return data_frame({name: [getattr(row, name) for row in self.rows] for name in names})

    @property
    def summary(self) -> str:
        """What was tested, in words."""
        kinds = (
            f"{name} as a trend" if effect.is_trend else f"{name} as {len(effect.labels)} groups"
            for name, effect in self.effects.items()
        )
        text = f"{self.n_shapes} shapes of {self.n_subjects} subjects, {self.permutations} permutations; "
        text += ", ".join(kinds) + "."
        return text + (f" Left out for lack of a value: {listed(self.left_out)}." if self.left_out else "")


def procrustes_anova(
    aligned: Alignment,
    terms: Sequence[Term],
    subjects: Ints,
    subject_column: str | None,
    permutations: int,
    seed: int,
) -> Anova:
    """Test the tangent coordinates against `terms`. `anova` describes the design."""
    shapes = aligned.shapes
    if not 1 <= permutations <= MAX_PERMUTATIONS:
        raise InputError(f"{permutations} permutations cannot be run; choose 1 to {MAX_PERMUTATIONS:,}.")
    structures = shapes.identity.structures
    sizes = group_means(aligned.sizes, structures)[structures]
    variables = {name: evaluate(name, shapes, sizes) for term in terms for name in term}
    columns = {variable.column for variable in variables.values()}
    if "" in columns and 0 < shapes.calibrated.sum() < len(shapes):
        raise InputError("Only some specimens are calibrated, so sizes do not compare; calibrate the rest.")
    known = np.all([variable.known for variable in variables.values()], axis=0)
    values = {name: variable.values[known] for name, variable in variables.items()}
    for name, column in values.items():
        if len(np.unique(column)) < 2:
            raise InputError(f"{name!r} does not differ between the specimens; choose another column.")

    # One row for the shapes of a subject that agree in every variable.
    subjects = np.unique(subjects[known], return_inverse=True)[1]
    units = np.arange(len(subjects)) if subject_column in columns else subjects
    keys = [units, *(np.unique(column, return_inverse=True)[1] for column in values.values())]
    _, first, cells = np.unique(np.stack(keys, axis=1), axis=0, return_index=True, return_inverse=True)
    tangent = group_means(shapes.scheme.drop_derived(aligned.tangent)[known], cells.ravel())
    values = {name: column[first] for name, column in values.items()}

    blocks = {":".join(term): block for term, block in design_blocks(terms, values).items()}
    responses = tangent.reshape(len(tangent), -1)
    rows = _table(responses, blocks, units[first], permutations, np.random.default_rng(seed))
    effects = {name: _effect(name, column, tangent, aligned, shapes) for name, column in values.items()}
    left_out = tuple(shapes.ids[index] for index in np.flatnonzero(~known))
    return Anova(tuple(rows), effects, int(known.sum()), int(subjects.max()) + 1, permutations, left_out)


def _table(
    responses: Floats, blocks: dict[str, Floats], units: Ints, permutations: int, rng: np.random.Generator
) -> list[AnovaRow]:
    """Test the terms between subjects and within them. `units` is sorted."""
    counts = np.bincount(units)
    weights = np.sqrt(counts)[:, None]

    def between(values: Floats) -> Floats:
        return np.asarray(weights * (group_means(values, units) - values.mean(axis=0)))

    def within(values: Floats) -> Floats:
        return values - group_means(values, units)[units]

    total = float(((responses - responses.mean(axis=0)) ** 2).sum())
    if total < 1e-20:
        raise InputError("The specimens all have the same shape, so there is nothing to test.")
    if responses.shape[1] > len(responses):
        responses = np.asarray(np.linalg.qr(responses.T, mode="r")).T
    anywhere: Ints = np.zeros_like(counts)
    strata = [(between, anywhere, len(counts) - 1, " (between subjects)")]
    if len(units) > len(counts):
        strata.append((within, units, len(units) - len(counts), " (within subjects)"))
    scaled = {name: block / np.abs(block).max(axis=0).clip(1e-300) for name, block in blocks.items()}
    rows: list[AnovaRow] = []
    tested: set[str] = set()
    for project, exchangeable, df, label in strata:
        bases = _sequential_bases({name: project(block) for name, block in scaled.items()})
        spare = df - sum(basis.shape[1] for basis in bases.values())
        if spare < 1:
            continue
        label = label if len(strata) > 1 else ""
        left = project(responses)
        for position, (name, basis) in enumerate(bases.items()):
            later = np.hstack([*list(bases.values())[position:], *list(bases.values())[:position]])
            ss, f, p = _test(left, later, basis.shape[1], spare, exchangeable, permutations, rng)
            rows.append(AnovaRow(name + label, basis.shape[1], ss, ss / total, f, p))
            left = left - basis @ (basis.T @ left)
        tested |= bases.keys()
        rows.append(
            AnovaRow("Residuals" + label, spare, float((left**2).sum()), float((left**2).sum()) / total)
        )
    if untested := [name for name in blocks if name not in tested]:
        raise InputError(
            f"{listed(untested)} cannot be tested: it repeats an earlier term, or the model has as many "
            "groups as subjects; remove a term, or merge groups."
        )
    return [*rows, AnovaRow("Total", len(units) - 1, total, 1.0)]


def _sequential_bases(blocks: dict[str, Floats]) -> dict[str, Floats]:
    """An orthonormal basis of what each term adds to those before it, for the terms that add something."""
    bases: dict[str, Floats] = {}
    for name, block in blocks.items():
        for basis in bases.values():
            block = block - basis @ (basis.T @ block)
        vectors, lengths, _ = np.linalg.svd(block, full_matrices=False)
        if lengths.max(initial=0) > 1e-8:
            bases[name] = vectors[:, lengths > 1e-8]
    return bases


def _test(
    left: Floats,
    design: Floats,
    df: int,
    spare: int,
    exchangeable: Ints,
    count: int,
    rng: np.random.Generator,
) -> tuple[float, float, float]:
    """The sum of squares, F and p of the first `df` columns of `design`, given what earlier terms `left`."""
    total = float((left**2).sum())

    def statistics(orders: Ints) -> tuple[Floats, Floats]:
        shuffled = design[orders].swapaxes(1, 2).reshape(-1, len(design))
        explained = ((shuffled @ left) ** 2).sum(axis=1).reshape(len(orders), -1)
        ss = explained[:, :df].sum(axis=1)
        return ss, ss / df / ((total - explained.sum(axis=1)).clip(total * 1e-15 + 1e-300) / spare)

    ss, f = statistics(np.arange(len(design))[None])
    batch = max(1, 2_000_000 // (design.shape[1] * max(left.shape)))
    as_large = 0
    for start in track(range(0, count, batch), "Permuting"):
        orders = (exchangeable + rng.random((min(batch, count - start), len(design)))).argsort(axis=1)
        as_large += int((statistics(orders)[1] >= f * (1 - 1e-9)).sum())
    return float(ss[0]), float(f[0]), (1 + as_large) / (1 + count)


def _effect(
    name: str, values: NDArray[Any], tangent: Floats, aligned: Alignment, shapes: Landmarks
) -> Effect:
    is_trend = values.dtype.kind == "f"
    if is_trend:
        centred = values - values.mean()
        slope = np.tensordot(centred, tangent, axes=1) / (centred @ centred)
        fitted = tangent.mean(axis=0) + np.multiply.outer([centred.min(), centred.max()], slope)
        labels = [f"{name} = {value:.4g}" for value in (values.min(), values.max())]
    else:
        levels, codes = np.unique(values, return_inverse=True)
        fitted, labels = group_means(tangent, codes), levels.tolist()
    fitted_shapes = shapes.scheme.add_derived(aligned.space.shapes(fitted))
    return Effect(name, is_trend, tuple(labels), fitted_shapes, aligned.mean, shapes.scheme, shapes.frame)
