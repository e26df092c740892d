"""Convert between a photograph's stored pixels and its upright frame, as its EXIF orientation defines."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags

from egs_ppl.images.photographs import Shape, open_image

IDENTITY_ORIENTATION = 1


class ImageHeader(NamedTuple):
    orientation: int
    upright_shape: Shape


class _Transform(NamedTuple):
    is_transposed: bool
    reversed_axes: tuple[int, ...]
    """Reversed after the transposition. Rows are axis -2, and columns axis -1."""


_TRANSFORMS = {
    1: _Transform(False, ()),
    2: _Transform(False, (-1,)),
    3: _Transform(False, (-2, -1)),
    4: _Transform(False, (-2,)),
    5: _Transform(True, ()),
    6: _Transform(True, (-1,)),
    7: _Transform(True, (-2, -1)),
    8: _Transform(True, (-2,)),
}


def read_header(path: Path) -> ImageHeader:
    """Read the orientation and upright shape. An invalid orientation is the identity, as in Pillow."""
    with open_image(path) as image:
        tag_value = image.getexif().get(ExifTags.Base.Orientation)
        orientation = int(tag_value) if tag_value in _TRANSFORMS else IDENTITY_ORIENTATION
        shape = (image.height, image.width)
        if image.format != "TIFF":  # Pillow has already applied a TIFF's orientation to its size.
            shape = transform_shape(shape, orientation)
    return ImageHeader(orientation, shape)


def transform_shape(shape: Shape, orientation: int) -> Shape:
    """Convert a stored shape to the upright one, or the reverse."""
    height, width = shape
    return (width, height) if _TRANSFORMS[orientation].is_transposed else shape


def transform_to_upright(values: np.ndarray, orientation: int) -> np.ndarray:
    """Apply `orientation` to the last two axes of `values`, which are the stored rows and columns."""
    transform = _TRANSFORMS[orientation]
    if transform.is_transposed:
        values = values.swapaxes(-2, -1)
    return np.flip(values, transform.reversed_axes)
