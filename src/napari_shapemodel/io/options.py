"""What a landmark file cannot say about itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike

from napari_shapemodel.base.errors import InputError, require_choice
from napari_shapemodel.shapes.outlines import FEWEST_POINTS, MOST_POINTS
from napari_shapemodel.shapes.scheme import Scheme

Location = str | PathLike[str]
SchemeSources = Scheme | Location | Sequence[Location] | None

LAYOUTS = ("long", "interleaved", "blocks", "columns", "column-blocks", "stacked", "axes")
UNITS = ("px", "mm", "fraction")
RAGGED = ("refuse", "skip", "pad")
ROLES = ("specimen", "landmark", "observer", "sitting", "image", "x", "y", "z")


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read`. None leaves a choice to the file, or to its format's convention.

    Attributes
    ----------
    images
        The folder of the radiographs, if they are not beside the file or in ``images/`` next to it.
    scheme
        A `Scheme`, or one or more sliders, links or curve files.
    layout
        Of a table that has no axis names. A row a point: "long", or "stacked" for specimens without IDs one
        after another. A row a specimen: "interleaved" (x1 y1 x2 y2) or "blocks" (x1 x2 y1 y2). The same with
        a column a specimen: "columns" or "column-blocks". One specimen with a row an axis: "axes".
    dims
        2 or 3.
    unit
        "px", "mm" or "fraction" (of the image's width and height).
    origin
        The number of the first pixel: 0, or 1 as in iBUG files.
    y_up
        Whether y grows upwards.
    missing
        The number that marks a missing point when every coordinate equals it; NaN for no marker.
    curves
        False leaves out the points of curves and outlines that a file lists apart from its landmarks.
    ragged
        For specimens whose points differ from the rest: "refuse", "skip", or "pad" with missing points.
    columns
        A table's column for each role that its header does not make plain, as ``{"specimen": "Bone"}``.
    decimal
        "." or ",", for a table whose numbers could be read both ways.
    sheet
        The name of a workbook's sheet, or of a variable in a MATLAB, NumPy or R file.
    resample
        How many points to put on each curve or outline. By default only unequal ones are resampled.
    structure
        Take only the shapes of this structure or category, such as "left" or "femur".
    observer
        Whose annotations to read, from a study or a table with observers.
    """

    images: Location | None = None
    scheme: SchemeSources = None
    layout: str | None = None
    dims: int | None = None
    unit: str | None = None
    origin: float | None = None
    y_up: bool | None = None
    missing: float | None = None
    curves: bool = True
    ragged: str = "refuse"
    columns: Mapping[str, str] = field(default_factory=dict)
    decimal: str | None = None
    sheet: str | None = None
    observer: str | None = None
    resample: int | None = None
    structure: str | None = None

    def __post_init__(self) -> None:
        for name, choices in {"layout": LAYOUTS, "unit": UNITS, "ragged": RAGGED, "decimal": ".,"}.items():
            if getattr(self, name) is not None:
                require_choice(f"{name} option", getattr(self, name), choices)
        for role in self.columns:
            require_choice("column role", role, ROLES)
        if self.origin not in (None, 0, 0.5, 1):
            raise InputError(f"Pixels are not counted from {self.origin!r}; pass {option('origin', 0, 1)}.")
        if self.resample is not None and not FEWEST_POINTS <= self.resample <= MOST_POINTS:
            raise InputError(
                f"A curve cannot have {self.resample} points; resample to {FEWEST_POINTS} to {MOST_POINTS:,}."
            )
        if self.dims not in (None, 2, 3):
            raise InputError(f"Points cannot have {self.dims!r} dimensions; pass {option('dims', 2, 3)}.")


def option(name: str, *values: object) -> str:
    """Spell an option for a message, for the library and the command.

    >>> option("dims", 2, 3)
    'dims=2 or 3 (--dims)'
    """
    return f"{name}={' or '.join(map(repr, values)) or '...'} (--{name.replace('_', '-')})"
