"""An entry of the [columns] table of a design file."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    FiniteFloat,
    PositiveInt,
    StrictStr,
    model_validator,
)

from egs_ppl.experiments.reading.design.section import Section
from egs_ppl.experiments.reading.design.values import Code, Codes, Names, Value
from egs_ppl.experiments.reading.extraction import validate_pattern
from egs_ppl.experiments.reading.raw_table import format_list, quote_value

_TRANSFORMATION_KEYS = {"element", "extract", "replace", "codes", "missing", "times", "groups_of"}


class Column(Section):
    """The source of one column of the trial table, on all rows or on those that meet a condition.

    The first group of fields selects the source, and the second transforms it or sets the condition.
    docs/design-files.md describes each key.
    """

    sources: Names = Field([], alias="from")
    value: Value | None = None
    sum: list[StrictStr | FiniteFloat] = []
    cells: str | None = None
    restarts: str | None = None
    equal: list[str] = Field([], min_length=2, max_length=2)
    previous: str | None = None

    element: Literal["first", "last"] | None = None
    extract: Annotated[str, AfterValidator(validate_pattern)] | None = None
    replace: dict[str, Value] = {}
    default: Value | None = None
    optional: bool = False
    holding: Codes = []
    codes: dict[Code, Value] | None = None
    missing: Codes = []
    times: FiniteFloat | None = None
    groups_of: PositiveInt | None = None
    when: dict[str, Codes] = {}
    unless: dict[str, Codes] = {}

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        has_value = self.value is not None
        origins = [self.sources, has_value, self.sum, self.cells, self.restarts, self.equal, self.previous]
        if sum(map(bool, origins)) != 1:
            raise ValueError("expected exactly one of from, value, sum, cells, restarts, equal and previous")
        if bool(self.cells) != bool(self.holding) or (self.cells and self.cells.count("*") != 1):
            raise ValueError('cells and holding go together, as in { cells = "loc*", holding = 1 }')
        keys = self.model_fields_set
        transformations = sorted(keys & _TRANSFORMATION_KEYS)
        if transformations and not self.sources:
            raise ValueError(f"{transformations[0]} needs from")
        numeric_keys = keys & {"times", "groups_of"}
        if len(numeric_keys) > 1 or (numeric_keys and len(self.sources) > 1):
            raise ValueError("times and groups_of each take one column, and cannot be combined")
        if self.restarts and len(keys) > 1:
            raise ValueError("restarts takes no other key")
        if self.previous and keys - {"previous", "default"}:
            raise ValueError("previous takes only default")
        if "default" in keys and not self.previous:
            raise ValueError("default needs previous")
        return self

    def list_source_names(self) -> list[str]:
        """Return the names of the columns that the values come from."""
        summed_names = [term for term in self.sum if isinstance(term, str)]
        return [*self.sources, *self.equal, *summed_names, *filter(None, [self.restarts, self.previous])]

    def list_referenced_names(self) -> list[str]:
        """Return the names of the source columns and of those that the conditions test."""
        return [*self.list_source_names(), *self.when, *self.unless]

    def __str__(self) -> str:
        parts = [self._describe_origin()]
        for keyword, conditions in (("when", self.when), ("unless", self.unless)):
            if conditions:
                tests = [f"{quote_value(name)} is {format_list(codes)}" for name, codes in conditions.items()]
                parts.append(f"{keyword} {' and '.join(tests)}")
        return " ".join(parts)

    def _describe_origin(self) -> str:
        if self.sources:
            return format_list(self.sources) + self._describe_transformations()
        if self.sum:
            return " + ".join(
                quote_value(term) if isinstance(term, str) else f"{term:g}" for term in self.sum
            )
        if self.cells:
            return f"the cells {quote_value(self.cells)} that hold {format_list(self.holding)}"
        if self.equal:
            return f"whether {quote_value(self.equal[0])} equals {quote_value(self.equal[1])}"
        if self.previous:
            return f"the previous trial's {quote_value(self.previous)}"
        if self.restarts:
            return f"a new one at each restart of {quote_value(self.restarts)}"
        return f"the value {quote_value(self.value)}"

    def _describe_transformations(self) -> str:
        description = ""
        if self.element:
            description += f", {self.element} element"
        if self.extract:
            description += f", matching {quote_value(self.extract)}"
        if self.codes or self.replace:
            description += ", recoded"
        if self.times is not None:
            description += f" x {self.times:g}"
        if self.groups_of:
            description += f" in groups of {self.groups_of}"
        return description
