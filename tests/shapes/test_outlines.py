import numpy as np
import pytest
from helpers.outlines import blobs, dice, filled, laps, nearest, turned
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from typer.testing import CliRunner

import napari_shapemodel as sm
from napari_shapemodel.base.errors import SpecimenError
from napari_shapemodel.cli import app
from napari_shapemodel.io.masks import pair_masks, read_masks
from napari_shapemodel.io.samples import hands
from napari_shapemodel.shapes.masks import trace_mask
from napari_shapemodel.shapes.outlines import Tracing, area, corresponding_points, without_faulty

SIZE = (130, 200)


def two_bones(n_shapes=6):
    """(n_shapes, 2, 200, 2) A large and a small outline, side by side within SIZE."""
    large, small = (blobs(laps(n_shapes, 200), seed=seed) for seed in (0, 1))
    return np.stack([0.25 * large + [55, 45], turned(0.17 * small, 60) + np.array([150, 80])], axis=1)


def points_of(outlines, **options):
    return corresponding_points(
        [Tracing(f"s{k}", list(own)) for k, own in enumerate(outlines)], 32, **options
    )


@pytest.fixture
def folder(tmp_path):
    for name in ("masks", "images"):
        (tmp_path / name).mkdir()
    for number, outlines in enumerate(two_bones(), 1):
        Image.fromarray(filled(outlines, SIZE)).save(tmp_path / "masks" / f"Bone {number}_mask.PNG")
        Image.new("L", SIZE[::-1]).save(tmp_path / "images" / f"bone {number}.jpg")
    return tmp_path


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.sampled_from([10, 180]))
def test_start_direction_order_of_parts_and_pose_change_nothing(seed, most_degrees):
    rng, outlines = np.random.default_rng(seed), two_bones()
    degrees = rng.uniform(-most_degrees, most_degrees, len(outlines))
    shuffled = [
        [
            turned(np.roll(part, rng.integers(200), axis=0)[:: rng.choice([1, -1])], angle)
            for part in rng.permutation(own)
        ]
        for own, angle in zip(outlines, degrees, strict=True)
    ]
    found = np.array(
        [turned(shape, -a) for shape, a in zip(points_of(shuffled).points, degrees, strict=True)]
    )
    places = []
    for shape, own in zip(found.reshape(6, 2, 32, 2), outlines, strict=True):
        parts = shape[np.argsort(shape[:, :, 0].mean(axis=1))]
        fits = [nearest(part, np.vstack([true, true[:1]])) for part, true in zip(parts, own, strict=True)]
        assert max(distances.max() for distances, _ in fits) < 0.02
        places.append([np.exp(2j * np.pi * place / 200) for _, place in fits])
    assert np.abs(np.angle(places / np.mean(places, axis=0))).max() < 0.3
    assert len({shape[:32, 0].mean() < 100 for shape in found}) == 1


def test_outlines_are_numbered_from_the_left_and_run_clockwise_from_the_top():
    shapes = points_of(two_bones()[:, ::-1])
    left, right = shapes.points.mean(axis=0).reshape(2, 32, 2)
    assert left[:, 0].max() < right[:, 0].min()
    assert area(left) > 0 < area(right)
    assert left[:, 1].argmin() == right[:, 1].argmin() == 0
    assert set(shapes.scheme.kinds) == {sm.Kind.LANDMARK}


@pytest.mark.parametrize("others", [[0], [1, 4]])
def test_specimens_of_the_other_side_are_marked(others):
    outlines = two_bones()
    expected = sm.align(points_of(outlines)).distances
    outlines[others, ..., 0] *= -1
    shapes = points_of(outlines)
    assert np.flatnonzero(shapes.mirrored).tolist() == others
    assert np.allclose(sm.align(shapes).distances, expected, atol=0.003)


def test_a_symmetric_bone_is_never_turned_end_for_end():
    rng, angles = np.random.default_rng(0), 2 * np.pi * laps(1, 100)[0]
    ellipse = np.c_[np.cos(angles), 3 * np.sin(angles)]
    outlines = [[turned(ellipse + rng.normal(0, 0.01, (100, 2)), rng.uniform(-20, 20))] for _ in range(20)]
    shapes = points_of(outlines)
    assert (shapes.points[:, 0, 1] < -2.5).all()
    assert not shapes.mirrored.any()


def test_bent_shafts_in_any_pose_are_told_end_from_end():
    bones = [turned(bone, 47 * k) for k, bone in enumerate(hands().points)]
    starts = points_of([[bone] for bone in bones]).points[:, 0]
    places = np.array(
        [np.linalg.norm(bone - start, axis=1).argmin() for bone, start in zip(bones, starts, strict=True)]
    )
    assert np.abs((places - places[0] + 25) % 50 - 25).max() <= 2


def test_teeth_that_shift_as_wholes_are_matched_and_keep_their_tips(shared):
    mouths = sm.read(shared / "data" / "incisors" / "landmarks.csv").points.reshape(-1, 8, 40, 2)
    rng = np.random.default_rng(0)
    made = corresponding_points([Tracing("", rng.permutation(mouth)) for mouth in mouths]).points
    made = made.reshape(-1, 8, 64, 2)
    order = np.linalg.norm(mouths[0].mean(axis=1)[:, None] - made[0].mean(axis=1), axis=2).argmin(axis=1)
    for teeth, own in zip(made[:, order], mouths, strict=True):
        for tooth, true in zip(teeth, own, strict=True):
            assert nearest(true, np.vstack([tooth, tooth[:1]]))[0].max() < 20  # a tooth is about 300 long


def test_matching_by_bending_makes_landmarks_that_follow_a_stretch():
    stretches = np.array([[[1, tall]] for tall in np.linspace(0.7, 1.3, 6)])
    outlines = (two_bones()[0, 0] * stretches)[:, None]
    normal, bending = (points_of(outlines, criterion=criterion) for criterion in ("normal", "bending"))
    assert (bending.points / stretches).var(axis=0).sum() < 0.1 * (normal.points / stretches).var(
        axis=0
    ).sum()
    assert not bending.scheme.has_pseudo_landmarks
    assert set(normal.scheme.kinds) == {sm.Kind.CONTOUR}


def test_a_single_outline_is_spaced_evenly():
    gaps = np.linalg.norm(np.diff(points_of([two_bones()[0, :1]]).points[0], axis=0), axis=1)
    assert np.ptp(gaps) < 0.1 * gaps.mean()


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda own: [], "Nothing is outlined in 's2'"),
        (lambda own: own[:1], "fewer than the expected 2 outlines in 's2'"),
        (lambda own: [own[0], own[1] / 20], "fewer than the expected 2 outlines in 's2'"),
        (lambda own: [*own, own[1] + 90], "more than the expected 2 outlines in 's2'"),
        (lambda own: [own[0], np.array([[0.0, 0], [40, 40], [40, 0], [0, 40]])], "crosses itself in 's2'"),
        (lambda own: [own[0], own[1] * np.nan], "not placed in 's2'"),
    ],
)
def test_a_faulty_specimen_is_named_and_can_be_left_out(damage, words):
    tracings = [Tracing(f"s{k}", damage(own) if k == 2 else list(own)) for k, own in enumerate(two_bones())]
    with pytest.raises(SpecimenError, match=words):
        corresponding_points(tracings)
    kept, (reason,) = without_faulty(tracings)
    assert [tracing.id for tracing in kept] == ["s0", "s1", "s3", "s4", "s5"]
    assert words in reason


def test_the_number_of_parts_can_be_given():
    assert np.array_equal(points_of(two_bones(), n_parts=1).points, points_of(two_bones()[:, :1]).points)


def specks_and_holes(mask):
    spoilt = mask.copy()
    spoilt[42:48, 50:58] = 0
    spoilt[100:103, 20:23] = spoilt[0, 0] = spoilt[5, 190] = 255
    return spoilt


@pytest.mark.parametrize(
    "saved",
    [
        specks_and_holes,
        lambda mask: mask > 0,
        lambda mask: 255 - mask,
        lambda mask: 1 + mask // 255,
        lambda mask: (mask > 0) * np.where(np.arange(200) < 110, 7, 300),
        lambda mask: (mask > 0) * np.where(np.arange(200) < 110, 0.25, 1.0),
        lambda mask: gaussian_filter(mask / 255, 0.8),
        lambda mask: np.clip(mask + np.random.default_rng(0).integers(-9, 9, SIZE), 0, 255),
    ],
)
def test_masks_give_the_true_outlines_however_they_are_saved(saved):
    truth = two_bones()
    shapes = points_of([trace_mask(saved(filled(own, SIZE))) for own in truth[:3]])
    for shape, own in zip(shapes.points, truth, strict=False):
        for part, true in zip(shape.reshape(2, 32, 2), own, strict=True):
            distances = nearest(part, np.vstack([true, true[:1]]))[0]
            assert distances.max() < 0.7 and distances.mean() < 0.25


def test_touching_labels_stay_apart_and_the_border_closes_an_outline():
    mask = np.zeros((30, 40), dtype=int)
    mask[:20, 5:15], mask[:20, 15:35] = 1, 2
    assert [abs(area(outline)) for outline in trace_mask(mask)] == pytest.approx([400, 200], rel=0.01)
    assert trace_mask(np.zeros((5, 5))) == trace_mask(np.ones((5, 5))) == []


def test_a_radiograph_is_not_taken_for_a_mask():
    with pytest.raises(sm.InputError, match="many greys"):
        trace_mask(np.random.default_rng(0).integers(0, 255, SIZE))


def test_masks_pair_by_name_from_any_of_their_folders(folder):
    expected = [(f"Bone {k}_mask.PNG", f"bone {k}.jpg") for k in range(1, 7)]
    for arguments in ([folder], [folder / "masks"], [folder / "masks", folder / "images"]):
        assert [(mask.name, image.name) for mask, image in pair_masks(*arguments)] == expected
    for mask in list((folder / "masks").iterdir()):
        mask.rename(folder / "images" / mask.name)
    assert [(mask.name, image.name) for mask, image in pair_masks(folder / "images")] == expected


@pytest.mark.parametrize(
    "text",
    [
        "image,mask\nbone 2.jpg,Bone 1_mask.PNG\nbone 1.jpg,Bone 2_mask.PNG\n",
        "Our pairs\n\nMask file;Radiograph;mask_sha256\r\n"
        "bone 1_MASK;Bone 2;0\r\n;;\r\nbone 2_mask;bone 1;1\r\n",
        "id\timage\tsegmentation\n1\timages\\bone 2.jpg\tmasks/Bone 1_mask.PNG\n"
        "2\tbone 1.jpg\tBone 2_mask.PNG",
    ],
)
def test_a_table_overrides_the_names(folder, text):
    (folder / "table.csv").write_text(text)
    for pairs in (pair_masks(folder / "table.csv"), pair_masks(folder / "masks", pairs=folder / "table.csv")):
        assert [(mask.stem, image.stem) for mask, image in pairs] == [
            ("Bone 1_mask", "bone 2"),
            ("Bone 2_mask", "bone 1"),
        ]


def test_what_cannot_be_paired_is_named(folder):
    (folder / "images" / "bone 3.jpg").unlink()
    with pytest.raises(sm.InputError, match="Bone 3_mask"):
        read_masks(folder / "masks", folder / "images")
    Image.new("L", (200, 200)).save(folder / "images" / "bone 3.jpg")
    with pytest.raises(sm.InputError, match="'bone 3' is 200 x 130 pixels"):
        read_masks(folder)
    for text, words in [("a,b\n1,2", "call two of them"), ("image,mask\nbone 1.jpg,lost.png", "'lost.png'")]:
        (folder / "pairs.csv").write_text(text)
        with pytest.raises(sm.InputError, match=words):
            read_masks(folder)
    with pytest.raises(sm.InputError, match="no folder"):
        read_masks(folder / "absent")


def test_a_reduced_mask_gives_points_in_the_pixels_of_its_radiograph(folder):
    small = read_masks(folder)
    Image.new("L", (600, 390)).save(folder / "images" / "bone 3.jpg")
    assert np.allclose(read_masks(folder).points[2], 3 * small.points[2] + 1, atol=1e-6)


def test_the_commands_go_from_masks_to_slid_points(folder):
    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)))

    Image.new("L", SIZE[::-1]).save(folder / "masks" / "Bone 2_mask.PNG")
    made, slid = folder / "points.csv", folder / "slid.tps"
    assert "'bone 2'" in str(run("outline", folder, "--out", made).exception)
    assert not made.exists()
    assert (
        "'bone 2'; left out" in run("outline", folder, "--out", made, "--points", 20, "--skip-faulty").output
    )
    shapes = sm.read(made)
    assert shapes.points.shape == (5, 40, 2)
    assert shapes.images[1] == folder / "images" / "bone 3.jpg"
    assert run("slide", made, "--out", slid, "--anchors", "", "--criterion", "bending").exit_code == 0
    sliding = shapes.replace(scheme=shapes.scheme.with_anchors([]))
    assert np.allclose(sm.read(slid).points, sm.slide(sliding, "bending").points)
    assert "would overwrite" in str(run("slide", made, "--out", made).exception)


def test_the_chests_go_from_masks_to_a_model_unattended(shared):
    table = shared / "data" / "chests" / "pairs.csv"
    shapes = read_masks(table)
    assert shapes.points.shape == (50, 128, 2)
    assert not shapes.mirrored.any()
    for lungs, (mask, image) in zip(shapes.points.reshape(50, 2, 64, 2), pair_masks(table), strict=True):
        assert image.stem in shapes.ids
        assert lungs[0, :, 0].mean() < lungs[1, :, 0].mean()
        with Image.open(mask) as truth:
            ours = Image.new("L", truth.size)
            for lung in lungs:
                ImageDraw.Draw(ours).polygon(lung.round().ravel().tolist(), fill=255)
            assert dice(np.asarray(ours), np.asarray(truth)) > 0.99
    assert sm.fit(shapes, method="qmaf").autocorrelation[0] > 0.9


def test_bones_cut_from_one_mask_are_one_subject(tmp_path):
    (tmp_path / "masks").mkdir()
    rows, columns = np.mgrid[:60, :120]
    for number in range(4):
        bones = [
            ((columns - x) / (15 + number + x / 30)) ** 2 + ((rows - 30) / 10) ** 2 < 1 for x in (30, 90)
        ]
        Image.fromarray(bones[0] | bones[1]).save(tmp_path / "masks" / f"{number}.png")
    line = ["outline", str(tmp_path / "masks"), "--separately", "--out", str(tmp_path / "bones.csv")]
    assert CliRunner().invoke(app, line).exit_code == 0
    assert sm.leave_one_out(sm.read(tmp_path / "bones.csv")).folds.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
