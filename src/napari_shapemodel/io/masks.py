"""Mask files, paired with their radiographs by name or by a table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.base.progress import track
from napari_shapemodel.io.options import Location
from napari_shapemodel.io.pairing import find_images, is_there
from napari_shapemodel.io.radiograph import SUFFIXES, list_radiographs, read_header, read_radiograph
from napari_shapemodel.io.records import Record
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.masks import trace_mask
from napari_shapemodel.shapes.outlines import OutlineReference, Tracing, corresponding_points
from napari_shapemodel.shapes.scheme import Scheme

_MASK_WORD = r"(?:masks?|seg(?:mentations?)?|labels?|gt)"
_MARK = re.compile(rf"^{_MASK_WORD}[ _.-]+|[ _.-]+{_MASK_WORD}$|(?<=\d){_MASK_WORD}$", re.IGNORECASE)


class Pair(NamedTuple):
    mask: Path
    image: Path | None


def read_masks(
    masks: Location,
    images: Location | None = None,
    pairs: Location | None = None,
    *,
    n_points: int | None = None,
    n_parts: int | None = None,
    criterion: str | None = None,
    reference: OutlineReference | None = None,
) -> Landmarks:
    """Make corresponding points from a folder of masks, one mask a specimen.

    Parameters
    ----------
    masks
        The folder of masks, a folder that holds ``masks`` and ``images``, or the table of pairs.
    images
        The folder of radiographs. By default, one called ``images`` beside the masks' folder.
    pairs
        A table with the columns ``image`` and ``mask``. By default, ``pairs.csv`` if there is one; without
        a table, ``12_mask.png`` or ``12.png`` pairs with ``12.dcm``.
    n_points, n_parts, criterion
        The points on each outline, the outlines in a specimen, and how the points are made to correspond:
        see `corresponding_points`. The defaults are 64 points and "bending".
    reference : ShapeModel, optional
        A model of earlier outlines. The points are then made as its own were, so that it can score them.

    Returns
    -------
    Landmarks
        In the pixels of their radiographs.
    """
    tracings = trace_files(pair_masks(masks, images, pairs))
    return corresponding_points(tracings, n_points, n_parts, criterion, reference)


def pair_masks(masks: Location, images: Location | None = None, pairs: Location | None = None) -> list[Pair]:
    """Each mask and its radiograph. The arguments are those of `read_masks`."""
    home = Path(masks).absolute()
    if not home.exists():
        raise InputError(f"There is no folder or table {masks}; check the path.")
    if home.is_file():
        if home.suffix.lower() in SUFFIXES:
            raise InputError(f"{masks} is a single image; give the folder that holds all the masks.")
        home, pairs = home.parent, pairs or home
    folder = _entry("masks", home) or home
    image_folder = Path(images) if images else _entry("images", home, folder.parent)
    table = Path(pairs) if pairs else _entry("pairs.csv", folder, folder.parent)
    if table is not None:
        return _by_table(table, folder, image_folder or home)
    files = list_radiographs(folder)
    marked = [path for path in files if _MARK.search(path.stem)]
    # Masks and radiographs may share a folder.
    if marked and (image_folder is None or image_folder.resolve() == folder.resolve()):
        files = marked
    if not files:
        raise InputError(f"{folder} holds no masks; choose a folder of PNG, TIFF, BMP or JPEG files.")
    records = [_wanted(path, id=_MARK.sub("", path.stem)) for path in files]
    found = find_images(records, image_folder or folder)
    paired = [Pair(mask, None if image == mask else image) for mask, image in zip(files, found, strict=True)]
    if images and (alone := [pair.mask.name for pair in paired if pair.image is None]):
        raise InputError(
            f"No radiograph in {images} is named like {listed(alone)}; "
            "name them alike, or give a table with the columns 'image' and 'mask'."
        )
    return paired


def trace_files(pairs: Sequence[Pair]) -> list[Tracing]:
    """The outlines of each mask, in the pixels of its radiograph."""
    one_each = len({pair.image for pair in pairs if pair.image}) == sum(bool(pair.image) for pair in pairs)
    tracings = []
    for mask, image in track(pairs, "Tracing the masks"):
        pixels = read_radiograph(mask).pixels
        name = image.stem if image and one_each else mask.stem
        tracings.append(on_image(name, trace_mask(pixels, str(mask)), image, pixels.shape))
    return tracings


def on_image(
    name: str, outlines: Sequence[Floats], image: Path | None, size: Sequence[int] | None
) -> Tracing:
    """Outlines in a radiograph's pixels. `size` is that of their mask, if any, which may be reduced."""
    if image is None:
        return Tracing(name, outlines, drawn=size is None)
    header = read_header(image)
    factors = np.divide(header.shape, size or header.shape)[::-1]
    if size and np.ptp(factors) > factors.max() / min(size):
        raise InputError(
            f"The mask of {name!r} is {size[1]} x {size[0]} pixels but {image.name} is "
            f"{header.shape[1]} x {header.shape[0]}; pair it with its own radiograph, or resize it."
        )
    in_pixels = [(outline + 0.5) * factors - 0.5 for outline in outlines]
    return Tracing(name, in_pixels, image, header.spacing, size is None, header.aspect)


def _by_table(path: Path, masks: Path, images: Path) -> list[Pair]:
    from napari_shapemodel.io.tables.covariates import read_covariates

    table = read_covariates(path)
    headers = sorted(table, key=len)
    mask_column = next((name for name in headers if re.search("mask|seg|label", name, re.IGNORECASE)), None)
    others = [name for name in headers if name != mask_column]
    named = [name for name in others if re.search("image|img|radiograph|x.?ray|file", name, re.IGNORECASE)]
    if mask_column is None or not (named or len(others) == 1):
        raise InputError(
            f"{path} has the columns {listed(list(table))}; call two of them 'image' and 'mask'."
        )
    columns = [
        [_file_name(cell) for cell in table[name].tolist()] for name in (mask_column, (named or others)[0])
    ]
    rows = list(dict.fromkeys(row for row in zip(*columns, strict=True) if row[0]))
    if not rows:
        raise InputError(f"{path} lists no masks; give one row a mask.")
    found = []
    for names, folder in zip(zip(*rows, strict=True), (masks, images), strict=True):
        files = find_images([_wanted(path, image=name) for name in names], folder)
        if absent := [file.name for file in files if file and not is_there(file)]:
            raise InputError(
                f"{path} lists {listed(absent)}, which {folder} lacks; correct the name or the folder."
            )
        found.append(files)
    return [Pair(mask, image) for mask, image in zip(*found, strict=True) if mask]


def _file_name(cell: str | float) -> str:
    return cell if isinstance(cell, str) else "" if np.isnan(cell) else f"{cell:.15g}"


def _wanted(path: Path, id: str = "", image: str = "") -> Record:
    return Record(np.empty((0, 2)), Scheme.numbered(0), Frame(), path, id=id, image=image)


def _entry(name: str, *folders: Path) -> Path | None:
    """The first file or folder called `name`, in any letter case, that one of `folders` holds."""
    pattern = "".join(f"[{letter}{letter.upper()}]" for letter in name)
    return next((entry for folder in folders for entry in folder.glob(pattern)), None)
