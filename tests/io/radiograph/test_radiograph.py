import logging
import traceback

import imagecodecs
import numpy as np
import pytest
import tifffile
from helpers.dicom import DEEP, PATIENT, dicom
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from pydicom import Dataset, uid

import napari_shapemodel as sm
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.radiograph import (
    as_radiograph,
    image_shape,
    list_radiographs,
    opening,
    read_header,
    read_radiograph,
)

GREY = (DEEP // 16).astype(np.uint8)


def palette(path):
    image = Image.fromarray(255 - GREY).convert("P")
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    image.save(path, "PNG", transparency=bytes(range(256)))


def rgb(pixels):
    return np.dstack([pixels] * 3)


INVERSE = np.tile(np.arange(255, -1, -1, dtype=np.uint16) * 257, (3, 1))
SAVED = {
    "png": (GREY, lambda path: Image.fromarray(GREY).save(path, "PNG")),
    "png 16": (DEEP, lambda path: Image.fromarray(DEEP).save(path, "PNG")),
    "png rgba": (GREY, lambda path: Image.fromarray(GREY).convert("RGBA").save(path, "PNG")),
    "png rgb 16": (DEEP, lambda path: path.write_bytes(imagecodecs.png_encode(rgb(DEEP)))),
    "png palette": (GREY, palette),
    "bmp rgb": (GREY, lambda path: Image.fromarray(rgb(GREY)).save(path, "BMP")),
    "tiff lzw": (DEEP, lambda path: tifffile.imwrite(path, DEEP, compression="lzw")),
    "tiff big-endian": (DEEP, lambda path: tifffile.imwrite(path, DEEP, byteorder=">")),
    "tiff white is 0": (GREY, lambda path: tifffile.imwrite(path, 255 - GREY, photometric="miniswhite")),
    "tiff planes": (
        DEEP,
        lambda path: tifffile.imwrite(path, np.stack([DEEP] * 3), photometric="rgb", planarconfig=2),
    ),
    "tiff palette": (
        GREY * np.uint16(257),
        lambda path: tifffile.imwrite(path, 255 - GREY, colormap=INVERSE),
    ),
    "dicom": (DEEP, dicom),
    "dicom rgb": (GREY, lambda path: dicom(path, rgb(GREY))),
    "dicom without preamble": (
        DEEP,
        lambda path: dicom(path, DEEP, uid.ImplicitVRLittleEndian, preamble=False),
    ),
    "dicom deflated": (DEEP, lambda path: dicom(path, DEEP, uid.DeflatedExplicitVRLittleEndian)),
    "dicom jpeg-ls": (
        DEEP,
        lambda path: dicom(path, DEEP, uid.JPEGLSLossless, imagecodecs.jpegls_encode(DEEP)),
    ),
}


@pytest.mark.parametrize("kind", SAVED)
def test_every_way_of_saving_gives_the_same_greys(tmp_path, kind):
    expected, save = SAVED[kind]
    save(path := tmp_path / "hånd 1")
    np.testing.assert_array_equal(read_radiograph(path).pixels, expected, strict=True)
    assert image_shape(path) == (24, 32)


def test_colour_becomes_luma(tmp_path):
    colour = np.full((16, 16, 3), (200, 100, 0), dtype=np.uint8)
    for name in ("a.jpg", "a.png", "a.tif"):
        Image.fromarray(colour).save(tmp_path / name)
        assert read_radiograph(tmp_path / name).pixels == pytest.approx(118.5, abs=1.5)
    assert as_radiograph(colour).pixels == pytest.approx(118.5, abs=0.5)


def test_a_colour_jpeg_in_dicom_follows_the_header(tmp_path):
    frame = imagecodecs.jpeg8_encode(
        rgb(GREY), 100, colorspace="YCbCr", outcolorspace="YCbCr", subsampling="444"
    )
    frame = frame[:2] + frame[20:]  # without the JFIF marker, the three channels could be anything
    pixels = read_radiograph(dicom(tmp_path / "a", rgb(GREY), uid.JPEGBaseline8Bit, frame)).pixels
    assert np.abs(pixels - GREY.astype(float)).max() <= 2


def test_values_that_are_not_numbers_become_black(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.array([[np.nan, 2], [3, np.inf]]))
    assert read_radiograph(tmp_path / "a.tif").pixels.tolist() == [[2, 2], [3, 2]]


def test_signed_values_survive_a_codec_without_sign(tmp_path):
    signed = DEEP.astype(np.int16) - 2000
    frame = imagecodecs.jpegls_encode(signed.view(np.uint16) & 0xFFF)
    path = dicom(tmp_path / "a", signed, uid.JPEGLSLossless, frame)
    np.testing.assert_array_equal(read_radiograph(path).pixels, signed)


def test_monochrome1_turns_the_pixels_and_the_window_over_after_rescaling(tmp_path):
    tags = {"RescaleSlope": 2, "RescaleIntercept": -100, "WindowCenter": [1000, 5], "WindowWidth": [800, 9]}
    plain = read_radiograph(dicom(tmp_path / "a", **tags))
    turned = read_radiograph(dicom(tmp_path / "b", PhotometricInterpretation="MONOCHROME1", **tags))
    np.testing.assert_array_equal(plain.pixels, 2.0 * DEEP - 100)
    assert plain.window == (600, 1399)
    shown = [np.interp(image.pixels, image.window, (0, 1)) for image in (plain, turned)]
    np.testing.assert_allclose(shown[1], 1 - shown[0], atol=1e-6)


@pytest.mark.parametrize("sequence", ["VOILUTSequence", "ModalityLUTSequence"])
def test_a_grey_scale_table_is_applied(tmp_path, sequence):
    curve, table = (np.sqrt(np.arange(4096)) * 1000).astype("<u2"), Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, 16])
    table.add_new("LUTData", "OW", curve.tobytes())
    image = read_radiograph(dicom(tmp_path / "a", **{sequence: [table]}))
    np.testing.assert_array_equal(image.pixels, curve[DEEP])


@pytest.mark.parametrize(
    ("tags", "spacing", "source"),
    [
        ({}, None, ""),
        ({"PixelSpacing": [0.1, 0.2]}, (0.2, 0.1), "PixelSpacing"),
        ({"PixelSpacing": [0.1, 0.1], "ImagerPixelSpacing": [0.2, 0.2]}, (0.1, 0.1), "PixelSpacing"),
        ({"PixelSpacing": [0.2, 0.2], "ImagerPixelSpacing": [0.2, 0.2]}, (0.2, 0.2), "ImagerPixelSpacing"),
        ({"PixelSpacing": [0, 0], "ImagerPixelSpacing": [0.3, 0.4]}, (0.4, 0.3), "ImagerPixelSpacing"),
        ({"PixelSpacing": None}, None, ""),
    ],
)
def test_spacing_is_x_first_and_names_its_source(tmp_path, tags, spacing, source):
    path = dicom(tmp_path / "a", ImageLaterality="L", **tags)
    for header in (read_header(path), read_radiograph(path)):
        assert (header.spacing, header.spacing_source, header.laterality) == (spacing, source, "L")


def test_a_garbled_optional_value_does_not_hide_the_image(tmp_path):
    path = dicom(tmp_path / "a", PixelSpacing=["0.25", "0.25"], WindowCenter="1234", WindowWidth="10")
    path.write_bytes(path.read_bytes().replace(b"0.25", b"0,25").replace(b"1234", b"none"))
    image = read_radiograph(path)
    assert (image.spacing, image.window) == (None, (0, DEEP.max()))


def test_refusals_name_the_file_and_the_cause(tmp_path, monkeypatch):
    (tmp_path / "notes.png").write_text("not an image")
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([GREY] * 5))
    dicom(tmp_path / "cine", np.stack([DEEP] * 2))
    dicom(tmp_path / "video", DEEP, uid.MPEG2MPML, b"00")
    Image.fromarray(GREY).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:-40])
    causes = {"notes.png": "not a DICOM", "stack.tif": "5 frames", "cine": "2 frames", "video": "compression"}
    for name, cause in (causes | {"cut.jpg": "damaged", "absent": "check the path"}).items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_radiograph(tmp_path / name)
    monkeypatch.setattr(opening, "MAX_PIXELS", 100)
    with pytest.raises(InputError, match="32 x 24 pixels"):
        read_radiograph(dicom(tmp_path / "large"))


def test_no_patient_detail_leaves_the_reader(tmp_path, caplog):
    path = dicom(tmp_path / "a")
    with caplog.at_level(logging.DEBUG):
        told = repr(vars(read_radiograph(path)))
        # A wrong length makes the character set swallow the patient's name.
        content = dicom(path, SpecificCharacterSet="ISO_IR 100").read_bytes()
        swallowed = content.index(b"Name") - content.index(b"ISO_IR")
        path.write_bytes(content.replace(b"CS\n\0ISO_IR", b"CS%c\0ISO_IR" % swallowed))
        tifffile.imwrite(tmp_path / "b", GREY, description=PATIENT, metadata=None)
        (tmp_path / "b").write_bytes((tmp_path / "b").read_bytes().replace(b"^N", b"\x81\x8d"))
        read_radiograph(tmp_path / "b")
        with pytest.raises(InputError) as refusal:
            read_radiograph(path)
    assert "Secret" not in told + caplog.text + "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize("kind", ["png", "png 16", "bmp rgb", "tiff lzw", "dicom", "dicom jpeg-ls"])
@given(position=st.floats(0, 1), value=st.integers(0, 255), cut=st.booleans())
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, kind, position, value, cut):
    SAVED[kind][1](path := tmp_path_factory.getbasetemp() / "damaged")
    content = bytearray(path.read_bytes())
    index = int(position * (min(len(content), 700) - 1))
    content[index] = value
    path.write_bytes(content[:index] if cut else content)
    try:
        image = read_radiograph(path)
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert image.pixels.shape == image.shape


def test_listing_is_natural_and_finds_dicom_by_content(tmp_path):
    (tmp_path / "more").mkdir()
    for name in ("h10.PNG", "h2.jpg", "._h2.jpg", "notes.txt", "README", "more/a.tif"):
        (tmp_path / name).write_text("x")
    for name in ("H3", "1.2.840.5", "DICOMDIR"):
        dicom(tmp_path / name)
    assert [path.name for path in list_radiographs(tmp_path)] == ["1.2.840.5", "h2.jpg", "H3", "h10.PNG"]
    assert list_radiographs(tmp_path, subfolders=True)[-1] == tmp_path / "more" / "a.tif"


def test_real_dicom_files_open_with_bone_bright(shared):
    images = {path.name: read_radiograph(path) for path in list_radiographs(shared / "data" / "dicom")}
    assert len(images) == 6
    np.testing.assert_array_equal(images["RG3_J2KR"].pixels, images["RG3_JLSL"].pixels)
    assert np.abs(images["RG2_JPLY"].pixels - images["RG2_JPLL"].pixels.astype(float)).mean() < 5
    chest = images["RG1_J2KI"]
    assert chest.spacing is None
    assert chest.pixels[600:900, 880:960].mean() > chest.pixels[600:900, 450:600].mean()  # spine and lung
    assert images["pydicom_CR1_6154"].spacing == (0.1, 0.1)


@pytest.mark.parametrize("tags", [{"PixelAspectRatio": [2, 1]}, {"PixelSpacing": [0.2, 0.1]}])
def test_points_on_non_square_pixels_get_their_true_shape(tmp_path, tags):
    assert read_radiograph(dicom(tmp_path / "tall", **tags)).aspect == 2
    dicom(tmp_path / "square")
    (tmp_path / "a.csv").write_text("id,x1,y1,x2,y2,x3,y3\ntall,0,0,8,0,0,3\nsquare,0,0,8,0,0,6\n")
    shapes = sm.read(tmp_path / "a.csv")
    assert shapes.points[0, 2, 1] == 3 and not shapes.calibrated.any()
    np.testing.assert_array_equal(*shapes.corrected())


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_photograph_is_upright_and_its_points_follow(tmp_path, orientation, suffix):
    exif, path = Image.Exif(), tmp_path / f"a{suffix}"
    exif[0x0112] = orientation
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (24, 32), np.uint8)).save(path, exif=exif)
    with Image.open(path) as image:
        stored, shown = np.array(image), np.array(ImageOps.exif_transpose(image))
    read = read_radiograph(path)
    np.testing.assert_array_equal(read.pixels, shown)
    x, y = read.to_shown([5, 9]).astype(int)
    assert shown[y, x] == stored[9, 5] and read.to_stored([x, y]).tolist() == [5, 9]
