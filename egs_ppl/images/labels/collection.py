"""Find the photographs of a directory, and their labels in any supported format."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from egs_ppl.images.labels.annotation import Annotation, normalize_class_name
from egs_ppl.images.labels.class_images import CLASS_PATTERN, ClassImage
from egs_ppl.images.labels.coco import read_coco
from egs_ppl.images.labels.frames import find_label_orientations, read_upright_region
from egs_ppl.images.labels.labelme import read_labelme
from egs_ppl.images.labels.matching import match_annotations
from egs_ppl.images.orientation import IDENTITY_ORIENTATION
from egs_ppl.images.photographs import Shape, list_files
from egs_ppl.images.resampling import ClassRegions
from egs_ppl.utils.errors import InputError

type Classes = str | int | Iterable[str | int]

_MAX_LISTED_CLASSES = 20


@dataclass(frozen=True, eq=False)
class LabelledPhotographs:
    """Photographs with their annotations, and the classes to read from those."""

    source: Path
    annotations: dict[Path, Annotation]
    target_classes: tuple[str, ...]
    ignored_classes: tuple[str, ...]
    orientations: dict[Path, int]
    """The EXIF orientation of each photograph whose labels are not upright."""

    @property
    def target_description(self) -> str:
        return f"the class {' or '.join(map(repr, self.target_classes))}"

    def read_regions(self, photograph: Path, shape: Shape) -> ClassRegions:
        """Read the pixels of the distractors (class 0) and of the target (class 1).

        Args:
            photograph: A key of `annotations`.
            shape: Its upright height and width.

        Returns:
            (2, height, width), in the upright frame. An ignored pixel is in neither class.
        """
        annotation = self.annotations[photograph]
        orientation = self.orientations.get(photograph, IDENTITY_ORIENTATION)
        target_region = read_upright_region(annotation, self.target_classes, shape, orientation)
        distractor_region = ~target_region
        if self.ignored_classes:
            distractor_region &= ~read_upright_region(annotation, self.ignored_classes, shape, orientation)
        return np.stack([distractor_region, target_region])

    def list_input_files(self) -> set[Path]:
        """Return the photographs, and every file that their annotations may read."""
        paths = set(self.annotations)
        for annotation in self.annotations.values():
            paths.update(annotation.list_input_files())
        return paths


def read_labelled(
    directory: str | Path,
    label: Classes,
    *,
    labels: str | Path | None = None,
    ignore: Classes = (),
    label_frame: str | None = None,
) -> LabelledPhotographs:
    """Find the labelled photographs of a directory, without decoding any of them.

    Args:
        directory: Searched at any depth for photographs, and for labels unless `labels` is given.
        label: The target: a class name or number, or several.
        labels: The file or directory of labels, if it is not in `directory` or is one of several.
        ignore: Classes that are neither target nor distractor, such as "unlabelled".
        label_frame: "upright" if the labels refer to the photographs after their EXIF orientation is applied,
            or "stored" if to the raw pixels. It is required only where the two differ.

    Returns:
        The photographs and their annotations, which `train` accepts.
    """
    directory = _validate_exists(directory)
    target_classes, ignored_classes = _normalize_classes(label, ignore)
    if not directory.is_dir():
        raise InputError(
            f"{directory}: give the directory of photographs, and a file of labels with --labels."
        )
    source = directory if labels is None else _validate_exists(labels)
    classes = target_classes + ignored_classes
    photographs = list_files(directory)
    annotations = _read_annotations(source, classes, photographs, is_explicit_source=labels is not None)
    if isinstance(annotations[0], ClassImage):
        matches = _match_every_photograph(directory, source, annotations)
    else:
        matches = _match_every_annotation(directory, photographs, annotations)
    if not matches:
        raise InputError(f"{directory}: there are no photographs here.")
    _validate_classes(source, matches.values(), classes)
    orientations = find_label_orientations(matches, (target_classes, ignored_classes), label_frame)
    return LabelledPhotographs(source, matches, target_classes, ignored_classes, orientations)


def read_labels_for(
    photographs: Sequence[Path],
    labels: str | Path,
    label: Classes,
    ignore: Classes = (),
    label_frame: str | None = None,
) -> LabelledPhotographs:
    """Find the labels of those `photographs` that have any. The other arguments are as in `read_labelled`."""
    source = _validate_exists(labels)
    target_classes, ignored_classes = _normalize_classes(label, ignore)
    classes = target_classes + ignored_classes
    annotations = _read_annotations(source, classes, photographs, is_explicit_source=True)
    # A photograph under `source` must not be taken for its own label image.
    resolved_paths = {path.resolve() for path in photographs}
    annotations = [entry for entry in annotations if entry.source.resolve() not in resolved_paths]
    matches = match_annotations(photographs, annotations)
    if not matches:
        raise InputError(f"{source}: there are no labels here for {photographs[0]} or any other photograph.")
    _validate_classes(source, annotations, classes)
    orientations = find_label_orientations(matches, (target_classes, ignored_classes), label_frame)
    return LabelledPhotographs(source, matches, target_classes, ignored_classes, orientations)


def _match_every_photograph(
    directory: Path, source: Path, class_images: Sequence[Annotation]
) -> dict[Path, Annotation]:
    """Match label images to the photographs under `directory`, each of which must have one."""
    label_paths = {class_image.source.resolve() for class_image in class_images}
    image_directory = _find_subdirectory(directory, "images") or directory
    photographs = [path for path in list_files(image_directory) if path.resolve() not in label_paths]
    matches = match_annotations(photographs, class_images)
    for path in photographs:
        if path not in matches:
            raise InputError(f"{path}: it has no label image, {path.stem}.png, under {source}.")
    return matches


def _match_every_annotation(
    directory: Path, photographs: Sequence[Path], annotations: Sequence[Annotation]
) -> dict[Path, Annotation]:
    """Match photographs to `annotations`, each of which must have one."""
    matches = match_annotations(photographs, annotations)
    matched_ids = set(map(id, matches.values()))
    for annotation in annotations:
        if id(annotation) not in matched_ids:
            raise InputError(
                f"{annotation.source}: its photograph, {annotation.photograph.name}, "
                f"is not under {directory}."
            )
    return matches


def _read_annotations(
    source: Path, classes: tuple[str, ...], photographs: Sequence[Path], is_explicit_source: bool
) -> Sequence[Annotation]:
    """Detect the label format under `source`, and return at least one annotation.

    Label images must be in a subdirectory named labels, unless `is_explicit_source` is true.
    """
    labels_directory = _find_subdirectory(source, "labels")
    class_image_root = labels_directory or source
    class_images = []
    if labels_directory or is_explicit_source:
        class_images = [ClassImage(path) for path in list_files(class_image_root)]
    named_classes = [name for name in classes if not CLASS_PATTERN.fullmatch(name)]
    if class_images and labels_directory and not named_classes:
        return class_images
    annotations = read_labelme(source, photographs) or read_coco(source)
    if annotations:
        return annotations
    if not class_images:
        raise InputError(_describe_missing_labels(source))
    if named_classes:
        raise InputError(
            f"{class_image_root}: in label images a class is a number or a colour like #400080, "
            f"not {named_classes[0]!r}."
        )
    return class_images


def _describe_missing_labels(source: Path) -> str:
    message = (
        f"{source}: found no LabelMe XML, no COCO JSON, and no label images in a directory named labels."
    )
    for path in sorted(source.glob("*")):
        if _find_subdirectory(path, "labels"):
            return f"{message} Did you mean {path}?"
    return message


def _validate_classes(
    source: Path, annotations: Iterable[Annotation], requested_classes: tuple[str, ...]
) -> None:
    """Read annotations until every requested class has occurred, or raise `InputError`."""
    class_counts: Counter[str] = Counter()
    for annotation in annotations:
        class_counts.update(sorted(annotation.read_classes()))
        if all(name in class_counts for name in requested_classes):
            return
    missing_class = next(name for name in requested_classes if name not in class_counts)
    alternatives = _format_alternatives(missing_class, class_counts)
    raise InputError(
        f"{source}: the class {missing_class!r} never occurs. The labels contain {alternatives}."
    )


def _format_alternatives(missing_class: str, class_counts: Counter[str]) -> str:
    """List the most frequent classes: numbers if `missing_class` is a number, and otherwise names."""
    if not class_counts:
        return "no object"
    names = [name for name, _ in class_counts.most_common() if name.isdecimal() == missing_class.isdecimal()]
    if not names:
        names = list(class_counts)
    listed_names = names[:_MAX_LISTED_CLASSES]
    listed_names.sort(key=lambda name: name.zfill(10) if name.isdecimal() else name)
    text = ", ".join(map(repr, listed_names))
    return f"{text} and others" if len(names) > _MAX_LISTED_CLASSES else text


def _normalize_classes(label: Classes, ignore: Classes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    target_classes = _list_class_names(label)
    ignored_classes = _list_class_names(ignore)
    if not target_classes or not all(target_classes):
        raise InputError("Give a label: the name or number of the class to find.")
    common_classes = set(target_classes) & set(ignored_classes)
    if common_classes:
        raise InputError(f"The class {min(common_classes)!r} cannot be both the target and ignored.")
    return target_classes, ignored_classes


def _list_class_names(classes: Classes) -> tuple[str, ...]:
    """Return the distinct normalised names, in their original order."""
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        classes = [classes]
    return tuple(dict.fromkeys(map(normalize_class_name, classes)))


def _validate_exists(path: str | Path) -> Path:
    if not Path(path).exists():
        raise InputError(f"{path}: there is no such file or directory.")
    return Path(path)


def _find_subdirectory(directory: Path, lowercase_name: str) -> Path | None:
    for path in sorted(directory.glob("*")):
        if path.name.lower() == lowercase_name and path.is_dir():
            return path
    return None
