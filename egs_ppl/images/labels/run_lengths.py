"""Decode COCO's run-length masks, whose runs alternate between background and object in column order.

The C decoder of pycocotools assumes valid input. It allocates whatever size the mask states, reads past the
end of a truncated string, and leaves pixels uninitialised if the runs are too short. Input is therefore
validated first.
"""

import re
import warnings
from collections.abc import Sequence

import numpy as np
from pycocotools import mask as coco_mask

from egs_ppl.images.photographs import Shape
from egs_ppl.images.resampling import Region

_NUMBER = "[P-o]{0,5}[0-O]"
"""One compressed number: continuation characters, then a final one. Six characters encode 30 bits."""
_COMPRESSED_COUNTS = re.compile(f"(?P<first>{_NUMBER})(?:{_NUMBER})*+")
_MAX_CHARACTERS_PER_PIXEL = 2


def decode_run_lengths(counts: str | Sequence[int], size: Sequence[int], shape: Shape) -> Region:
    """Decode a run-length mask.

    Args:
        counts: The run lengths, as a list or as COCO's compressed string.
        size: The height and width that the mask states.
        shape: The height and width of the photograph.

    Returns:
        The object's pixels, of shape `shape`.

    Raises:
        ValueError: If `size` is not `shape`, or if `counts` is malformed or does not cover `shape` exactly.
    """
    if tuple(size) != shape:
        raise ValueError(f"the mask's size is not the photograph's height and width, {list(shape)}")
    if isinstance(counts, str):
        return _decode_compressed(counts, shape)
    run_lengths = [int(count) for count in counts]
    _validate_total(sum(run_lengths), shape)
    if min(run_lengths) < 0:
        raise ValueError("a run length is negative")
    is_object = np.arange(len(run_lengths)) % 2 == 1
    return np.repeat(is_object, run_lengths).reshape(shape, order="F")


def _decode_compressed(counts: str, shape: Shape) -> Region:
    pixel_count = shape[0] * shape[1]
    if len(counts) > _MAX_CHARACTERS_PER_PIXEL * (pixel_count + 1):
        raise ValueError(f"counts has {len(counts):,} characters, too many for {pixel_count:,} pixels")
    match = _COMPRESSED_COUNTS.fullmatch(counts)
    if match is None:
        raise ValueError("counts is not a compressed COCO run-length string")

    # `area` sums the odd-numbered runs. Zero-length runs in front make the even-numbered ones odd. The first
    # run is summed separately, because it would change the later ones, which are stored as differences.
    first_run = match["first"]
    later_runs = counts[match.end("first") :]
    parts = (counts, f"0{first_run}", f"00{later_runs}")
    total = sum(int(coco_mask.area({"size": shape, "counts": part})) for part in parts)
    _validate_total(total, shape)

    try:
        # pycocotools implements `__array__` without the `copy` argument of NumPy 2.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return coco_mask.decode({"size": shape, "counts": counts}).view(bool)
    except ValueError as error:
        # `area` is modulo 2^32, so negative runs can give the right total. `decode` checks its bounds.
        raise ValueError("a run length is negative") from error


def _validate_total(total: int, shape: Shape) -> None:
    pixel_count = shape[0] * shape[1]
    if total != pixel_count:
        raise ValueError(f"the run lengths do not sum to the photograph's {pixel_count:,} pixels")
