"""The top level of a design file, and its loader."""

import math
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from egs_ppl.experiments.reading.design.column import Column
from egs_ppl.experiments.reading.design.files import Files
from egs_ppl.experiments.reading.design.join import Join
from egs_ppl.experiments.reading.design.locations import Locations
from egs_ppl.experiments.reading.design.section import Section
from egs_ppl.experiments.reading.design.values import Codes, Names, Value, wrap_in_list
from egs_ppl.experiments.reading.names import canonicalize_name, normalize_name
from egs_ppl.experiments.table import DISTRACTOR_LOCATIONS
from egs_ppl.utils.errors import InputError

VERSION = 1
UNDECIDED = "?"
"""The placeholder in a draft for a choice that the user must make."""

_TOP_LEVEL_KEYS = {
    *("version", "rt_unit", "rt_range", "rt_deadline", "negative_rt", "repeated_rt", "high_error_rate"),
    *("hue_unit", "orientation_unit", "ignore", "sort_by"),
}
_MISPLACED_KEY = "{} belongs at the top of the file, above the first [section]"


def parse_rt_range(bounds: object) -> tuple[float, float]:
    """Return `bounds` as two floats, or raise an `InputError` unless 0 <= low < high < infinity."""
    if isinstance(bounds, Iterable) and not isinstance(bounds, str):
        with suppress(TypeError, ValueError):
            low, high = map(float, bounds)
            if 0 <= low < high < math.inf:
                return low, high
    raise InputError(f"rt_range must be two finite times in ms with 0 <= low < high, not {bounds!r}")


def _canonicalize_keys[Entry](entries: dict[str, Entry]) -> dict[str, Entry]:
    canonical_entries = {canonicalize_name(name): entry for name, entry in entries.items()}
    if len(canonical_entries) < len(entries):
        raise ValueError("two keys are spellings of the same column")
    return canonical_entries


def _convert_to_cases(entry: object) -> object:
    """Expand the short forms of an entry, a name or a list of names, to a list of tables."""
    if isinstance(entry, list) and any(isinstance(case, dict) for case in entry):
        return entry
    return [entry if isinstance(entry, dict) else {"from": entry}]


AngleUnit = Literal["degrees", "radians", "turns"]
Cases = Annotated[list[Column], BeforeValidator(_convert_to_cases)]


class Design(Section):
    """A validated design file. docs/design-files.md describes each key."""

    version: Literal[1] = 1
    rt_unit: Literal["ms", "s"] | None = None
    rt_range: Annotated[tuple[float, float], BeforeValidator(parse_rt_range)] | None = None
    negative_rt: Literal["refuse", "missing"] = "refuse"
    rt_deadline: PositiveFloat | None = None
    repeated_rt: Literal["refuse", "keep"] = "refuse"
    high_error_rate: Literal["refuse", "keep"] = "refuse"
    hue_unit: AngleUnit | None = None
    orientation_unit: AngleUnit | None = None
    session_order: Codes = []
    features: Literal["none"] | None = None
    ignore: Names = []
    sort_by: Names = []
    files: Files = Files.model_validate({})
    locations: Locations | None = None
    join: Annotated[list[Join], BeforeValidator(wrap_in_list)] = []
    keep: dict[str, Codes] = {}
    drop: dict[str, Codes] = {}
    columns: Annotated[dict[str, Cases], AfterValidator(_canonicalize_keys)] = {}
    constants: Annotated[dict[str, Value], AfterValidator(_canonicalize_keys)] = {}

    @model_validator(mode="after")
    def _validate_columns(self) -> Self:
        defined_names = [*self.columns, *self.constants, *self.files.field_names]
        for name in defined_names:
            if defined_names.count(name) > 1:
                raise ValueError(f"{name} is set twice among [columns], [constants] and the file's name")
        # In TOML a key belongs to the last [section] above it, which is easily overlooked.
        for name in (*defined_names, *self.keep, *self.drop):
            if name in _TOP_LEVEL_KEYS or (name == "features" and name in self.columns):
                raise ValueError(_MISPLACED_KEY.format(name))
        for name, cases in self.columns.items():
            _validate_cases(name, cases)
        return self

    @property
    def lagged_columns(self) -> dict[str, list[Column]]:
        """The entries that depend on the previous trial, directly or through an earlier entry."""
        lagged: dict[str, list[Column]] = {}
        for name, cases in self.columns.items():
            referenced = {normalize_name(source) for case in cases for source in case.list_referenced_names()}
            if cases[0].previous or referenced.intersection(map(normalize_name, lagged)):
                lagged[name] = cases
        return lagged

    @property
    def named_columns(self) -> list[str]:
        """The columns that this design defines by name."""
        joined_names = [name for join in self.join for name in join.columns]
        return [*self.columns, *self.constants, *self.files.field_names, *joined_names]

    def list_source_names(self) -> list[str]:
        """Return the names of the columns that this design expects in the data."""
        cases = [case for cases in self.columns.values() for case in cases]
        mapped_names = [name for case in cases for name in case.list_referenced_names()]
        join_keys = [name for join in self.join for name in join.on]
        return [*mapped_names, *join_keys, *self.keep, *self.drop, *self.sort_by]


def _validate_cases(name: str, cases: list[Column]) -> None:
    for case in cases:
        recoded_values = case.codes.values() if case.codes else ()
        if UNDECIDED in (*case.list_source_names(), *recoded_values):
            raise ValueError(f'columns.{name} still holds "{UNDECIDED}"; replace it with your choice')
    has_several_sources = any(len(case.sources) > 1 for case in cases)
    if has_several_sources and name == "session_order":
        raise ValueError(_MISPLACED_KEY.format(name))
    if has_several_sources and not DISTRACTOR_LOCATIONS.fullmatch(name):
        raise ValueError(
            f"columns.{name}: only distractor_locations, distractor2_locations and so on can "
            "come from several columns; to add them up, write { sum = [...] }"
        )
    if not all(case.when or case.unless or case.optional for case in cases[:-1]):
        raise ValueError(f"columns.{name}: every case but the last needs when, unless or optional")
    if len(cases) > 1 and any(case.restarts or case.previous for case in cases):
        raise ValueError(f"columns.{name}: restarts and previous cannot be one of several cases")


def load_design(path: str | Path) -> Design:
    """Parse and validate a design file, or raise an `InputError` that names the key and the cause."""
    try:
        document = tomllib.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: the design file cannot be read ({error.strerror or error}).") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: the design file is not valid TOML in UTF-8 ({error}).") from error
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path}: this design file has format version {version}, and this egs-ppl reads version "
            f"{VERSION}. Upgrade egs-ppl."
        )
    try:
        return Design.model_validate(document)
    except ValidationError as error:
        first_error = error.errors()[0]
        key_path = ".".join(part for part in first_error["loc"] if isinstance(part, str) and "[" not in part)
        cause = first_error["msg"].removeprefix("Value error, ")
        ending = "" if cause.endswith("?") else "."
        raise InputError(": ".join(filter(None, [str(path), key_path, cause])) + ending) from error
