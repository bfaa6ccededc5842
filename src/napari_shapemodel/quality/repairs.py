"""The usual mistakes in annotation, and their repairs."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from napari_shapemodel.shapes.landmarks import Landmarks


class Mistake(StrEnum):
    SWAPPED = "swapped points"
    REVERSED = "reversed contour"
    SHIFTED = "shifted contour"
    MIRRORED = "mirrored"
    STRAY = "stray point"
    CALIBRATION = "wrong calibration"
    DUPLICATE = "duplicate"
    COLLAPSED = "collapsed"
    UNUSUAL = "unusual shape"


@dataclass(frozen=True)
class Finding:
    """A likely mistake in the specimen at `index`.

    Attributes
    ----------
    text
        What is wrong, as a clause.
    points
        The indices of the points to look at.
    remedy
        What `repair` would do, as a button's label; "" if only the user can put it right.
    moves
        Pairs (point, the point whose place it takes).
    position
        Where the stray point is expected, in the specimen's own numbers.
    factor
        What the specimen's scale should be multiplied by.
    original
        The index of the specimen that this one repeats.
    alternative
        Another reading that fits as well. On a symmetric bone, a mirror image looks like a reversed contour.
    """

    index: int
    mistake: Mistake
    text: str
    points: tuple[int, ...] = ()
    remedy: str = ""
    moves: tuple[tuple[int, int], ...] = ()
    position: tuple[float, ...] = ()
    factor: float = 1.0
    original: int | None = None
    alternative: "Finding | None" = None

    @property
    def description(self) -> str:
        """`text`, with the alternative if there is one."""
        return self.text + (f", or else {self.alternative.text}" if self.alternative else "")

    @property
    def leaves_out(self) -> bool:
        """Whether the repair is to leave the specimen out."""
        return self.mistake in (Mistake.DUPLICATE, Mistake.COLLAPSED)


def repair(shapes: Landmarks, findings: Finding | Iterable[Finding]) -> Landmarks:
    """A copy of `shapes` with the remedies of `findings` applied in order.

    Points are renumbered and sides changed without moving any click. Only a stray point moves, and it is
    then marked as estimated. Duplicates are left out.
    """
    points, estimated, scales = shapes.points.copy(), shapes.estimated.copy(), shapes.scales.copy()
    mirrored, left_out = shapes.mirrored.copy(), []
    for finding in [findings] if isinstance(findings, Finding) else findings:
        row = finding.index
        if finding.moves:
            targets, sources = np.array(finding.moves).T
            points[row, targets], estimated[row, targets] = points[row, sources], estimated[row, sources]
        if finding.position:
            points[row, finding.points[0]], estimated[row, finding.points[0]] = finding.position, True
        if finding.moves or finding.position:
            points[row] = shapes.scheme.add_derived(shapes.scheme.drop_derived(points[row]))
        mirrored[row] ^= finding.mistake is Mistake.MIRRORED
        scales[row] *= finding.factor
        if finding.leaves_out:
            left_out.append(row)
    repaired = shapes.replace(points=points, estimated=estimated, scales=scales, mirrored=mirrored)
    return repaired.without(left_out) if left_out else repaired
