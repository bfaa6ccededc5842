"""Nothing lands on the wrong patient, and no file names a folder above the data's own."""

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_shapemodel as sm
from napari_shapemodel.io.tables.covariates import attach_covariates

POINTS = np.random.default_rng(0).uniform(2, 18, (4, 3, 2))
ENDINGS = ["a.csv", "a.tps", "a.pts", "a.mrk.json", "a.json"]


def image(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (20, 20)).save(path)
    return path


@pytest.fixture
def joined(tmp_path):
    def join(text, ids, **others):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        shapes = attach_covariates(
            sm.Landmarks(POINTS[: len(ids)], ids=ids, **others), tmp_path / "table.csv"
        )
        return np.nan_to_num(shapes.covariates["age"], nan=-1).tolist()

    return join


@pytest.mark.parametrize("pattern", ["p{}/IM1.jpg", "C:\\scans\\p{}\\IM1.jpg", "p{}/series/IM1.jpg"])
def test_namesakes_do_not_share_one_image(tmp_path, pattern):
    image(tmp_path / "IM1.jpg"), image(tmp_path / "series/IM1.jpg")
    (tmp_path / "a.tps").write_text("".join(f"LM=1\n1 2\nIMAGE={pattern.format(n)}\n" for n in range(4)))
    images = sm.read(tmp_path / "a.tps").images
    assert len(set(images)) == 4
    assert not any(path.exists() for path in images)
    assert len(set(sm.read(tmp_path / "a.tps").ids)) == 4
    own = image(images[2])
    assert [path for path in sm.read(tmp_path / "a.tps").images if path.exists()] == [own]


def test_a_row_reaches_no_namesake(joined, tmp_path):
    visits = ["baseline/P02", "year5/P02"]
    images = [tmp_path / f"{name}.png" for name in visits]
    assert joined("id,age\nbaseline/P02,60\n", visits, images=images) == [60, -1]
    assert joined("id,age\nP01.right,60\n", ["P01.left", "P01.right"], images=["P01.png"] * 2) == [-1, 60]
    assert joined("id,age\nP01.right,60\nb,1\n", ["P01.left", "b"], images=["P01.png", "b.png"]) == [-1, 1]
    assert joined("id,age\nP\u00a001\u00a0,60\n", ["P 01", "P 02"]) == [60, -1]


def test_thousands_in_a_covariate_are_not_guessed(joined):
    for text in ('id,age\na,"12,500"\nb,900\n', 'id,age\na,"12,500"\nb,"1,250"\n', "id;age\na;12,500\nb;9\n"):
        with pytest.raises(sm.InputError, match="decimals or for thousands"):
            joined(text, "ab")
    assert joined('id,age,kg\na,"12,500",70.5\nb,900,61\n', "ab") == [12500, 900]
    assert joined("id;age;kg\na;12,500;70,5\nb;900;61\n", "ab") == [12.5, 900]


@pytest.mark.parametrize(
    ("text", "ages"),
    [
        ("id,age\nP01,60\n", [60, 60, -1, -1]),
        ("image,age\np02.PNG,60\n", [-1, -1, 60, 60]),
        ("id,Side,age\nP01,L,1\nP01,R,2\nP02,Left,3\n", [2, 1, -1, 3]),
        ("id,structure,age\nP01,left,1\nP02,,3\n", [-1, 1, 3, 3]),
        ("id,age\nP01 left,1\nP01.right,2\nP02,3\n", [2, 1, 3, 3]),
    ],
)
def test_rows_by_image_or_by_structure(joined, text, ages):
    ids, sides = ["P01 right", "P01 left", "P02 right", "P02 left"], ["right", "left"] * 2
    images = [f"{name[:3]}.png" for name in ids]
    assert joined(text, ids, images=images, covariates={"structure": sides}) == ages
    with pytest.raises(sm.InputError, match=r"differing rows for 'P01'.*'side' column"):
        joined("id,side,age\nP01,1,5\nP01,2,6\n", ids, covariates={"structure": sides})


@pytest.mark.parametrize("name", ENDINGS)
@pytest.mark.parametrize(
    ("where", "found"),
    [("Smith/hips", True), ("Smith/hips/out", True), ("Smith/out", True), ("", False), ("far/away", False)],
)
def test_no_folder_above_the_data_is_written(tmp_path, name, where, found):
    images = [image(tmp_path / f"Smith/hips/p{n}/IM1.png") for n in range(4)]
    sm.write(sm.Landmarks(POINTS, images=images), tmp_path / where / name)
    texts = [path.read_text() for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".png"]
    assert not any("Smith" in text or tmp_path.name in text for text in texts)
    options = {} if found else {"images": tmp_path / "Smith/hips"}
    assert list(sm.read(tmp_path / where / name, **options).images) == images


@pytest.mark.parametrize("name", ENDINGS)
@pytest.mark.parametrize("structures", [["right", "left"], ["11", "21"]])
def test_structures_round_trip(tmp_path, name, structures):
    shapes = sm.Landmarks(
        POINTS,
        ids=[f"{film} {structure}" for film in "ab" for structure in structures],
        images=[image(tmp_path / f"{film}.png") for film in "aabb"],
        mirrored=[False, True] * 2,
        covariates={"structure": structures * 2},
    )
    sm.write(shapes, tmp_path / name)
    back = sm.read(tmp_path / name)
    assert (back.ids, back.images, list(back.mirrored)) == (shapes.ids, shapes.images, [False, True] * 2)
    assert list(back.covariates["structure"]) == structures * 2


@pytest.mark.parametrize("name", ENDINGS)
def test_frames_of_a_stack_are_found_again(tmp_path, name):
    tifffile.imwrite(tmp_path / "cine.tif", np.zeros((4, 20, 20), np.uint8), photometric="minisblack")
    frames = [tmp_path / f"cine#{number}.tif" for number in range(1, 5)]
    sm.write(sm.Landmarks(POINTS, images=frames), tmp_path / "out" / name)
    back = sm.read(tmp_path / "out" / name)
    assert list(back.images) == frames
    np.testing.assert_array_equal(back.points, POINTS)


def test_an_image_that_is_not_found_keeps_its_folder(tmp_path):
    (tmp_path / "a.csv").write_text("image,x1,y1,x2,y2\nvisit2/P01.png,1,2,3,4\n")
    assert sm.read(tmp_path / "a.csv").images == (tmp_path / "visit2/P01.png",)
