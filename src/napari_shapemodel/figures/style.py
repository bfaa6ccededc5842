"""What all figures share: colours, axes, themes and saving. Nothing here uses pyplot or global settings."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import Collection
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.atomic import replacing
from napari_shapemodel.base.errors import require_choice
from napari_shapemodel.figures.palette import INK, PALETTE
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.scheme import Scheme

FORMATS = ("png", "svg", "pdf")


class _PlainFigure(Figure):
    """A figure in which a name with dollar signs stays a name."""

    def draw(self, renderer: Any) -> None:
        for axes in self.axes:
            axes.get_xticklabels(), axes.get_yticklabels()  # tick labels are made on demand
        for text in self.findobj(Text):
            if "$" in text.get_text():
                text.set_parse_math(text.get_text().startswith("$\\mathdefault{"))  # a log axis's numbers
        super().draw(renderer)


def new_figure(width: float = 6.0, height: float = 4.0) -> Figure:
    """Start a figure that lays itself out and parses no text as mathematics.

    Parameters
    ----------
    width, height : float
        In inches.

    Returns
    -------
    Figure
        Empty.
    """
    figure = _PlainFigure(figsize=(width, height), layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def style_axes(axes: Axes, x_label: str = "", y_label: str = "", title: str = "") -> Axes:
    """Label a chart and give it the palette. Call it before plotting.

    Parameters
    ----------
    axes : Axes
        Where to draw.
    x_label, y_label, title : str
        Plain text.

    Returns
    -------
    Axes
        The same `axes`.
    """
    axes.set_prop_cycle(color=PALETTE)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    axes.set_xlabel(x_label)
    axes.set_ylabel(y_label)
    axes.set_title(title, fontsize=11)
    return axes


def with_unit(quantity: str, unit: str) -> str:
    """Word an axis label.

    Parameters
    ----------
    quantity : str
        What is measured.
    unit : str
        "" if it is not known.

    Returns
    -------
    str
        The label.

    Examples
    --------
    >>> with_unit("Error", "mm"), with_unit("Error", "")
    ('Error (mm)', "Error (file's units)")
    """
    return f"{quantity} ({unit})" if unit else f"{quantity} (file's units)"


def shortened(name: str, most: int = 30) -> str:
    """Keep a long name from squeezing a chart.

    Parameters
    ----------
    name : str
        A user's.
    most : int
        Characters.

    Returns
    -------
    str
        With an ellipsis, if it was cut.
    """
    return name if len(name) <= most else name[: most - 1] + "…"


def shape_axes(axes: Axes, frame: Frame) -> Axes:
    """Prepare bare axes for shapes: equal scales, and y pointing as it does in `frame`.

    Parameters
    ----------
    axes : Axes
        Where to draw.
    frame : Frame
        How the axes point.

    Returns
    -------
    Axes
        The same `axes`.
    """
    axes.set_aspect("equal")
    axes.set_axis_off()
    axes.yaxis.set_inverted(not (frame.y_up or frame.axes))
    return axes


def draw_shape(
    axes: Axes, points: Floats, scheme: Scheme, colour: str = INK, width: float = 1.2, **style: Any
) -> None:
    """Draw the contours of shapes, and a dot for each point on none.

    Parameters
    ----------
    axes : Axes
        Where to draw.
    points : ndarray, (..., n_points, n_dims)
        3D points are seen along z.
    scheme : Scheme
        The points' names, contours and kinds.
    colour : str
        Of lines and dots.
    width : float
        Of lines, in points.
    **style
        For matplotlib's `plot`.
    """
    flat = points[..., :2].reshape(-1, scheme.n_points, 2)
    runs = [contour.points + contour.points[: contour.closed] for contour in scheme.contours]
    # One line, broken by a row of NaN after each run of points, draws far faster than one line a run.
    if order := [index for run in (*runs, *scheme.edges) for index in (*run, -1)]:
        line = np.pad(flat, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)[:, order].reshape(-1, 2)
        axes.plot(*line.T, color=colour, linewidth=width, solid_capstyle="round", **style)
        style.pop("label", None)
    if len(alone := flat[:, scheme.isolated].reshape(-1, 2)):
        size = 2.8 * width / max(1.0, np.sqrt(scheme.isolated.sum()) / 8)  # smaller in a crowd
        axes.plot(*alone.T, "o", color=colour, markersize=size, markeredgewidth=0, **style)


def apply_theme(figure: Figure, ink: str, paper: str) -> None:
    """Recolour a figure to suit a window.

    Parameters
    ----------
    figure : Figure
        From `new_figure`.
    ink, paper : str
        The colours that replace black and white.
    """
    for axes in figure.axes:
        axes.tick_params(which="both", colors=ink)
    properties = {
        Text: ["color"],
        Line2D: ["color", "markeredgecolor", "markerfacecolor"],
        Patch: ["edgecolor", "facecolor"],
        Collection: ["edgecolor", "facecolor"],
    }
    for kind, names in properties.items():
        for artist in figure.findobj(kind):
            for name in names:
                colour = getattr(artist, f"get_{name}")()
                for old, new in ((INK, ink), ("white", paper)):
                    if (isinstance(colour, str | tuple) or len(colour) == 1) and same_color(colour, old):
                        artist.set(**{name: new})


def rasterise(figure: Figure) -> NDArray[np.uint8]:
    """Render a figure.

    Parameters
    ----------
    figure : Figure
        From `new_figure`.

    Returns
    -------
    ndarray of uint8, (rows, columns, 4)
        RGBA pixels.
    """
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())


def save_figure(figure: Figure, path: str | PathLike[str], dpi: float = 200) -> None:
    """Write a figure.

    Parameters
    ----------
    figure : Figure
        From `new_figure`.
    path : path
        Ending in .png, .svg or .pdf.
    dpi : float
        Pixels an inch.
    """
    kind = Path(path).suffix.lower().removeprefix(".")
    require_choice("figure format", kind, FORMATS)
    with replacing(path) as file:
        figure.savefig(file, format=kind, dpi=dpi)
