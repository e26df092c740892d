"""Reading image files and arrays."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

import egs_ppl as egs
from egs_ppl.images import read_photograph


def build_png_header(width, height):
    contents = b"\x89PNG\r\n\x1a\n"
    header_data = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    for chunk_type, data in ((b"IHDR", header_data), (b"IDAT", b"")):
        checksum = zlib.crc32(chunk_type + data)
        contents += struct.pack(">I", len(data)) + chunk_type + data + struct.pack(">I", checksum)
    return contents


def test_read_photograph_any_pixel_format_gives_same_rgb(tmp_path, scene):
    rgb = scene[100:220, :160]
    gray = rgb[..., 1]
    gray_as_rgb = np.dstack([gray, gray, gray])
    gray16 = gray.astype(np.uint16) * 257
    cases = {
        "gray.png": (gray, gray_as_rgb),
        "gray16.png": (gray16, gray_as_rgb),
        "big-endian.TIF": (gray16.astype(">u2"), gray_as_rgb),
        "gray12.png": (np.rint(gray / 255 * 4095).astype(np.uint16), gray_as_rgb),
        "float.tif": (gray / np.float32(255), gray_as_rgb),
        "opaque.png": (np.dstack([rgb, np.full_like(gray, 255)]), rgb),
        "transparent.png": (np.dstack([rgb, np.zeros_like(gray)]), np.full_like(rgb, 255)),
    }
    for name, (values, expected) in cases.items():
        Image.fromarray(values).save(tmp_path / name)
        np.testing.assert_array_equal(read_photograph(tmp_path / name), expected, name)
        np.testing.assert_array_equal(read_photograph(values), expected, name)


@pytest.mark.parametrize("name", ["rotated.JPG", "rotated.png", "rotated.tif"])
def test_read_photograph_applies_exif_orientation(tmp_path, scene, name):
    expected = scene[100:220, :160]
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(expected)).save(tmp_path / name, exif=exif)
    assert np.abs(read_photograph(tmp_path / name) - expected.astype(int)).mean() < 6


def test_read_photograph_invalid_file_raises_with_path(tmp_path, scene):
    jpeg = io.BytesIO()
    Image.fromarray(scene).save(jpeg, "JPEG")
    cases = [
        (b"", "not an image"),
        (jpeg.getvalue()[:5000], "corrupt"),
        (build_png_header(10_000, 10_000), "limit of 80,000,000 pixels"),
        (build_png_header(100_000, 100_000), "limit of 80,000,000 pixels"),
    ]
    for contents, message in cases:
        (tmp_path / "invalid.jpg").write_bytes(contents)
        with pytest.raises(egs.InputError, match=rf"invalid\.jpg: .*{message}"):
            read_photograph(tmp_path / "invalid.jpg")


@pytest.mark.parametrize(
    ("values", "message"), [(np.zeros((3, 8, 8)), r"not \(3, 8, 8\)"), (np.full((8, 8), np.nan), "finite")]
)
def test_read_photograph_invalid_array_raises(values, message):
    with pytest.raises(egs.InputError, match=f"The array must .*{message}"):
        read_photograph(values)
