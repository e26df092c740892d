"""COCO JSON: one file for many photographs, whose objects are polygons, run-length masks or boxes."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from egs_ppl.images.labels.annotation import normalize_class_name, validate_shape
from egs_ppl.images.labels.polygons import fill_polygon
from egs_ppl.images.labels.run_lengths import decode_run_lengths
from egs_ppl.images.photographs import Shape, list_files
from egs_ppl.images.resampling import Region
from egs_ppl.utils.errors import InputError
from egs_ppl.utils.input_files import parse_path, read_limited_bytes

MAX_MEGABYTES = 500

_MAX_LISTED_FILES = 6
_SCHEMA_ERRORS = (LookupError, TypeError, ValueError, AttributeError, OverflowError)
"""Raised when a document does not have the types below, which are not validated in advance."""


class _RunLengthEntry(TypedDict):
    size: list[int]
    counts: str | list[int]


class _AnnotationEntry(TypedDict):
    id: NotRequired[int | str]
    image_id: int | str
    category_id: int | str
    segmentation: NotRequired[_RunLengthEntry | list[list[float]] | list[float]]
    bbox: NotRequired[list[float]]


class _CategoryEntry(TypedDict):
    id: int | str
    name: str


class _ImageEntry(TypedDict):
    id: int | str
    file_name: str
    height: NotRequired[int]
    width: NotRequired[int]


class _Document(TypedDict):
    categories: list[_CategoryEntry]
    images: list[_ImageEntry]
    annotations: list[_AnnotationEntry]


class CocoObject(NamedTuple):
    classes: frozenset[str]
    """The name and the id of the object's category."""
    entry: _AnnotationEntry


@dataclass(frozen=True, slots=True)
class CocoImage:
    """The `Annotation` of one image in a COCO file."""

    source: Path
    photograph: Path
    stated_shape: Shape | None
    objects: list[CocoObject] = field(default_factory=list)

    def list_input_files(self) -> list[Path]:
        return [self.source]

    def read_classes(self) -> set[str]:
        return {name for coco_object in self.objects for name in coco_object.classes}

    def read_region(self, classes: Collection[str], shape: Shape) -> Region:
        location = f"{self.source}, image {self.photograph.name}"
        if self.stated_shape is not None:
            validate_shape(location, self.stated_shape, shape)
        region = np.zeros(shape, bool)
        for object_classes, entry in self.objects:
            if object_classes.isdisjoint(classes):
                continue
            try:
                _fill_object(region, entry)
            except _SCHEMA_ERRORS as error:
                annotation_id = entry.get("id", "without an id")
                cause = f"its segmentation cannot be read ({_describe_error(error)})"
                raise InputError(f"{location}, annotation {annotation_id}: {cause}.") from error
        return region


def read_coco(labels_path: Path) -> list[CocoImage]:
    """Read a COCO file, or the only one under a directory. Return an empty list if there is none."""
    paths = list_files(labels_path, (".json",))
    if labels_path.is_dir():
        paths = [path for path in paths if b'"annotations"' in read_limited_bytes(path, MAX_MEGABYTES)]
    if len(paths) > 1:
        names = ", ".join(str(path.relative_to(labels_path)) for path in paths[:_MAX_LISTED_FILES])
        raise InputError(f"{labels_path}: there are several COCO files ({names}). Choose one with --labels.")
    return _read_file(paths[0]) if paths else []


def _read_file(path: Path) -> list[CocoImage]:
    contents = read_limited_bytes(path, MAX_MEGABYTES)
    try:
        document = json.loads(contents)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not valid JSON ({error}).") from error
    try:
        return _parse_document(path, document)
    except _SCHEMA_ERRORS as error:
        raise InputError(f"{path}: this is not a COCO file of objects ({_describe_error(error)}).") from error


def _parse_document(path: Path, document: _Document) -> list[CocoImage]:
    classes_by_category = _parse_categories(document["categories"])
    image_by_id = {str(entry["id"]): _parse_image(path, entry) for entry in document["images"]}
    if len(image_by_id) < len(document["images"]):
        raise ValueError("two images have the same id")
    for entry in document["annotations"]:
        image_id = str(entry["image_id"])
        category_id = str(entry["category_id"])
        if image_id not in image_by_id or category_id not in classes_by_category:
            reference = f"category {category_id}" if image_id in image_by_id else f"image {image_id}"
            raise ValueError(f"annotation {entry.get('id')} refers to {reference}, which is not listed")
        image_by_id[image_id].objects.append(CocoObject(classes_by_category[category_id], entry))
    return list(image_by_id.values())


def _parse_categories(entries: list[_CategoryEntry]) -> dict[str, frozenset[str]]:
    """Return the classes that select each category: its name, and its id unless that is also a name."""
    name_by_id = {str(entry["id"]): normalize_class_name(entry["name"]) for entry in entries}
    names = set(name_by_id.values())
    classes_by_category = {}
    for category_id, name in name_by_id.items():
        id_class = normalize_class_name(category_id)
        classes_by_category[category_id] = frozenset([name] if id_class in names else [name, id_class])
    return classes_by_category


def _parse_image(path: Path, entry: _ImageEntry) -> CocoImage:
    stated_shape = None
    if entry.get("height") and entry.get("width"):
        stated_shape = (int(entry["height"]), int(entry["width"]))
    return CocoImage(path, path.parent / parse_path(entry["file_name"]), stated_shape)


def _describe_error(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


def _fill_object(region: Region, entry: _AnnotationEntry) -> None:
    """Add the object's segmentation to `region`, or its bounding box if the segmentation is empty."""
    segmentation = entry.get("segmentation")
    if isinstance(segmentation, dict):
        region |= decode_run_lengths(segmentation["counts"], segmentation["size"], region.shape)
    elif segmentation and any(segmentation):
        polygons = segmentation if isinstance(segmentation[0], list) else [segmentation]
        for polygon in polygons:
            coordinates = np.array(polygon, float)
            if len(coordinates) % 2:
                raise ValueError("a polygon has an odd number of coordinates")
            fill_polygon(region, coordinates.reshape(-1, 2))
    else:
        left, top, width, height = map(float, entry["bbox"])
        right = left + width
        bottom = top + height
        fill_polygon(region, np.array([[left, top], [right, top], [right, bottom], [left, bottom]]))
