"""The [locations] table of a design file."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, StrictInt, model_validator

from egs_ppl.experiments.reading.cells import format_cell
from egs_ppl.experiments.reading.design.section import Section
from egs_ppl.experiments.reading.locations import normalize_label

MAX_COORDINATE_COUNT = 4096
_LAYOUT_KEYS = ("ring", "grid", "coordinates", "file", "from_labels")


def _parse_ring(value: object) -> object:
    if isinstance(value, list) and all(isinstance(label, str | int | float) for label in value):
        labels = _normalize_labels([format_cell(label) for label in value])
        if 2 <= len(labels) <= MAX_COORDINATE_COUNT:
            return labels
    if isinstance(value, int) and 2 <= value <= MAX_COORDINATE_COUNT:
        return value
    raise ValueError(
        f"expected a number of locations from 2 to {MAX_COORDINATE_COUNT}, "
        "or their labels in order around the ring"
    )


def _normalize_labels(texts: list[str]) -> list[str]:
    labels = [normalize_label(text) for text in texts]
    seen: set[str] = set()
    for text, label in zip(texts, labels, strict=True):
        if not label:
            raise ValueError(f"{text!r} is a missing value, and cannot be a label")
        if label in seen:
            raise ValueError(f"the label {label!r} is given twice")
        seen.add(label)
    return labels


def _validate_point(value: object) -> object:
    if not isinstance(value, list) or len(value) != 2:
        raise ValueError("expected two numbers, [x, y]")
    return value


type Point = Annotated[tuple[FiniteFloat, FiniteFloat], BeforeValidator(_validate_point)]


def _normalize_keys(points: dict[str, Point]) -> dict[str, Point]:
    return dict(zip(_normalize_labels(list(points)), points.values(), strict=True))


class Grid(Section):
    """A rectangular grid whose cells are numbered row by row."""

    rows: StrictInt = Field(ge=1, le=64)
    columns: StrictInt = Field(ge=1, le=64)


class Locations(Section):
    """The coordinates of the location labels. Exactly one of `_LAYOUT_KEYS` is set."""

    ring: Annotated[int | list[str], BeforeValidator(_parse_ring)] | None = None
    grid: Grid | None = None
    first: StrictInt = 1
    coordinates: Annotated[dict[str, Point], AfterValidator(_normalize_keys)] = {}
    file: str | None = None
    columns: list[str] | None = Field(None, min_length=3, max_length=3)
    from_labels: bool = False

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        if sum(bool(getattr(self, key)) for key in _LAYOUT_KEYS) != 1:
            raise ValueError("expected exactly one of ring, grid, coordinates, file and from_labels")
        is_numbered = isinstance(self.ring, int) or self.grid is not None
        if "first" in self.model_fields_set and not is_numbered:
            raise ValueError("first needs grid, or a number as ring")
        if self.columns and not self.file:
            raise ValueError("columns needs file")
        return self
