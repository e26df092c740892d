"""Match photographs to their annotations by stem, and break ties by the similarity of their paths."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from egs_ppl.images.labels.annotation import Annotation
from egs_ppl.utils.errors import InputError


class _PathSimilarity(NamedTuple):
    """Compared field by field, in this order."""

    common_trailing_directories: int
    has_same_suffix: bool
    common_leading_directories: int


def match_annotations(
    photographs: Sequence[Path], annotations: Iterable[Annotation]
) -> dict[Path, Annotation]:
    """Return the pairs that are each other's closest match, in the order of `photographs`."""
    photographs_by_stem = defaultdict(list)
    for path in photographs:
        photographs_by_stem[path.stem.casefold()].append(path)
    annotations_by_photograph = defaultdict(list)
    for annotation in annotations:
        candidates = photographs_by_stem.get(annotation.photograph.stem.casefold())
        if candidates:
            annotations_by_photograph[find_closest_path(annotation.photograph, candidates)].append(annotation)
    return {
        path: _find_closest_annotation(path, annotations_by_photograph[path])
        for path in photographs
        if path in annotations_by_photograph
    }


def find_closest_path(expected_path: Path, candidates: Sequence[Path]) -> Path:
    """Return the candidate that is most similar to `expected_path`. A tie raises `InputError`."""
    closest = [candidates[index] for index in _find_closest_indices(expected_path, candidates)]
    if len(closest) > 1:
        raise InputError(
            f"{expected_path}: this could mean {closest[0]} or {closest[1]}. Rename or move one of them."
        )
    return closest[0]


def _find_closest_annotation(photograph: Path, candidates: list[Annotation]) -> Annotation:
    stated_paths = [annotation.photograph for annotation in candidates]
    closest = [candidates[index] for index in _find_closest_indices(photograph, stated_paths)]
    if len(closest) > 1:
        raise InputError(
            f"{photograph}: it is labelled twice, in {closest[0].source} and in {closest[1].source}."
        )
    return closest[0]


def _find_closest_indices(path: Path, candidates: Sequence[Path]) -> list[int]:
    similarities = [_compute_similarity(path, candidate) for candidate in candidates]
    max_similarity = max(similarities)
    return [index for index, similarity in enumerate(similarities) if similarity == max_similarity]


def _compute_similarity(first: Path, second: Path) -> _PathSimilarity:
    first_directories = first.absolute().parent.parts
    second_directories = second.absolute().parent.parts
    return _PathSimilarity(
        common_trailing_directories=_count_common_prefix(first_directories[::-1], second_directories[::-1]),
        has_same_suffix=first.suffix.lower() == second.suffix.lower(),
        common_leading_directories=_count_common_prefix(first_directories, second_directories),
    )


def _count_common_prefix(first: Sequence[str], second: Sequence[str]) -> int:
    for index, (first_part, second_part) in enumerate(zip(first, second, strict=False)):
        if first_part != second_part:
            return index
    return min(len(first), len(second))
