"""The [files] table of a design file."""

import re
from pathlib import Path
from typing import Literal

from pydantic import (
    Field,
    StrictBool,
    field_validator,
)

from egs_ppl.experiments.reading.design.section import Section
from egs_ppl.experiments.reading.names import canonicalize_name

_NAME_FIELD = re.compile(r"\{(\w+)(?::([1-9]\d?))?\}")


class Files(Section):
    """The files to read from a directory, the template of their names, and their format options."""

    pattern: str | None = None
    name: str | None = None
    sheet: str | None = None
    table: str | None = None
    value_labels: StrictBool | None = None
    header: list[str] | None = Field(None, min_length=1)
    separator: Literal[",", ";", "\t", "|", " "] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None

    @field_validator("pattern")
    @classmethod
    def _validate_pattern(cls, pattern: str) -> str:
        parts = Path(pattern).parts
        if (
            not parts
            or Path(pattern).anchor
            or any(part == ".." or ("**" in part and part != "**") for part in parts)
        ):
            raise ValueError('expected a pattern within the data directory, such as "*.csv" or "**/*.csv"')
        return pattern

    @field_validator("name")
    @classmethod
    def _validate_name(cls, name: str) -> str:
        fields = [field for field, _ in _NAME_FIELD.findall(name)]
        if not fields or len(set(fields)) < len(fields) or len(fields) + name.count("*") > 6:
            raise ValueError('expected one to six different fields, as in "{participant}_{session}.csv"')
        return name

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is not a text encoding") from None
        return encoding

    @property
    def field_names(self) -> list[str]:
        """The canonical names of the columns that the `name` template defines."""
        return [canonicalize_name(field) for field, _ in _NAME_FIELD.findall(self.name or "")]

    def parse_file_name(self, file_name: str) -> dict[str, str] | None:
        """Return the value of each field of the `name` template, or None if `file_name` does not match it."""
        if self.name is None:
            return {}
        pieces = _NAME_FIELD.split(self.name)
        literals = [re.escape(literal).replace(r"\*", ".*") for literal in pieces[::3]]
        groups = [f"(.{{{width}}})" if width else "(.+?)" for width in pieces[2::3]]
        pattern = "".join(literal + group for literal, group in zip(literals, [*groups, ""], strict=True))
        match = re.fullmatch(pattern, file_name, re.IGNORECASE)
        return dict(zip(map(canonicalize_name, pieces[1::3]), match.groups(), strict=True)) if match else None
