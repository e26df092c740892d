"""LabelMe XML: one file for each photograph, whose objects are polygons or masks."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from egs_ppl.images.labels.annotation import normalize_class_name, validate_shape
from egs_ppl.images.labels.matching import find_closest_path
from egs_ppl.images.labels.polygons import fill_polygon
from egs_ppl.images.photographs import Shape, list_files, read_upright_image
from egs_ppl.images.resampling import Region
from egs_ppl.utils.errors import InputError
from egs_ppl.utils.input_files import parse_path, read_limited_bytes

MAX_MEGABYTES = 10

_MAX_SIZE_DIGITS = 12
"""A stated size is truncated to this length, because `int` raises on very long strings."""


@dataclass(frozen=True, slots=True)
class LabelMeFile:
    """The `Annotation` of one XML file. Each method parses it again, so a collection takes little memory."""

    source: Path
    photograph: Path
    mask_paths_by_name: Mapping[str, list[Path]]
    """The collection's PNG files, by case-folded name."""

    def list_input_files(self) -> list[Path]:
        paths = [self.source]
        for _, element in _iterate_objects(_parse_xml(self.source)):
            paths += self.mask_paths_by_name.get(_get_mask_name(element).casefold(), [])
        return paths

    def read_classes(self) -> set[str]:
        return {name for name, _ in _iterate_objects(_parse_xml(self.source))}

    def read_region(self, classes: Collection[str], shape: Shape) -> Region:
        root = _parse_xml(self.source)
        stated_shape = _get_stated_shape(root)
        if stated_shape is not None:
            validate_shape(self.source, stated_shape, shape)
        region = np.zeros(shape, bool)
        for name, element in _iterate_objects(root):
            if name in classes:
                self._fill_object(region, element, f"{self.source}, object {name!r}")
        return region

    def _fill_object(self, region: Region, element: Element, location: str) -> None:
        mask_name = _get_mask_name(element)
        if mask_name:
            candidates = self.mask_paths_by_name.get(mask_name.casefold())
            if not candidates:
                raise InputError(f"{location}: its mask, {mask_name}, is not among the labels' files.")
            mask_path = find_closest_path(self.source.with_name(mask_name), candidates)
            region |= _read_mask(mask_path, region.shape)
        elif element.find("polygon") is None:
            raise InputError(f"{location}: it has neither a polygon nor a mask.")
        for polygon in element.iterfind("polygon"):
            try:
                vertices = [
                    [float(point.findtext(axis, "")) for axis in "xy"] for point in polygon.iter("pt")
                ]
                fill_polygon(region, np.array(vertices).reshape(-1, 2))
            except ValueError as error:
                raise InputError(f"{location}: x and y of each polygon point must be numbers.") from error


def read_labelme(labels_path: Path, photographs: Collection[Path]) -> list[LabelMeFile]:
    """Find the XML files under `labels_path` whose root is `<annotation>`, and each one's photograph."""
    stated_names = {}
    for path in list_files(labels_path, (".xml",)):
        root = _parse_xml(path)
        if root.tag == "annotation":
            stated_names[path] = parse_path(root.findtext("filename", "")).name
    if not stated_names:
        return []
    mask_paths_by_name = _index_masks(labels_path)
    stems = {path.stem.casefold() for path in photographs}
    annotations = []
    for path, stated_name in stated_names.items():
        # Renaming a photograph and its XML file does not update <filename>.
        is_renamed = Path(stated_name).stem.casefold() not in stems and path.stem.casefold() in stems
        photograph = path if is_renamed or not stated_name else path.with_name(stated_name)
        annotations.append(LabelMeFile(path, photograph, mask_paths_by_name))
    return annotations


def _index_masks(labels_path: Path) -> dict[str, list[Path]]:
    """Index the PNG files in the labels' directory, and in a `Masks` beside an enclosing `Annotations`."""
    directory = labels_path if labels_path.is_dir() else labels_path.parent
    paths = set(list_files(directory, (".png",)))
    for ancestor in (directory, *directory.parents):
        if ancestor.name == "Annotations":
            paths.update(list_files(ancestor.parent / "Masks", (".png",)))
    paths_by_name = defaultdict(list)
    for path in sorted(paths):
        paths_by_name[path.name.casefold()].append(path)
    return paths_by_name


def _parse_xml(path: Path) -> Element:
    contents = read_limited_bytes(path, MAX_MEGABYTES)
    try:
        return ElementTree.fromstring(contents.lstrip())
    except DefusedXmlException as error:
        raise InputError(f"{path}: XML that declares entities is not read.") from error
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: this is not valid XML ({error}).") from error


def _get_stated_shape(root: Element) -> Shape | None:
    """Return `<imagesize>`, or None unless both sides are positive integers."""
    height = root.findtext("imagesize/nrows", "").strip()
    width = root.findtext("imagesize/ncols", "").strip()
    if not all(side.isdecimal() and side.strip("0") for side in (height, width)):
        return None
    return int(height[:_MAX_SIZE_DIGITS]), int(width[:_MAX_SIZE_DIGITS])


def _iterate_objects(root: Element) -> Iterator[tuple[str, Element]]:
    """Yield the class name and the element of each object that is not marked as deleted."""
    for element in root.iterfind("object"):
        if element.findtext("deleted", "").strip() != "1":
            yield normalize_class_name(element.findtext("name", "")), element


def _get_mask_name(element: Element) -> str:
    return parse_path(element.findtext("segm/mask", "")).name


def _read_mask(path: Path, shape: Shape) -> Region:
    """Read a mask whose background is transparent, as in LabelMe, or else black."""
    rgba = np.asarray(read_upright_image(path).convert("RGBA"))
    validate_shape(path, rgba.shape[:2], shape)
    is_opaque = rgba[..., 3] > 0
    if is_opaque.all():
        return rgba[..., :3].any(axis=-1)
    return is_opaque
