"""Label images, which contain a class number or a class colour in each pixel."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from egs_ppl.images.labels.annotation import validate_shape
from egs_ppl.images.photographs import Shape, read_upright_image
from egs_ppl.images.resampling import Region
from egs_ppl.utils.errors import InputError

CLASS_PATTERN = re.compile(r"[0-9]{1,9}|#[0-9a-f]{6}")

_GRAY_UNIT = 0x010101
"""A label image that was saved as RGB stores class n as the grey `n * _GRAY_UNIT`."""


class _PixelCodes(NamedTuple):
    values: Int[np.ndarray, "height width"]
    is_rgb: bool
    """Whether `values` are 0xRRGGBB colours instead of class numbers."""


@dataclass(frozen=True, slots=True)
class ClassImage:
    """The `Annotation` of one label image, which has the stem of its photograph."""

    source: Path

    @property
    def photograph(self) -> Path:
        return self.source

    def list_input_files(self) -> list[Path]:
        return [self.source]

    def read_classes(self) -> set[str]:
        pixel_codes = self._read_codes()
        codes = np.unique(pixel_codes.values).tolist()
        if not pixel_codes.is_rgb:
            return set(map(str, codes))
        colors = {f"#{code:06x}" for code in codes}
        gray_levels = {str(code // _GRAY_UNIT) for code in codes if code % _GRAY_UNIT == 0}
        return colors | gray_levels

    def read_region(self, classes: Collection[str], shape: Shape) -> Region:
        pixel_codes = self._read_codes()
        validate_shape(self.source, pixel_codes.values.shape, shape)
        codes = [int(name) for name in classes if name.isdecimal()]
        if pixel_codes.is_rgb:
            codes = [code * _GRAY_UNIT for code in codes]
            codes += [int(name[1:], 16) for name in classes if name.startswith("#")]
        return np.isin(pixel_codes.values, codes)

    def _read_codes(self) -> _PixelCodes:
        if self.source.suffix.lower() in (".jpg", ".jpeg"):
            raise InputError(f"{self.source}: JPEG alters class numbers. Export label images as PNG.")
        image = read_upright_image(self.source)
        if len(image.getbands()) < 3:
            # The first band has the grey levels or the palette indices. A second one is alpha.
            bands = np.atleast_3d(np.asarray(image, np.int32))
            return _PixelCodes(bands[..., 0], is_rgb=False)
        red, green, blue = np.moveaxis(np.asarray(image.convert("RGB"), np.int32), -1, 0)
        return _PixelCodes((red << 16) | (green << 8) | blue, is_rgb=True)
