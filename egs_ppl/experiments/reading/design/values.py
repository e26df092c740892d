"""The value types that the tables of a design file share."""

from typing import Annotated

from pydantic import BeforeValidator, PlainValidator

from egs_ppl.experiments.reading.cells import format_cell, normalize_level

type Scalar = str | int | float | bool


def wrap_in_list(value: object) -> object:
    """Let a single value stand for a list of one."""
    return value if isinstance(value, list) else [value]


def _validate_scalar(value: object) -> Scalar:
    if not isinstance(value, str | int | float):
        raise ValueError("expected one string, number or Boolean")
    return value


def _normalize_code(value: object) -> str:
    return normalize_level(format_cell(_validate_scalar(value)))


Value = Annotated[Scalar, PlainValidator(_validate_scalar)]
Code = Annotated[str, PlainValidator(_normalize_code)]
"""A cell's value, normalized as `cells.normalize_level` normalizes the data."""
Codes = Annotated[list[Code], BeforeValidator(wrap_in_list)]
Names = Annotated[list[str], BeforeValidator(wrap_in_list)]
