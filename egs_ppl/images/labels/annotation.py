"""The interface that every label format implements for one photograph."""

from collections.abc import Collection
from pathlib import Path
from typing import Protocol

from egs_ppl.images.photographs import Shape, format_size
from egs_ppl.images.resampling import Region
from egs_ppl.utils.errors import InputError


class Annotation(Protocol):
    @property
    def source(self) -> Path:
        """The file that contains the labels."""

    @property
    def photograph(self) -> Path:
        """The photograph's path according to `source`. Often only the file name is correct."""

    def list_input_files(self) -> list[Path]:
        """Return every file that `read_region` may read."""

    def read_classes(self) -> set[str]:
        """Return the classes that occur, normalised by `normalize_class_name`."""

    def read_region(self, classes: Collection[str], shape: Shape) -> Region:
        """Return the pixels that belong to any of `classes`, in a photograph of `shape`."""


def normalize_class_name(name: object) -> str:
    """Fold case, collapse whitespace, and remove the leading zeros of a number."""
    normalized = " ".join(str(name).split()).casefold()
    if normalized.isdecimal():
        return normalized.lstrip("0") or "0"
    return normalized


def validate_shape(location: str | Path, label_shape: tuple[int, ...], photograph_shape: Shape) -> None:
    """Raise an `InputError` that starts with `location` if the two shapes differ."""
    if label_shape == photograph_shape:
        return
    message = (
        f"{location}: the label is {format_size(label_shape)} pixels, "
        f"but its photograph is {format_size(photograph_shape)}."
    )
    if label_shape == photograph_shape[::-1]:
        message += " If it has an EXIF orientation, check --label-frame."
    raise InputError(message)
