"""Small synthetic files of each format, with their right values."""

import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi

import napari_shapemodel as sm

TRIANGLE = [[1.5, 2.0], [3.0, 4.25], [5.0, -6.0]]
ROWS = "1.5 2\n3 4.25\n5 -6\n"
ASF = "# shape\n3\n0 0 .1 .2 0 2 1\n0 0 .3 .4 1 0 2\n0 0 .5 .9 2 1 0\n# host image\nbone.png\n"
SAMPLES = {
    "a.tps": f"LM=3\n{ROWS}IMAGE=a.png\nID=a\nSCALE=0.5\n",
    "lower.TPS": f"lm = 3\r\n\r\n{ROWS}scale=\r\nid=a=b\r\n",
    "commas.tps": "LM=3\n1,5 2,0\n3,0 4,25\n5,0 -6,0\nSCALE=0,5",
    "pairs.tps": "LM=3\r1.5,2\r3, 4.25\r5.,-6.\r",
    "curves.tps": "LM=1\n1.5 2\nCURVES=1\nPOINTS=2\n3 4.25\n5 -6\n",
    "outline.tps": f"LM=0\nOUTLINES=1\nPOINTS=3\n{ROWS}",
    "tps.txt": f"LM=3\n{ROWS}",
    "a.pts": f"version: 1\n// remark\nimage_size_x: 9\nn_points: 3\n{{\n{ROWS}}}",
    "old.pts": f"3\n{ROWS}",
    "a.nts": '" remark\n1 1L 6 0 DIM=2\nleft hand\n1.5 2 3\n4.25 5 -6\n',
    "begin.nts": "1 1B 6L 1 -999 dim=2\nx1 y1 x2 y2 x3 y3\na 1.5 2 3 4.25 5 -6\n",
    "rows.nts": f"1 3 2 0 DIM=2\n{ROWS}",
    "morphologika.txt": "[Individuals]\n1\n[LANDMARKS]\n3\n[dimensions]\n2\n"
    f"[names]\na b\n[rawpoints]\n'a\n{ROWS}",
    "stereomorph.txt": "<shapes type=list>\n\t<scaling type=vector >NA</scaling>\n"
    "\t<landmarks.pixel type=matrix rownames=TRUE nrow=3 ncol=2 >\n"
    "\t\tthe tip\t1.5\t2\n\t\tb\t3\t4.25\n\t\tc\t5\t-6\n\t</landmarks.pixel>\n</shapes>\n",
    "coco.json": json.dumps(
        {
            "images": [{"id": 4, "file_name": "a.png"}],
            "categories": [{"id": 1, "keypoints": ["a", "b", "c"], "skeleton": [[1, 2]]}],
            "annotations": [
                {"image_id": 4, "category_id": 1, "keypoints": [1.5, 2, 2, 3, 4.25, 1, 5, -6, 2]}
            ],
        }
    ),
    "a.fcsv": "# Markups fiducial file version = 5.6\n# CoordinateSystem = LPS\n"
    + "".join(f'n,{x},{y},7,0,0,0,1,1,1,0,"p,{x}",,,2,0\n' for x, y in TRIANGLE),
    "slicer3.fcsv": "# Fiducial List file\n# columns = label,x,y,z,sel,vis\n"
    + "".join(f"p{x},{x},{y},7,1,1\n" for x, y in TRIANGLE),
    "a.mrk.json": json.dumps({"markups": [{"controlPoints": [{"position": [*xy, 7]} for xy in TRIANGLE]}]}),
    "napari.csv": "index,axis-0,axis-1\n0,2,1.5\n1,4.25,3\n2,-6,5\n",
    "retyped.csv": "Index,Axis 0,Axis 1\n(n),(px),(m)\n0,2,1.5\n1,4.25,3\n2,-6,5\n",
    "results.csv": " ,Area,X,Y,Slice\n1,0,1.5,2,1\n2,0,3,4.25,1\n3,0,5,-6,1\n",
    "bare.txt": ROWS,
    "one-line.tps": "LM=3\n1.5 2 3 4.25\n5 -6\n\x1a",
    "coded.nts": f"1 3 2 1 NA DIM=2\n{ROWS}",
    "no-columns.fcsv": "# Fiducial List file\n# numPoints = 3\n"
    + "".join(f"p{x},{x},{y},7,1,1\n" for x, y in TRIANGLE),
    "Results.xls": " \tX\tY\n1\t1.5\t2\n2\t3\t4.25\n3\t5\t-6\n",
    "pandas.csv": ",0,1,2,3,4,5\n0,1.5,2,3,4.25,5,-6\n",
    "unindexed.csv": "0,1,2,3,4,5\n1.5,2,3,4.25,5,-6\n",
    "no-z.csv": "x,y,z\n1.5,2,\n3,4.25,\n5,-6,\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_same_triangle(saved, name):
    np.testing.assert_array_equal(sm.read(saved(name, SAMPLES[name]), dims=2).points, [TRIANGLE])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["é", "Kühl ñ", "São_1°"])
def test_accents(saved, encoding, name):
    assert sm.read(saved("a.tps", f"LM=3\n{ROWS}ID={name}\n".encode(encoding))).ids == (name,)


def test_valid_utf8_is_never_taken_for_another_encoding(saved):
    assert sm.read(saved("a.csv", "id,x1,y1,x2,y2\n涸抖舅溉涸抖,1,2,3,4")).ids == ("涸抖舅溉涸抖",)


def test_long_runs_of_blank_lines_are_no_burden(saved):
    assert sm.read(saved("a.tps", f"LM=3\n{ROWS}ID=a" + "\n" * 300_000)).ids == ("a",)


def test_only_the_exact_marker_is_missing(saved):
    path = saved("a.tps", "LM=5\n-1 -1\n-1 5\n-1.00000 -1.00000\nNA NA\n-2 -2\nSCALE=2\n")
    assert np.isnan(sm.read(path).corrected()[0, :, 0]).tolist() == [True, False, True, True, False]
    assert np.isnan(sm.read(path, missing=np.nan).points).sum() == 2


def test_curves_become_contours(saved):
    path = saved("a.tps", f"LM=1\n0 0\nCURVES=1\nPOINTS=3\n{ROWS}OUTLINES=1\nPOINTS=3\n{ROWS}")
    scheme = sm.read(path).scheme
    assert scheme.contours == (sm.Contour((1, 2, 3)), sm.Contour((4, 5, 6), closed=True))
    assert np.flatnonzero(scheme.is_kind(sm.Kind.CONTOUR)).tolist() == [2, 4, 5, 6]
    assert sm.read(path, curves=False).n_points == 1


def test_paths_from_another_computer_keep_only_the_name(saved, tmp_path):
    folder = "C:\\Users\\Private\\scans"
    path = saved(
        "a.tps", f"LM=3\n{ROWS}IMAGE={folder}\\A.PNG\nLM=3\n{ROWS}IMAGE={folder}\\b.png\nID={folder}\\b.png"
    )
    image = saved("images/a.png", b"found by name")
    shapes = sm.read(path)
    assert (shapes.images, shapes.ids) == ((image, tmp_path / "b.png"), ("A", "b.png"))
    assert "Private" not in sm.write(shapes, tmp_path / "out.csv")[0].read_text()
    assert sm.read(path, images=saved("other/b.png", b"b").parent).images[1] == tmp_path / "other/b.png"


def test_images_of_one_name_are_told_apart_by_their_folders(saved):
    images = saved("left/1.png", b"l"), saved("right/1.png", b"r")
    text = "".join(f"LM=3\n{ROWS}IMAGE=D:\\study\\{side}\\1.png\n" for side in ("left", "right"))
    assert sm.read(saved("a.tps", text)).images == images


def test_a_folder_is_matched_to_its_images_and_curves(saved, tmp_path):
    for name in ("hip10", "hip2", "._hip2"):
        saved(f"{name}.pts", SAMPLES["a.pts"])
    image = saved("HIP10.png", b"image")
    saved("notes.txt", "not landmarks")
    saved("hip.crvs", "curves: { curve: { name: head open: false indices: { 2 : 0 } } }")
    shapes = sm.read(tmp_path, origin=1)
    assert (shapes.ids, shapes.images, shapes.frame.origin) == (("hip2", "hip10"), (None, image), 1)
    assert shapes.scheme.contours == (sm.Contour((2, 1, 0), True, "head"),)
    saved("odd.pts", "2\n1 2\n3 4\n")
    with pytest.raises(sm.InputError, match=r"'odd' \(odd.pts\) has 2 points where the others have 3"):
        sm.read(tmp_path)
    assert len(sm.read(tmp_path, ragged="skip")) == len(sm.read(tmp_path / "hip*.pts")) == 2


def test_fractions_are_analysed_at_the_aspect_of_their_image(saved, tmp_path):
    path = saved("a.asf", ASF)
    with pytest.raises(sm.InputError, match="fraction"):
        sm.read(path).corrected()
    Image.new("L", (200, 100)).save(tmp_path / "bone.png")
    shapes = sm.read(path)
    assert (shapes.points[0, 0].tolist(), shapes.scheme.contours[0].closed) == ([0.1, 0.2], True)
    np.testing.assert_allclose(shapes.corrected(), [[[20, 20], [60, 40], [100, 90]]])


def test_stereomorph_points_are_matched_by_name(saved, tmp_path):
    whole = SAMPLES["stereomorph.txt"]
    saved("a.txt", whole.replace("nrow=3", "nrow=2").replace("\t\tb\t3\t4.25\n", ""))
    saved("b.txt", whole)
    shapes = sm.read(tmp_path)
    assert shapes.scheme.names == ("the tip", "b", "c")
    np.testing.assert_array_equal(shapes.points, [[TRIANGLE[0], [np.nan] * 2, TRIANGLE[2]], TRIANGLE])


def test_unplaced_slicer_points_are_missing(saved):
    shapes = sm.read(saved("a.fcsv", SAMPLES["a.fcsv"].replace(",2,0\n", ",0,0\n", 1)))
    assert (shapes.frame.axes, np.isnan(shapes.points[0, :, 0]).tolist()) == ("LPS", [True, False, False])


def test_morphologika_labels_groups_and_wireframe(saved):
    more = "[labels]\nSex Age\n[labelvalues]\nF 31\n[groups]\nwild 1\n[wireframe]\n1 3\n"
    shapes = sm.read(saved("a.txt", SAMPLES["morphologika.txt"] + more))
    assert {name: column[0] for name, column in shapes.covariates.items()} == {
        "Sex": "F",
        "Age": 31,
        "group": "wild",
    }
    assert (shapes.ids, shapes.scheme.edges) == (("a b",), ((0, 2),))


def selection(kind, position=0):
    roi = ImagejRoi.frompoints(np.abs(TRIANGLE))
    roi.roitype, roi.position = kind, position
    return roi.tobytes()


def test_imagej_areas_count_from_pixel_corners_and_slices_are_specimens(saved, tmp_path):
    area = sm.read(saved("a.roi", selection(ROI_TYPE.POLYGON)))
    np.testing.assert_array_equal(area.to_pixels(0, (9, 9))(area.points[0]), np.abs(TRIANGLE) - 0.5)
    with zipfile.ZipFile(tmp_path / "RoiSet.zip", "w") as archive:
        for position in (1, 2):
            archive.writestr(f"{position}.roi", selection(ROI_TYPE.POINT, position))
    np.testing.assert_array_equal(sm.read(tmp_path / "RoiSet.zip").points, np.abs([TRIANGLE] * 2))


def test_sliders_make_a_loop_and_a_list_gives_names(saved):
    sliders = saved("sliders.csv", '"","before","slide","after"\n"1",3,1,2\n"2",1,2,3\n"3",2,3,1\n')
    scheme = sm.read(
        saved("a.tps", SAMPLES["a.tps"]), scheme=[sliders, saved("n.txt", "tip\nleft base\nend")]
    ).scheme
    assert (scheme.names, scheme.contours[0].closed) == (("tip", "left base", "end"), True)
    assert scheme.neighbours.tolist() == [[0, 1], [0, 2], [1, 2]]


def test_a_study_is_read(tmp_path):
    Image.new("L", (20, 10)).save(tmp_path / "007.png")
    study = sm.Study.create(tmp_path, sm.Scheme.numbered(3))
    study.place(study.images[0], 1, (4, 5))
    for shapes in (sm.read(tmp_path), sm.read(tmp_path, observer=study.observer)):
        assert (shapes.ids, shapes.points[0, 1].tolist()) == (("007",), [4, 5])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tps", "", "a.tps: the file is empty"),
        ("a.tps", bytes(range(256)), "a.tps: this is not a text file"),
        ("a.tps", f"LM=3\n{ROWS}LM=3\n1 2\n", "a.tps, line 5: 3 points are declared but 1 follow"),
        ("a.tps", f"LM=999999999999\n{ROWS}", "line 1: 999999999999 points are declared"),
        ("a.tps", "LM=2\n1 2\n3 x\n", "line 3: 'x' is not a finite number"),
        ("a.tps", "LM=2\n1 2\n3 inf\n", "line 3: 'inf' is not a finite number"),
        ("a.tps", "LM=2\n1 2\n3\n", "line 3: a point has 1 coordinate;"),
        ("a.tps", "LM=1\n1 2\nCURVES=2\nPOINTS=1\n1 2\n", "fewer curves than it declares"),
        ("a.tps", "LM=1\n1 2\nID=a\n3 4\n", "line 4: numbers follow ID="),
        ("a.pts", "version: 1\nn_points: 3\n{\n1 2\n", "line 3: the points are not between braces"),
        ("a.asf", "2000000000\n0 0 .1 .2 0 2 1\n", "line 1: 2000000000 points are declared"),
        ("a.nts", "1 1 6 0\n1 2 3 4 5 6.5\n", r"dims=2 or 3"),
        ("a.nts", "1 2 4 0 DIM=2\n1 2 3 4\n", "line 1: 2 rows of 4 values are declared"),
        ("a.nts", "1 2 4 0 DIM=2\n1 2 3 4\n1 x 3 4\n", "line 3: 'x'"),
        ("a.json", '{"markups": [\n{"controlPoints": [', "line 2: the JSON is damaged"),
        ("a.json", "[" * 100_000, "the JSON is damaged"),
        ("a.xlsx", "PK not a workbook", "the workbook is damaged"),
        ("a.roi", "Iout", "damaged or cut short"),
        ("a.png", "image", "this is an image"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_refusals_name_the_file_and_line(saved, name, content, message):
    with pytest.raises(sm.InputError, match=message):
        sm.read(saved(name, content))


FUZZED = {name: text.encode() for name, text in SAMPLES.items()} | {
    "a.asf": ASF.encode(),
    "a.roi": selection(ROI_TYPE.POLYGON),
    "long.csv": b"id,observer,landmark,x,y,scale,estimated\n"
    b"a,A,1,1,2,.5,1\na,A,2,3,4,.5,1\nb,A,1,5,6,,\nb,A,2,7,8,,",
    "wide.csv": b"id;sex;x1;y1;x2;y2\n01;f;1,5;2;3;4\n02;m;5;6;7;8\n",
    "bare.csv": b"a,1,2,3,4,5,6,7,8\nb,2,3,4,5,6,7,8,9\n",
    "noted.tps": f"LM=3\n{ROWS}".encode()
    + b'COMMENT=shapemodel {"map":[[1,0],[-1,9]],"frame":{"y_up":false},'
    b'"scale":[1,2],"estimated":[0],"covariates":{"a":1},"scheme":{"names":3,"contours":[{"points":[0,1]}]}}',
}
PIECES = [b"", b"\n", b"\r", b"\0", b"\xff", b"1e999", b"9" * 30, b"nan", b"null", b"[]", "²".encode()]
PIECES += [bytes([byte]) for byte in b' \t,;"=-0.{}[]<:x#']


@pytest.mark.parametrize("name", FUZZED)
@settings(max_examples=25)
@given(random=st.randoms(use_true_random=True))
def test_only_refusals_escape(tmp_path_factory, name, random):
    path = tmp_path_factory.getbasetemp() / name
    for _ in range(4):
        data = bytearray(FUZZED[name])
        for _ in range(random.randint(1, 3)):
            at = random.randint(0, len(data))
            data[at : at + random.choice([0, 1, 1, 2, 5, 20, 999])] = random.choice(PIECES)
        path.write_bytes(data)
        try:
            shapes = sm.read(path)
        except sm.InputError as error:
            assert str(error).endswith(".")
        else:
            assert len(shapes) and not np.isinf(shapes.points).any()


def test_tps_files_joined_end_to_end(saved):
    joined = sm.read(saved("a.tps", f"\ufeffLM=3\n{ROWS}ID=a\n" * 2))
    np.testing.assert_array_equal(joined.points, [TRIANGLE] * 2)


def test_a_grey_value_that_recurs_does_not_name_points(saved):
    rows = "".join(f"{n + 1},{grey},{n},{n * n}\n" for n, grey in enumerate([90, 14, 77, 14, 3]))
    shapes = sm.read(saved("Results.csv", " ,Mean,X,Y\n" + rows))
    assert shapes.points.tolist() == [[[n, n * n] for n in range(5)]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "id,x1,y1,x2,y2,x3,y3\na,1,2,3,4,5,6\nb,1,2,3,4"),
        ("a.fcsv", SAMPLES["a.fcsv"][:-26]),
        ("a.fcsv", SAMPLES["no-columns.fcsv"].replace("= 3", "= 4")),
    ],
)
def test_a_file_that_was_cut_short_is_refused(saved, name, text):
    with pytest.raises(sm.InputError, match=f"{name}.*again"):
        sm.read(saved(name, text))


@pytest.mark.parametrize("name", ["a.tps", "a.csv", "a.pts", "a.mrk.json"])
def test_half_a_point_is_written_as_missing(tmp_path, name):
    sm.write([[[1, 2], [3, np.nan], [np.nan, 6]]], tmp_path / name, layout="wide")
    np.testing.assert_array_equal(sm.read(tmp_path / name).points, [[[1, 2], [np.nan] * 2, [np.nan] * 2]])


@pytest.mark.parametrize(
    "sliders", ['"before","slide","after"\n"1","2","3"', "slide,after,before,note\n2,3,1,ok"]
)
def test_sliders_as_spreadsheets_save_them(saved, sliders):
    scheme = sm.read(saved("a.pts", SAMPLES["a.pts"]), scheme=saved("sliders.csv", sliders)).scheme
    assert (scheme.names, scheme.contours[0].points) == (("1", "2", "3"), (0, 1, 2))


def test_one_observer_of_a_table(saved):
    path = saved("a.csv", "id,rater,x1,y1,x2,y2\na,first,1,2,3,4\na,second,5,6,7,8\n")
    assert sm.read(path, observer="second").points.tolist() == [[[5, 6], [7, 8]]]
    with pytest.raises(sm.InputError, match="'first', 'second'"):
        sm.read(path, observer="third")


def test_a_landmark_file_lends_its_scheme(tmp_path):
    points = np.arange(24.0).reshape(2, 6, 2)
    scheme = sm.Scheme.outline(6, anchors=[0])
    sm.write(sm.Landmarks(points, scheme), tmp_path / "first.tps")
    sm.write(points, tmp_path / "second.csv")
    assert sm.read(tmp_path / "second.csv", scheme=tmp_path / "first.tps").scheme == scheme
