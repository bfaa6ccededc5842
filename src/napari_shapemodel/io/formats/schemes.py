"""Files that say how points are connected: sliders, links, and VXL's curves."""

import re
from dataclasses import replace
from pathlib import Path

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.formats.nts import read_matrix
from napari_shapemodel.io.tables.cells import is_number, is_numeric, numbers
from napari_shapemodel.io.tables.columns import SLIDER_HEADERS
from napari_shapemodel.io.tables.covariates import read_grid
from napari_shapemodel.io.tables.grid import WORKBOOKS
from napari_shapemodel.io.text import filled_lines, parse_json, read_text, refusal, with_newlines
from napari_shapemodel.shapes.identity import plain
from napari_shapemodel.shapes.scheme import MAX_POINTS, Contour, Kind, Scheme

CURVE_SUFFIXES = (".crvs", ".crv")
CURVES_SIGNATURE = re.compile(r"\bcurves?\s*:\s*\{")

_CURVE = re.compile(r"\bcurve\s*:\s*\{(?P<settings>[^{}]*)\{(?P<indices>[^{}]*)\}(?P<more>[^{}]*)\}")


def with_file(scheme: Scheme | None, path: Path) -> Scheme:
    """`scheme` with the names, contours, sliding points or links that the file at `path` lists.

    Without a scheme, there are as many points as the file mentions.
    """
    text = "" if path.suffix.lower() in WORKBOOKS else with_newlines(read_text(path))
    n_points = scheme.n_points if scheme else MAX_POINTS
    if path.suffix.lower() == ".json":
        return Scheme.from_dict(parse_json(text, path))
    if path.suffix.lower() in CURVE_SUFFIXES or CURVES_SIGNATURE.search(text):
        curves, last = _curves(text, n_points, path)
        return (scheme or Scheme.numbered(last + 1)).with_contours(curves)
    names = [name for _, name in filled_lines(text)]
    if names and all(sum(map(is_number, re.split(r'[\s,;|"]+', name))) < 2 for name in names):
        return scheme.with_names(tuple(names)) if scheme and len(names) == n_points else Scheme(tuple(names))
    rows = _point_numbers(text, n_points, path)
    scheme = scheme or Scheme.numbered(max(map(max, rows)) + 1)
    if len(rows[0]) == 2:
        return replace(scheme, edges=scheme.edges + tuple((first, second) for first, second in rows))
    sliding = {point for _, point, _ in rows}
    kept = [contour for contour in scheme.contours if sliding.isdisjoint(contour.points)]
    scheme = scheme.with_contours(kept + _slider_contours(rows, path))
    return replace(
        scheme, kinds=tuple(Kind.CONTOUR if i in sliding else k for i, k in enumerate(scheme.kinds))
    )


def _point_numbers(text: str, n_points: int, path: Path) -> list[list[int]]:
    """Rows of two or three indices, from a file that counts from 1."""
    if path.suffix.lower() == ".nts" or re.search(r"^ *1 +\d+ +[23] +0 *$", text, re.MULTILINE):
        values = read_matrix(text, path).values
    else:
        grid = read_grid(path)
        data = [sum(map(is_number, row)) > 1 for row in grid.cells.tolist()]
        first = data.index(True) if any(data) else 0
        header = [plain(name) for name in grid.cells[first - 1].tolist()]
        grid = grid.rows(slice(first, None))
        if set(SLIDER_HEADERS) <= set(header):
            columns = list(map(header.index, SLIDER_HEADERS))
        else:  # after R's row names, if any
            columns = [at for at, cells in enumerate(grid.cells.T) if is_numeric(cells)][-3:]
        values = numbers(grid, columns)
    if values.shape[1] not in (2, 3) or not (values == values.round()).all():
        raise refusal(path, None, "this is no sliders or links file; give three or two point numbers a row")
    if len(wrong := values[(values < 1) | (values > n_points)]):
        problem = f"point {wrong[0]:g} is not among the shapes' 1 to {n_points}"
        raise refusal(path, None, f"{problem}; count from 1, and use the file that goes with these landmarks")
    return list((values.astype(int) - 1).tolist())


def _slider_contours(rows: list[list[int]], path: Path) -> list[Contour]:
    """Chain each sliding point to its two neighbours. A contour ends at the fixed points."""
    neighbours = {point: (before, after) for before, point, after in rows}
    if clash := [row for row in rows if len(set(row)) < 3]:
        raise refusal(
            path, None, f"the row of point {clash[0][1] + 1} repeats a point; give it two neighbours"
        )
    waiting, contours = set(neighbours), []
    for start in neighbours:
        if start not in waiting:
            continue
        waiting.remove(start)
        chain = [neighbours[start][1], start, neighbours[start][0]]
        for _ in range(2):
            while chain[-1] in waiting and chain[-2] in neighbours[chain[-1]]:
                waiting.remove(chain[-1])
                chain += set(neighbours[chain[-1]]) - {chain[-2]}
            chain.reverse()
        chain.reverse()
        once = tuple(dict.fromkeys(chain))
        contours.append(Contour(once, closed=len(once) < len(chain)))
    return contours


def _curves(text: str, n_points: int, path: Path) -> tuple[list[Contour], int]:
    """The contours, and the highest index. A curve of one point is no contour."""
    text = re.sub(r"(//|#).*", "", text)
    curves, contours, highest = list(_CURVE.finditer(text)), [], 0
    if not curves or text.count("{") != text.count("}"):
        raise refusal(path, None, "this is no whole list of curves; copy the whole file again")
    for curve in curves:
        indices: list[int] = []
        for word in re.sub(r"\s*:\s*", ":", " ".join(curve["indices"].split())).replace(",", " ").split():
            span = re.fullmatch(r"([0-9]{1,9})(?::([0-9]{1,9}))?", word)
            first, last = (int(span[1]), int(span[2] or span[1])) if span else (n_points, 0)
            if max(first, last) >= n_points or len(indices) > 2 * n_points:
                problem = f"{word[:20]!r} is not among the shapes' points 0 to {n_points - 1}"
                raise _at(curve, path, f"{problem}; use the curve file that goes with them")
            indices += range(first, last + 1) if first <= last else range(first, last - 1, -1)
        highest = max([highest, *indices])
        settings = dict(re.findall(r"\b(name|open)\s*:\s*(\S+)", curve["settings"] + " " + curve["more"]))
        closed = settings.get("open", "true").lower() in ("false", "no", "0") or indices[:1] == indices[-1:]
        if len(once := tuple(dict.fromkeys(indices))) > 1:
            contours.append(Contour(once, closed and len(once) > 2, settings.get("name", "")))
    return contours, highest


def _at(match: re.Match[str], path: Path, message: str) -> InputError:
    return refusal(path, match.string.count("\n", 0, match.start()) + 1, message)
