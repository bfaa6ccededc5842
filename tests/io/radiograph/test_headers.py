"""What DICOM PS3.3 and ImageJ say of spacing, greys, sides and frames."""

import numpy as np
import pydicom
import pytest
import tifffile
from helpers.dicom import DEEP, PATIENT, dicom
from hypothesis import given
from hypothesis import strategies as st
from imagecodecs import jpeg2k_encode, jpeg_encode
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pydicom import Dataset, uid
from pydicom.pixels import apply_windowing

import napari_shapemodel as sm
from napari_shapemodel.io.radiograph import (
    frame_path,
    group_by_patient,
    image_digest,
    list_radiographs,
    read_header,
    read_radiograph,
)

STACK = np.array([np.roll(DEEP, 3 * frame, axis=1) for frame in range(11)])
MAGNIFICATION = "EstimatedRadiographicMagnificationFactor"


def item(**tags):
    data = Dataset()
    data.update(tags)
    return [data]


@pytest.mark.parametrize(
    ("tags", "spacing", "source"),
    [
        ({"NominalScannedPixelSpacing": [0.2, 0.1]}, (0.1, 0.2), "NominalScannedPixelSpacing"),
        ({"ImagerPixelSpacing": [0.25, 0.25], MAGNIFICATION: 1.25}, (0.2, 0.2), MAGNIFICATION),
        (
            {"ImagerPixelSpacing": [0.25, 0.25], "PixelSpacing": [0.22, 0.22], MAGNIFICATION: 1.25},
            (0.22, 0.22),
            "PixelSpacing",
        ),
        ({"ImagerPixelSpacing": [0.25, 0.25], MAGNIFICATION: 0}, (0.25, 0.25), "ImagerPixelSpacing"),
    ],
)
def test_spacing_names_its_source(tmp_path, tags, spacing, source):
    header = read_header(dicom(tmp_path / "a", **tags))
    assert (header.spacing, header.spacing_source) == (pytest.approx(spacing), source)


def test_an_enhanced_file_gives_each_frame_its_groups(tmp_path):
    shared = item(
        PixelMeasuresSequence=item(PixelSpacing=[0.4, 0.2]), FrameAnatomySequence=item(FrameLaterality="L")
    )
    own = [item(FrameVOILUTSequence=item(WindowCenter=100 * n, WindowWidth=51))[0] for n in (1, 2)]
    path = dicom(
        tmp_path / "a.dcm",
        STACK[:2],
        SharedFunctionalGroupsSequence=shared,
        PerFrameFunctionalGroupsSequence=own,
    )
    second = read_radiograph(frame_path(path, 2))
    assert (second.spacing, second.laterality, second.window) == ((0.2, 0.4), "L", (174.5, 224.5))


def test_imagej_calibrates_a_tiff_and_a_print_size_does_not(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DEEP, imagej=True, resolution=(0.01, 0.005), metadata={"unit": "um"})
    tifffile.imwrite(tmp_path / "b.tif", DEEP, resolution=(300, 300))
    assert read_header(tmp_path / "a.tif").spacing == pytest.approx((0.1, 0.2))
    tifffile.imwrite(tmp_path / "c.tif", DEEP, imagej=True, resolution=(300, 300), metadata={"unit": "inch"})
    assert read_header(tmp_path / "b.tif").spacing is read_header(tmp_path / "c.tif").spacing is None


def shown(image):
    return np.clip((image.pixels - image.window[0]) / (image.window[1] - image.window[0]), 0, 1)


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_a_window_looks_as_pydicom_renders_it(tmp_path, function):
    path = dicom(tmp_path / "a", WindowCenter=2000, WindowWidth=40, VOILUTFunction=function)
    assert_allclose(
        shown(read_radiograph(path)), apply_windowing(DEEP, pydicom.dcmread(path)) / 4095, atol=1e-4
    )


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_an_inverse_shape_inverts_once(tmp_path, photometric):
    path = dicom(tmp_path / "a", PhotometricInterpretation=photometric, PresentationLUTShape="INVERSE")
    assert_array_equal(read_radiograph(path).pixels, 4095 - DEEP)


def test_the_inverse_case_has_its_left_edge_bright(shared):
    pixels = read_radiograph(shared / "cases" / "inverse_shape.dcm").pixels
    assert pixels[:, 0].mean() > pixels[:, -1].mean()


def test_padding_is_black_and_takes_none_of_the_contrast(tmp_path):
    pixels = DEEP // 8 + 1000
    pixels[:, :4] = 4095
    path = dicom(tmp_path / "a", pixels)
    data = pydicom.dcmread(path)
    data.add_new("PixelPaddingValue", "US", 4095)
    data.save_as(path)
    greys = shown(read_radiograph(path))
    assert (greys[:, :4].max(), greys[:, 4:].min(), greys[:, 4:].max()) == (0, 0, 1)


def test_an_overlay_in_unused_bits_is_dropped_from_compressed_data(tmp_path):
    marked = jpeg2k_encode(DEEP | np.eye(24, 32, dtype=np.uint16) << 15, codecformat="J2K", reversible=True)
    assert_array_equal(
        read_radiograph(dicom(tmp_path / "a", syntax=uid.JPEG2000Lossless, frame=marked)).pixels, DEEP
    )


def test_a_12_bit_jpeg_opens(tmp_path):
    (tmp_path / "a.jpg").write_bytes(jpeg_encode(DEEP, 100, bitspersample=12))
    assert_allclose(read_radiograph(tmp_path / "a.jpg").pixels, DEEP, atol=4)


@pytest.mark.parametrize("cut", [128, 132])
def test_dicom_needs_no_preamble(tmp_path, cut):
    (tmp_path / "bare").write_bytes(dicom(tmp_path / "a.dcm").read_bytes()[cut:])
    assert_array_equal(read_radiograph(tmp_path / "bare").pixels, DEEP)
    assert tmp_path / "bare" in list_radiographs(tmp_path)


@pytest.mark.parametrize(
    ("tags", "flipped"),
    [
        ({}, False),
        ({"PatientOrientation": ["L", "F"]}, False),
        ({"PatientOrientation": ["R", "F"]}, True),
        ({"FieldOfViewHorizontalFlip": "YES"}, True),
        ({"FieldOfViewHorizontalFlip": "YES", "PatientOrientation": ["L", "F"]}, False),
        ({"FieldOfViewHorizontalFlip": "YES", "ViewPosition": "PA"}, False),
    ],
)
def test_an_image_that_is_already_flipped_says_so(tmp_path, tags, flipped):
    assert read_header(dicom(tmp_path / "a", ImageLaterality="L", **tags)).flipped is flipped


def stack_file(folder, kind):
    if kind == "dicom":
        return dicom(folder / "run.dcm", STACK)
    tifffile.imwrite(folder / "run.tif", STACK, imagej=kind == "imagej", metadata={"axes": "TYX"})
    return folder / "run.tif"


@pytest.mark.parametrize("kind", ["dicom", "tiff", "imagej"])
def test_a_stack_is_an_ordered_series(tmp_path, kind):
    path = stack_file(tmp_path, kind)
    frames = list_radiographs(tmp_path)
    assert_array_equal([read_radiograph(frame).pixels for frame in frames], STACK)
    assert len(set(map(image_digest, frames))) == 11
    with pytest.raises(sm.InputError, match="11 frames"):
        read_radiograph(path)


@given(st.sampled_from(["dicom", "tiff", "imagej"]), st.floats(0, 1, exclude_max=True))
def test_a_stack_that_is_cut_short_loses_no_frame_in_silence(tmp_path_factory, kind, share):
    path = stack_file(tmp_path_factory.mktemp("cut"), kind)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    try:
        frames = [read_radiograph(frame).pixels for frame in list_radiographs(path.parent)]
    except sm.InputError as error:
        assert path.name in str(error) and PATIENT not in str(error)
    else:
        assert_array_equal(frames, STACK)


@given(st.sampled_from(["dicom", "tiff", "imagej"]), st.integers(0, 700), st.integers(0, 255))
def test_a_damaged_stack_is_read_or_refused(tmp_path_factory, kind, position, value):
    path = stack_file(tmp_path_factory.mktemp("damaged"), kind)
    content = bytearray(path.read_bytes())
    content[position] = value
    path.write_bytes(content)
    try:
        images = [read_radiograph(frame) for frame in list_radiographs(path.parent)[:12]]
    except sm.InputError as error:
        assert path.stem in str(error) and PATIENT not in str(error)
    else:
        assert all(image.pixels.shape == image.shape for image in images)


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@pytest.mark.parametrize("stale", ["ImageJ=1.53\nimages=20\nslices=20", "ImageJ=1.53\nimages=3\nchannels=3"])
def test_one_frame_that_kept_its_stacks_description_is_an_image(tmp_path, stale, compression):
    Image.fromarray(DEEP).save(tmp_path / "a.tif", description=stale, compression=compression)
    assert_array_equal(read_radiograph(tmp_path / "a.tif").pixels, DEEP)


@pytest.mark.parametrize("following", [8, 10**9])
def test_a_single_page_may_point_at_rubbish(tmp_path, following):
    tifffile.imwrite(path := tmp_path / "a.tif", DEEP, byteorder="<")
    with tifffile.TiffFile(path) as tiff:
        at = tiff.pages.next_page_offset
    content = path.read_bytes()
    path.write_bytes(content[:at] + following.to_bytes(4, "little") + content[at + 4 :])
    assert_array_equal(read_radiograph(path).pixels, DEEP)


def test_an_unmarked_thumbnail_is_no_frame(tmp_path):
    for name, other in [("a.tif", DEEP[::4, ::4]), ("b.tif", DEEP[:20])]:
        Image.fromarray(DEEP).save(tmp_path / name, save_all=True, append_images=[Image.fromarray(other)])
    assert [path.name for path in list_radiographs(tmp_path)] == ["a.tif", "b#1.tif", "b#2.tif"]


def test_reports_and_scanned_forms_are_passed_over(tmp_path):
    data = pydicom.dcmread(dicom(tmp_path / "report", SOPClassUID=uid.BasicTextSRStorage))
    del data.PixelData, data.Rows, data.Columns
    data.save_as(tmp_path / "report")
    dicom(tmp_path / "form", SOPClassUID=uid.SecondaryCaptureImageStorage, ConversionType="SD")
    film = dicom(tmp_path / "film", SOPClassUID=uid.SecondaryCaptureImageStorage, ConversionType="DF")
    assert list_radiographs(tmp_path) == [film]


def test_an_image_keeps_its_identity_when_it_is_anonymised(tmp_path):
    named, bare = dicom(tmp_path / "a"), dicom(tmp_path / "b", PatientName="", PatientID="anonymous")
    assert image_digest(named) == image_digest(bare) != image_digest(dicom(tmp_path / "c", DEEP[::-1].copy()))


def test_patients_become_numbers(tmp_path):
    people = [("7", "A"), ("8", "B"), ("7", "A^B"), ("ANONYMOUS", ""), ("", "C")]
    paths = [
        dicom(tmp_path / str(n), PatientID=key, PatientName=name) for n, (key, name) in enumerate(people)
    ]
    assert group_by_patient(paths) == [0, 1, 0, None, 2]
