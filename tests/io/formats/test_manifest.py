"""Other people's files, against the counts and first points in their manifest."""

import csv
import os
import re
from pathlib import Path

import numpy as np
import pytest

import napari_shapemodel as sm
from napari_shapemodel.workflow.files import read_scheme


def manifest():
    path = Path(os.environ.get("SHAPEMODEL_TEST_DATA", ""), "files", "MANIFEST.csv")
    rows = (
        csv.DictReader(path.read_text(encoding="utf-8").splitlines()) if path.exists() else [{"file": "none"}]
    )
    return [pytest.param(row, id=row["file"]) for row in rows]


REFUSED = {
    "tps/bee-ragged-partscale.TPS": r"line 3178\) has 8 points where the others have 9.*ragged='skip'",
    "tps/momit-ragged-curves.tps": "has 105 points where the others have 107",
    "sliders/bee-curveslide.csv": "sliding points, not coordinates",
    "sliders/mandible-sliders.txt": "sliding points, not coordinates",
    "sliders/bee-links.NTS": "links, not coordinates",
    "crv/vxl-face.crvs": "curves, not coordinates",
}


@pytest.mark.parametrize("row", manifest())
def test_counts_and_first_point(shared, row):
    path = shared / "files" / row["file"]
    if row["file"] in REFUSED:
        with pytest.raises(sm.InputError, match=REFUSED[row["file"]]):
            sm.read(path)
        return
    shapes = sm.read(path)
    counts = (re.sub(r"\(x\d+\)", "", row[f"{kind}_per_specimen"]) for kind in ("landmarks", "curve_points"))
    n_points = sum(max(sum(map(int, each.split("+"))) for each in count.split(";")) for count in counts)
    assert shapes.points.shape == (int(row["specimens"]), n_points, int(row["dimensions"] or 2))
    if n_points:
        written = [
            word for word in re.split(r"[\s,;]+", row["first_point_as_written"]) if not word[0].isalpha()
        ]
        first = list(map(float, written))[: shapes.n_dims]
        precision = 1e-5 if row["format"] == "roi" else 0  # binary, in single precision
        np.testing.assert_allclose(
            shapes.points[0, 0], first[:: -1 if row["format"] == "napari" else 1], precision
        )
    if "half-done" not in row["file"]:
        n_missing = 3 if "results-semicolon" in row["file"] else int(row["missing_count"])  # empty cells
        assert np.isnan(shapes.points[..., 0]).sum() == n_missing
    if scaled := re.search(r"SCALE on (\d+)/", row["quirk"]):
        assert shapes.calibrated.sum() == int(scaled[1])


def test_half_done_file_keeps_what_is_placed(shared):
    placed = np.isfinite(sm.read(shared / "files/tps/tadpole-half-done.TPS").points[..., 0]).sum(axis=1)
    assert dict(zip(*np.unique(placed, return_counts=True), strict=True)) == {0: 487, 8: 2, 23: 1, 68: 5}


def test_ragged_records_can_be_skipped(shared):
    shapes = sm.read(shared / "files/tps/bee-ragged-partscale.TPS", ragged="skip")
    assert shapes.points.shape == (443, 9, 2)
    assert len(set(shapes.ids)) == 96


def test_the_same_points_in_two_formats_agree(shared):
    files = shared / "files"
    table, points = sm.read(files / "imagej/kidney.csv"), sm.read(files / "pts/elastix-style.pts")
    np.testing.assert_array_equal(table.points, points.points)
    both = sm.read([files / "slicer/gorilla-ras.fcsv", files / "slicer/gorilla-lps.json"])
    np.testing.assert_array_equal(*both.points)
    down, up = (sm.read(shared / "data/incisors" / name) for name in ("tooth2.csv", "tooth2.tps"))
    assert down.images == up.images
    for index in (0, 13):
        size = sm.read_radiograph(up.images[index]).shape
        np.testing.assert_array_equal(up.to_pixels(index, size)(up.points[index]), down.points[index])


def test_scheme_files(shared):
    files = shared / "files"
    extra = [files / "sliders/bee-curveslide.csv", files / "sliders/bee-links.NTS"]
    scheme = sm.read(files / "tps/bee-hindwing.TPS", scheme=extra).scheme
    assert [contour.points for contour in scheme.contours] == [(7, *range(11, 23), 3)]
    assert (scheme.is_kind(sm.Kind.CONTOUR).sum(), len(scheme.edges), scheme.edges[0]) == (12, 23, (0, 1))
    jaw = sm.read(files / "nts/mandible-labels.nts", scheme=files / "sliders/mandible-sliders.txt").scheme
    assert jaw.is_kind(sm.Kind.CONTOUR).sum() == 34
    face = sm.read(files / "pts/vxl-face.pts", scheme=files / "crv/vxl-face.crvs").scheme
    assert (len(face.contours), face.contours[7].closed) == (11, True)
    assert face.contours[8].points == (48, 60, 61, 62, 54, 63, 64, 65)
    assert read_scheme(files / "crv/vxl-face.crvs") == face


def test_observers_are_repeats(shared):
    ribs = sm.read(shared / "files/csv-wide/rib-observers.csv")
    assert (set(ribs.covariates["observer"]), np.bincount(ribs.repeats).tolist()) == ({"A", "B"}, [8] * 4)
    doctors = sm.read(shared / "data/cephalograms/two_observers.csv")
    assert (len(doctors), doctors.ids[0], doctors.images[0].stem, doctors.repeats.max()) == (
        600,
        "001",
        "001",
        299,
    )


def test_cardiac_slices_have_two_closed_contours_on_their_images(shared):
    shapes = sm.read(shared / "data/cardiac_slices")
    assert [(len(contour.points), contour.closed) for contour in shapes.scheme.contours] == [(33, True)] * 2
    assert [image.stem for image in shapes.images if image.exists()] == list(shapes.ids)
