"""Decide whether labels refer to a photograph's stored pixels or to its upright frame."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from egs_ppl.images.labels.annotation import Annotation
from egs_ppl.images.labels.class_images import ClassImage
from egs_ppl.images.orientation import (
    IDENTITY_ORIENTATION,
    ImageHeader,
    read_header,
    transform_shape,
    transform_to_upright,
)
from egs_ppl.images.photographs import Shape
from egs_ppl.images.resampling import Region
from egs_ppl.utils.errors import InputError, get_option

LABEL_FRAMES = {
    "upright": "the photograph as a viewer shows it",
    "stored": "the raw pixels, before that rotation or mirroring",
}


def find_label_orientations(
    annotations: Mapping[Path, Annotation], class_groups: Sequence[Sequence[str]], label_frame: str | None
) -> dict[Path, int]:
    """Return the EXIF orientation to apply to the labels of each photograph that needs one.

    Raises:
        InputError: If `label_frame` is None and the region of one of `class_groups` depends on it.
    """
    if label_frame is not None:
        get_option(LABEL_FRAMES, label_frame, "label frame")
    if label_frame == "upright":
        return {}
    orientations = {}
    for photograph, annotation in annotations.items():
        header = read_header(photograph)
        if header.orientation == IDENTITY_ORIENTATION or _has_own_orientation(annotation):
            continue
        if label_frame == "stored":
            orientations[photograph] = header.orientation
        elif any(_depends_on_frame(annotation, classes, header) for classes in class_groups if classes):
            choices = ", or ".join(f"--label-frame {name} for {text}" for name, text in LABEL_FRAMES.items())
            raise InputError(
                f"{photograph}: it has EXIF orientation {header.orientation}, so its labels in "
                f"{annotation.source} can refer to either of two frames. Give {choices} "
                "(label_frame in Python)."
            )
    return orientations


def read_upright_region(
    annotation: Annotation, classes: Sequence[str], upright_shape: Shape, orientation: int
) -> Region:
    """Read the region of `classes` in the stored frame, and apply `orientation` to it."""
    region = annotation.read_region(classes, transform_shape(upright_shape, orientation))
    return transform_to_upright(region, orientation)


def _has_own_orientation(annotation: Annotation) -> bool:
    """Return whether this is a label image with an EXIF orientation, which is applied when it is read."""
    return (
        isinstance(annotation, ClassImage)
        and read_header(annotation.source).orientation != IDENTITY_ORIENTATION
    )


def _depends_on_frame(annotation: Annotation, classes: Sequence[str], header: ImageHeader) -> bool:
    """Return whether the labels are valid in the stored frame, and give another region than in the upright.

    Labels that fit only the upright size are upright, because only a tool that applies EXIF reports that
    size. The converse does not hold: a tool can report the stored size and display the photograph upright.
    """
    try:
        stored_region = read_upright_region(annotation, classes, header.upright_shape, header.orientation)
    except InputError:
        return False
    try:
        upright_region = annotation.read_region(classes, header.upright_shape)
    except InputError:
        return True
    return not np.array_equal(stored_region, upright_region)
