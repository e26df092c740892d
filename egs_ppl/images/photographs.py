"""List image files, and read them as upright 8-bit RGB."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageOps, UnidentifiedImageError

from egs_ppl.utils.errors import InputError
from egs_ppl.utils.input_files import IMAGE_SUFFIXES

Pixels = UInt8[np.ndarray, "height width 3"]
type Photograph = str | os.PathLike[str] | np.ndarray
type Shape = tuple[int, int]
"""Height and width."""

MAX_PIXEL_COUNT = 80_000_000

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM")
_INTEGER_WHITE_LEVELS = (255, 4095, 65535)


def read_photograph(photograph: Photograph) -> Pixels:
    """Read a photograph as 8-bit RGB, with its EXIF orientation applied and transparency over white.

    Args:
        photograph: A path, or an array of shape (height, width) or (height, width, 1, 3 or 4).

    Returns:
        The (height, width, 3) pixels.
    """
    if isinstance(photograph, np.ndarray):
        image = _convert_array(photograph, "The array")
    else:
        image = read_upright_image(Path(photograph))
        if image.mode.startswith(("I", "F")):  # Pillow would clip these modes at 255.
            image = _convert_array(np.asarray(image), f"{photograph}: the image")
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))


def read_upright_image(path: Path) -> Image.Image:
    """Decode an image, and apply its EXIF orientation."""
    with open_image(path) as image:
        image.load()
        return ImageOps.exif_transpose(image)


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Yield the image with only its header read. A decoding error in the block becomes an `InputError`."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    size_message = f"{path}: the image has more than the limit of {MAX_PIXEL_COUNT:,} pixels."
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path, formats=_FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXEL_COUNT:
                raise InputError(size_message)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(size_message) from error
    except UnidentifiedImageError as error:
        formats = ", ".join(_FORMATS)
        raise InputError(f"{path}: this is not an image ({formats}), or it is corrupt.") from error
    except (OSError, SyntaxError, TypeError, ValueError, EOFError) as error:
        raise InputError(f"{path}: the image is corrupt or cannot be read ({error}).") from error


def list_files(root: Path, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> list[Path]:
    """Return the sorted files with one of `suffixes` at any depth under `root`, except hidden ones.

    Symbolic links are followed, and each directory is visited once. `root` may itself be a file.
    """
    paths = [] if root.is_dir() else [root]
    visited_directories = set()
    for directory, subdirectory_names, file_names in os.walk(root, followlinks=True):
        real_path = os.path.realpath(directory)
        if real_path in visited_directories:
            subdirectory_names.clear()
            continue
        visited_directories.add(real_path)
        subdirectory_names[:] = sorted(name for name in subdirectory_names if not name.startswith("."))
        paths += [Path(directory, name) for name in file_names if not name.startswith(".")]
    return sorted(path for path in paths if path.suffix.lower() in suffixes)


def format_size(shape: tuple[int, ...]) -> str:
    """Format (height, width) as "width x height"."""
    return f"{shape[1]} x {shape[0]}"


def _convert_array(values: np.ndarray, description: str) -> Image.Image:
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if values.ndim < 2 or values.shape[2:] not in ((), (3,), (4,)) or not values.size:
        raise InputError(
            f"{description} must have the shape (height, width), (height, width, 3) or (height, width, 4), "
            f"not {values.shape}."
        )
    if values.dtype != np.uint8:
        if values.dtype.kind not in "biuf" or not 0 <= values.min() <= values.max() < np.inf:
            raise InputError(f"{description} must contain finite, non-negative numbers.")
        scale = np.float32(255 / _infer_white_level(values))
        values = np.rint(values * scale).astype(np.uint8)
    return Image.fromarray(values)


def _infer_white_level(values: np.ndarray) -> float:
    """Return the value of white. The dtype does not give it: cameras store 12 bits in 16-bit files."""
    max_value = float(values.max())
    white_levels = _INTEGER_WHITE_LEVELS if values.dtype.kind in "iu" else (1,)
    return next((level for level in white_levels if max_value <= level), max_value)
